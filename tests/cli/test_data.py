import json

import pytest

POSTS = "编号;说法;时间\n1;明天停水;01/02/2020 09:30\n2;公园开放;02/02/2020 10:00\n"
FILES = {"posts.csv": POSTS.encode("gbk"), "gold.csv": "id,label\n1,1\n2,0\n3,1\n"}
OPTIONS = ["--labels", "gold.csv", "--map", "text=说法", "--encoding", "gbk"]
OPTIONS += ["--timezone", "Asia/Shanghai", "--dates", "day-first"]


@pytest.fixture(autouse=True)
def folder(write, monkeypatch):
    monkeypatch.chdir(write(FILES))
    return write({})


def test_a_dry_run_shows_the_mapping_and_cascades_and_writes_nothing(cli, folder):
    status, out, _ = cli("data", "import", "posts.csv", "--out", "corpus", "--dry-run", *OPTIONS)
    assert status == 0
    for shown in ("text: 说法", '"time": "2020-02-01T09:30:00+08:00"', "2 matched, 1 unmatched"):
        assert shown in out
    assert not (folder / "corpus").exists()


def test_each_refusal_names_the_option_that_leads_on_to_an_export(cli, folder):
    command = ["data", "import", "posts.csv", "--out", "corpus", *OPTIONS[:4]]
    labels = ["--label", "1=rumor", "--label", "0=non-rumor"]
    for remedy in (OPTIONS[4:6], OPTIONS[8:], OPTIONS[6:8], labels):
        status, out, err = cli(*command)
        assert (status, out, remedy[0] in err) == (2, "", True)
        command += remedy
    assert json.loads(cli(*command, "--json")[1])["labels"] == {"rumor": 1, "non-rumor": 1}
    assert cli("data", "export", "corpus", "--out", "out.jsonl")[0] == 0
    assert json.loads((folder / "out.jsonl").read_bytes().splitlines()[0])["label"] == "rumor"


def test_the_import_options_work_wherever_data_does(cli, svm_run):
    run, labels = svm_run.folder, ["--label", "1=rumor", "--label", "0=non-rumor"]

    def result(*command):
        return json.loads(cli(*command, *OPTIONS, "--json")[1])

    assert result("data", "info", "--posts", "p*.csv")["labels"] == {"1": 1, "0": 1}
    assert [one["id"] for one in result("predict", run, "posts.csv")] == ["1", "2"]
    assert result("evaluate", run, "--data", "posts.csv", *labels)["cascades"] == 2
    assert result("data", "audit", "posts.csv")["classes"] == {"0": 1, "1": 1}


def test_audit_and_compare_print_their_findings(cli, corpus):
    assert "FOUND  repeats" in cli("data", "audit", corpus.folder)[1]
    options = ["--data", corpus.folder, "--out", "out", "--split", "random", "--local"]
    status, out, _ = cli("compare", "svm", *options)
    assert (status, "majority" in out, "The audit found" in out) == (0, True, True)
