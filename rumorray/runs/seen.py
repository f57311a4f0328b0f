"""Knowing again the cascades that a run learnt from, without keeping their text.

An id alone does not tell, as ids restart in each file and change between exports.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.splits import Split
from rumorray.ragged import Bools
from rumorray.storage.digests import digest
from rumorray.text.normalize import normalize


def describe_split(split: Split) -> pa.Table:
    """Each cascade's id, time, hash of its text, and part."""
    return pa.concat_tables(
        _identities(part).append_column("part", [[name] * len(part)])
        for name, part in split.parts.items()
    )


def were_seen(corpus: Corpus, split: pa.Table) -> Bools:
    """Which cascades share two of id, time and text with one of training or validation.

    Where either has no time the text is enough, except for the run's own test cascades.
    """
    tested, id_and_text, id_and_time, times = set(), set(), set(), defaultdict(set)
    for name, time, text, part in _rows(split):
        if part == "test":
            tested.add((name, text))
        else:
            id_and_text.add((name, text))
            id_and_time.add((name, time))
            times[text].add(time)

    def seen(name: str, time: Any, text: str | None) -> bool:
        if (name, text) in tested:
            return False
        if (name, text) in id_and_text or (time and (name, time) in id_and_time):
            return True
        return bool(text) and text in times and (not time or bool({time, None} & times[text]))

    return np.array([seen(*row) for row in _rows(_identities(corpus))], bool)


def _identities(corpus: Corpus) -> pa.Table:
    return pa.concat_tables(map(_identities_in, corpus.shards))


def _identities_in(shard: Shard) -> pa.Table:
    sources = shard.read(["id", "time", "text"])
    texts = ("".join(normalize(text or "").split()) for text in sources["text"].to_pylist())
    hashes = pa.array([digest(text) if text else None for text in texts], pa.string())
    return sources.select(["id", "time"]).append_column("text_hash", hashes)


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*table.to_pydict().values(), strict=True)
