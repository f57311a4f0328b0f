"""The files under a path: one file, a folder, an archive, or a path that leads into an archive."""

import codecs
import gzip
import lzma
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any

import orjson

from rumorray import limits
from rumorray.errors import UserError
from rumorray.storage.digests import digest, file_digest
from rumorray.storage.places import Place, Remote

# Each file by the name that a message should give it, in the order of those names.
Files = dict[str, Path]

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
)
_PIECE_BYTES = 1 << 20


@contextmanager
def unpacked(path: Path, name: str | None = None) -> Iterator[Files]:
    """The files of a path, less hidden ones. An archive's last only as long as the block.

    Names start with the path's own, or with an archive's entry. `name` stands in for the path's.
    """
    real, inner = _split(path)
    name = name or real.resolve().name
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        unpacker = _Unpacker(Path(scratch))
        files = _walk(real, name) if real.is_dir() else {name: real}
        if not real.is_dir() and is_archive(name):
            files = unpacker.unpack(name, real)
        for packed in [name for name in files if _is_gzipped(name)]:
            files |= unpacker.unpack(packed, files.pop(packed))
        if inner:
            files = {name: file for name, file in files.items() if f"/{inner}/" in f"/{name}/"}
            if not files:
                raise UserError(f"{real} holds nothing named {inner}.")
        yield dict(sorted(files.items()))


def with_inner_archives(files: Files, stack: ExitStack) -> Files:
    """The files, and for as long as the stack lasts those of the zips among them."""
    for name in [name for name in files if name.lower().endswith(".zip")]:
        files = files | stack.enter_context(unpacked(files[name], name))
    return files


def exists(path: Place) -> bool:
    return (path if isinstance(path, Remote) else _split(path)[0]).exists()


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TAR_ENDINGS))


def fingerprint(path: Place) -> str:
    """A key that changes whenever the data under a path does."""
    if isinstance(path, Remote):
        entries = path.listing(recursive=True) or [path.info()]
        return digest(*(f"{entry.path} {entry.size} {entry.mtime_ns}" for entry in entries))
    path, inner = _split(path)
    if path.is_file():
        return digest(path.name, inner, file_digest(path))
    if not path.is_dir():
        raise UserError(f"{path} is neither a file nor a folder. Save the data to a file first.")
    stats = ((name, file.stat()) for name, file in _walk(path, "").items())
    marks = (f"{name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" for name, stat in stats)
    return digest(str(path.resolve()), *marks)


def load_json(path: Path, shape: type) -> Any:
    """A published corpus's file, which must hold a list or an object."""
    try:
        content = orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise UserError(f"the file is not JSON in UTF-8 ({error}).") from None
    if not isinstance(content, shape):
        raise UserError(f"the file must hold {'a list' if shape is list else 'an object'}.")
    return content


def _split(path: Path) -> tuple[Path, str]:
    """The archive that a path leads through, if any, and the rest of the path."""
    for parent in path.parents:
        if is_archive(parent.name) and parent.is_file():
            return parent, path.relative_to(parent).as_posix()
    return path, ""


def _is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz") and not is_archive(name)


def _walk(folder: Path, prefix: str) -> Files:
    files: Files = {}
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        status = Path(parent).stat()
        if (status.st_dev, status.st_ino) in visited:  # links may lead in a circle
            folders.clear()
            continue
        visited.add((status.st_dev, status.st_ino))
        folders[:] = sorted(filter(_shown, folders))
        place, below = Path(parent), parent.removeprefix(str(folder)).replace(os.sep, "/")
        files |= {f"{prefix}{below}/{name}": place / name for name in sorted(filter(_shown, names))}
    return files


def _shown(name: str) -> bool:
    """Office keeps a lock file beside a workbook that is open."""
    return not any(part.startswith((".", "__MACOSX", "~$")) for part in name.split("/"))


class _Unpacker:
    """Stores entries by number, so that no name in an archive ever becomes a path."""

    def __init__(self, scratch: Path) -> None:
        self._paths = (scratch / str(number) for number in count())

    def unpack(self, name: str, archive: Path) -> Files:
        files: Files = {}
        allowed, total = limits.most_unpacked(archive), 0
        try:
            for entry, size, content in _entries(name, archive):
                entry = str(PurePosixPath(entry.replace("\\", "/")))
                if entry.startswith("/") or ".." in entry.split("/"):
                    raise UserError(f"{name} has an entry outside its own folder: {entry!r}.")
                limits.UNPACKED.check(total + size, f"{name}, unpacked,", allowed)
                if _shown(entry):
                    files[entry] = next(self._paths)
                    with files[entry].open("wb") as copy:
                        # gzip does not say how large its content is, so it is counted as it comes.
                        while total <= allowed and (piece := content.read(_PIECE_BYTES)):
                            total += copy.write(piece)
        except _DAMAGE as error:
            raise UserError(f"{name} cannot be unpacked ({error}). Fetch it again.") from None
        limits.UNPACKED.check(total, f"{name}, unpacked,", allowed)
        return files


def _entries(name: str, archive: Path) -> Iterator[tuple[str, int, IO[bytes] | gzip.GzipFile]]:
    if _is_gzipped(name):
        with gzip.open(archive) as content:
            yield name[: -len(".gz")], 0, content
    elif name.lower().endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, zipped.open(info)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (extracted := tar.extractfile(member)):
                    yield member.name, member.size, extracted
