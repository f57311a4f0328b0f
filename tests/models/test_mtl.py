import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import rumorray
from rumorray import UserError
from rumorray.models import encoders
from rumorray.models.layers import BiRnn
from rumorray.models.mtl.settings import MtlSettings
from rumorray.training.batches import Batches
from rumorray.workflows.variants import resolve_variants
from tests.sizes import TINY_MTL
from tests.tasks import task_of


@pytest.fixture(scope="module")
def scarce(records):
    rumors = [record for record in records if record["label"] == "rumor"]
    return rumors[:25] + [record for record in records if record["label"] != "rumor"][:110]


def train(data, out, **settings):
    options = {"local": True, "split": "random", "settings": TINY_MTL | {"epochs": 1} | settings}
    return rumorray.train("ceda-mtl", data, out, **options)


def test_only_the_training_split_is_balanced(scarce):
    plain = task_of("ceda-mtl", scarce, **TINY_MTL, **{"augment.operations": []})
    task = task_of("ceda-mtl", scarce, **TINY_MTL)

    def counts(shards):
        return np.bincount(np.concatenate([shard.labels for shard in shards])).tolist()

    benign, rumors = counts(plain.train)
    assert counts(task.train) == [benign, benign]
    assert counts(task.validation) == counts(plain.validation)
    capped = task_of("ceda-mtl", scarce, **TINY_MTL, **{"augment.max_copies": 2})
    assert counts(capped.train) == [benign, 3 * rumors]


def test_augment_shows_the_copies_and_takes_an_edited_table(
    scarce, jsonl, cli, tmp_path, shared_ray
):
    def augment(out, *options):
        sizes = ["--set", "text.vectors.size=8", "--split", "random"]
        status, shown, _ = cli("augment", jsonl(scarce), "--out", tmp_path / out, *sizes, *options)
        assert status == 0
        with (tmp_path / out / "copies.csv").open(encoding="utf-8-sig") as file:
            return shown, list(csv.DictReader(file))

    shown, rows = augment("first", "--json")
    classes = json.loads(shown)["classes"]
    assert len(rows) == classes["rumor"]["copies"] > 0 == classes["non-rumor"]["copies"]
    assert {row["operation"] for row in rows} == {"swap", "deletion", "insertion", "extended"}
    assert np.mean([row["copy"] != row["original"] for row in rows]) > 0.9
    assert augment("other-seed", "--local", "--seed", 1)[1] != rows

    table = tmp_path / "first" / "synonyms.txt"
    words = [line.split()[0] for line in table.read_text("utf-8-sig").splitlines()]
    table.write_text("".join(f"{word} edited\n" for word in words), "utf-8")
    shown, rows = augment(
        "edited", "--local", "--set", f"augment.table={table}", "--text", words[0]
    )
    assert all("edited" in row["copy"] for row in rows if row["operation"] == "insertion")
    assert "extended   edited" in shown


def test_augment_needs_no_corpus_for_a_text(cli):
    status, shown, _ = cli("augment", "--text", "喝热水不能预防病毒感染，专家已经多次解释")
    assert status == 0
    assert shown.count("不能预防") == 5
    assert "give DATA" in shown
    assert cli("augment")[0] == 2


@pytest.mark.parametrize("shared", [0, 1, 2])
def test_the_second_task_reaches_the_shared_layers_alone(scarce, moods, shared):
    settings = {"layers": 2, "shared_layers": shared, "sentiment.data": moods, "batch_size": 400}
    task = task_of("ceda-mtl", scarce, **TINY_MTL | settings)
    network, [part] = task.build().eval(), Batches(task.train, task, 0, 1).epoch(1)
    losses = network(part.batch, None).losses.mean(dim=0)
    assert losses.tolist() == pytest.approx([np.log(2)] * 2, abs=0.3)  # each task's own mean

    names, parameters = zip(*network.named_parameters(), strict=True)
    for loss, own in zip(losses, ("rumor", "sentiment"), strict=True):
        gradients = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
        reached = [name for name, one in zip(names, gradients, strict=True) if one.any()]
        assert reached == [name for name in names if name.startswith(("shared", own))]
    assert [len(network.shared.layers.layers), len(network.rumor.own.layers)] == [
        shared,
        2 - shared,
    ]


def test_batches_hold_posts_of_like_length_and_lose_none(records):
    task = task_of("ceda-mtl", records, **TINY_MTL, batch_size=8, accumulation=3)
    parts = [part for part in Batches(task.train, task, 0, 1).epoch(1) if part.counts]
    assert sum(len(part.batch.labels) for part in parts) == sum(len(one.rows) for one in task.train)
    assert torch.cat([part.batch.mask.flatten() for part in parts]).float().mean() > 0.93


