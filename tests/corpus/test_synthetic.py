import json

import pytest

import rumorray
from rumorray import UserError


@pytest.mark.parametrize("posts", [1, 777, 230_000])
def test_it_has_exactly_the_posts_asked_for_and_says_that_it_is_synthetic(tmp_path, posts):
    info = rumorray.synthesize(tmp_path / "corpus", posts).info()
    assert info["cascades"] + info["reposts"] == posts
    assert (info["synthetic"], info["repairs"]) == (True, {})


def test_the_seed_fixes_the_corpus(tmp_path):
    one, same, other = (
        rumorray.synthesize(tmp_path / str(at), 2000, seed=seed).checksum
        for at, seed in enumerate([1, 1, 2])
    )
    assert one == same != other


def test_it_has_the_traits_of_real_cascades(records):
    texts = [repost["text"] for record in records for repost in record["reposts"]]
    sizes = sorted(len(record["reposts"]) for record in records)
    assert texts.count("") / len(texts) == pytest.approx(0.4, abs=0.03)
    assert len(set(texts)) / len(texts) == pytest.approx(0.45, abs=0.07)
    assert sizes[-1] > 10 * sizes[len(sizes) // 2]
    assert {record["text"][:3].isascii() for record in records} == {True, False}


def test_a_corpus_is_not_overwritten_and_a_later_format_is_refused(tmp_path):
    rumorray.synthesize(tmp_path, 100)
    with pytest.raises(UserError, match="already exists"):
        rumorray.synthesize(tmp_path, 100)
    (tmp_path / "corpus.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        rumorray.read(tmp_path)
