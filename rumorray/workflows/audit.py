"""Looking for what would make a corpus's figures look better than they are."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.claims import wording_groups, wordings
from rumorray.corpus.corpus import Corpus
from rumorray.corpus.labels import Classes
from rumorray.corpus.readers import Data, read
from rumorray.corpus.splits import Split, SplitKind, split_corpus
from rumorray.errors import UserError
from rumorray.ragged import Ints, codes_of
from rumorray.storage.digests import digest
from rumorray.workflows.shortcuts import Check, shortcuts

_MANY_REPEATS = 0.02
_QUICK_SAMPLE, _QUICK_NEAR_DUPLICATES = 10_000, 30_000


def audit(
    data: Data, *, split: SplitKind | None = None, labels: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Every check, and under `findings` those that failed.

    Repeats are sought across `split`; by default across a random split, and the given one if any.
    """
    corpus = read(data)
    classes = Classes.as_given(corpus, labels or {})
    if len(classes.names) < 2:
        raise UserError(f"An audit needs labels of two classes, and {corpus.name} has fewer.")
    labelled, names = classes.apply(corpus), classes.names
    splits = [split_corpus(labelled, split, 0, names)] if split else []
    for kind in () if split else ("random", "given"):
        with suppress(UserError):  # a corpus may give no split, or be too small for one
            splits.append(split_corpus(labelled, kind, 0, names))
    twins, groups = _identical(labelled), wording_groups(labelled)
    checks = [
        *(_repeats(labelled, names, twins, groups, [one]) for one in splits),
        _conflicts(labelled, twins),
        *shortcuts(labelled, names, groups, thorough=True),
    ]
    return {
        "corpus": corpus.identity_with(labelled),
        "classes": dict(zip(names, np.bincount(labelled.labels).tolist(), strict=True)),
        "findings": list(_failed(checks)),
        "checks": list(map(asdict, checks)),
    }


def quick_findings(
    labelled: Corpus, names: list[str], splits: Sequence[Split]
) -> list[dict[str, Any]]:
    """The findings on the splits in use. A large corpus is sampled, and no repost is read."""
    groups = twins = _identical(labelled)
    if len(labelled) <= _QUICK_NEAR_DUPLICATES or splits[0].kind == "claim":
        groups = wording_groups(labelled)
    sampled = np.random.default_rng(0).permutation(len(labelled)) < _QUICK_SAMPLE
    checks = [
        _repeats(labelled, names, twins, groups, splits),
        _conflicts(labelled, twins),
        *shortcuts(labelled.select(sampled), names, groups[sampled], thorough=False),
    ]
    return list(_failed(checks))


def _failed(checks: list[Check]) -> Iterator[dict[str, Any]]:
    return (asdict(check) for check in checks if check.found)


def _identical(corpus: Corpus) -> Ints:
    """A number for each wording. Sources without text are all different."""
    by_shard = (wordings(shard.read(["text"])).to_pylist() for shard in corpus.shards)
    hashes = ([text and digest(text) for text in texts] for texts in by_shard)
    codes = codes_of(pa.chunked_array(hashes, pa.string()))
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _repeats(
    corpus: Corpus, names: list[str], twins: Ints, groups: Ints, splits: Sequence[Split]
) -> Check:
    rows, near, same = [], [], 0
    for split in splits:
        train, test = (
            np.concatenate(list(map(corpus.rows_of, (split.train, split.validation)))),
            corpus.rows_of(split.test),
        )
        rows.append(test)
        near.append(np.isin(groups[test], groups[train]))
        same += int(np.isin(twins[test], twins[train]).sum())
    labels, repeated = corpus.labels[np.concatenate(rows)], np.concatenate(near)
    kind = f"{splits[0].kind} split" + f"'s {len(splits)} folds" * (len(splits) > 1)
    message = (
        f"Under the {kind}, {repeated.sum():,} of {len(labels):,} test cascades "
        f"({repeated.mean():.0%}) have a near-duplicate in training or validation, "
        f"{same:,} of them word for word"
    )
    found = bool(repeated.mean() >= _MANY_REPEATS)
    if found:
        shares = (
            f"{repeated[labels == one].mean():.0%} of {names[one]!r}" for one in np.unique(labels)
        )
        message += f": {', '.join(shares)}. Memorising claims pays here; --split claim prevents it"
    return Check("repeats", found, float(repeated.mean()), f"{message}.")


def _conflicts(corpus: Corpus, twins: Ints) -> Check:
    pairs = np.unique(np.stack([twins, corpus.labels]), axis=1)
    torn = np.bincount(pairs[0])[twins] > 1
    if not torn.any():
        return Check("conflicts", False, 0.0, "No wording has two labels.")
    ids = corpus.read(["id"])["id"].to_pylist()
    first = np.flatnonzero(twins == twins[torn.argmax()])
    other = first[corpus.labels[first] != corpus.labels[first[0]]][0]
    message = (
        f"{torn.sum():,} cascades share their wording with one of another label, such as "
        f"{ids[first[0]]} and {ids[other]}. Check those labels."
    )
    return Check("conflicts", True, float(torn.mean()), message)
