"""SVM-TS: a linear SVM on how a cascade's content, users and size change over time."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import regex
from pydantic import Field
from scipy.sparse import csr_array, vstack

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.prefixes import cut_at_random, prefixes
from rumorray.features.missing import filled_at_random, usual_values
from rumorray.features.profile import profile_features
from rumorray.models.backend import Backend
from rumorray.models.baselines.svm import Penalties, best_svm
from rumorray.models.cascades.detector import CascadeDetector, CascadeSettings
from rumorray.models.cascades.posts import Posts
from rumorray.models.contract import OneProcessSettings
from rumorray.models.parts import load_part, save_part
from rumorray.ragged import Floats, Ints
from rumorray.settings import Space
from rumorray.text.segment import LINK, TOPIC, USER
from rumorray.text.synonyms import is_negation

_SIGNS = [
    *map(regex.escape, (LINK, USER, TOPIC)),
    r"\[\w+\]|\p{Extended_Pictographic}.*",
    r"\?+",
    r"!+",
    r"[?!]{2}",
    r"我|我们|咱|咱们|i|me|my|we|us|our|i'm",
]
_MOST_DOCUMENTS = 5000  # that topics are learnt from


class SvmTsSettings(CascadeSettings, OneProcessSettings):
    intervals: int = Field(10, ge=1, le=100)
    """Equal stretches of a prefix's time."""
    topics: int = Field(18, ge=1, le=500)
    """LDA topics."""
    c: Penalties = (0.01, 0.001, 0.1)

    def space(self) -> Space:
        return {"intervals": [5, 10, 20, 50], "topics": [9, 18, 36]}


@dataclass(frozen=True)
class _Fitted:
    of_words: Floats  # [words, signs + topics]
    usual: Floats
    weights: Floats
    bias: Floats


class SvmTs(CascadeDetector[SvmTsSettings]):
    """Baseline: an SVM on time series of content, users and spread, or DSTS (Ma et al. 2015)."""

    settings_type = SvmTsSettings
    needs = ("text", "time", "author", "reposts.text", "reposts.time", "reposts.author")
    requires = ("time", "reposts.time")

    fitted: _Fitted

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        seen, held_out = self.prepare(train, validation, backend)
        backend.announce("Learning topics")
        of_words = np.hstack([_signs(self.vocabulary.words), self._topics(seen)])
        describe = partial(_whole_and_cut, of_words, self.settings.intervals, self.seed)
        (rows, labels), (other_rows, other_labels) = (
            map(np.concatenate, zip(*backend.map_shards(describe, part, "Measuring"), strict=True))
            for part in (seen, held_out)
        )
        usual = usual_values(rows)
        rows = np.nan_to_num(filled_at_random(rows, np.random.default_rng(self.seed)))
        mean, scale = rows.mean(axis=0), np.where(rows.std(axis=0) > 1e-6, rows.std(axis=0), np.inf)
        weights, bias = best_svm(
            ((rows - mean) / scale, labels),
            ((np.where(np.isnan(other_rows), usual, other_rows) - mean) / scale, other_labels),
            self.settings.c,
            self.seed,
        )
        self.fitted = _Fitted(
            of_words, usual, weights / scale[:, None], bias - mean / scale @ weights
        )

    def score_posts(self, posts: Posts) -> Floats:
        fitted = self.fitted
        rows = _series(fitted.of_words, self.settings.intervals, posts)
        return np.where(np.isnan(rows), fitted.usual, rows) @ fitted.weights + fitted.bias

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_part(self.fitted, folder, "svm")

    def load(self, folder: Path) -> Self:
        self.fitted = load_part(_Fitted, folder, "svm")
        return super().load(folder)

    def _topics(self, shards: list[Shard]) -> Floats:
        """Each word's shares of the topics, learnt with a cascade as a document."""
        from sklearn.decomposition import LatentDirichletAllocation

        most, words = max(1, _MOST_DOCUMENTS // len(shards)), len(self.vocabulary.words)
        posts = (Posts(replace(shard, rows=shard.rows[:most]).read()) for shard in shards)
        documents = vstack([one.counts(one.cascade, len(one.table), words) for one in posts])
        lda = LatentDirichletAllocation(self.settings.topics, max_iter=8, random_state=self.seed)
        weights = lda.fit(documents.log1p()).components_
        return np.asarray((weights / weights.sum(axis=0)).T)


def _signs(words: list[str]) -> Floats:
    patterns = list(map(regex.compile, _SIGNS))
    found = [[bool(sign.fullmatch(word)) for sign in patterns] for word in words]
    return np.column_stack([found, list(map(is_negation, words))]).astype(float)


def _whole_and_cut(
    of_words: Floats, intervals: int, seed: int, shard: Shard
) -> tuple[Floats, Ints]:
    whole = shard.read()
    cut = prefixes(whole, cut_at_random(whole, np.random.default_rng(seed)))
    rows = [_series(of_words, intervals, Posts(table)) for table in (whole, cut)]
    return np.vstack(rows), np.tile(shard.labels, 2)


def _series(of_words: Floats, intervals: int, posts: Posts) -> Floats:
    """The features of all posts up to each interval's end, their slopes, and the source's own."""
    count, signs = len(posts.place), len(_SIGNS) + 1
    counts = posts.counts(np.arange(count), count, len(of_words))
    found, lengths = counts @ of_words, counts.sum(axis=1)[:, None]
    topics = np.where(lengths > 0, found[:, signs:], np.nan) / np.maximum(lengths, 1)
    profiles = profile_features(posts.field("author"))
    each = np.hstack([found[:, :signs] > 0, np.log1p(lengths), topics, profiles])

    # An untimed repost follows the timed ones, so it is in the last interval.
    along = np.nan_to_num(posts.delays / np.maximum(posts.ages[posts.cascade], 1), nan=1)
    interval = np.minimum(along * intervals, intervals - 1).astype(int) * (posts.place > 0)
    shape = (len(posts.table) * intervals, count)
    members = csr_array(
        (np.ones(count), (posts.cascade * intervals + interval, range(count))), shape
    )
    sums, known = (
        (members @ part).reshape(len(posts.table), intervals, -1).cumsum(axis=1)
        for part in (np.nan_to_num(each), ~np.isnan(each))
    )
    means = np.where(known > 0, sums / np.maximum(known, 1), np.nan)
    series = np.dstack([means, np.log(known[..., :1])])
    flat = [part.reshape(len(series), -1) for part in (series, np.diff(series, axis=1))]
    return np.hstack([*flat, each[posts.sources], np.log1p(posts.ages)[:, None]])
