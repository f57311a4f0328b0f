"""Folders that appear whole or not at all, and the cache that is built from them."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import BaseModel

from rumorray.errors import UserError

# Raise this when a reader or a preparing step changes what it writes.
CACHE_VERSION = 3

Manifest = TypeVar("Manifest", bound=BaseModel)


@contextmanager
def publish(target: Path, replace: bool = False) -> Iterator[Path]:
    """Yield a staging folder, which becomes `target` if the block ends well and is removed if not.

    A target that holds anything is refused, before the block and after it, unless `replace`.
    """
    target = target.resolve()
    if not replace:
        require_vacant(target)
    if Path.cwd().is_relative_to(target):
        raise UserError(
            f"{target} is the working folder, which cannot be replaced. Name a new one."
        )
    mark = uuid.uuid4().hex[:8]
    staging = target.with_name(f"{target.name}.partial-{mark}")
    replaced = staging.with_name(f"{staging.name}-replaced")
    staging.mkdir(parents=True)
    try:
        yield staging
        if replace and target.exists():
            target.rename(replaced)
        if not _vacant(target):
            finished = staging.rename(target.with_name(f"{target.name}-{mark}"))
            raise UserError(f"Something else wrote {target} meanwhile. The result is {finished}.")
        staging.replace(target)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def publish_file(target: Path, replace: bool = False) -> Iterator[Path]:
    """As `publish`, for one file."""
    if target.exists() and not (replace and target.is_file()):
        raise UserError(f"{target} already exists. Choose another --out, or pass --overwrite.")
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = target.with_name(f".{target.name}.partial-{uuid.uuid4().hex[:8]}")
    try:
        yield staging
        staging.replace(target)
    finally:
        staging.unlink(missing_ok=True)


def replace_text(target: Path, text: str) -> None:
    """Write a file in one step, over any that is there."""
    with publish_file(target, replace=True) as staging:
        staging.write_text(text, "utf-8")


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Be the only one of this user's commands that changes a folder. Others wait."""
    lock = cache_path("locks", digest(str(folder.resolve())))
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        yield


def require_vacant(target: Path, remedy: str = "Choose another --out.") -> None:
    """Refuse a path that is anything but absent or an empty folder."""
    if not _vacant(target):
        raise UserError(f"{target} already exists. {remedy}")


def _vacant(target: Path) -> bool:
    return not target.exists() or (target.is_dir() and not any(target.iterdir()))


def cache_path(kind: str, key: str) -> Path:
    """Where the cache keeps an entry, whether or not it is there yet."""
    return user_cache_path("rumorray").absolute() / f"v{CACHE_VERSION}" / kind / key


def cached(entry: Path, build: Callable[[Path], object]) -> Path:
    """Fill a cache entry unless it is there. Of two processes, one builds and the other waits."""
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not entry.exists():
                with publish(entry) as staging:
                    build(staging)
    return entry


def digest(*parts: str | bytes) -> str:
    """A short hash of the parts, the same in every process."""
    state = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()[:32]


def file_digest(path: Path) -> str:
    """A hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Read a Parquet file of a corpus, a run or the cache."""
    try:
        with pq.ParquetFile(path) as file:
            return file.read(columns, use_threads=False).combine_chunks()
    except (OSError, pa.ArrowInvalid) as error:
        remedy = "Restore it, or delete its folder if it is in the cache."
        raise UserError(f"{path} is missing or damaged ({error}). {remedy}") from None


def read_manifest(path: Path, shape: type[Manifest], format_version: int) -> Manifest:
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


def begin_or_resume(path: Path, manifest: BaseModel, format_version: int) -> None:
    """Start the work that a manifest describes, or make sure that the folder holds the same."""
    if not path.is_file():
        replace_text(path, manifest.model_dump_json(indent=1))
    earlier = read_manifest(path, type(manifest), format_version).model_dump(mode="json")
    for name, value in manifest.model_dump(mode="json").items():
        if earlier[name] != value:
            raise UserError(
                f"{path.parent} holds a {path.stem} that differs in its {name}. "
                "Choose another --out."
            )
