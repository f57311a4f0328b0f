"""Settings under which networks train in a second or two."""

VECTORS = {"text.vectors.size": 16, "text.vectors.epochs": 1}
SMALL = {"epochs": 3, "hidden": 16, **VECTORS}
TINY_MTL = {"layers": 1, "width": 16, "lstm_size": 8, **VECTORS}

_CNN = {"filters": 8, "epochs": 5, "learning_rate": 0.02, **VECTORS}
QUICK = {
    "ceda-mtl": TINY_MTL | {"epochs": 5, "learning_rate": 0.02},
    **dict.fromkeys(["text-cnn", "dpcnn", "dc-cnn"], _CNN),
}
