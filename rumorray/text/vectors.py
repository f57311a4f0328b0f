"""Word vectors for a vocabulary: learnt by skip-gram, or read from a word2vec file."""

import os
import zlib
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from rumorray.errors import UserError
from rumorray.settings import Settings
from rumorray.text.normalize import normalize

Vectors = NDArray[np.float32]


class VectorSettings(Settings):
    """Where word vectors come from."""

    file: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    """A word2vec file to use instead of learning: binary if named .bin, else text; may be .gz."""
    size: int = Field(100, ge=1)
    """Dimensions of a learnt vector."""
    window: int = Field(5, ge=1)
    """Words on each side that skip-gram predicts."""
    epochs: int | None = Field(None, ge=1)
    """Passes of skip-gram. Null makes 3, and up to 20 over a corpus of under a million words."""
    max_posts: int = Field(2_000_000, ge=1)
    """Skip-gram reads a sample of at most this many distinct posts."""
    deterministic: bool = True
    """Learn on one thread, so that a seed fixes the vectors. False uses every core."""


def learn_vectors(words: list[str], posts: Path, settings: VectorSettings, seed: int) -> Vectors:
    """Skip-gram vectors [words, size] from a file of segmented posts, one a line."""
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

    Skip-gram leaves them bunched in a few, the more so the smaller the corpus, and a CNN is slow
    to tell such words apart.
    """
    exact = vectors.astype(np.float64)
    variances, axes = np.linalg.eigh(exact.T @ exact)
    # The floor keeps a dimension that holds only rounding errors from being blown up.
    spread = np.sqrt(np.maximum(variances, 1e-6 * variances[-1] + 1e-12))
    return np.asarray(exact @ (axes / spread) @ axes.T, np.float32)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
