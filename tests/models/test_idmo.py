"""The ragged fast path against the plain, padded computation that it stands for."""

import math

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch.nn.functional import conv1d

from rumorray.models.idmo.batch import collate
from rumorray.models.idmo.network import IdmoNetwork
from rumorray.models.idmo.objectives import focal_loss, objectives
from rumorray.models.idmo.settings import IdmoSettings
from rumorray.models.idmo.steps import Steps

EQUAL = torch.ones(3) / 3


def batch_of(cascades, labels, kernel=3):
    def packed(ids):
        return np.array(ids, np.int32).tobytes()

    sources = [packed(cascade[0]) for cascade in cascades]
    reposts = [[packed(post) for post in cascade[1:]] for cascade in cascades]
    table = pa.table({"source": sources, "reposts": pa.array(reposts, pa.list_(pa.binary()))})
    return collate(Steps(10), kernel, table, np.array(labels))


def plain_logits(network, cascade):
    cnn, hidden = network.cnn, network.settings.hidden
    kernel = cnn.taps.weight.unflatten(0, (-1, hidden)).permute(1, 2, 0)

    def read(ids, attend=False):
        if not ids:
            return torch.zeros(hidden)
        features = conv1d(cnn.vectors[ids].T, kernel, cnn.bias, padding="same").relu()
        if attend:
            pooled = torch.stack([features.amax(0), features.mean(0)])
            features = features * network.attention.convolution(pooled).sigmoid()
        return network.dense(features.amax(1)).relu()

    source, reposts = read(cascade[0], attend=True), [read(post) for post in cascade[1:]]
    states, start = [torch.zeros(1, hidden)], 0
    for stop in [2, 5, *range(10, 100, 10)]:
        if reposts[start:stop]:
            step = torch.stack(reposts[start:stop]).amax(0)
            states.append(torch.nn.GRU.forward(network.gru, step[None], states[-1])[1])
        start = stop
    return torch.cat([network.classify(source[None], state) for state in states])


@pytest.mark.parametrize(("seed", "kernel"), [(0, 3), (1, 3), (2, 1), (3, 5)])
def test_losses_and_gradients_equal_the_plain_computation(seed, kernel):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    texts = [[], [], *(rng.integers(30, size=rng.integers(1, 12)).tolist() for _ in range(25))]
    cascades = [[texts[at] for at in rng.integers(27, size=n + 1)] for n in (0, 1, 37, 10, 37, 4)]
    cascades.append([[]] * 13)
    settings = IdmoSettings(hidden=8, kernel=kernel, dropout=0, source_dropout=0, alpha=0.51)
    network = IdmoNetwork(settings, rng.normal(size=(30, 6)).astype(np.float32) / 2, 3, True)
    batch = batch_of(cascades, rng.integers(3, size=7), kernel)

    fast = network(batch, EQUAL).losses
    logits = torch.cat([plain_logits(network, cascade) for cascade in cascades])
    plain = objectives(logits, batch, EQUAL, settings)
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(one.sum(), list(network.parameters())) for one in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
    assert all(gradient.any() for gradient in gradients[0])


def test_the_cnn_sees_each_distinct_text_once_and_no_padding():
    texts = batch_of([[[1], [2, 3], [], [2, 3]], [[1], [2, 3], [4]]], [0, 1]).steps.texts
    assert (len(texts.tokens), len(texts.windows)) == (2, 3)


def test_a_batch_without_a_word_still_gives_every_parameter_a_gradient():
    """Data-parallel ranks wait for each other's gradient of every parameter."""
    network = IdmoNetwork(IdmoSettings(hidden=8), np.ones((5, 6), np.float32), 2, True)
    network(batch_of([[[]]], [1]), EQUAL).losses.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def losses(probabilities, weights=(1.0, 0, 0), **settings):
    """Of a rumor with these probabilities at 0, 2, 5, 10, 20, … reposts."""
    reposts = int(Steps(10).end(np.array(len(probabilities) - 1)))
    logits = torch.tensor([[1 - one, one] for one in probabilities]).log()
    settings = IdmoSettings(**{"outside": 0, "gamma": 0, "interval": 10} | settings)
    batch = batch_of([[[]] * (reposts + 1)], [1])
    return objectives(logits, batch, torch.tensor(weights), settings)[0].tolist()


TRACE = [0.5, 0.7, 0.7, 0.85, 0.6, 0.99, 0.95, 0.5]


def test_the_interval_slides_to_the_least_weighted_loss_after_the_first_crossing():
    accuracy, stability, _ = losses(TRACE)
    assert accuracy == pytest.approx(-math.log(0.99 * 0.95) / 2, abs=1e-6)
    assert stability == pytest.approx(math.expm1(0.02**2), abs=1e-6)
    # When only earliness counts it stays at the crossing, and cannot start before.
    assert losses(TRACE, (0, 0, 1.0))[0] == pytest.approx(-math.log(0.85 * 0.6) / 2)


def test_without_a_crossing_or_outside_the_interval_the_whole_cascade_counts():
    whole = -np.log(TRACE).mean()
    assert losses(TRACE, alpha=0.999)[0] == pytest.approx(whole)
    assert losses(TRACE, outside=1)[0] == pytest.approx(whole)


def test_earliness_rewards_an_early_right_decision_and_not_a_swing():
    early, late = [0.5] + [0.99] * 7, [0.5] * 6 + [0.99] * 2
    assert losses(early)[2] < losses(late)[2] < losses([0.01, *early[1:]])[2]


def test_the_focal_loss_has_a_gradient_at_certainty():
    margin = torch.tensor([-200.0, 0, 200], requires_grad=True)
    loss = focal_loss(margin, gamma=0.5)
    assert loss[1].item() == pytest.approx(0.5**0.5 * math.log(2))
    assert torch.autograd.grad(loss.sum(), margin)[0].isfinite().all()


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10])
def test_steps_end_where_they_are_counted(size):
    steps, reposts = Steps(size), np.arange(40)
    completed = steps.completed(reposts)
    assert (steps.end(completed) <= reposts).all()
    assert (steps.end(completed + 1) > reposts).all()
