import csv
import shutil
import threading

import pytest

import rumorray
from rumorray import UserError

ODD = [
    {
        "id": "1",
        "text": '=HYPERLINK("http://example.com")',
        "time": "2020-02-01T09:30:00.250-03:30",
        "reposts": [
            {"id": "1", "text": "@river 'tis\nfalse", "time": "2020-02-01T09:31:00-03:30"},
            {"text": "'=quoted", "time": "2020-02-03", "parent": "1"},
        ],
    },
    {"id": "-2", "text": "+1", "time": "2020-02-02", "split": "test", "reposts": []},
]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv", ".parquet"])
def test_an_export_imports_as_the_same_corpus(records, tmp_path, suffix):
    def stripped(post):  # as a cell's text is
        return post | {"text": post["text"].strip()}

    usual = [
        stripped(one) | {"reposts": list(map(stripped, one["reposts"]))} for one in records[:40]
    ]
    corpus = rumorray.read([*ODD, *usual])
    rumorray.export_data(corpus, tmp_path / f"out{suffix}")
    again = rumorray.import_data(tmp_path / f"out{suffix}", tmp_path / "again")
    assert list(again) == list(corpus)
    assert again.checksum == corpus.checksum


def test_an_export_holds_no_formula_and_replaces_nothing_unasked(tmp_path):
    rumorray.export_data(ODD, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))
        ]
    with pytest.raises(UserError, match="--overwrite"):
        rumorray.export_data(ODD[:1], tmp_path / "out.csv")
    rumorray.export_data(ODD[:1], tmp_path / "out.csv", overwrite=True)
    assert len(rumorray.read(tmp_path / "out.csv")) == 1


def test_appending_the_same_data_changes_nothing(records, jsonl, tmp_path):
    unnamed = [{"text": "twice"}, {"text": "twice"}, {"text": "x", "reposts": ["same", "same"]}]
    path = jsonl([*records[:20], *unnamed])
    first = rumorray.import_data(path, tmp_path / "corpus")
    assert rumorray.import_data(path, tmp_path / "corpus", append=True).checksum == first.checksum


def test_appending_adds_cascades_later_reposts_and_labels(write, tmp_path):
    folder = write(
        {
            "monday.csv": "id,parent,text\n1,,one\n2,1,really?\n",
            "tuesday.csv": "id,parent,text\n3,2,no\n2,1,really?\n4,,two\n",
            "gold.csv": "id,label\n1,fake\n",
        }
    )
    out = tmp_path / "corpus"
    rumorray.import_data(folder / "monday.csv", out)
    (out / "notes.txt").write_text("mine")
    rumorray.import_data(folder / "tuesday.csv", out, append=True)
    one, two = rumorray.import_data(None, out, labels=folder / "gold.csv", append=True)
    assert [(post["id"], post.get("parent")) for post in one["reposts"]] == [
        ("2", None),
        ("3", "2"),
    ]
    assert (one["label"], two["id"], (out / "notes.txt").read_text()) == ("fake", "4", "mine")


def test_two_appends_at_once_both_count(write, tmp_path):
    folder = write({f"{name}.csv": f"id,text\n{name},x\n" for name in "abc"})
    threads = [
        threading.Thread(
            target=rumorray.import_data, args=(path, tmp_path / "corpus"), kwargs={"append": True}
        )
        for path in folder.iterdir()
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(rumorray.read(tmp_path / "corpus")) == 3


def test_coded_labels_are_explained_for_each_source_and_a_refusal_changes_nothing(write, tmp_path):
    folder = write({f"{name}.csv": f"text,label\n{name} one,1\n{name} nil,0\n" for name in "ab"})
    out = tmp_path / "corpus"
    rumorray.import_data(folder / "a.csv", out, rename={"1": "rumor", "0": "non-rumor"})
    with pytest.raises(UserError, match="already exists"):
        rumorray.import_data(folder / "b.csv", out)
    with pytest.raises(UserError, match="1: 1 cascades, such as 'b one'"):
        rumorray.import_data(folder / "b.csv", out, append=True)
    assert len(rumorray.read(out)) == 2
    both = rumorray.import_data(
        folder / "b.csv", out, append=True, rename={"1": "drop", "0": "rumor"}
    )
    assert [one["label"] for one in both] == ["rumor", "non-rumor", "rumor"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "data"]


def test_an_imported_corpus_opens_despite_its_rejects_and_from_an_archive(write, tmp_path):
    corpus = rumorray.import_data(write({"p.csv": "text,time\nx,\ny,soon\n"}), tmp_path / "corpus")
    assert "p.csv,3,time: 'soon'" in (corpus.folder / "rejected.csv").read_text().replace('"', "")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "corpus")
    assert rumorray.read(corpus.folder).checksum == rumorray.read(archive).checksum


def test_a_part_whose_ids_restart_is_not_appended_twice(write, tmp_path):
    folder = write({f"{part}.csv": f"id,text\n1,in {part}\n" for part in ("train", "test")})
    first = rumorray.import_data(folder, tmp_path / "corpus")
    for again in (folder, folder / "test.csv"):
        assert rumorray.import_data(again, first.folder, append=True).checksum == first.checksum


def test_a_mistyped_label_is_refused(write, tmp_path):
    with pytest.raises(UserError, match="No cascade has the label 'fak'"):
        rumorray.import_data(
            write({"p.csv": "text,label\nx,fake"}), tmp_path / "c", rename={"fak": "drop"}
        )


def test_an_append_past_a_limit_is_refused_and_loses_no_stored_cascade(
    write, tmp_path, monkeypatch
):
    folder = write(
        {"old.csv": "id,root,text\n1,,one\n2,1,a\n5,,five", "new.csv": "id,root,text\n3,1,b"}
    )
    before = rumorray.import_data(folder / "old.csv", tmp_path / "corpus")
    monkeypatch.setenv("RUMORRAY_MAX_REPOSTS", "1")
    with pytest.raises(UserError, match=r"nothing was added.*limit of 1 reposts"):
        rumorray.import_data(folder / "new.csv", before.folder, append=True)
    assert rumorray.read(before.folder).checksum == before.checksum
