import importlib
import subprocess
import sys

import pyarrow as pa
import pytest

from rumorray.text.segment import segment, segment_all


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[泪][doge]", "[泪] [doge]"),
        ("难过[泪]哈哈", "难过 [泪] 哈哈"),
        ("详情http://t.cn/zTx9?a=1&copy=2明天公布", "详情 <link> 明天 公布"),
        ("假的 http:", "假 的 <link>"),
        ("@小站-编辑_2 你好", "<user> 你好"),
        ("hi@小站 ok", "hi <user> ok"),
        ("回复@小站:不是", "<user> 不是"),
        ("#台风天气#注意安全", "<topic> 台风 天气 注意安全"),
        ("#flood in town #help", "<topic> flood in town <topic> help"),
        ("#one#two", "<topic> one <topic> two"),
        ("mail me@example.com", "mail me @ example . com"),
        ("iPhone5s卖3.5元", "iphone5s 卖 3.5 元"),
        ("ＡＢＣ１２３", "abc123"),
        ("這是謠言", "这是 谣言"),
        ("It isn’t true", "it isn't true"),
        ("café привет 한국어", "café привет 한국어"),
        ("👍🏽❤️🇫🇷👨‍👩‍👧", "👍🏽 ❤ 🇫🇷 👨‍👩‍👧"),
        ("真的？？？？", "真的 ??"),
        ("谣\u200b言", "谣言"),
        ("a &lt; b", "a < b"),
        ("明天停水...全文", "明天 停水"),
        ("抱歉，此微博已被作者删除。", ""),
        (" \n", ""),
    ],
)
def test_posts_give_the_expected_words(text, words, segmenter):
    assert segment(text, segmenter) == words.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("假的//@小站:真的吗//@别人:快转", "假 的"),
        ("//@小站:真的吗", ""),
        ("doubt it RT @desk: the dam broke", "doubt it"),
        ("转发微博", ""),
        ("轉發微博。", ""),
    ],
)
def test_a_repost_keeps_only_its_authors_words(text, words):
    assert segment(text, repost=True) == words.split()


def test_a_source_keeps_what_it_quotes():
    assert segment("//@小站:水库") == ["<user>", "水库"]


def test_html_and_plain_forms_agree():
    html = (
        '<a href="/n/小站">@小站</a> 难过<br />'
        '<span class="url-icon"><img alt=[泪] src="x.png" style="width:1em" /></span>'
    )
    assert segment(html) == segment("@小站 难过 [泪]") == ["<user>", "难过", "[泪]"]


def test_each_distinct_text_is_segmented_once(monkeypatch):
    module, seen = importlib.import_module("rumorray.text.segment"), []
    monkeypatch.setattr(module, "segment", lambda text, *_: seen.append(text) or text.split())
    words = segment_all(pa.array(["a b", None, "a b", "", "c"]), "rjieba")
    assert words.to_pylist() == ["a b", "", "a b", "", "c"]
    assert seen == ["a b", "", "c"]


def test_jieba_works_when_its_shared_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "jieba.cache").mkdir()  # unwritable even for root
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = "from rumorray.text.segment import segment; print(len(segment('台风天气', 'jieba')))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["jieba.cache"]
