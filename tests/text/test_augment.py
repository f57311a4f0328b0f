from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from rumorray import UserError
from rumorray.text.augment import CEDA, Augmenter, AugmentSettings
from rumorray.text.synonyms import is_negation, mine, read_table, read_thesaurus, write_table
from rumorray.text.vocabulary import Vocabulary, WordCounts

WORDS = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
AUGMENTER = Augmenter(
    AugmentSettings(),
    thesaurus={word: [f"like{word}"] for word in WORDS},
    table={word: [f"near{word}"] for word in WORDS},
)


def copies(operation, words=WORDS, count=50):
    rng = np.random.default_rng(0)
    return [AUGMENTER.apply(operation, words, rng) for _ in range(count)]


def changed(copy):
    return [new for old, new in zip(WORDS, copy, strict=True) if old != new]


def test_each_operation_changes_the_papers_share_of_the_words():
    assert all(sorted(copy) == WORDS for copy in copies("swap"))
    assert max(len(changed(copy)) for copy in copies("swap")) == 4
    assert all(len(copy) == 12 and copy == sorted(copy) for copy in copies("deletion"))
    for copy in copies("insertion"):
        assert len(copy) == 22
        assert [word for word in copy if word in WORDS] == WORDS
    assert {len(changed(copy)) for copy in copies("synonym") + copies("extended")} == {6}
    assert {word[:4] for copy in copies("synonym") for word in changed(copy)} == {"like"}
    assert {word[:4] for copy in copies("extended") for word in changed(copy)} == {"like", "near"}
    assert copies("duplicate", count=1) == [WORDS]


@pytest.mark.parametrize("operation", CEDA)
def test_no_operation_parts_a_negation_from_what_it_negates(operation):
    def negated(words):
        return [words[at : at + 2] for at, word in enumerate(words) if is_negation(word)]

    rng = np.random.default_rng(1)
    for size in [0, 1, 2, 3, *rng.integers(30, size=100)]:
        words = rng.choice([*WORDS, "不", "没有", "并非", "not", "can't", "。"], size).tolist()
        before = list(words)
        copy = AUGMENTER.apply(operation, words, rng)
        assert negated(copy) == negated(words)
        assert words == before
        assert bool(copy) == bool(words)


def test_the_table_pairs_the_rumors_words_with_their_nearest():
    words = ["口罩", "面罩", "不行", "天气", "气候", "mask", "the"]
    vectors = np.array([[1, 0], [0.9, 0.43], [1, 0], [0, 1], [0, 1], [1, 0], [1, 0]], np.float32)
    rumors = WordCounts.of(pa.array(["口罩 不行 the", "口罩 mask"]))
    assert mine(rumors, Vocabulary(words, np.ones(7)), vectors, 5) == {"口罩": ["面罩"]}


def test_a_table_survives_saving_and_a_persons_edits(tmp_path):
    write_table({"口罩": ["面罩", "面具"], "mask": ["cover"]}, tmp_path / "table.txt")
    with (tmp_path / "table.txt").open("ab") as file:
        file.write('\r\n# mine\r\n"Flu","grippe",,\r\n醫院，診所、不去\r\nalone\r\n'.encode())
    assert read_table(tmp_path / "table.txt") == {
        "口罩": ["面罩", "面具"],
        "mask": ["cover"],
        "flu": ["grippe"],
        "医院": ["诊所"],
    }


@pytest.mark.parametrize(
    "content",
    [
        "高兴 开心\n",
        '1,高兴,开心\n2,innocent,"not guilty"\n',
        "# A wordnet\tcmn\n001-a\tcmn:lemma\t高兴\n001-a\tcmn:def\t0\t快 乐\n"
        "001-a\tcmn:lemma\t开+心\n002-a\tcmn:lemma\t难过\n",
        "Ga01A01= 高兴 开心\nGa01A02# 高兴 难过\n",
    ],
)
def test_a_thesaurus_is_groups_of_words_or_a_wordnet(write, content):
    assert read_thesaurus(write({"t": content}) / "t") == {"高兴": ["开心"], "开心": ["高兴"]}


@pytest.mark.parametrize(
    ("content", "reason"), [("高兴 开心".encode("gbk"), "not UTF-8"), ("alone\n", "no synonyms")]
)
def test_an_unusable_thesaurus_is_refused(write, content, reason):
    with pytest.raises(UserError, match=reason):
        read_thesaurus(write({"t": content}) / "t")


def test_synonym_replacement_waits_for_a_thesaurus():
    assert Counter(CEDA) - Counter(AugmentSettings().possible) == {"synonym": 1}
    with pytest.raises(UserError, match=r"augment\.thesaurus"):
        AugmentSettings.resolve({"operations": "synonym"})
