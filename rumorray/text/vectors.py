"""Word vectors for a vocabulary: learnt from posts, or read from a word2vec file."""

import os
import tempfile
import zlib
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field, model_validator

from rumorray.errors import UserError
from rumorray.ragged import owners_of, sizes_of
from rumorray.settings import File, Settings
from rumorray.text.cooccurrence import factorise
from rumorray.text.normalize import normalize
from rumorray.text.vocabulary import Vocabulary

Vectors = NDArray[np.float32]


class VectorSettings(Settings):
    """Where word vectors come from."""

    file: File | None = None
    """A word2vec file to use instead of learning: binary if named .bin, else text; may be .gz."""
    method: Literal["skip-gram", "svd"] = "skip-gram"
    """gensim's skip-gram, or the much quicker SVD of the matrix that skip-gram approaches."""
    size: int = Field(100, ge=1)
    """Dimensions of a learnt vector."""
    window: int = Field(5, ge=1)
    """Words on each side that are a word's neighbours."""
    epochs: int | None = Field(None, ge=1)
    """Passes of skip-gram. Null makes 3, and up to 20 over a corpus of under a million words."""
    max_posts: int = Field(2_000_000, ge=1)
    """Learning reads a sample of at most this many distinct posts."""
    deterministic: bool = True
    """Run skip-gram on one thread, so that a seed fixes the vectors. False uses every core."""

    @model_validator(mode="after")
    def _nothing_unused(self) -> Self:
        if self.method == "svd" and (self.epochs or not self.deterministic):
            raise ValueError("epochs and deterministic have no effect unless method=skip-gram")
        return self


def learn_vectors(
    vocabulary: Vocabulary, posts: pa.Array, settings: VectorSettings, seed: int
) -> Vectors:
    """Vectors [words, size] from segmented posts."""
    words = vocabulary.words
    if settings.method == "skip-gram":
        with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
            (file := Path(scratch, "posts.txt")).write_text("\n".join(posts.to_pylist()), "utf-8")
            return _skip_gram(words, file, settings, seed)
    tokens = pc.split_pattern(posts, " ")
    ids, owners = vocabulary.look_up(tokens.flatten()), owners_of(sizes_of(tokens))
    known = ids >= 0
    table = factorise(ids[known], owners[known], len(words), settings.size, settings.window, seed)
    rows = {words[row]: int(row) for row in np.flatnonzero(table.any(axis=1))}
    return _arrange(words, rows, _unit(table), seed)


def _skip_gram(words: list[str], posts: Path, settings: VectorSettings, seed: int) -> Vectors:
    from gensim.models import Word2Vec
    from gensim.utils import RULE_DISCARD, RULE_KEEP

    known = set(words)
    model = Word2Vec(
        sg=1,
        vector_size=settings.size,
        window=settings.window,
        min_count=1,
        seed=seed,
        workers=1 if settings.deterministic else os.cpu_count() or 1,
    )
    model.build_vocab(
        corpus_file=str(posts),
        trim_rule=lambda word, *_: RULE_KEEP if word in known else RULE_DISCARD,
    )
    if model.wv.index_to_key:
        total = model.corpus_total_words
        epochs = settings.epochs or int(np.clip(3_000_000 // total, 3, 20))
        model.train(corpus_file=str(posts), total_words=total, epochs=epochs)
    return _arrange(words, model.wv.key_to_index, model.wv.vectors, seed)


def read_vectors(words: list[str], path: Path, seed: int) -> Vectors:
    """The vectors [words, size] that a word2vec file gives to the words."""
    from gensim.models import KeyedVectors

    try:
        loaded = KeyedVectors.load_word2vec_format(str(path), binary=".bin" in path.suffixes)
        if not np.isfinite(loaded.vectors).all():
            raise ValueError("some values are not finite")
    except (ValueError, EOFError, OSError, MemoryError, zlib.error) as error:
        raise UserError(
            f"{path} is not a whole word2vec file ({error}). Its first line must be "
            "`WORDS DIMENSIONS`, and a binary file's name must end in .bin."
        ) from None
    # Files list common words first, so the first spelling that normalises to a word wins.
    rows = {normalize(key): row for key, row in reversed(loaded.key_to_index.items())}
    if not any(word in rows for word in words):
        raise UserError(f"{path} has none of the corpus's words. Is it for another language?")
    return _arrange(words, rows, loaded.vectors, seed)


def _arrange(words: list[str], rows: dict[str, int], table: Vectors, seed: int) -> Vectors:
    """Put the table in the vocabulary's order, whitened and at unit length.

    A word that the table lacks gets a random direction, so that it can still be told apart.
    """
    found = np.array([rows.get(word, -1) for word in words], np.int64)
    vectors = np.random.default_rng(seed).standard_normal((len(words), table.shape[1]), np.float32)
    if (found >= 0).sum() > 1:
        present = table[found[found >= 0]]
        vectors[found >= 0] = _whiten(_unit(present - present.mean(axis=0)))
    return _unit(vectors)


def _whiten(vectors: Vectors) -> Vectors:
    """Spread the vectors evenly over their dimensions.

    Learning leaves them bunched in a few, the more so the smaller the corpus, and a CNN is slow
    to tell such words apart.
    """
    exact = vectors.astype(np.float64)
    variances, axes = np.linalg.eigh(exact.T @ exact)
    # The floor keeps a dimension that holds only rounding errors from being blown up.
    spread = np.sqrt(np.maximum(variances, 1e-6 * variances[-1] + 1e-12))
    return np.asarray(exact @ (axes / spread) @ axes.T, np.float32)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
