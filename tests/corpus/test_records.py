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


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "gbk.jsonl").write_bytes(json.dumps(GOOD, ensure_ascii=False).encode("gbk"))
    with pytest.raises(UserError, match=r"gbk\.jsonl, line 1: the line is not UTF-8"):
        rumorray.read(tmp_path / "gbk.jsonl")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "cut', "not one JSON object"),
        ("[1]", "a record is an object"),
        ({"txt": "x"}, "text: Field required"),
        ({"text": 5}, "text: Input should be a valid string"),
        ({"text": "x", "time": 20200201}, "a date or a count of seconds"),
        ({"text": "x", "time": "yesterday"}, "time: "),
        ({"text": "x", "time": "2020-02-01 09:30"}, "--timezone"),
        ({"text": "x", "id": 4.5e15}, "id: "),
        ({"text": "x", "author": {"followers": -1}}, "author.followers: "),
        ({"text": "x", "reposts": "none"}, "reposts: "),
        ({"text": "x", "reposts": [{"time": "01/02/2020"}] * 2}, "reposts.0.time: "),
        ({"text": "x" * 100_001}, "RUMORRAY_MAX_TEXT"),
        (GOOD, "an earlier record has the id 'c1'"),
    ],
)
def test_a_bad_record_is_named_by_file_line_and_field(jsonl, line, reason):
    path = jsonl([GOOD, "", line])
    with pytest.raises(UserError, match=rf"posts\.jsonl, line 3: .*{re.escape(reason)}"):
        rumorray.read(path)
    info = rumorray.read(path, skip_broken=True).info()
    assert (info["cascades"], info["rejected"], info["rejections"][0]["line"]) == (1, 1, 3)


def test_a_bad_repost_loses_only_what_cannot_be_read(jsonl):
    reposts = [{"text": "a", "time": "soon", "author": {"id": 7, "posts": "many"}, "x": 1}, 5, None]
    corpus = rumorray.read(jsonl([GOOD | {"reposts": reposts, "likes": 3}]))
    assert next(iter(corpus))["reposts"] == [{"text": "a", "author": {"id": "7"}}]
    assert corpus.info()["repairs"] == {
        "non-reposts dropped": 2,
        "unreadable repost time left out": 1,
        "unreadable repost author left out": 1,
        "unknown field 'likes' ignored": 1,
        "unknown repost field 'x' ignored": 1,
    }


def test_every_form_of_one_instant_is_that_instant():
    forms = [1580520600, 1580520600000, "1580520600", "2020-02-01T01:30:00Z", "2020-02-01 09:30"]
    corpus = rumorray.read([{"text": "x", "time": form} for form in forms], timezone="+08:00")
    assert len(corpus.read(["time"])["time"].unique()) == 1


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
    (tmp_path / "data/more.jsonl.gz").touch()
    info = rumorray.read(tmp_path / "data").info()
    assert (info["cascades"], info["repairs"]) == (2, {".gz files ignored": 1})
