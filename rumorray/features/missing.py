"""Keeping a model from learning that a value is missing, which may only tell of a crawler."""

import numpy as np

from rumorray.ragged import Floats


def filled_at_random(rows: Floats, rng: np.random.Generator) -> Floats:
    """Each NaN of [rows, features] replaced by another row's value, unless no row has one."""
    filled = rows.copy()
    for values in filled.T:
        missing = np.isnan(values)
        if 0 < missing.sum() < len(missing):
            values[missing] = rng.choice(values[~missing], missing.sum())
    return filled


def usual_values(rows: Floats) -> Floats:
    """Each feature's median, which stands in for it in scoring; 0 if no row has it."""
    return np.asarray(np.nanmedian(np.where(np.isnan(rows).all(axis=0), 0, rows), axis=0))
