"""The docs' own examples, run as they stand."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import rumorray
from rumorray.cli.app import app
from rumorray.text.segment import segment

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


def test_the_examples_of_segmenting_hold():
    examples = re.findall(r"`([^`]+)` → `([^`]+)`", PAGES[ROOT / "docs/data.md"])
    assert [" ".join(segment(text, repost=True)) for text, _ in examples] == [
        words for _, words in examples
    ]


def test_links_between_pages_lead_somewhere():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
