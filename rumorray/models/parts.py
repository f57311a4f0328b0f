"""Saving a detector's parts: dataclasses of arrays, lists of text and other such parts."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors.numpy import load_file, save_file

from rumorray.storage.formats import read_table

Part = TypeVar("Part")


def save_part(part: Any, folder: Path, name: str) -> None:
    arrays = {}
    for field in fields(part):
        value, path = getattr(part, field.name), f"{name}.{field.name}"
        if is_dataclass(value):
            save_part(value, folder, path)
        elif isinstance(value, list):
            texts = pa.table({"text": pa.array(value, pa.large_string())})
            pq.write_table(texts, folder / f"{path}.parquet", compression="zstd")
        else:
            arrays[field.name] = np.ascontiguousarray(value)
    save_file(arrays, folder / f"{name}.safetensors")


def load_part(shape: type[Part], folder: Path, name: str) -> Part:
    values: dict[str, Any] = dict(load_file(folder / f"{name}.safetensors"))
    for field, kind in get_type_hints(shape).items():
        if isinstance(kind, type) and is_dataclass(kind):
            values[field] = load_part(kind, folder, f"{name}.{field}")
        elif field not in values:
            values[field] = read_table(folder / f"{name}.{field}.parquet")["text"].to_pylist()
    return shape(**values)
