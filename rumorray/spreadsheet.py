"""Keeping users' text from being taken for a formula in the CSV files that rumorray writes."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# Apostrophes that are there already get one more, so that the escape can be undone.
_FORMULA = r"('*[=+\-@\t\r])"


def inert(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def inert_all(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1")


def restore_all(cells: pa.Array) -> pa.Array:
    """Undo `inert_all`."""
    return pc.replace_substring_regex(cells, f"^'{_FORMULA}", r"\1")
