import io
import json
import shutil
import tarfile

import pytest

import rumorray
from rumorray import UserError


def repost(mid, date, parent=""):
    return {
        "kids": [],
        "uid": f"u{mid}",
        "parent": parent,
        "text": "求证",
        "mid": mid,
        "date": date,
    }


@pytest.fixture
def ced(tmp_path):
    user = {"verified": True, "messages": 9, "followers": 7, "friends": 8}
    files = {
        "original-microblog/1_aaa_55.json": {
            "text": "小区明天停水",
            "user": "empty",
            "time": "Sat Jun 29 12:40:09 +0800 2013",
            "pics": 2,
            "likes": 99,
        },
        "rumor-repost/1_aaa_55.json": [
            repost("b", "2013-06-29 14:00:00", parent="a"),
            repost("c", "05月24日 10:04"),
            repost("a", "2013-06-29 13:00:00"),
            repost("a", "2013-06-29 13:00:00"),
        ],
        "original-microblog/2_bbb_66.json": {"text": "公园开放", "user": user, "time": 1372480809},
        "non-rumor-repost/2_bbb_66.json": [],
    }
    for name, content in files.items():
        path = tmp_path / "CED_Dataset" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    return tmp_path / "CED_Dataset"


def test_sources_and_reposts_become_records(ced):
    rumor, benign = rumorray.read(ced)
    assert benign == {
        "id": "2_bbb_66",
        "text": "公园开放",
        "time": "2013-06-29T12:40:09+08:00",
        "label": "non-rumor",
        "author": {"id": "66", "followers": 7, "following": 8, "posts": 9, "verified": True},
        "reposts": [],
    }
    assert (rumor["label"], rumor["time"], rumor["images"]) == ("rumor", benign["time"], 2)
    assert [(one["id"], one.get("parent"), one.get("time")) for one in rumor["reposts"]] == [
        ("a", None, "2013-06-29T13:00:00+08:00"),
        ("b", "a", "2013-06-29T14:00:00+08:00"),
        ("c", None, None),
    ]


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_an_archive_gives_the_same_corpus_as_its_folder(ced, kind):
    archive = shutil.make_archive(ced.parent / "ced", kind, ced.parent, ced.name)
    assert rumorray.read(archive).checksum == rumorray.read(ced).checksum


@pytest.mark.parametrize("content", [None, "[{", "{}", json.dumps([repost("a", "01/02/2013")] * 2)])
def test_a_missing_or_broken_file_rejects_its_cascade_by_name(ced, content):
    path = ced / "rumor-repost/1_aaa_55.json"
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(UserError, match=r"(?s)1 of 2 rows.*1_aaa_55\.json"):
        rumorray.read(ced)


def test_a_stray_repost_does_not_reject_its_cascade(ced):
    stray = [repost(5, "2013-06-29 13:00:00"), "stray"]
    (ced / "non-rumor-repost/2_bbb_66.json").write_text(json.dumps(stray))
    assert [one["id"] for one in list(rumorray.read(ced))[1]["reposts"]] == ["5"]


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_a_cut_archive_is_refused(ced, kind):
    archive = ced.parent / shutil.make_archive(ced.parent / "ced", kind, ced.parent, ced.name)
    archive.write_bytes(archive.read_bytes()[:-150])
    with pytest.raises(UserError, match="cannot be unpacked"):
        rumorray.read(archive)


@pytest.mark.parametrize(
    ("name", "size", "reason"),
    [("../x.jsonl", 1, "outside its own folder"), ("x.jsonl", 10**6, "RUMORRAY_MAX_UNPACKED")],
)
def test_an_archive_stays_in_its_folder_and_its_size(tmp_path, monkeypatch, name, size, reason):
    monkeypatch.setenv("RUMORRAY_MAX_UNPACKED", "1000")
    with tarfile.open(tmp_path / "odd.tar.xz", "w:xz") as tar:
        entry = tarfile.TarInfo(name)
        entry.size = size
        tar.addfile(entry, io.BytesIO(bytes(size)))
    with pytest.raises(UserError, match=reason):
        rumorray.read(tmp_path / "odd.tar.xz")
