"""Reading whatever DATA names: a corpus, or a file, folder or archive of a known layout."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from rumorray import limits
from rumorray.corpus.corpus import MANIFEST, Corpus
from rumorray.corpus.readers import ced, records
from rumorray.corpus.readers.files import fingerprint, unpacked
from rumorray.corpus.record import batched, parse_zone
from rumorray.corpus.writer import Findings, write_corpus
from rumorray.errors import UserError
from rumorray.storage import cache_path, cached, digest

Data = str | os.PathLike[str] | Corpus | Iterable[Mapping[str, Any]]

# A reader is a module with LAYOUT, `recognises(files)` and `read(files, zone, findings)`.
READERS = (ced, records)
LAYOUTS = "; ".join(reader.LAYOUT for reader in READERS)


def read(data: Data, *, timezone: str | None = None, skip_broken: bool = False) -> Corpus:
    """Open a corpus, a known file, folder or archive, or records. Raw data is converted once.

    `timezone` is the zone of times that give no UTC offset. A broken record is refused, unless
    `skip_broken`: then it is left out, and `info()` lists it.
    """
    if isinstance(data, Corpus):
        return data
    if isinstance(data, str | os.PathLike):
        corpus = _read_path(Path(data).expanduser(), timezone)
    else:
        corpus = _read_records(data, timezone)
    rejections = corpus.manifest.rejections
    if rejections and not (skip_broken and len(corpus)):
        total = len(rejections) + len(corpus)
        remedy = "Mend them, or pass --skip-broken to go on without them." if len(corpus) else ""
        listed = "".join(f"\n  {rejection}" for rejection in rejections[:5])
        raise UserError(
            f"{len(rejections):,} of {total:,} records in {corpus.name} cannot be read:"
            f"{listed}\n{remedy}".rstrip()
        )
    if not len(corpus):
        raise UserError(f"{corpus.name} holds no cascades.")
    return corpus


def _read_path(path: Path, timezone: str | None) -> Corpus:
    if not path.exists():
        raise UserError(f"{path} does not exist. DATA is a corpus, or one of these: {LAYOUTS}.")
    if (path / MANIFEST).is_file():
        return Corpus.open(path)
    bounds = (limits.TEXT.value, limits.REPOSTS.value)
    key = digest(fingerprint(path), repr(parse_zone(timezone)), repr(bounds))
    folder = cached(cache_path("corpora", key), partial(_convert, path, timezone))
    return Corpus.open(folder, path.resolve().name)


def _convert(path: Path, timezone: str | None, folder: Path) -> None:
    with unpacked(path) as files:
        reader = next((reader for reader in READERS if reader.recognises(files)), None)
        if reader is None:
            raise UserError(f"{path} has no layout that rumorray reads. It reads: {LAYOUTS}.")
        findings = Findings()
        batches: Iterator[pa.Table] = reader.read(files, parse_zone(timezone), findings)
        write_corpus(batches, folder, findings)


def _read_records(given: Iterable[Mapping[str, Any]], timezone: str | None) -> Corpus:
    findings = Findings()
    numbered = (("records", number, raw) for number, raw in enumerate(given, 1))
    batches = batched(records.checked(numbered, parse_zone(timezone), findings))
    with tempfile.TemporaryDirectory() as scratch:
        # Records have no file to know them by, so the manifest's checksums are the key.
        write_corpus(batches, Path(scratch), findings)
        entry = cache_path("corpora", digest(Path(scratch, MANIFEST).read_bytes()))
        cached(entry, partial(shutil.copytree, scratch, dirs_exist_ok=True))
    return Corpus.open(entry, "records")
