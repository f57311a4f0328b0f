"""A private cache, a small corpus, three trained runs and one Ray for the whole suite."""

import json
import os
import signal
import sys

import pytest

import rumorray
from rumorray.cli.app import main
from rumorray.engine.cluster import ray_session
from tests.sizes import SMALL


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RES_OPTIONS", "attempts:0")  # torch would look 127.0.0.1 up in the DNS
        for name in [name for name in os.environ if name.startswith(("RAY_", "RUMORRAY_"))]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def shared_ray(private_environment):
    with ray_session(workers=2):
        yield


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return rumorray.synthesize(tmp_path_factory.mktemp("data") / "small", 12_000, median_reposts=15)


@pytest.fixture(scope="session")
def records(corpus):
    return list(corpus)


@pytest.fixture(scope="session")
def svm_run(corpus, tmp_path_factory):
    return rumorray.train("svm", corpus, tmp_path_factory.mktemp("runs") / "svm", local=True)


@pytest.fixture(scope="session")
def idmo_run(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "idmo-sa"
    return rumorray.train("idmo-sa", corpus, out, local=True, settings=SMALL)


@pytest.fixture(scope="session")
def anytime_run(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "anytime"
    return rumorray.train("anytime", corpus, out, local=True)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT with random weights, which still tells one word from another."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    words = "[PAD] [UNK] [CLS] [SEP] [MASK] official confirmed shocking leaked parody joking"
    vocabulary = {word: at for at, word in enumerate([*words.split(), *"通发震扩段搞"])}
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(vocabulary), num_hidden_layers=2, **sizes)
    BertModel(config).save_pretrained(folder)
    BertTokenizerFast(vocab=vocabulary).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def moods(tmp_path_factory):
    """A table of posts labelled by sentiment."""
    phrases = {"happy": "今天真开心", "sad": "心里很难过", "angry": "太气人了", "neutral": "出门了"}
    rows = [
        f"{phrase * (1 + at % 5)} {at},{mood}"
        for at in range(12)
        for mood, phrase in phrases.items()
    ]
    path = tmp_path_factory.mktemp("moods") / "moods.csv"
    path.write_text("\n".join(["text,label", *rows]), "utf-8")
    return path


@pytest.fixture
def jsonl(tmp_path):
    """Writes records, or lines given as strings, to a file."""

    def write(lines, name="posts.jsonl"):
        texts = (one if isinstance(one, str) else json.dumps(one) for one in lines)
        (tmp_path / name).write_text("\n".join(texts), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def write(tmp_path):
    """Writes files, each from text, bytes or a value for JSON, and gives their folder."""

    def write(files, folder="data"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / folder

    return write


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, and gives its exit status, stdout and stderr."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["rumorray", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
