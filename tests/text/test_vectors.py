import os
import subprocess
import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors

from rumorray import UserError
from rumorray.text.vectors import VectorSettings, learn_vectors, read_vectors

WORDS = [f"word{number}" for number in range(100)]


@pytest.fixture
def posts(tmp_path):
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(WORDS[at : at + 5], 8)) for at in [*range(0, 100, 5)] * 100]
    (tmp_path / "posts.txt").write_text("\n".join(lines))
    return tmp_path / "posts.txt"


def write_vectors(path, binary):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["Rain", "storm", "銀行"], np.array([[1, 0, 0], [1, 0, 0], [0, 0, 1.0]]))
    vectors.save_word2vec_format(str(path), binary=binary)
    return path


def test_words_of_one_context_lie_together_and_every_dimension_is_used(posts):
    vectors = learn_vectors(WORDS, posts, VectorSettings(size=16), seed=0)
    similarity = vectors @ vectors.T - 2 * np.eye(len(WORDS))
    assert (similarity.argmax(axis=1) // 5 == np.arange(len(WORDS)) // 5).mean() > 0.95
    spread = np.linalg.svdvals(vectors)
    assert spread.max() < 2 * spread.min()


def test_a_seed_fixes_the_vectors_under_any_hash_seed(posts):
    code = (
        "import sys, pathlib; from rumorray.text.vectors import *;"
        f"print(learn_vectors({WORDS}, pathlib.Path(sys.argv[1]), VectorSettings(), 1).tobytes())"
    )
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", code, posts], env=os.environ | {"PYTHONHASHSEED": hash_seed}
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
