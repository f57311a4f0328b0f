from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier

import rumorray
from rumorray import UserError
from rumorray.engine.local import LocalBackend
from rumorray.models.baselines import classic
from rumorray.training.batches import Batches
from rumorray.workflows.plan import Options, Plan
from tests.sizes import QUICK


@dataclass(frozen=True)
class Untrained(LocalBackend):
    """Keeps the tasks, and leaves their networks as they were made."""

    tasks: list = field(default_factory=list)

    def train_network(self, task):
        self.tasks.append(task)
        return task.build().state_dict()


def untrained(model, data, **settings):
    options = Options(split="random", settings=QUICK[model] | settings, progress=False)
    plan, backend = Plan.make(model, data, options), Untrained()
    plan.detector.fit(plan.split.train, plan.split.validation, backend)
    task = backend.tasks[0]
    return plan, task, next(Batches(task.train, task, 0, 1).epoch(1)).batch


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        *((name, {}) for name in ("idmo-sa", "ced", "cami", "gru-2", "glan", "bi-gcn")),
        *((name, {}) for name in ("text-cnn", "dpcnn", "dc-cnn")),
        *(
            ("aggregation", {"text_part": text, "propagation_part": growth, "deadlines": []})
            for text, growth in [("cnn", "rnn"), ("rnn", "none"), ("none", "cnn")]
        ),
    ],
)
def test_every_weight_gets_a_gradient_in_mixed_precision(corpus, model, settings):
    _, task, batch = untrained(model, corpus, **settings)
    network = task.build()
    with torch.autocast("cpu", torch.bfloat16):
        loss = network(batch, torch.ones(3)).losses.sum() + network.validation_loss(batch).sum()
    loss.backward()
    assert not [name for name, one in network.named_parameters() if one.grad is None]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("model", ["ced", "cami", "gru-2", "glan", "bi-gcn", "dpcnn", "dc-cnn"])
def test_a_gpu_gives_the_same_losses(corpus, model):
    _, task, batch = untrained(model, corpus)
    network = task.build().eval()
    expected = network.validation_loss(batch)
    found = network.cuda().validation_loss(batch.to("cuda"))
    torch.testing.assert_close(found.cpu(), expected, atol=2e-3, rtol=0)


def test_bi_gcn_is_the_dense_graph_convolution(corpus):
    _, task, batch = untrained("bi-gcn", corpus, batch_size=3)
    layer, owners = task.build().eval().up, batch.cascades.owners
    edges = torch.eye(len(owners))
    edges[batch.parents, batch.children] = 1
    scale = edges.sum(dim=1).rsqrt()
    edges = scale[:, None] * edges * scale
    first = edges @ layer.first(batch.posts) + layer.first_bias
    joined = layer.of_post(first.relu()) + layer.of_source(batch.sources)[owners]
    second = (edges @ joined + layer.second_bias).relu()
    means = torch.stack([second[owners == cascade].mean(dim=0) for cascade in range(3)])
    expected = torch.cat([means, first[batch.cascades.starts]], dim=1)
    torch.testing.assert_close(layer(batch, batch.children, batch.parents), expected)


def test_ced_counts_from_the_credible_point_or_else_the_end(corpus):
    _, task, batch = untrained("ced", corpus)
    places, last = batch.points.places, batch.points.sizes - 1
    sure = (places == 1) & (batch.points.owners == last.argmax())
    true = torch.where(sure, 0.99, 0.9 / (1 + places / 1000))
    labels = torch.nn.functional.one_hot(batch.labels)[batch.points.owners]
    logits = (labels * true[:, None] + (1 - labels) * (1 - true[:, None])).log()
    expected = -np.log(0.9 / (1 + last / 1000))
    expected[last.argmax()] = -true[batch.points.owners == last.argmax()][1:].log().mean()
    losses = task.build().losses(logits, batch, None)
    assert losses[:, 0].tolist() == pytest.approx(expected, abs=1e-5)
    assert (losses[:, 1] > 0).all()


def test_glan_knows_only_the_users_of_training(records):
    plan, _, _ = untrained("glan", records, min_cascades=1)
    posts = [post for record in plan.split.train for post in [record, *record["reposts"]]]
    assert set(plan.detector.users.words) == {post["author"]["id"] for post in posts}


def test_training_cuts_some_cascades_short_and_other_ones_in_each_epoch(corpus):
    def posts(share, epoch):
        _, task, _ = untrained("bi-gcn", corpus, cut_share=share)
        parts = Batches(task.train, task, 0, 1).epoch(epoch)
        return sum(len(part.batch.cascades.owners) for part in parts)

    assert posts(0, 1) == posts(0, 2) > posts(0.5, 1) != posts(0.5, 2) > posts(1, 1)


def test_the_saved_trees_answer_as_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.random((200, 12)) * (rng.random((200, 12)) < 0.3)
    forest = RandomForestClassifier(7, random_state=0).fit(
        features[:150], rng.integers(3, size=150)
    )
    logits = classic._walk(classic._flatten(forest.estimators_), csr_array(features))
    assert np.exp(logits) - 0.01 == pytest.approx(forest.predict_proba(features))


@pytest.mark.parametrize(
    ("model", "field", "reason"),
    [
        ("aggregation", "time", "the reposts' times"),
        ("svm-ts", "time", "the reposts' times"),
        ("bi-gcn", "parent", "a tree"),
        ("glan", "author", "the reposts' authors"),
    ],
)
def test_a_model_says_at_once_what_the_corpus_lacks(records, tmp_path, model, field, reason):
    lacking = [
        record | {"reposts": [post | {field: None} for post in record["reposts"][:3]]}
        for record in records
    ]
    with pytest.raises(UserError, match=reason):
        rumorray.train(model, lacking, tmp_path / "run")
    with pytest.raises(UserError, match=f"{model}: .*{reason}"):
        rumorray.compare(["svm", model], lacking, tmp_path / "comparison")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "field"), [("anytime", "parent"), ("two-step", "kind"), ("gru-2", "text")]
)
def test_a_field_that_one_class_lacks_is_not_read(tmp_path, model, field):
    def cascade(at, whole):
        posts = [{"id": n, "parent": n - 1, "kind": "comment", "text": "wow"} for n in range(6)]
        reposts = [post | {"time": 1580520660} | ({} if whole else {field: None}) for post in posts]
        label = ["real", "fake"][at % 2]
        return {
            "id": 100 + at,
            "text": "news",
            "time": 1580520600,
            "label": label,
            "reposts": reposts,
        }

    data = [cascade(at, whole=at % 2) for at in range(80)]
    options = {"local": True, "split": "random"}
    run = rumorray.train(model, data, tmp_path / "run", **options, settings=QUICK.get(model, {}))
    whole, lacking = run.predict([cascade(0, whole=True), cascade(0, whole=False)])
    assert whole["probability"] == pytest.approx(lacking["probability"], abs=1e-6)
    assert "does not read" in run.metrics["remarks"][0]
    if field == "parent":
        with pytest.raises(UserError, match="in some classes only"):
            rumorray.train("bi-gcn", data, tmp_path / "other", **options)
