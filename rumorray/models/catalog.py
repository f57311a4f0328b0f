"""The models by name: rumorray's own, and those of other packages' entry points."""

import os
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any

from rumorray.errors import UserError

if TYPE_CHECKING:
    from rumorray.models.contract import Detector

GROUP = "rumorray.models"

# torch's idle threads spin for long by default, which makes a step many times slower as soon as
# another program wants a core. Read when torch is imported.
THREAD_TUNING = {"GOMP_SPINCOUNT": "1000"}

# Imported only when named, so that a model that has no use for torch never loads it.
_BUILT_IN = {
    "anytime": "rumorray.models.anytime.detector:Anytime",
    "idmo-sa": "rumorray.models.idmo.detector:IdmoSa",
    "idmo": "rumorray.models.idmo.detector:Idmo",
    "ceda-mtl": "rumorray.models.mtl.detector:CedaMtl",
    "aggregation": "rumorray.models.aggregation.detector:Aggregation",
    "maxent": "rumorray.models.maxent:Maxent",
    "two-step": "rumorray.models.two_step.detector:TwoStep",
    "ced": "rumorray.models.baselines.ced:Ced",
    "cami": "rumorray.models.baselines.grouped:Cami",
    "gru-2": "rumorray.models.baselines.grouped:Gru2",
    "svm-ts": "rumorray.models.baselines.svm_ts:SvmTs",
    "glan": "rumorray.models.baselines.glan:Glan",
    "bi-gcn": "rumorray.models.baselines.bi_gcn:BiGcn",
    "bert": "rumorray.models.baselines.bert:Bert",
    "text-cnn": "rumorray.models.baselines.cnns:TextCnn",
    "dpcnn": "rumorray.models.baselines.cnns:Dpcnn",
    "dc-cnn": "rumorray.models.baselines.cnns:DcCnn",
    "svm": "rumorray.models.baselines.svm:Svm",
    "naive-bayes": "rumorray.models.baselines.classic:NaiveBayes",
    "decision-tree": "rumorray.models.baselines.classic:DecisionTree",
    "random-forest": "rumorray.models.baselines.classic:RandomForest",
    "mlp": "rumorray.models.baselines.classic:Mlp",
}


def model_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *sorted(entry_points(group=GROUP).names)]))


def find_model(name: str) -> type["Detector[Any, Any]"]:
    if name not in _BUILT_IN and name not in model_names():
        raise UserError(f"There is no model {name!r}. The models are {', '.join(model_names())}.")
    for variable, value in THREAD_TUNING.items():
        os.environ.setdefault(variable, value)
    own = _BUILT_IN.get(name)
    entry = EntryPoint(name, own, GROUP) if own else entry_points(group=GROUP)[name]
    model: type[Detector[Any, Any]] = entry.load()
    return model


def describe_model(name: str) -> dict[str, Any]:
    """What a model is, the fields that it reads, and its settings with their defaults."""
    model = find_model(name)
    return {
        "name": name,
        "summary": (model.__doc__ or "").strip().partition("\n")[0],
        "needs": list(model.needs),
        "settings": {
            setting: {"default": default, "meaning": meaning}
            for setting, default, meaning in model.settings_type().describe()
        },
    }


def list_models() -> list[dict[str, Any]]:
    """Every model's name, summary, needed fields and settings."""
    return [describe_model(name) for name in model_names()]
