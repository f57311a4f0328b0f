"""The paper's 18 features. Three of them are strings, and enter as a linear model's score."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from rumorray.corpus.schema import author_names, column, milliseconds
from rumorray.features.calendar import working_days
from rumorray.models.anytime.source import MOST_WORDS, terms_of
from rumorray.models.linear import Bag, Lesson
from rumorray.ragged import Floats, owners_of, sizes_of
from rumorray.text.segment import LINK, TOPIC, stems
from rumorray.text.vocabulary import count_matrix

Features = dict[str, Floats]  # each [cascades], or [cascades, columns]

STRINGS = ("username", "url_value", "content")

_MOST_TERMS = 500_000
_HOST = regex.compile(r"(?:https?://|\bwww\.)(?:www\.)?([\w.-]+)", regex.ASCII | regex.IGNORECASE)


def source_features(sources: pa.Table, posts: list[list[str]], country: str) -> Features:
    def of_author(name: str) -> Floats:
        values = pc.struct_field(column(sources, "author"), name)
        return np.asarray(values.cast(pa.float64(), safe=False), float)

    posted, following, followers = map(of_author, ("posts", "following", "followers"))
    return {
        "activity": of_author("recent_posts"),
        "posts": posted,
        "following": following,
        "followers": followers,
        "likability": of_author("likes") / np.maximum(posted, 1),
        "reputation": followers / np.maximum(following + followers, 1),
        "length": np.array([len(words) or np.nan for words in posts], float),
        "image": np.sign(np.array(column(sources, "images").to_pylist(), float)),
        "hashtag": np.array([TOPIC in words if words else np.nan for words in posts], float),
        "url": np.array([LINK in words if words else np.nan for words in posts], float),
        "working_day": working_days(sources, country),
    }


def spread_features(prefixes: pa.Table) -> Features:
    """Of the reposts in the prefix, and never the totals that a crawler saw."""
    reposts = column(prefixes, "reposts")
    sizes, flat = sizes_of(reposts), reposts.flatten()
    cascade = owners_of(sizes)
    replying = np.asarray(pc.is_in(flat.field("kind"), pa.array(["comment", "reply"])))
    replies = np.bincount(cascade[replying], minlength=len(sizes))
    latest = np.full(len(sizes), np.nan)
    np.fmax.at(latest, cascade, milliseconds(flat.field("time")))
    days = np.maximum(latest - milliseconds(column(prefixes, "time")), 60_000) / 86_400_000
    speed = np.where(sizes > 0, sizes / days, 0)
    return {"replies": replies * 1.0, "forwards": (sizes - replies) * 1.0, "speed": speed}


def strings(sources: pa.Table, posts: list[list[str]]) -> dict[str, list[list[str]]]:
    """The terms of each string feature. A post without a link has the paper's "NA"."""
    authors = column(sources, "author")
    names = zip(
        author_names(authors).to_pylist(), pc.struct_field(authors, "name").to_pylist(), strict=True
    )
    texts = column(sources, "text").to_pylist()
    terms = (
        [[f"={user}", *_trigrams(name or "")] if user else [] for user, name in names],
        [_HOST.findall(text.lower()) or ["NA"] if text else [] for text in texts],
        [list(terms_of(stems(words[:MOST_WORDS]))) for words in posts],
    )
    return dict(zip(STRINGS, terms, strict=True))


def _trigrams(name: str) -> list[str]:
    """In Chinese, pairs: 新闻 is as long as "news"."""
    size = 3 if name.isascii() else 2
    return [name[at : at + size].lower() for at in range(len(name) - size + 1)]


@dataclass(frozen=True)
class StringScore:
    terms: list[str]
    bag: Bag

    @classmethod
    def fit(cls, values: list[list[str]], lesson: Lesson) -> tuple[Self, Floats]:
        """Also gives each training value's score, as if it had been new."""
        frequency = Counter(term for terms in values for term in terms)
        terms = [term for term, _ in frequency.most_common(_MOST_TERMS)]
        bags = count_matrix(values, {term: at for at, term in enumerate(terms)}).sign()
        fit = partial(Bag.fit, [bags], lesson=lesson, c=1, least=1, lean=True)
        bag, scores = lesson.cross_fit(fit, lambda fitted: fitted.score(bags)[:, :-1])
        return cls(terms, bag), _or_missing(scores, values)

    def score(self, values: list[list[str]]) -> Floats:
        return _or_missing(self.bag.score(count_matrix(values, self.ids).sign())[:, :-1], values)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}


def _or_missing(scores: Floats, values: list[list[str]]) -> Floats:
    return np.where(np.array(list(map(bool, values)))[:, None], scores, np.nan)
