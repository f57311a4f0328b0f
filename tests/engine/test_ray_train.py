import os
import sys
import time
from dataclasses import replace

import pytest
import torch

from rumorray import UserError
from rumorray.engine.monitor import Monitor
from tests.tasks import NO_DROPOUT, idmo_task, series, train_locally

pytestmark = pytest.mark.usefixtures("shared_ray")


def train_on_two_workers(task):
    from rumorray.engine.on_ray import RayBackend

    monitor = Monitor()
    return RayBackend(monitor, workers=2).train_network(task), monitor.epochs


def test_two_workers_take_the_same_steps_as_one(corpus):
    # The budget makes uneven batches, some of one cascade; the low norm makes clipping count.
    task = idmo_task(corpus, epochs=2, batch_posts=400, max_gradient_norm=0.05, **NO_DROPOUT)
    alone, together = train_locally(task), train_on_two_workers(task)
    assert series(together[1]) == pytest.approx(series(alone[1]), abs=1e-4)
    torch.testing.assert_close(together[0], alone[0], atol=1e-4, rtol=0)


def test_training_resumes_after_a_workers_death_as_if_unbroken(corpus, tmp_path):
    task = idmo_task(corpus, strategy="zero2")
    unbroken, unbroken_epochs = train_on_two_workers(task)
    collate, marker, calls = task.collate, tmp_path / "died", []
    fatal_call = unbroken_epochs[0].steps + 6

    def collate_and_die_once(table, labels):
        calls.append(None)
        if len(calls) == fatal_call and torch.distributed.get_rank() == 1 and not marker.exists():
            marker.touch()
            time.sleep(2)  # so that Ray has stored the first epoch's checkpoint
            os._exit(1)
        if marker.exists() and torch.distributed.get_rank() == 1:
            (tmp_path / "calls").write_text(str(len(calls)))
        return collate(table, labels)

    resumed, epochs = train_on_two_workers(replace(task, collate=collate_and_die_once))
    assert int((tmp_path / "calls").read_text()) < sum(epoch.steps for epoch in epochs)
    assert [epoch.number for epoch in epochs] == [1, 2, 3]
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)
    task.build().load_state_dict(resumed)
    assert "deepspeed" not in sys.modules


def test_fewer_cascades_than_workers_fails_at_once(corpus):
    task = idmo_task(corpus)
    one = replace(task.train[0], rows=task.train[0].rows[:1], labels=task.train[0].labels[:1])
    with pytest.raises(UserError, match="2 workers need a cascade each"):
        train_on_two_workers(replace(task, train=[one]))
