"""The two-step model behind the detector contract."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from rumorray.corpus.corpus import Corpus, Shard
from rumorray.corpus.prefixes import prefixes
from rumorray.corpus.readers import read_beside, require_apart
from rumorray.corpus.schema import column
from rumorray.errors import UserError
from rumorray.features.calendar import calendar_of
from rumorray.features.missing import filled_at_random, usual_values
from rumorray.models.backend import Backend
from rumorray.models.contract import Explanation, OneProcessSettings
from rumorray.models.linear import Lesson
from rumorray.models.occlusion import by_occlusion
from rumorray.models.parts import load_part, save_part
from rumorray.models.prefix import PrefixDetector
from rumorray.models.segmenting import is_mostly_chinese, source_words
from rumorray.models.two_step.features import (
    Features,
    StringScore,
    source_features,
    spread_features,
    strings,
)
from rumorray.models.two_step.topics import Topics
from rumorray.ragged import Bools, Floats
from rumorray.settings import File, Space
from rumorray.text.segment import Segmenter, split_all, stems
from rumorray.text.vocabulary import hold_known_word

_OF_THE_SOURCE = ("text", "time", "date", "utc_offset", "images", "topic", "author")
_LENGTHS = (0, 5, 20, 100, 2**31)  # of the prefixes that it trains on


class TwoStepSettings(OneProcessSettings):
    trees: int = Field(500, ge=1)
    """The most rounds of boosting. Validation chooses how many are kept."""
    depth: int = Field(3, ge=1, le=20)
    """Levels of a tree."""
    learning_rate: float = Field(0.05, gt=0, le=1)
    """What each tree counts for."""
    country: str | None = None
    """Whose holidays count, as CN or GB. Null takes CN for Chinese posts, and US for others."""
    topics: File | None = None
    """Posts with a `topic`, for the second step to learn from. Null takes the training split's."""
    segmenter: Segmenter = "rjieba"
    """`rjieba`, or the slower `jieba` that it was ported from."""

    def read_topics(self) -> Corpus | None:
        return require_topics(read_beside("topics", self.topics)) if self.topics else None

    def check(self, local: bool, gpu: bool) -> None:
        super().check(local, gpu)
        self.read_topics()
        if self.country:
            calendar_of(self.country)

    def space(self) -> Space:
        return {
            "depth": {"low": 2, "high": 8},
            "learning_rate": {"low": 0.02, "high": 0.3, "log": True},
        }


def require_topics(corpus: Corpus) -> Corpus:
    if not corpus.counts("topic"):
        raise UserError(f"No post of {corpus.name} has a topic. Name it with --map topic=COLUMN.")
    return corpus


@dataclass(frozen=True)
class _Fitted:
    country: list[str]
    username: StringScore
    url_value: StringScore
    content: StringScore
    # The topics as the trees knew them. Those that are shown may go on learning.
    category: Topics
    trusted_topics: list[str]  # none unless every training post had one: the rest would stand out
    usual: Floats


