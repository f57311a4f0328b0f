import threading
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

import rumorray
from rumorray.training.batches import Batches, one_ahead
from rumorray.training.step import WeightedStep
from tests.sizes import SMALL, TINY_MTL
from tests.tasks import NO_DROPOUT, idmo_task, task_of, train_locally


def test_training_stops_on_validation_and_keeps_the_best_epoch(corpus):
    task = idmo_task(corpus, epochs=40, patience=2)
    # The better it learns, the worse it does on validation.
    flipped = [replace(shard, labels=1 - shard.labels) for shard in task.validation]
    task = replace(task, validation=flipped)
    weights, epochs = train_locally(task)
    best = 1 + np.argmin([epoch.validation_loss for epoch in epochs])
    assert len(epochs) == best + 2 < 40
    shorter = replace(task, settings=task.settings.model_copy(update={"epochs": best}))
    torch.testing.assert_close(weights, train_locally(shorter)[0], rtol=0, atol=0)


def test_solved_weights_move_within_their_bounds_and_fixed_ones_stay(corpus):
    def weights(**settings):
        [epoch] = train_locally(idmo_task(corpus, epochs=1, **settings))[1]
        return np.array(list(epoch.weights.values())).T

    solved = weights(bounds=[0.4, 0.05, 0.05])
    assert solved.sum(axis=1) == pytest.approx(1)
    assert (solved >= np.array([0.4, 0.05, 0.05]) - 1e-6).all()
    assert solved.std(axis=0).max() > 0.005
    assert np.allclose(weights(weights=[0.6, 0.3, 0.1]), [0.6, 0.3, 0.1])


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_ranks_share_the_same_batches_within_the_budget_and_lose_no_row(tmp_path, ranks):
    corpus = rumorray.synthesize(tmp_path / "corpus", 6000, median_reposts=30, language="en")
    task = idmo_task(corpus, batch_size=7, batch_posts=150)
    epochs = [list(Batches(task.train, task, rank, ranks).epoch(1)) for rank in range(ranks)]
    cascades = 0
    for parts in zip(*epochs, strict=True):
        sizes = torch.cat([part.batch.reposts + 1 for part in parts if part.counts])
        assert {part.cascades for part in parts} == {len(sizes)}
        assert len(sizes) <= 7
        assert sizes.sum() <= 150
        cascades += len(sizes)
    assert cascades == sum(len(shard.rows) for shard in task.train)


@pytest.mark.parametrize("model", ["idmo-sa", "ceda-mtl"])
def test_a_step_reads_no_value_back_from_its_device(corpus, moods, model, monkeypatch):
    """Tensors on the meta device have none, so whatever would stall a GPU raises here."""
    settings = SMALL if model == "idmo-sa" else TINY_MTL | {"sentiment.data": moods}
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it knows no meta
    task, device = task_of(model, corpus, **settings), torch.device("meta")
    step = WeightedStep(task.build(), task).to(device)
    part = next(Batches(task.train, task, 0, 1).epoch(1))
    step(part.batch.to(device), 1.0).backward()
    assert torch.nn.utils.clip_grad_norm_(step.parameters(), 1).is_meta


def test_the_next_item_is_made_while_this_one_is_in_use_and_its_error_arrives():
    second_is_made = threading.Event()

    def items():
        yield 1
        second_is_made.set()
        yield 2
        raise ValueError("the third")

    ahead = one_ahead(items())
    assert (next(ahead), second_is_made.wait(10), next(ahead)) == (1, True, 2)
    with pytest.raises(ValueError, match="the third"):
        next(ahead)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_gpu_takes_the_same_steps_as_a_cpu(corpus):
    task = idmo_task(corpus, epochs=1, **NO_DROPOUT)
    [on_gpu], [on_cpu] = (train_locally(task, gpu)[1] for gpu in (True, False))
    assert on_gpu.losses["accuracy"] == pytest.approx(on_cpu.losses["accuracy"], abs=1e-3)
