"""A seeded, invented corpus for demos, tests and scale benchmarks.

It has the traits of a real one that matter to code: sizes with a long tail, empty and repeated
reposts, a long tail of words, claims that come back reworded, and labels that are sometimes wrong.
Figures measured on it say nothing about real posts.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.findings import Findings
from rumorray.corpus.schema import CASCADE, TIME, build_reposts, with_reposts
from rumorray.corpus.synthetic_words import CHINESE, ENGLISH, Language
from rumorray.corpus.writer import write_corpus
from rumorray.errors import UserError
from rumorray.ragged import Bools, Ints, nest, offsets_of, owners_of, spans
from rumorray.storage.cache import cache_path, cached
from rumorray.storage.places import Location, place
from rumorray.storage.publishing import publish

Languages = Literal["zh", "en", "mixed"]

_SAMPLE_POSTS, _SAMPLE_MEDIAN = 100_000, 30

_RUMOR_SHARE = 0.45
_WRONG_LABELS = 0.03
_REPEATED_RUMORS = 0.4
_EMPTY_REPOSTS = 0.4
_RARE_WORDS = 30_000
_BATCH_CASCADES = 500
_FIRST_SECOND, _YEAR = 1_577_836_800, 365 * 86_400  # 2020


def synthesize(
    out: Location,
    posts: int,
    *,
    language: Languages = "mixed",
    median_reposts: int = 50,
    seed: int = 0,
    clean: bool = False,
) -> Corpus:
    """Write a corpus of exactly `posts` posts, sources and reposts together.

    A `clean` one has no repeated claims and no wrong labels.
    """
    if posts < 1 or median_reposts < 0 or seed < 0:
        raise UserError("--posts must be at least 1; --median-reposts and --seed, at least 0.")
    if language not in get_args(Languages):
        raise UserError(f"The language must be one of {', '.join(get_args(Languages))}.")
    target = place(out)
    with publish(target) as folder:
        batches = _batches(posts, language, median_reposts, seed, clean)
        write_corpus(batches, folder, Findings(), synthetic=True)
    return Corpus.open(target)


def sample() -> Corpus:
    """The corpus that the demo and the jobs use when they are given none."""
    build = partial(synthesize, posts=_SAMPLE_POSTS, median_reposts=_SAMPLE_MEDIAN)
    return Corpus.open(cached(cache_path("corpora", "sample"), build))


def _batches(
    posts: int, language: Languages, median_reposts: int, seed: int, clean: bool
) -> Iterator[pa.Table]:
    rng = np.random.default_rng(seed)
    languages = {"zh": [CHINESE], "en": [ENGLISH], "mixed": [CHINESE, ENGLISH]}[language]
    writers = [_Writer(one, rng, clean) for one in languages]
    made = 0
    while posts:
        drawn = median_reposts * rng.lognormal(0, 1.1, _BATCH_CASCADES)
        sizes = np.diff(np.unique(np.minimum(offsets_of(1 + drawn.astype(np.int64)), posts))) - 1
        for writer, part in zip(writers, np.array_split(sizes, len(writers)), strict=True):
            if len(part):
                yield writer.cascades([f"s{seed}-{made + at}" for at in range(len(part))], part)
                made += len(part)
        posts -= int(sizes.sum()) + len(sizes)


class _Writer:
    """Invents cascades in one language."""

    def __init__(self, language: Language, rng: np.random.Generator, clean: bool) -> None:
        self.language, self.rng = language, rng
        self.repeated = 0 if clean else _REPEATED_RUMORS
        self.wrong = 0 if clean else _WRONG_LABELS
        syllables = language.syllables.split("|")
        spellings = rng.choice(syllables, (_RARE_WORDS, 3)).tolist()
        rare = ["".join(parts[: 2 + rank % 2]) for rank, parts in enumerate(spellings)]
        self.words = np.array([*language.common.split("|"), *rare], object)
        self.zipf = np.cumsum(1 / np.arange(3, len(self.words) + 3))
        self.rumors: list[tuple[str, list[str]]] = []  # topic and words, to be repeated

    def cascades(self, ids: list[str], sizes: Ints) -> pa.Table:
        rumor = self.rng.random(len(ids)) < _RUMOR_SHARE
        began = _FIRST_SECOND + self.rng.integers(_YEAR, size=len(ids))
        sources = [self._source(*parts) for parts in zip(ids, rumor, began.tolist(), strict=True)]
        reposts = nest(self._reposts(sizes, rumor, began), sizes)
        return with_reposts(pa.Table.from_pylist(sources, CASCADE), reposts)

    def _source(self, cascade_id: str, rumor: bool, second: int) -> dict[str, Any]:
        rng, language = self.rng, self.language
        if rumor and self.rumors and rng.random() < self.repeated:
            topic, words = self.rumors[rng.integers(len(self.rumors))]
            words = [word for word in words if rng.random() > 0.08]
        else:
            topic = rng.choice(list(language.topics))
            words = [*self._filler(rng.integers(10, 35)), *self._pick(language.topics[topic], 3)]
            for sensational in rng.random(rng.integers(1, 6)) < (0.85 if rumor else 0.12):
                words += self._pick(language.sensational if sensational else language.sober, 1)
            words = rng.permutation(words).tolist()
            if rumor:
                self.rumors = [*self.rumors[-999:], (topic, words)]
        followers, following, posts = rng.lognormal([7 if rumor else 8.5, 5.5, 7], 1.6).astype(int)
        return {
            "id": cascade_id,
            "text": language.space.join([*words, *self._pick(language.marks, 2)]),
            "time": second * 1000,
            "utc_offset": language.utc_offset * 3600,
            "label": "rumor" if rumor != (rng.random() < self.wrong) else "non-rumor",
            "topic": str(topic),
            "images": rng.poisson(0.7),
            "author": {
                "id": f"u{rng.integers(10**6)}",
                "followers": followers,
                "following": following,
                "posts": posts,
                "verified": bool(rng.random() < (0.2 if rumor else 0.45)),
            },
            "reposts": [],
        }

    def _reposts(self, sizes: Ints, rumor: Bools, began: Ints) -> pa.StructArray:
        rng, owner, place = self.rng, owners_of(sizes), spans(0, sizes)
        delays = rng.lognormal(8, 1.8, len(owner)).astype(np.int64)
        seconds = began[owner] + delays[np.lexsort([delays, owner])]
        earlier = (place * rng.random(len(owner))).astype(np.int64)
        of_source = (place == 0) | (rng.random(len(owner)) < 0.6)
        # Some rumors draw no doubt at all, and some true posts draw plenty.
        doubt = rng.beta(np.where(rumor, 3, 0.6), np.where(rumor, 9, 20))[owner]
        return build_reposts(
            id=_named("r", pa.array(place)),
            parent=_named("r", pa.array(earlier, mask=of_source)),
            time=pa.array(seconds * 1000).cast(TIME),
            text=self._reactions(rng.random(len(owner)) < doubt),
            author_id=_named("u", pa.array(rng.integers(10**6, size=len(owner)))),
        )

    def _reactions(self, doubting: Bools) -> pa.Array:
        """Stock phrases, often among words of the author's own, or nothing."""
        rng, language, count = self.rng, self.language, len(doubting)
        lengths = np.where(rng.random(count) < 0.7, 1 + rng.geometric(0.12, count), 1)
        lengths[rng.random(count) < _EMPTY_REPOSTS] = 0
        words = self._filler(int(lengths.sum()))
        stock = (spans(0, lengths) == 0) | (rng.random(len(words)) < 0.2)
        phrases = (self._pick(pool, stock.sum()) for pool in (language.doubts, language.remarks))
        words[stock] = np.where(np.repeat(doubting, lengths)[stock], *phrases)
        return pc.binary_join(nest(pa.array(words, pa.string()), lengths), language.space)

    def _filler(self, count: int | np.integer) -> np.ndarray:
        ranks = np.searchsorted(self.zipf, self.rng.random(count) * self.zipf[-1])
        return np.asarray(self.words[ranks])

    def _pick(self, pool: str, count: int) -> list[str]:
        picked: list[str] = self.rng.choice(pool.split("|"), count).tolist()
        return picked


def _named(prefix: str, numbers: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, numbers.cast(pa.string()), "")
