"""Settings under which IDMO trains in a second or two."""

SMALL = {"epochs": 3, "hidden": 16, "text.vectors.size": 16, "text.vectors.epochs": 1}
