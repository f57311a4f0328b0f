"""Making a corpus of the user's own from any data, or adding to one."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rumorray.corpus.corpus import MANIFEST, Corpus
from rumorray.corpus.findings import REJECTS
from rumorray.corpus.labels import require_meanings, tidy
from rumorray.corpus.prefixes import prefixes
from rumorray.corpus.readers import as_source, require_sound
from rumorray.corpus.readers.convert import convert
from rumorray.corpus.readers.source import Source
from rumorray.corpus.record import to_records
from rumorray.errors import UserError
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Location, fetched, is_within, place
from rumorray.storage.publishing import publish, require_vacant

_SHARDS = "shard-*.parquet"


def import_data(
    data: Location | Source | None,
    out: Location,
    *,
    append: bool = False,
    rename: Mapping[str, str] | None = None,
    **options: Any,
) -> Corpus:
    """Convert data into the corpus `out`, which appears, or changes, whole or not at all.

    `rename` maps a label to a class, or to "drop". The options are those of `read`. Rows that
    cannot be read are left out, and listed in the corpus's rejected.csv.
    """
    source, target, renaming = as_source(data, **options), place(out), tidy(rename or {})
    with exclusively(target):
        earlier = Corpus.open(target) if (target / MANIFEST).is_file() and append else None
        if not earlier:
            require_vacant(target, "Choose another --out. --append adds to a corpus.")
        if source.main and is_within(target, source.main):
            raise UserError(f"{target} lies inside the data that it is made from. Move --out.")
        with publish(target, replace=bool(earlier)) as folder:
            convert(source, folder, renaming, earlier)
            corpus = require_sound(Corpus.open(folder, source.name), skip_broken=True)
            # Two sources that disagree on what 1 means must never meet in one corpus.
            require_meanings(
                corpus, [*renaming.values(), *(earlier.counts("label") if earlier else ())]
            )
            if earlier:
                own = shutil.ignore_patterns(MANIFEST, REJECTS, _SHARDS)
                with fetched(target, unneeded=_SHARDS) as before:
                    shutil.copytree(before, folder, ignore=own, dirs_exist_ok=True)
    return Corpus.open(target)


def preview(source: Source, onto: Location | None, renaming: Mapping[str, str]) -> dict[str, Any]:
    """What an import would give, with three cascades under `sample`, each cut at three reposts."""
    earlier = Corpus.open(place(onto)) if onto and (place(onto) / MANIFEST).is_file() else None
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        convert(as_source(source), Path(scratch), renaming, earlier)
        corpus = require_sound(Corpus.open(Path(scratch), source.name), skip_broken=True)
        sample = to_records(prefixes(corpus.shards[0].read()[:3], 3))
        return corpus.info() | {"rejects_file": None, "sample": sample}
