"""Reading whatever DATA names: a corpus, a published layout, tables, or records in memory."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from rumorray.corpus.corpus import MANIFEST, Corpus
from rumorray.corpus.findings import REJECTS, Findings
from rumorray.corpus.readers.convert import convert, layouts
from rumorray.corpus.readers.files import exists
from rumorray.corpus.readers.source import Source
from rumorray.corpus.record import batched, check_record, to_tables
from rumorray.corpus.times import parse_zone
from rumorray.corpus.writer import write_corpus
from rumorray.errors import UserError
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.digests import digest
from rumorray.storage.places import Location, Place, Remote

Data = Location | Source | Corpus | Iterable[Mapping[str, Any]]

_NAMED = (str, os.PathLike, Remote, Source, Corpus)  # as against records in memory


def read(data: Data | None = None, **options: Any) -> Corpus:
    """Open a corpus, any file, folder or archive that a reader knows, or a list of records.

    The options are the command line's: posts, reposts, authors and labels (globs), map (a
    dictionary), recipe, encoding, timezone, dates and skip_broken. A row that cannot be read is
    refused, unless `skip_broken`: then it is left out, and `info()` lists it. Raw data is
    converted once, into the cache.
    """
    if isinstance(data, Corpus) and not options:
        return data
    if not (data is None or isinstance(data, _NAMED)):
        return _read_records(data, **options)
    source = as_source(data, **options)
    if source.main and (source.main / MANIFEST).is_file() and not source.patterns:
        return Corpus.open(source.main)  # whoever imported it has seen its rejections
    folder = cached(cache_path("corpora", source.key()), partial(convert, source))
    return require_sound(Corpus.open(folder, source.name), source.skip_broken)


def read_beside(setting: str, path: Place, columns: Mapping[str, str] | None = None) -> Corpus:
    """Read further data that a model's setting names, which the import options do not reach."""
    try:
        return read(path, map=dict(columns or {}))
    except UserError as error:
        raise UserError(
            f"In {setting}: {error}\nIf it needs options, read it with `rumorray data import` "
            "first, and name the corpus."
        ) from None


def require_apart(setting: str, beside: Corpus, validation: Corpus) -> None:
    """Refuse further data that holds the corpus itself, and so its test split too."""
    texts = set(beside.read(["text"])["text"].to_pylist())
    held_out = list(filter(None, validation.read(["text"])["text"].to_pylist()))
    if sum(text in texts for text in held_out) > len(held_out) / 2:
        raise UserError(
            f"{setting} holds the posts that the model is to be validated and tested on. Name "
            "other data, or leave the setting out."
        )


def tables_of(data: Data | Mapping[str, Any], timezone: str | None = None) -> Iterator[pa.Table]:
    """Cascades to score, a batch at a time. Records in memory never touch the disk."""
    if isinstance(data, _NAMED):
        corpus = read(data, **({"timezone": timezone} if timezone else {}))
        return (shard.read() for shard in corpus.shards)
    return to_tables([data] if isinstance(data, Mapping) else data, timezone)


def as_source(data: Location | Source | Corpus | None, **options: Any) -> Source:
    if not isinstance(data, Source):
        data = Source(data.folder if isinstance(data, Corpus) else data, **options)
    if data.main and not exists(data.main):
        raise UserError(
            f"{data.main} does not exist. `rumorray data get` lists public corpora and their "
            f"sources. DATA is a corpus, or one of these: {layouts()}."
        )
    return data


def require_sound(corpus: Corpus, skip_broken: bool) -> Corpus:
    """Refuse a corpus that is empty, or that lacks rows which the user has not agreed to lose."""
    reading = corpus.manifest.reading
    if reading.rejected and not (skip_broken and len(corpus)):
        listed = "".join(f"\n  {rejection}" for rejection in reading.first_rejections[:5])
        remedy = (
            f"\n{corpus.folder / REJECTS} lists them. Mend them, or pass --skip-broken to go on "
            "without them."
        )
        raise UserError(
            f"{reading.rejected:,} of {reading.rows:,} rows in {corpus.name} cannot be read:"
            f"{listed}{remedy if len(corpus) else ''}"
        )
    if not len(corpus):
        raise UserError(f"{corpus.name} holds no cascades.")
    return corpus


def _read_records(
    given: Iterable[Mapping[str, Any]], timezone: str | None = None, skip_broken: bool = False
) -> Corpus:
    findings = Findings()
    with tempfile.TemporaryDirectory() as scratch:
        # Records have no file to know them by, so the manifest's checksums are the key.
        write_corpus(
            batched(_checked(given, parse_zone(timezone), findings)), Path(scratch), findings
        )
        entry = cache_path("corpora", digest(Path(scratch, MANIFEST).read_bytes()))
        cached(entry, partial(shutil.copytree, scratch, dirs_exist_ok=True))
    return require_sound(Corpus.open(entry, "records"), skip_broken)


def _checked(
    records: Iterable[Any], zone: tzinfo | None, findings: Findings
) -> Iterator[dict[str, Any]]:
    """The good records, each with an id of its own."""
    uses: Counter[str] = Counter()
    for number, raw in enumerate(records, 1):
        findings.reading.rows += 1
        try:
            row = check_record(raw, zone, findings.repairs)
            uses[row["id"]] += 1
            if uses[row["id"]] > 1:
                if raw.get("id") not in (None, ""):
                    raise UserError(f"id: an earlier record has the id {row['id']!r}.")
                row["id"] += f"-{uses[row['id']]}"
        except UserError as error:
            findings.reject("records", number, str(error))
        else:
            yield row
