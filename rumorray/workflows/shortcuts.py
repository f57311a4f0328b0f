"""How well something that should not tell the label does tell it.

Each trait is tried alone, for each class against the rest, on folds that keep near-duplicates
together. Its score is the balanced accuracy, for which chance is one half.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.stats import fisher_exact

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import author_names, column, milliseconds, posted
from rumorray.ragged import Bools, Floats, Ints, codes_of, offsets_of, owners_of, sizes_of
from rumorray.text.segment import segment_all

# Words are meant to tell the label, so a token must do far more before it is suspect.
_STRONG, _STRONG_TOKEN = 0.65, 0.85
_PURE, _LEAST = 0.95, 20
_CHANCE = 1e-5  # a finding must be less likely than this by chance
_FOLDS = 5
_DAY = 86_400_000  # milliseconds

_ADVICE = {
    "date": "A model may learn the topics of a period, and fail on a later one",
    "hour": "No model here reads it, but the crawler may have taken each class at other times",
    "id": "No model here reads ids, but they may show when or how each class was collected",
    "author": "A model may learn these accounts and their style, and nothing about rumors",
    "size": "The classes may have been sampled by different rules",
    "token": "It is more likely a mark of where a class was collected than of its truth",
}

Guess = Callable[[Bools, Bools], Bools]  # from a target and the rows to learn on, for every row


@dataclass(frozen=True)
class Check:
    check: str
    found: bool
    score: float
    message: str


def shortcuts(corpus: Corpus, names: list[str], groups: Ints, thorough: bool) -> Iterator[Check]:
    """Only if `thorough` are the reposts' own fields looked at."""
    sources = corpus.read(["id", "text", "time", "date", "topic", "event", "images", "author"])
    sizes = corpus.repost_counts()
    folds = np.random.default_rng(0).integers(_FOLDS, size=groups.max() + 1)[groups]
    trial = _Trial(corpus.labels, names, folds)
    for check, trait, values in (
        ("date", "The date", posted(sources)),
        ("hour", "The hour of the day", milliseconds(column(sources, "time")) % _DAY),
        ("id", "The id", _id_ranks(sources["id"].to_pylist())),
        ("size", "The number of reposts", sizes.astype(float)),
    ):
        known = ~np.isnan(values)
        if len(np.unique(values[known])) > 1:
            yield from trial.run(check, partial(_by_ranges, values), known, trait)
    yield from _authors(trial, sources)
    yield from _tokens(trial, sources)
    yield from _missing(trial, _gaps(sources, sizes) | (_repost_gaps(corpus) if thorough else {}))


@dataclass(frozen=True)
class _Trial:
    labels: Ints
    names: list[str]
    folds: Ints

    def run(
        self, check: str, guess: Guess, known: Bools, trait: str | Callable[[Bools], str]
    ) -> Iterator[Check]:
        """The check on the class that the trait tells best, if any has enough cascades."""
        results = []
        for label in range(len(self.names) == 2, len(self.names)):
            target = self.labels == label
            if min(target[known].sum(), (~target[known]).sum()) >= _LEAST / 2:
                guessed = np.zeros(len(target), bool)
                for fold in (self.folds == number for number in range(_FOLDS)):
                    if 0 < target[known & ~fold].sum() < (known & ~fold).sum():
                        guessed[fold] = guess(target, known & ~fold)[fold]
                results.append((*_agreement(guessed[known], target[known]), label))
        if results:
            score, chance, label = max(results)
            found = score >= (_STRONG_TOKEN if check == "token" else _STRONG) and chance < _CHANCE
            named = trait if isinstance(trait, str) else trait(self.labels == label)
            message = (
                f"{named} alone tells {self.names[label]!r} from the rest "
                f"with a balanced accuracy of {score:.2f}."
            )
            yield Check(check, found, score, message + f" {_ADVICE[check]}." * found)


def _agreement(guessed: Bools, target: Bools) -> tuple[float, float]:
    """The balanced accuracy, and how likely so much agreement is by chance."""
    table = np.bincount(2 * guessed + target, minlength=4).reshape(2, 2)
    score = (table.diagonal() / table.sum(axis=0)).mean()
    return float(score), float(fisher_exact(table, "greater").pvalue)


def _by_ranges(values: Floats, target: Bools, learnt: Bools) -> Bools:
    from sklearn.tree import DecisionTreeClassifier

    # Ranks, since the tree works in single precision.
    ranks = np.unique(values, return_inverse=True)[1][:, None]
    tree = DecisionTreeClassifier(
        max_leaf_nodes=8, min_samples_leaf=0.02, class_weight="balanced", random_state=0
    )
    return np.asarray(tree.fit(ranks[learnt], target[learnt]).predict(ranks))


