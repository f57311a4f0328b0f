"""The docs' own examples, run as they stand."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from fastapi.testclient import TestClient
from typer.main import get_command

import rumorray
from benchmarks.tables import with_tables
from rumorray.cli.app import app
from rumorray.models.catalog import find_model
from rumorray.serving.app import create_app
from rumorray.text.segment import segment
from rumorray.workflows.serve import server_settings
from rumorray.workflows.tuning.space import SearchSpace
from rumorray.workflows.variants import resolve_variants

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(language, text=README):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def test_the_readmes_record_is_read_whole():
    record = json.loads(blocks("json")[0])
    [read] = rumorray.read([record])
    assert read == record


def test_the_readmes_python_runs(records, jsonl, tmp_path, monkeypatch, capsys):
    jsonl(records, "posts.jsonl")
    monkeypatch.chdir(tmp_path)
    exec(blocks("python")[0], {})
    assert re.fullmatch(r"(warn|track|uncertain) 0\.\d+\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    "line",
    [
        line
        for text in PAGES.values()
        for block in blocks("sh", text)
        for line in block.splitlines()
        if line.startswith("rumorray ")
    ],
)
def test_every_command_shown_parses(line):
    command, arguments = get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context("rumorray", arguments).params


@pytest.mark.parametrize(
    ("page", "having"),
    [
        ("README.md", "data audit"),
        ("docs/claims.md", "claims add"),
        ("docs/comparing.md", "data audit"),
        ("docs/data.md", "data synthesize"),
        ("docs/evaluation.md", "scores.parquet"),
        ("docs/importing.md", "--append"),
        ("docs/training.md", "rollback"),
    ],
)
def test_the_commands_shown_run(
    shared_ray, cli, page, having, records, svm_run, jsonl, tmp_path, monkeypatch
):
    """In a folder with the files that they name. tests/deployment starts the server."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(svm_run.folder, "RUN")
    rumorray.promote("RUN", "models")
    rumorray.import_data(jsonl(records[:100]), "corpus" if having == "--append" else "DATA")
    rumorray.export_data(records[:250], "tuesday.csv" if having == "--append" else "posts.csv")
    jsonl(records[250:], "newer.jsonl")
    Path("new-verdicts.csv").write_text(f"id,label\n{records[0]['id']},rumor")
    checks = (f"{records[number]['text']},{number}" for number in range(3))
    Path("fact-checks.csv").write_text("\n".join(["claim,verdict", *checks]), "utf-8")
    known = rumorray.Claims("store").add(records[3]["text"], "false").id

    [block] = [one for one in blocks("sh", PAGES[ROOT / page]) if having in one]
    lines = re.findall(r"(?m)^rumorray (?!serve)(.+)", block.replace(" ID ", f" {known} "))
    assert lines
    for line in lines:
        status, _, err = cli(*shlex.split(line, comments=True))
        assert status == 0, f"{line}: {err}"


def test_the_examples_of_segmenting_hold():
    examples = re.findall(r"`([^`]+)` → `([^`]+)`", PAGES[ROOT / "docs/data.md"])
    assert [" ".join(segment(text, repost=True)) for text, _ in examples] == [
        words for _, words in examples
    ]


def test_links_between_pages_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.+)", PAGES[linked].lower())
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_the_comparisons_tables_are_those_of_its_result_files():
    page = PAGES[ROOT / "docs/benchmarks.md"]
    assert with_tables(page) == page


def test_the_recipe_shown_reads_the_files_that_it_describes(write):
    [recipe] = blocks("yaml", PAGES[ROOT / "docs/importing.md"])
    replies = {"number": 1, "data": {"replies": [{"text": "no", "time": "2020-02-01 09:30"}]}}
    folder = write(
        {"posts.csv": "number,saying,label\n1,x,1", "a_replies.json": replies, "r": recipe}
    )
    reposts = [{"time": "2020-02-01T01:30:00+00:00", "text": "no"}]
    expected = {"id": "1", "text": "x", "label": "rumor", "reposts": reposts}
    assert list(rumorray.read(folder, recipe=folder / "r")) == [expected]


def test_the_variants_shown_are_valid(tmp_path):
    (tmp_path / "c.yaml").write_text(blocks("yaml", PAGES[ROOT / "docs/comparing.md"])[0])
    assert [one.model for one in resolve_variants([], tmp_path / "c.yaml", {})] == [
        "svm",
        "idmo-sa",
    ]


def test_the_space_shown_is_valid():
    space = yaml.safe_load(blocks("yaml", PAGES[ROOT / "docs/tuning.md"])[0])
    assert len(SearchSpace.checked(space, find_model("idmo-sa").settings_type, {}).dimensions) == 4


def test_the_stream_shown_makes_one_cascade(svm_run, tmp_path):
    app = create_app(server_settings(svm_run.folder, {"store": tmp_path / "s.db"}))
    [posts] = blocks("json", PAGES[ROOT / "docs/serving.md"])
    with TestClient(app, base_url="http://localhost", client=("127.0.0.1", 1)) as client:
        [cascade] = client.post("/v1/posts", content=posts).json()["cascades"]
    assert (cascade["id"], cascade["reposts_seen"]) == ("c1", 2)
