"""Reading what rumorray stored: Parquet tables, and the manifests of its folders."""

import json
from collections.abc import Sequence
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from rumorray.errors import UserError
from rumorray.storage.places import Place, arrow_source
from rumorray.storage.publishing import replace_text

Manifest = TypeVar("Manifest", bound=BaseModel)


def read_table(path: Place, columns: Sequence[str] | None = None) -> pa.Table:
    """Read a Parquet file of a corpus, a run or the cache."""
    try:
        with pq.ParquetFile(**arrow_source(path)) as file:
            return file.read(columns, use_threads=False).combine_chunks()
    except (OSError, pa.ArrowInvalid) as error:
        raise UserError(
            f"{path} is missing or damaged ({error}). Restore it, or delete its folder if it is "
            "in the cache. On a cluster, every node must be able to reach it."
        ) from None


def read_manifest(path: Place, shape: type[Manifest], format_version: int) -> Manifest:
    """Read the JSON file that describes a stored folder, if this version knows its format."""
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] != format_version:
            raise UserError(
                f"{path.parent} has format version {content['format_version']}, and this "
                f"rumorray reads version {format_version}. Upgrade rumorray."
            )
        return shape.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or is not rumorray's. Restore it.") from None


def begin_or_resume(
    path: Place, manifest: BaseModel, format_version: int, remedy: str = "Choose another --out."
) -> None:
    """Start the work that a manifest describes, or make sure that the folder holds the same."""
    if not path.is_file():
        replace_text(path, manifest.model_dump_json(indent=1))
    earlier = read_manifest(path, type(manifest), format_version).model_dump(mode="json")
    for name, value in manifest.model_dump(mode="json").items():
        if earlier[name] != value:
            raise UserError(
                f"{path.parent} holds a {path.stem} that differs in its {name}. {remedy}"
            )