def _id_ranks(ids: list[str]) -> Floats:
    """Each id's place when digits are read as numbers, so that 9 comes before 10."""
    keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(24), name) for name in ids]
    return np.asarray(pc.rank(pa.array(keys)), float)


def _authors(trial: _Trial, sources: pa.Table) -> Iterator[Check]:
    authors = codes_of(author_names(column(sources, "author")))
    known = authors >= 0

    def guess(target: Bools, learnt: Bools) -> Bools:
        # Authors who were seen once speak for those who were never seen.
        posts = np.bincount(authors[learnt], minlength=authors.max() + 1)
        weights = np.where(target, 1 / target[learnt].sum(), -1 / (~target[learnt]).sum())[learnt]
        leaning = np.bincount(authors[learnt], weights, len(posts))
        return np.asarray(np.where(posts > 0, leaning, leaning[posts == 1].sum())[authors] > 0)

    def describe(_: Bools) -> str:
        busiest = authors == np.bincount(authors[known]).argmax()
        label = np.bincount(trial.labels[busiest]).argmax()
        wrote, of = (busiest & (trial.labels == label)).sum(), (trial.labels == label).sum()
        if wrote < of / 10:
            return "The author"
        return f"One account wrote {wrote:,} of the {of:,} {trial.names[label]!r} posts. The author"

    return trial.run("author", guess, known, describe)


def _tokens(trial: _Trial, sources: pa.Table) -> Iterator[Check]:
    posts = pc.split_pattern(segment_all(column(sources, "text"), "rjieba"), " ")
    coded = posts.flatten().dictionary_encode()
    codes = np.array(coded.indices)
    holds = csr_array((np.ones(len(codes), bool), codes, offsets_of(sizes_of(posts))))
    holds.sum_duplicates()

    def best(target: Bools, learnt: Bools) -> tuple[int, bool]:
        gaps = holds[learnt & target].mean(axis=0) - holds[learnt & ~target].mean(axis=0)
        token = int(np.abs(gaps).argmax())
        return token, bool(gaps[token] > 0)

    def guess(target: Bools, learnt: Bools) -> Bools:
        token, present = best(target, learnt)
        return np.asarray(holds[:, [token]].toarray()[:, 0] == present)

    def describe(target: Bools) -> str:
        token, present = best(target, everything)
        return (
            f"The {'token' if present else 'lack of the token'} {coded.dictionary[token].as_py()!r}"
        )

    everything = np.ones(len(sources), bool)
    return trial.run("token", guess, everything, describe)


def _gaps(sources: pa.Table, sizes: Ints) -> dict[str, Bools]:
    flat = sources.drop_columns(["id", "date"]).flatten()
    gaps = {name: np.asarray(flat[name].is_null()) for name in flat.column_names}
    return gaps | {
        "text": np.asarray(pc.equal(flat["text"].fill_null(""), "")),
        "date": np.isnan(posted(sources)),
        "reposts": sizes == 0,
    }


def _repost_gaps(corpus: Corpus) -> dict[str, Bools]:
    """Fields that none of a cascade's reposts has."""
    gaps = defaultdict(list)
    for shard in corpus.shards:
        lists = column(shard.read(["reposts"]), "reposts")
        sizes, flat = sizes_of(lists), pa.Table.from_struct_array(lists.flatten()).flatten()
        for name in ("text", "time", "author.id", "author.followers"):
            present = np.bincount(owners_of(sizes), np.asarray(flat[name].is_valid()), len(sizes))
            gaps[f"reposts.{name}"].append((present == 0) & (sizes > 0))
    return {name: np.concatenate(parts) for name, parts in gaps.items()}


def _missing(trial: _Trial, gaps: dict[str, Bools]) -> Iterator[Check]:
    """A gap counts even if it is rare, so long as it is nearly always one class's."""
    together: dict[bytes, list[str]] = defaultdict(list)
    for field, absent in gaps.items():
        if min(absent.sum(), (~absent).sum()) >= _LEAST:
            together[absent.tobytes()].append(field)
    for fields in together.values():
        absent = gaps[fields[0]]
        rare, verb = (absent, "lack") if absent.mean() <= 0.5 else (~absent, "alone have")
        present = Counter(trial.labels.tolist())
        results = (
            (*_agreement(rare, trial.labels == label), label)
            for label in present
            if len(present) > 1
        )
        for score, chance, label in sorted(results)[-1:]:
            count = int((trial.labels[rare] == label).sum())
            pure = count >= _PURE * rare.sum()
            found = bool(chance < _CHANCE and (pure or score >= _STRONG))
            message = (
                f"{rare.sum():,} cascades {verb} {', '.join(fields)}, and {count:,} of them are "
                f"{trial.names[label]!r}, against {present[label] / len(rare):.0%} of all."
            )
            advice = " What is missing comes of the crawl, so a model must not learn from it."
            yield Check("missing", found, score, message + advice * found)