class TwoStep(PrefixDetector[TwoStepSettings]):
    """XGBoost on 18 features of the author, the spread and the post; Naive Bayes for the topic."""

    settings_type = TwoStepSettings
    needs = (*_OF_THE_SOURCE, "reposts.kind", "reposts.time")

    fitted: _Fitted
    topics: Topics = Topics()
    booster: Any

    def fit(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        self._fit_topics(train, validation, backend)
        rows, *seen = _at_lengths(self._fit_features(train, backend), train, backend)
        self.fitted = replace(self.fitted, usual=usual_values(rows))
        rows = np.nan_to_num(filled_at_random(rows, np.random.default_rng(self.seed)))

        unseen = self._of_sources(validation.read(_OF_THE_SOURCE).combine_chunks())
        held_out, *rest = _at_lengths(unseen, validation, backend)
        backend.announce("Boosting")
        self.booster = self._boost((rows, *seen), (self._filled(held_out), *rest))

    def learn_topics(self, corpus: Corpus, backend: Backend) -> None:
        """Add posts to what the second step knows. No verdict changes."""
        posts = list(map(stems, source_words(corpus, self.settings.segmenter, backend)))
        self.topics = self.topics.learn(posts, corpus.read(["topic"])["topic"].to_pylist())

    def start(self, sources: pa.Table) -> list[pa.Table]:
        """What depends on the source alone is worked out once, and kept beside its time."""
        own = _side_by_side(self._of_sources(sources))
        kept = pa.FixedSizeListArray.from_arrays(own.ravel(), own.shape[1])
        return super().start(pa.table({"own": kept, "time": sources["time"]}))

    def score(self, prefixes: pa.Table) -> Floats:
        margins = self.booster.inplace_predict(self._rows(prefixes), predict_type="margin")
        return np.asarray(margins, float)

    def knows(self, sources: pa.Table) -> Bools:
        return hold_known_word(map(stems, self._words(sources)), self.fitted.content.ids)

    def extras(self, sources: pa.Table) -> list[dict[str, Any]]:
        found = self.topics.predict(list(map(stems, self._words(sources))))
        return [{"topic": self.topics.names[at] if at >= 0 else None} for at in found]

    def explain(self, cascades: pa.Table) -> list[Explanation]:
        """The words' weights, and each feature's SHAP value in the same log odds."""
        import xgboost

        explanations = by_occlusion(
            lambda some: self.score(self._started(some)), cascades, self.settings.segmenter
        )
        rows = xgboost.DMatrix(self._rows(self._started(cascades)))
        parts = self.booster.predict(rows, pred_contribs=True)  # [cascades, classes, columns + 1]
        features = self._of_sources(cascades) | spread_features(cascades)
        names = np.array(
            [name for name, values in features.items() for _ in np.atleast_1d(values[0])]
        )
        for explanation, by_class in zip(explanations, parts, strict=True):
            odds = (by_class[1 + by_class[1:].sum(axis=1).argmax()] - by_class[0])[:-1]
            explanation["features"] = {name: float(odds[names == name].sum()) for name in features}
        return explanations

    def save(self, folder: Path) -> None:
        save_part(self.fitted, folder, "features")
        save_part(self.topics, folder, "topics")
        self.booster.save_model(folder / "trees.ubj")

    def load(self, folder: Path) -> Self:
        import xgboost

        self.fitted = load_part(_Fitted, folder, "features")
        self.topics = load_part(Topics, folder, "topics")
        # One thread: a lone post is scored sooner than others can be woken.
        self.booster = xgboost.Booster(
            {"nthread": 1}, model_file=bytearray((folder / "trees.ubj").read_bytes())
        )
        return self

    def _fit_topics(self, train: Corpus, validation: Corpus, backend: Backend) -> None:
        if others := self.settings.read_topics():
            require_apart("topics", others, validation)
        self.topics = Topics()
        self.learn_topics(others or train, backend)
        if not self.topics.names:
            why = "no training post has one, and topics is not set"
            self.remark(f"It names no topics: {why}.", backend)

    def _fit_features(self, train: Corpus, backend: Backend) -> Features:
        """Gives the training sources' features, with each string scored as if it had been new."""
        country = self.settings.country or ("CN" if is_mostly_chinese(train) else "US")
        self.remark(f"Working days follow the calendar of {country}.", backend)
        sources = train.read(_OF_THE_SOURCE).combine_chunks()
        posts = source_words(train, self.settings.segmenter, backend)
        lesson = Lesson.of(train, self.classes, self.seed)
        models, scores = {}, {}
        for name, terms in strings(sources, posts).items():
            models[name], scores[name] = StringScore.fit(terms, lesson)
        trusted = [] if sources["topic"].null_count else self.topics.names
        self.fitted = _Fitted(
            [country], category=self.topics, trusted_topics=trusted, usual=np.zeros(0), **models
        )
        return self._plain(sources, posts) | scores

    def _words(self, sources: pa.Table) -> list[list[str]]:
        return split_all(column(sources, "text"), self.settings.segmenter)

    def _plain(self, sources: pa.Table, posts: list[list[str]]) -> Features:
        """The category is the record's topic if that is a known one, else the predicted one."""
        topics = self.fitted.category
        given = column(sources, "topic").to_pylist()
        category = topics.predict(list(map(stems, posts)))
        for row, topic in enumerate(given):
            if topic in self.fitted.trusted_topics:
                category[row] = topics.names.index(topic)
        one_hot = category[:, None] == np.arange(len(topics.names))
        return source_features(sources, posts, self.fitted.country[0]) | {"category": one_hot * 1.0}

    def _of_sources(self, sources: pa.Table) -> Features:
        posts = self._words(sources)
        terms = strings(sources, posts).items()
        scores = {name: getattr(self.fitted, name).score(values) for name, values in terms}
        return self._plain(sources, posts) | scores

    def _started(self, cascades: pa.Table) -> pa.Table:
        return pa.concat_tables(self.start(cascades)).append_column("reposts", cascades["reposts"])

    def _rows(self, started: pa.Table) -> Floats:
        own = np.asarray(column(started, "own").flatten()).reshape(len(started), -1)
        return self._filled(_side_by_side({"own": own} | spread_features(started)))

    def _filled(self, rows: Floats) -> Floats:
        return np.where(np.isnan(rows), self.fitted.usual, rows)

    def _boost(self, seen: tuple[Any, ...], held_out: tuple[Any, ...]) -> Any:
        import xgboost

        settings = self.settings
        train, validation = (xgboost.DMatrix(x, y, weight=w) for x, y, w in (seen, held_out))
        parameters = {
            "objective": "multi:softprob",
            "num_class": self.classes,
            "max_depth": settings.depth,
            "eta": settings.learning_rate,
            "colsample_bytree": 0.7,
            "seed": self.seed,
            "nthread": 1,  # so that a seed fixes the trees on any machine
        }
        stop = xgboost.callback.EarlyStopping(rounds=30, save_best=True)
        watched = {
            "evals": [(validation, "validation")],
            "callbacks": [stop],
            "verbose_eval": False,
        }
        return xgboost.train(parameters, train, settings.trees, **watched)


def _side_by_side(features: Features) -> Floats:
    return np.column_stack(list(features.values()))


def _at_lengths(own: Features, corpus: Corpus, backend: Backend) -> tuple[Floats, Any, Floats]:
    """Rows, classes and weights of every cascade at each length. A cascade counts once in all."""
    spread = np.concatenate(list(backend.map_shards(_spread, corpus.shards, "Measuring")))
    rows = np.hstack([_side_by_side(own).repeat(len(_LENGTHS), axis=0), spread.reshape(-1, 3)])
    return rows, corpus.labels.repeat(len(_LENGTHS)), np.full(len(rows), 1 / len(_LENGTHS))


def _spread(shard: Shard) -> Floats:
    """[cascades, lengths, features]"""
    cascades = shard.read(["time", "reposts.kind", "reposts.time"])
    cut = (prefixes(cascades, length) for length in _LENGTHS)
    return np.stack([_side_by_side(spread_features(one)) for one in cut], axis=1)
