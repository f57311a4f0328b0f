"""Where something is kept: a path on this machine, or its like on S3."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self

from rumorray.errors import UserError

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, S3FileSystem

# One slash will do, as pathlib leaves no more of the two.
_ADDRESS = re.compile(r"([a-z][a-z0-9]+):/+(.*)", re.IGNORECASE | re.DOTALL)
_FILES_AT_ONCE = 8


@dataclass(frozen=True)
class Remote:
    """A file or folder on S3, with those of `Path`'s methods that make sense there."""

    key: str  # BUCKET/FOLDER/NAME

    def __str__(self) -> str:
        return f"s3://{self.key}"

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.key}/{name}")

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> Self:
        return type(self)(self.key.rpartition("/")[0])

    @property
    def filesystem(self) -> "S3FileSystem":
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        return _filesystem(self.key.partition("/")[0], endpoint)

    def resolve(self) -> Self:
        return self

    def exists(self) -> bool:
        return bool(self.info().type.name != "NotFound")

    def is_file(self) -> bool:
        return bool(self.info().is_file)

    def is_dir(self) -> bool:
        return bool(self.info().type.name == "Directory")

    def info(self) -> "FileInfo":
        return self.filesystem.get_file_info(self.key)

    def listing(self, recursive: bool = False) -> list["FileInfo"]:
        from pyarrow.fs import FileSelector

        found = self.filesystem.get_file_info(FileSelector(self.key, True, recursive))
        return sorted(found, key=lambda entry: entry.path)

    def read_bytes(self) -> bytes:
        try:
            with self.filesystem.open_input_stream(self.key, compression=None) as file:
                return bytes(file.read())
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from None

    def read_text(self, encoding: str) -> str:
        return self.read_bytes().decode(encoding)

    def write_bytes(self, content: bytes) -> None:
        with self.filesystem.open_output_stream(self.key, compression=None) as file:
            file.write(content)

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(self.key)


Place = Path | Remote
Location = str | os.PathLike[str] | Remote  # as a user may give one


def place(location: Location) -> Place:
    if isinstance(location, Remote):
        return location
    if not (address := _ADDRESS.fullmatch(os.fspath(location))):
        return Path(location).expanduser()
    scheme, parts = address[1].lower(), [part for part in address[2].split("/") if part]
    if scheme != "s3":
        raise UserError(f"rumorray reads folders and s3:// addresses, but not {scheme}://.")
    if len(parts) < 2 or {".", ".."} & set(parts):
        raise UserError("An address on S3 has the form s3://BUCKET/NAME, without . or .. in it.")
    return Remote("/".join(parts))


def absolute(location: Location) -> Place:
    """A place that means the same in any working folder."""
    found = place(location)
    return found.absolute() if isinstance(found, Path) else found


def is_within(inner: Place, outer: Place) -> bool:
    if isinstance(inner, Path) and isinstance(outer, Path):
        return inner.resolve().is_relative_to(outer.resolve())
    return f"{inner}/".startswith(f"{outer}/")


def names_in(folder: Place) -> list[str]:
    """What a folder holds, in order. Nothing if there is no such folder."""
    if isinstance(folder, Remote):
        return [entry.base_name for entry in folder.listing()]
    return sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []


def stamp(file: Place) -> object:
    """Something that changes whenever the file is replaced."""
    if isinstance(file, Remote):
        info = file.info()
        return info.mtime_ns, info.size
    status = file.stat() if file.exists() else None
    return status and (status.st_ino, status.st_mtime_ns, status.st_size)


def arrow_source(file: Place) -> dict[str, Any]:
    """The arguments by which pyarrow opens a file."""
    if isinstance(file, Remote):
        return {"source": file.key, "filesystem": file.filesystem, "pre_buffer": True}
    return {"source": file}


def remove(folder: Place) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    elif folder.is_dir():
        folder.filesystem.delete_dir(folder.key)


@contextmanager
def fetched(source: Place, unneeded: str = "") -> Iterator[Path]:
    """A file or folder as a path on this machine, for the block. It may lack the unneeded files."""
    if isinstance(source, Path):
        yield source
        return
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        copy = Path(scratch, source.name)
        files = [Remote(entry.path) for entry in source.listing(recursive=True) if entry.is_file]
        files = [file for file in files if not fnmatch(file.name, unneeded)]
        pairs = [(file, copy / file.key.removeprefix(f"{source.key}/")) for file in files]
        if not all(is_within(target, copy) for _, target in pairs):
            raise UserError(f"{source} has a key that leads outside its own folder.")
        transfer(pairs or [(source, copy)])
        yield copy


def transfer(pairs: Iterable[tuple[Place, Place]]) -> None:
    """Copy files between this machine and S3. Each appears there whole."""
    from pyarrow.fs import LocalFileSystem, copy_files

    def copy(source: Place, target: Place) -> None:
        if isinstance(target, Path):
            target.parent.mkdir(parents=True, exist_ok=True)
        (origin, theirs), (goal, ours) = (
            (end.key, end.filesystem) if isinstance(end, Remote) else (str(end), LocalFileSystem())
            for end in (source, target)
        )
        copy_files(origin, goal, source_filesystem=theirs, destination_filesystem=ours)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        list(pool.map(lambda pair: copy(*pair), pairs))


@cache
def _filesystem(bucket: str, endpoint: str | None) -> "S3FileSystem":
    """Credentials come from where AWS's tools look. Arrow would take a lost bucket for empty."""
    from pyarrow import fs

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    try:
        filesystem = fs.S3FileSystem(
            region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
            endpoint_override=endpoint,
            request_timeout=60,
            allow_delayed_open=True,  # a small file is then one request, not three
        )
        if filesystem.get_file_info(bucket).type != fs.FileType.Directory:
            raise OSError("there is no such bucket")
    except OSError as error:
        raise UserError(
            f"Cannot reach s3://{bucket} at {endpoint or 'AWS'} ({error}). Check the bucket's "
            "name, AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None
    return filesystem
