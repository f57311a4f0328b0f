"""Training tasks for the tests of the loop and of Ray."""

from rumorray.corpus.labels import Classes
from rumorray.corpus.splits import split_corpus
from rumorray.engine.local import LocalBackend
from rumorray.engine.monitor import Monitor
from rumorray.models.idmo.detector import IdmoSa
from tests.sizes import SMALL

NO_DROPOUT = {"dropout": 0, "source_dropout": 0}


def idmo_task(corpus, **settings):
    classes = Classes.fit(corpus, {}, None)
    split = split_corpus(classes.apply(corpus), "random", 0, classes.names)
    detector = IdmoSa(IdmoSa.settings_type.resolve(SMALL, settings), 2, 0)
    return detector.task(detector.prepare(split.train, split.validation, LocalBackend()))


def train_locally(task, gpu=False):
    monitor = Monitor()
    return LocalBackend(monitor, gpu).train_network(task), monitor.epochs
