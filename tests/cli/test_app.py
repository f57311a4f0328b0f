import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("rumorray")


def imported_by(code):
    script = f"import sys\ntry:\n  {code}\nfinally:\n  print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_help_and_models_without_a_network_import_neither_ray_nor_torch(
    svm_run, anytime_run, idmo_run
):
    heavy, predict = {"ray", "torch", "deepspeed"}, "predict([{'text': 'x'}])"
    assert not heavy & imported_by("from rumorray.cli.app import app; app(['--help'])")
    for run in (svm_run, anytime_run):
        assert not heavy & imported_by(f"import rumorray; rumorray.load('{run.folder}').{predict}")
    loaded = imported_by(f"import rumorray; rumorray.load('{idmo_run.folder}').{predict}")
    assert heavy & loaded == {"torch"}


def test_from_nothing_to_a_prediction(cli, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    assert "(synthetic)" in cli("data", "synthesize", "--posts", 20_000, "--out", data)[1]
    info = json.loads(cli("data", "info", data, "--json")[1])
    assert info["cascades"] + info["reposts"] == 20_000

    trained = json.loads(cli("train", "svm", "--data", data, "--out", run, "--local", "--json")[1])
    evaluated = json.loads(cli("evaluate", run, "--data", data, "--json")[1])
    assert trained["test"].items() <= evaluated.items()
    shown = cli("evaluate", run, "--data", data)[1]
    assert re.search(rf"(?s)Synthetic figures.*at the decision +{evaluated['accuracy']:.3f}", shown)

    lines = [json.loads(line) for line in cli("predict", run, data)[1].splitlines()]
    assert lines == json.loads(cli("predict", run, data, "--json")[1])
    assert len(lines) == info["cascades"]


def test_a_fresh_process_with_only_the_run_agrees_with_python(idmo_run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    moved, text = shutil.copytree(idmo_run.folder, tmp_path / "moved"), "震惊！超市的牛奶千万别碰"
    printed = subprocess.check_output([COMMAND, "predict", moved, "--text", text, "--explain"])
    assert json.loads(printed) == idmo_run.predict({"text": text}, explain=True)[0]


def test_models_lists_them_and_their_settings(cli):
    assert [model["name"] for model in json.loads(cli("models", "--json")[1])][:2] == [
        "anytime",
        "idmo-sa",
    ]
    assert "text.vectors.file" in cli("models", "idmo")[1]


@pytest.mark.parametrize(
    ("lines", "extra", "reason"),
    [
        (None, [], "does not exist"),
        ([{"text": "x"}, "{"], [], "posts.jsonl, line 2"),
        ([{"text": "x", "label": "rumor"}] * 30, [], "two classes"),
        ([], ["--set", "epochs"], "KEY=VALUE"),
        ([], ["--config", "absent.yaml"], "absent.yaml"),
    ],
)
def test_a_mistake_gets_one_message_status_2_and_no_run(cli, jsonl, tmp_path, lines, extra, reason):
    data = tmp_path / "absent" if lines is None else jsonl(lines)
    status, out, err = cli("train", "idmo-sa", "--data", data, "--out", tmp_path / "runs/a", *extra)
    assert (status, out) == (2, "")
    assert reason in err
    assert err.count("Error") == 1
    assert not (tmp_path / "runs").exists()


def test_users_text_cannot_command_the_terminal(cli, jsonl, svm_run):
    odd = "[red]:smile:\x1b[2j\x9b"
    data = jsonl([{"id": odd, "text": "x", "label": odd}])
    assert "[red]:smile:\\u001b[2j\\u009b" in cli("data", "info", data)[1]
    printed = cli("predict", svm_run.folder, data)[1]
    assert printed.strip().isprintable()
    assert json.loads(printed)["id"] == odd


def test_the_demo_trains_on_two_workers_and_tells_its_posts_apart(cli, shared_ray):
    status, out, _ = cli("demo", "--json")
    result = json.loads(out)
    assert (status, result["workers"], result["corpus"]["synthetic"]) == (0, 2, True)
    assert result["test"]["accuracy"] > 0.8
    assert [one["label"] for one in result["predictions"]] == ["rumor", "non-rumor"]


def test_anytime_trains_without_torch(corpus, tmp_path):
    train = f"rumorray.train('anytime', '{corpus.folder}', '{tmp_path / 'run'}', local=True)"
    assert not {"torch", "transformers"} & imported_by(f"import rumorray; {train}")
