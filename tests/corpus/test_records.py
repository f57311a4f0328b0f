import json
import re

import numpy as np
import pytest

import rumorray
from rumorray import UserError

GOOD = {"id": "c1", "text": "水库放水", "label": "rumor"}


def test_records_survive_a_round_trip(corpus, records, jsonl):
    again = rumorray.read(jsonl(records))
    assert list(again) == records
    assert again.checksum == corpus.checksum == rumorray.read(records).checksum


def test_a_file_saved_on_windows_reads_as_a_clean_one(jsonl, tmp_path):
    records = [GOOD, {"text": "two\u2028lines"}]
    lines = "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    (tmp_path / "SAVED.JSONL").write_bytes(f"{lines}\r\n".encode("utf-8-sig"))
    assert list(rumorray.read(tmp_path / "SAVED.JSONL")) == list(rumorray.read(jsonl(records)))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "cut', "not one JSON object"),
        ("[1]", "a row is a JSON object"),
        ({"txt": "x"}, "no text"),
        ({"text": {"a": 1}}, "text: it holds a list or an object"),
        ({"text": "x", "time": "yesterday"}, "time: "),
        ({"text": "x", "id": 4.5e18}, "id: "),
        ({"text": "x", "author": {"followers": -1}}, "author.followers: "),
        ({"text": "x" * 100_001}, "RUMORRAY_MAX_TEXT"),
        ({"text": "x", "reposts": ["x" * 100_001]}, "RUMORRAY_MAX_TEXT"),
        (GOOD | {"text": "another"}, "another post has the id 'c1'"),
        (GOOD | {"label": "real"}, "is labelled 'real' here"),
    ],
)
def test_a_bad_record_is_named_by_file_line_and_field(jsonl, line, reason):
    path = jsonl([GOOD, "", line])
    with pytest.raises(UserError, match=rf"posts\.jsonl, line 3: .*{re.escape(reason)}"):
        rumorray.read(path)
    info = rumorray.read(path, skip_broken=True).info()
    assert (info["cascades"], info["rejected"], info["rejections"][0]["line"]) == (1, 1, 3)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"txt": "x"}, "text: Field required"),
        ({"text": "x", "time": "2020-02-01 09:30"}, "--timezone"),
        ({"text": "x", "reposts": "none"}, "reposts: "),
        ({"text": "x", "reposts": [{"time": "soon"}] * 2}, "reposts.0.time: "),
        (GOOD, "an earlier record has the id 'c1'"),
    ],
)
def test_a_bad_record_in_memory_is_named_by_position_and_field(record, reason):
    with pytest.raises(UserError, match=rf"records, line 2: .*{re.escape(reason)}"):
        rumorray.read([GOOD, record])


@pytest.mark.parametrize("in_file", [True, False])
def test_a_bad_repost_loses_only_what_cannot_be_read(jsonl, in_file):
    reposts = [{"text": "a", "time": "soon", "author": {"id": 7, "posts": "many"}}, 5, None]
    given = [GOOD | {"reposts": reposts, "likes": 3}]
    corpus = rumorray.read(jsonl(given) if in_file else given)
    assert next(iter(corpus))["reposts"] == [{"text": "a", "author": {"id": "7"}}]
    info = corpus.info()
    assert info["repairs"]["non-reposts dropped"] == 2
    assert info["repairs"]["unreadable repost time left out"] == 1
    assert "likes" in str([info["repairs"], info["unused_columns"]])


def test_reposts_whose_times_are_all_in_an_unknown_form_are_refused(jsonl):
    with pytest.raises(UserError, match="No repost's time can be read"):
        rumorray.read(jsonl([GOOD | {"reposts": [{"time": "5 minutes ago"}] * 2}]))


def test_a_file_and_a_list_of_the_same_records_are_one_corpus(jsonl):
    reposts = ["plain", {"text": "cut \ud83d", "time": "2020-02-01 09:31"}, {"time": "2020-02-03"}]
    given = [
        {"text": "x", "time": "2020-02-01T09:30:00.250+08:00", "reposts": reposts, "label": "Fake"},
        {"text": "x", "time": 1580520600, "author": {"followers": "1.2万", "verified": "yes"}},
        {"text": None, "id": 2**64, "time": "2020/2/1", "split": "dev"},
        *[{"text": "twice"}] * 2,
    ]
    assert list(rumorray.read(jsonl(given))) == list(rumorray.read(given))


def test_records_without_ids_get_distinct_ones_and_long_ids_stay_exact():
    ids = [one["id"] for one in rumorray.read([{"text": "x"}] * 2 + [{"text": "x", "id": 2**64}])]
    assert ids == [ids[0], f"{ids[0]}-2", "18446744073709551616"]


def test_a_limit_refuses_and_can_be_raised(jsonl, monkeypatch):
    path = jsonl([GOOD | {"reposts": [{}] * 4}])
    monkeypatch.setenv("RUMORRAY_MAX_REPOSTS", "3")
    with pytest.raises(UserError, match="limit of 3 reposts"):
        rumorray.read(path)
    monkeypatch.setenv("RUMORRAY_MAX_REPOSTS", "4")
    assert rumorray.read(path).info()["reposts"] == 4


def test_a_changed_file_is_read_again(jsonl, tmp_path):
    for text in ("one", "two"):
        for path in (jsonl([{"text": text}]), tmp_path):
            assert next(iter(rumorray.read(path)))["text"] == text


def test_a_missing_empty_or_unknown_file_says_what_is_expected(jsonl, tmp_path):
    with pytest.raises(UserError, match=r"does not exist.*original-microblog"):
        rumorray.read(tmp_path / "absent")
    with pytest.raises(UserError, match="holds no cascades"):
        rumorray.read(jsonl([]))
    with pytest.raises(UserError, match="no layout that rumorray reads"):
        rumorray.read(jsonl([], "posts.doc"))


def test_what_tables_and_cut_texts_leave_behind_is_read():
    reposts = ["plain text", {"text": "cut \ud83d", "time": "2020-02-01 09:31"}]
    given = {"id": np.int64(7), "text": "x", "time": "2020-02-01T09:30+08:00", "images": np.nan}
    [record] = rumorray.read([given | {"reposts": iter(reposts)}])
    assert (record["id"], "images" in record) == ("7", False)
    assert record["reposts"] == [
        {"text": "cut \ufffd", "time": "2020-02-01T09:31:00+08:00"},
        {"text": "plain text"},
    ]


def test_linked_folders_are_read_once_and_other_files_are_counted(jsonl, tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
        jsonl([{"text": name}], f"{name}/posts.jsonl")
    (tmp_path / "data/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    (tmp_path / "data/more.pdf").touch()
    info = rumorray.read(tmp_path / "data").info()
    assert (info["cascades"], info["repairs"]) == (2, {".pdf files ignored": 1})
