"""Early rumor detection from a post and its reposts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rumorray.errors import UserError

if TYPE_CHECKING:
    from rumorray.corpus.export import export_data
    from rumorray.corpus.importing import import_data
    from rumorray.corpus.readers import read
    from rumorray.corpus.synthetic import synthesize
    from rumorray.models.catalog import list_models
    from rumorray.runs.folder import load
    from rumorray.scoring.known.store import Claims
    from rumorray.workflows.audit import audit
    from rumorray.workflows.augment import augment
    from rumorray.workflows.compare import compare
    from rumorray.workflows.demo import demo
    from rumorray.workflows.evaluate import evaluate
    from rumorray.workflows.get import get_data
    from rumorray.workflows.predict import predict
    from rumorray.workflows.promote import promote, rollback, versions
    from rumorray.workflows.replay import replay
    from rumorray.workflows.serve import serve
    from rumorray.workflows.topics import learn_topics
    from rumorray.workflows.train import prepare, train
    from rumorray.workflows.tuning.tune import tune

__version__ = "0.1.0"
__all__ = [
    "Claims",
    "UserError",
    "audit",
    "augment",
    "compare",
    "demo",
    "evaluate",
    "export_data",
    "get_data",
    "import_data",
    "learn_topics",
    "list_models",
    "load",
    "predict",
    "prepare",
    "promote",
    "read",
    "replay",
    "rollback",
    "serve",
    "synthesize",
    "train",
    "tune",
    "versions",
]

# Imported on first use, so that `import rumorray` costs no Arrow, torch or Ray.
_HOMES = {
    "Claims": "scoring.known.store",
    "audit": "workflows.audit",
    "augment": "workflows.augment",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "export_data": "corpus.export",
    "get_data": "workflows.get",
    "import_data": "corpus.importing",
    "learn_topics": "workflows.topics",
    "list_models": "models.catalog",
    "load": "runs.folder",
    "predict": "workflows.predict",
    "prepare": "workflows.train",
    "promote": "workflows.promote",
    "read": "corpus.readers",
    "replay": "workflows.replay",
    "rollback": "workflows.promote",
    "serve": "workflows.serve",
    "synthesize": "corpus.synthetic",
    "train": "workflows.train",
    "tune": "workflows.tuning.tune",
    "versions": "workflows.promote",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rumorray' has no attribute {name!r}")
    return getattr(import_module(f"rumorray.{_HOMES[name]}"), name)
