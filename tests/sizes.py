"""Settings under which networks train in a second or two."""

VECTORS = {"text.vectors.size": 16, "text.vectors.epochs": 1}
SMALL = {"epochs": 3, "hidden": 16, "text.vectors.size": 16}
TINY_MTL = {"layers": 1, "width": 16, "lstm_size": 8, **VECTORS}

_FAST = {"epochs": 5, "learning_rate": 0.02}
QUICK = {
    **dict.fromkeys(("idmo-sa", "idmo", "ced"), SMALL | _FAST),
    **{name: VECTORS | _FAST | {"filters": 8} for name in ("text-cnn", "dpcnn", "dc-cnn")},
    **{name: _FAST | {"hidden": 16} for name in ("gru-2", "bi-gcn")},
    "ceda-mtl": TINY_MTL | _FAST,
    "cami": VECTORS | _FAST,
    "glan": VECTORS | _FAST | {"hidden": 16},
    "aggregation": _FAST | {"deadlines": [1], "size": 8},
    "svm-ts": {"topics": 3, "intervals": 3},
    "random-forest": {"trees": 10},
    "mlp": {"epochs": 30},
    "maxent": {"iterations": 500},
}
