"""A run's predictions on its test part, as they are stored."""

from dataclasses import dataclass, fields
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from rumorray.corpus.schema import column
from rumorray.metrics.curves import Curves
from rumorray.metrics.outcomes import Outcomes
from rumorray.storage.formats import read_table
from rumorray.storage.places import Place

PREDICTIONS = "predictions.parquet"

Arrays = TypeVar("Arrays", Outcomes, Curves)


@dataclass(frozen=True)
class Predictions:
    ids: list[str]
    outcomes: Outcomes
    curves: Curves

    @classmethod
    def load(cls, run: Place) -> Self:
        table = read_table(run / PREDICTIONS)
        return cls(table["id"].to_pylist(), _arrays(Outcomes, table), _arrays(Curves, table))

    @classmethod
    def pool(cls, parts: list[Self]) -> Self:
        return cls(
            [name for part in parts for name in part.ids],
            Outcomes.pool(part.outcomes for part in parts),
            Curves.pool(part.curves for part in parts),
        )

    def to_table(self, classes: list[str]) -> pa.Table:
        """What a person looks for first, and then all that the metrics and curves need."""
        names, outcomes = pa.array(classes), self.outcomes
        columns = {
            "id": pa.array(self.ids, pa.string()),
            "label": names.take(outcomes.labels),
            "predicted": names.take(outcomes.at_decision.argmax(axis=1)),
            "probability": 1 - outcomes.at_decision[:, 0],
        }
        for name, values in (vars(outcomes) | vars(self.curves)).items():
            flat = pa.array(values.ravel())
            nested = values.ndim > 1
            columns[name] = (
                pa.FixedSizeListArray.from_arrays(flat, values.shape[1]) if nested else flat
            )
        return pa.table(columns)


def _arrays(shape: type[Arrays], table: pa.Table) -> Arrays:
    def array(name: str) -> np.ndarray:
        values = column(table, name)
        if pa.types.is_fixed_size_list(values.type):
            return np.asarray(values.flatten()).reshape(len(table), -1)
        return np.asarray(values)

    return shape(**{field.name: array(field.name) for field in fields(shape)})
