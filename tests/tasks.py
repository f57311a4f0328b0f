"""Training tasks for the tests of the loop and of Ray."""

import numpy as np
import pyarrow as pa

from rumorray.corpus.record import to_tables
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.workflows.plan import Options, Plan
from tests.sizes import SMALL

NO_DROPOUT = {"dropout": 0, "source_dropout": 0}


def table_of(records):
    return pa.concat_tables(to_tables(records))


def task_of(model, data, **settings):
    plan = Plan.make(model, data, Options(split="random", settings=settings, progress=False))
    return plan.detector.prepare(plan.split.train, plan.split.validation, LocalBackend())


def idmo_task(corpus, **settings):
    return task_of("idmo-sa", corpus, **SMALL | settings)


def series(epochs):
    """Every loss and λ of a training, in one array."""
    steps = [np.array([*epoch.losses.values(), *epoch.weights.values()]) for epoch in epochs]
    return np.append(np.hstack(steps), [epoch.validation_loss for epoch in epochs])


def train_locally(task, gpu=False):
    monitor = Monitor()
    return LocalBackend(monitor, gpu).train_network(task), monitor.epochs