def test_the_bilstm_is_torchs_on_each_post_alone():
    torch.manual_seed(0)
    ours, theirs = BiRnn(torch.nn.LSTM, 3, 4, 2, 0), torch.nn.LSTM(3, 4, 2, bidirectional=True)
    theirs.load_state_dict(
        {
            name.replace("l0", f"l{layer}{suffix}"): value
            for suffix, layers in {"": ours.ahead, "_reverse": ours.back}.items()
            for layer, lstm in enumerate(layers)
            for name, value in lstm.state_dict().items()
        }
    )
    states, sizes = torch.randn(3, 6, 3), torch.tensor([6, 1, 4])
    found = ours(states, torch.arange(6) < sizes[:, None])
    for row, size in enumerate(sizes):
        torch.testing.assert_close(found[row, :size], theirs(states[row, :size])[0])


def test_a_run_says_which_tasks_it_had_and_outlives_its_inputs(scarce, moods, encoder, tmp_path):
    single = train(scarce, tmp_path / "single")
    assert "single task" in single.metrics["remarks"][-1]
    assert "single task" in (single.folder / "report.html").read_text("utf-8")
    assert (single.folder / "detector" / "synonyms.txt").is_file()

    inputs = tmp_path / "inputs"
    shutil.copytree(encoder, inputs)
    settings = {"sentiment.data": shutil.copy(moods, inputs), "encoder": str(inputs), "width": 64}
    both = train(scarce, tmp_path / "both", **settings, layers=2, shared_layers=1)
    assert list(both.metrics["epochs"][0]["losses"]) == ["rumor", "sentiment"]
    post = {"text": "震惊 [SEP] shocking news"}
    before = both.predict(post, explain=True)
    assert [word["word"] for word in before[0]["explanation"]["words"]][-2:] == ["shocking", "news"]
    shutil.rmtree(inputs)
    assert rumorray.load(both.folder).predict(post, explain=True) == before


def test_presets_change_defaults_and_nothing_that_is_given():
    paper = MtlSettings.resolve({"preset": "paper", "epochs": 2})
    assert (paper.layers, paper.width, paper.heads, paper.lstm_layers) == (6, 768, 8, 2)
    assert (paper.epochs, paper.learning_rate) == (2, 1e-4)
    assert MtlSettings.resolve({"encoder": "name"}).preset == "pretrained"
    assert MtlSettings.resolve(paper.model_dump(mode="json")) == paper


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"shared_layers": 3}, "above layers"),
        ({"heads": 5}, "multiple of heads"),
        ({"preset": "huge"}, "'small', 'paper' or 'pretrained'"),
        ({"preset": "pretrained"}, "needs an encoder"),
        ({"encoder": "name", "width": 32}, "no effect"),
        ({"encoder": "/no/such/folder"}, "Cannot load the encoder"),
        ({"augment.thesaurus": "absent.tab"}, "not a file"),
        ({"sentiment.data": "absent.csv"}, r"In sentiment\.data"),
        ({"sentiment.negative": "happy"}, "two meanings"),
        ({"epochs": 0}, "greater than"),
    ],
)
def test_a_mistake_is_named_before_the_data_is_read(tmp_path, settings, reason):
    with pytest.raises(UserError, match=reason):
        rumorray.train("ceda-mtl", "absent.jsonl", tmp_path / "run", settings=settings)


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="`encoders` extra"):
        rumorray.train("bert", "absent.jsonl", tmp_path / "run")


def test_sentiment_labels_are_never_guessed(write):
    data = write({"moods.csv": "text,label\ngood,2\nbad,0\nso so,1\nawful,0\n"}) / "moods.csv"

    def read(**labels):
        return MtlSettings.resolve({"sentiment": {"data": data, **labels}}).sentiment.read(0)

    with pytest.raises(UserError, match="unknown sentiment: 0, 1, 2"):
        read()
    with pytest.raises(UserError, match="positive and negative posts"):
        read(positive=2, neither=[0, 1])
    assert read(positive=2, negative=[0], neither=1).labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize(("name", "rows"), [("parts", 4), ("augmentations", 9), ("layers", 7)])
def test_the_ablations_are_distinct_variants(name, rows):
    config = Path(__file__).parents[2] / "benchmarks" / "ceda" / f"{name}.yaml"
    assert len({variant.settings for variant in resolve_variants([], config, {})}) == rows
