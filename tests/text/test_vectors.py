import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors

from rumorray import UserError
from rumorray.text.vectors import VectorSettings, learn_vectors, read_vectors
from rumorray.text.vocabulary import Vocabulary

WORDS = [f"word{number}" for number in range(100)]


METHODS = pytest.mark.parametrize("method", ["skip-gram", "svd"])


def learn(method, seed=0, size=16, words=WORDS, posts=None):
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(WORDS[at : at + 5], 8)) for at in [*range(0, 100, 5)] * 100]
    settings = VectorSettings(size=size, method=method)
    return learn_vectors(Vocabulary(words, None), pa.array(posts or lines), settings, seed)


def write_vectors(path, binary):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["Rain", "storm", "銀行"], np.array([[1, 0, 0], [1, 0, 0], [0, 0, 1.0]]))
    vectors.save_word2vec_format(str(path), binary=binary)
    return path


@METHODS
def test_words_of_one_context_lie_together_and_every_dimension_is_used(method):
    vectors = learn(method)
    similarity = vectors @ vectors.T - 2 * np.eye(len(WORDS))
    assert (similarity.argmax(axis=1) // 5 == np.arange(len(WORDS)) // 5).mean() > 0.95
    spread = np.linalg.svdvals(vectors)
    assert spread.max() < 2 * spread.min()


@METHODS
@pytest.mark.parametrize("posts", [["a b", "b c"], ["x y"], ["a"]])
def test_a_tiny_corpus_gives_every_word_a_direction(method, posts):
    vectors = learn(method, size=8, words=["a", "b", "c", "alone"], posts=posts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)


@METHODS
def test_a_seed_fixes_the_vectors_under_any_hash_seed(method):
    code = f"from tests.text.test_vectors import learn; print(learn({method!r}, 1).tobytes())"
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": hash_seed}
        )
        for hash_seed in "12"
    )
    assert one == two


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.vec.gz", "vectors.bin", "vectors.bin.gz"])
def test_word2vec_files_load_and_their_spellings_are_normalised(tmp_path, name):
    path = write_vectors(tmp_path / name, binary=".bin" in name)
    rain, storm, bank, absent = read_vectors(["rain", "storm", "银行", "absent"], path, seed=0)
    assert rain @ storm > 0 > rain @ bank
    assert np.linalg.norm(absent) == pytest.approx(1)


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.bin.gz"])
def test_a_cut_file_is_refused(tmp_path, name):
    path = write_vectors(tmp_path / name, binary=".bin" in name)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="not a whole word2vec file"):
        read_vectors(WORDS, path, seed=0)


def test_a_file_for_other_words_is_refused(tmp_path):
    with pytest.raises(UserError, match="none of the corpus's words"):
        read_vectors(["plotina"], write_vectors(tmp_path / "v.txt", binary=False), seed=0)
