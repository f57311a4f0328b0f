"""Shards as words, cached so that every split and model shares the work."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.schema import column
from rumorray.models.backend import Backend, Derivation
from rumorray.ragged import nest, sizes_of
from rumorray.text.segment import Segmenter, segment_all


def segment_shards(shards: Sequence[Shard], segmenter: Segmenter, backend: Backend) -> list[Shard]:
    """Shards with the columns `source` and `reposts`, each post as words joined by spaces."""
    transform = partial(_segment_table, segmenter)
    derivation = Derivation("Segmenting", segmenter, ["text", "reposts.text"], transform)
    return derivation.apply(shards, backend)


def segment_sources(shards: Sequence[Shard], segmenter: Segmenter, backend: Backend) -> list[Shard]:
    """As `segment_shards`, without the reposts."""
    transform = partial(_segment_table, segmenter)
    derivation = Derivation("Segmenting", f"{segmenter} sources", ["text"], transform)
    return derivation.apply(shards, backend)


def source_words(corpus: Corpus, segmenter: Segmenter, backend: Backend) -> list[list[str]]:
    """Every source's words at once, for a model that trains in one process."""
    shards = segment_sources(corpus.shards, segmenter, backend)
    return [post.split() for shard in shards for post in shard.read()["source"].to_pylist()]


def is_mostly_chinese(corpus: Corpus) -> bool:
    texts = (column(shard.read(["text"]), "text") for shard in corpus.shards)
    chinese = pa.chunked_array(pc.match_substring_regex(some, r"\p{Han}") for some in texts)
    return bool((pc.mean(chinese).as_py() or 0) > 0.5)


def _segment_table(segmenter: Segmenter, cascades: pa.Table) -> pa.Table:
    source = segment_all(column(cascades, "text"), segmenter)
    if "reposts" not in cascades.column_names:
        return pa.table({"source": source})
    reposts = column(cascades, "reposts")
    words = segment_all(reposts.flatten().field("text"), segmenter, repost=True)
    return pa.table({"source": source, "reposts": nest(words, sizes_of(reposts))})
