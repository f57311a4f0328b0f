"""The store of known claims: one Parquet file, which is replaced whole at each change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rumorray.corpus.readers import Data, tables_of
from rumorray.corpus.schema import column, repost_counts
from rumorray.errors import UserError
from rumorray.scoring.known.claim import Claim
from rumorray.scoring.known.index import Index
from rumorray.scoring.known.lookup import Lookup, as_table
from rumorray.scoring.known.table import ClaimTable
from rumorray.scoring.scorer import Prediction
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.digests import digest
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Location, Place, arrow_source, fetched, place, stamp
from rumorray.storage.publishing import publish_file

FORMAT_VERSION = 1

_VERSION_KEY = b"rumorray.claims.format_version"


class Claims:
    """Fact-checks with their verdicts and denials. Every use sees the file as it is then."""

    def __init__(self, path: Location) -> None:
        self.path = place(path).resolve()

    def __repr__(self) -> str:
        return f"Claims({str(self.path)!r})"

    def __iter__(self) -> Iterator[Claim]:
        return (Claim(**row) for row in _read(self.path).to_pylist())

    def add(
        self, text: str, verdict: str, denial: str | None = None, url: str | None = None
    ) -> Claim:
        """Add a claim, or give a known one this verdict: false, true or undecided."""
        claim = Claim.of(text, verdict, denial, url)
        self._merge([claim])
        return claim

    def add_table(
        self,
        table: Location,
        *,
        map: Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        verdict: str | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Add a file, folder or archive of fact-checks, and count what came of its rows."""
        reader = ClaimTable(map or {}, rename or {}, verdict)
        claims, reading = reader.read(table, encoding), reader.findings.reading
        if not claims:
            why = f" {reading.first_rejections[0]}" if reading.rejected else ""
            raise UserError(f"{table} holds no claim that can be added.{why}")
        return self._merge(claims) | {
            "rows": reading.rows,
            "dropped": reader.findings.repairs["claims dropped by their verdict"],
            "rejected": reading.rejected,
            "rejections": [rejection.model_dump() for rejection in reading.first_rejections],
            "columns": reader.used,
        }

    def remove(self, *ids: str) -> None:
        _read(self.path)
        with self._changing() as claims:
            if unknown := set(ids) - claims.keys():
                raise UserError(
                    f"No claim has the id {min(unknown)!r}. `claims list` shows the ids."
                )
            for name in set(ids):
                del claims[name]

    def predict(self, records: Data, *, timezone: str | None = None) -> list[Prediction]:
        """Predictions from the claims alone, for whoever has no model yet."""
        return list(self.stream(records, timezone=timezone))

    def stream(self, records: Data, *, timezone: str | None = None) -> Iterator[Prediction]:
        unknown = dict.fromkeys(("label", "probability", "probabilities", "model", "decision"))
        for cascades in tables_of(records, timezone):
            sizes = zip(cascades["id"].to_pylist(), repost_counts(cascades).tolist(), strict=True)
            blank = (
                {"id": name, **unknown, "triage": "uncertain", "reposts_seen": size}
                for name, size in sizes
            )
            yield from self.check(cascades, blank)

    def check(self, cascades: pa.Table, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """Add what each source makes or denies of the claims to its prediction."""
        snapshot = _snapshot(self.path, stamp(self.path))
        for text, prediction in zip(column(cascades, "text").to_pylist(), predictions, strict=True):
            yield prediction | snapshot.additions(text)

    def _merge(self, given: list[Claim]) -> dict[str, Any]:
        copies: dict[str, list[Claim]] = defaultdict(list)
        for claim in given:
            copies[claim.id].append(claim)
        counts = Counter(dict.fromkeys(("added", "updated", "unchanged"), 0))
        contradictory = []
        with self._changing() as claims:
            for name, (claim, *others) in copies.items():
                if any(other.verdict != claim.verdict for other in others):
                    claim = replace(claim, verdict="undecided")
                    contradictory.append(claim.text)
                old = claims.pop(name, None)  # so that it becomes the newest
                claim = claim.after(old)
                counts["added" if old is None else "unchanged" if claim == old else "updated"] += 1
                claims[name] = claim
        return {"claims": len(claims), **counts, "contradictory": contradictory}

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Claim]]:
        with exclusively(self.path):
            claims = {claim.id: claim for claim in self} if self.path.exists() else {}
            yield claims
            table = as_table(claims.values()).replace_schema_metadata(
                {_VERSION_KEY: str(FORMAT_VERSION)}
            )
            _index(table)  # so that no look-up has to wait for it
            with publish_file(self.path, replace=True) as staging:
                pq.write_table(table, staging, compression="zstd", write_page_checksum=True)


@lru_cache(maxsize=2)
def _snapshot(path: Place, stamp: object) -> Lookup:
    claims = _read(path)
    return Lookup(claims, _index(claims))


def _index(claims: pa.Table) -> Index:
    texts = claims["text"].to_pylist()
    entry = cache_path("claim-indexes", digest(*texts))
    with fetched(cached(entry, lambda folder: Index.build(texts).save(folder))) as folder:
        return Index.load(folder)


def _read(path: Place) -> pa.Table:
    if not path.exists():
        raise UserError(f"{path} does not exist. `rumorray claims add` makes a store of claims.")
    try:
        with pq.ParquetFile(**arrow_source(path), page_checksum_verification=True) as file:
            version, claims = int((file.schema_arrow.metadata or {})[_VERSION_KEY]), file.read()
    except (OSError, KeyError, ValueError):
        raise UserError(
            f"{path} is no store of claims, or is damaged. `claims add` makes one."
        ) from None
    if version != FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}. Upgrade rumorray.")
    return claims.combine_chunks()
