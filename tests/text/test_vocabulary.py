import numpy as np
import pyarrow as pa
import pytest

from rumorray.text.vocabulary import Vocabulary, WordCounts, unpack

POSTS = ["the dam the", "the dam the", "the rain", "", "the storm", "the rain again", "no"]


def fit(min_count=1, size=100):
    return Vocabulary.fit(WordCounts.of(pa.array(POSTS)), min_count, size)


def kept(vocabulary, posts, max_words=100, min_tfidf=0):
    encoded = vocabulary.encode(pa.array(posts), max_words, min_tfidf)
    rows = (unpack(encoded.slice(row, 1))[0] for row in range(len(posts)))
    return [" ".join(vocabulary.words[index] for index in ids) for ids in rows]


def test_idf_counts_posts_that_have_words():
    vocabulary = fit(min_count=2)
    assert vocabulary.words == ["the", "dam", "rain"]
    assert vocabulary.idf == pytest.approx(np.log([6 / 6, 6 / 3, 6 / 3]))


def test_counts_of_shards_add_up_to_those_of_the_whole():
    parts = [WordCounts.of(pa.array(part)) for part in (POSTS[:1], POSTS[1:3], [""], POSTS[3:])]
    summed = Vocabulary.fit(WordCounts.total(parts), 1, 100)
    assert (summed.words, list(summed.idf)) == (fit().words, list(fit().idf))


def test_the_filter_drops_words_by_their_weight_in_each_post():
    posts = ["the dam", "dam storm storm storm", "dam"]
    assert kept(fit(), posts, min_tfidf=0.2) == ["dam", "storm storm storm", "dam"]


def test_a_post_keeps_its_first_known_words():
    assert kept(fit(), ["zzz rain dam storm", "", "zzz"], max_words=2) == ["rain dam", "", ""]


def test_signs_are_not_known_words():
    vocabulary = Vocabulary([",", "<link>", "dam"], np.ones(3))
    assert vocabulary.knows([["плотина", ",", "<link>"], ["dam"], []]).tolist() == [0, 1, 0]
