"""The files under a path, be it one file, a folder or an archive."""

import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from rumorray import limits
from rumorray.errors import UserError
from rumorray.storage import digest, file_digest

# Each file by the name that a message should give it, in the order of those names.
Files = dict[str, Path]

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError)
_MOST_GROWTH = 100


@contextmanager
def unpacked(path: Path) -> Iterator[Files]:
    """The files of a path, less hidden ones. An archive's last only as long as the block."""
    if path.is_dir():
        yield _walk(path)
    elif path.name.lower().endswith((".zip", *_TAR_ENDINGS)):
        with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
            try:
                files = _unpack(path, Path(scratch))
            except _DAMAGE as error:
                raise UserError(f"{path} cannot be unpacked ({error}). Fetch it again.") from None
            yield files
    else:
        yield {path.name: path}


def fingerprint(path: Path) -> str:
    """A key that changes whenever the data under a path does."""
    if path.is_file():
        return digest(path.name, file_digest(path))
    if not path.is_dir():
        raise UserError(f"{path} is neither a file nor a folder. Save the data to a file first.")
    stats = ((name, file.stat()) for name, file in _walk(path).items())
    marks = (f"{name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" for name, stat in stats)
    return digest(str(path.resolve()), *marks)


def _walk(folder: Path) -> Files:
    files: Files = {}
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in visited else sorted(filter(_shown, folders))
        if real not in visited:  # links may lead in a circle
            prefix = Path(parent).relative_to(folder)
            files |= {
                (prefix / name).as_posix(): Path(parent, name) for name in filter(_shown, names)
            }
        visited.add(real)
    return dict(sorted(files.items()))


def _shown(name: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def _unpack(archive: Path, scratch: Path) -> Files:
    files: Files = {}
    allowed, total = _MOST_GROWTH * archive.stat().st_size, 0
    for number, (entry, size, content) in enumerate(_entries(archive)):
        total += size
        limits.UNPACKED.check(total, f"{archive}, unpacked,", at_least=allowed)
        name = PurePosixPath(entry.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise UserError(f"{archive} has an entry outside its own folder: {entry!r}.")
        if _shown(str(name)):
            # Entries are stored by number, so no name in an archive ever becomes a path.
            files[str(name)] = scratch / str(number)
            with files[str(name)].open("wb") as copy:
                shutil.copyfileobj(content, copy)
    return dict(sorted(files.items()))


def _entries(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, zipped.open(info)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
