"""The rules that every detector obeys, as checks that any package can run on its own model."""

import copy
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.corpus import Corpus
from rumorray.corpus.labels import Classes
from rumorray.corpus.readers import read
from rumorray.corpus.record import to_tables
from rumorray.corpus.schema import column, repost_counts
from rumorray.corpus.splits import Split, split_corpus
from rumorray.engine.local import LocalBackend
from rumorray.models.catalog import find_model
from rumorray.models.contract import Detector
from rumorray.ragged import Floats, slice_lists
from rumorray.scoring.scorer import Scorer
from rumorray.scoring.trace import Traces, logits_at, needed

_TOLERANCE = 1e-5
_DATA_FORMATS = {".safetensors", ".json", ".parquet", ".arrow", ".ubj", ".skops", ".txt"}
_CUES = {
    "non-rumor": ["official", "confirmed", "通报", "发布会"],
    "rumor": ["shocking", "leaked", "震惊", "扩散"],
    "satire": ["parody", "joking", "段子", "搞笑"],
}
_FILLER = ["city", "river", "market", "school", "bridge", "winter", "城市", "学校", "公园", "天气"]


def check_detector(
    model: str | type[Detector[Any, Any]], settings: Mapping[str, Any] | None = None
) -> None:
    """Fit a model on a small corpus, and raise AssertionError at the first rule that it breaks.

    `settings` may shrink a model that is slow at its defaults.
    """
    kind = find_model(model) if isinstance(model, str) else model
    resolved = kind.settings_type.resolve(settings or {})
    trial = _Trial.run(lambda: kind(resolved, len(_CUES), 0), _records(300, seed=0))
    for check in (
        _learns,
        _cannot_see_the_future,
        _gives_one_answer,
        _bears_missing_fields,
        _is_data,
        _ignores_the_test_split,
        _learns_nothing_from_shuffled_labels,
    ):
        check(trial)


@dataclass(frozen=True)
class _Trial:
    make: Callable[[], Detector[Any, Any]]
    records: list[dict[str, Any]]
    split: Split
    scorer: Scorer

    @classmethod
    def run(cls, make: Callable[[], Detector[Any, Any]], records: list[dict[str, Any]]) -> "_Trial":
        split = split_corpus(_labelled(records), "random", 0, list(_CUES))
        return cls(make, records, split, _fit(make(), split))

    def logits(self, records: list[dict[str, Any]], cuts: list[int]) -> Floats:
        table = _table(records)
        return logits_at(
            self.scorer.detector, table, np.minimum(cuts, repost_counts(table)[:, None])
        )


def _learns(trial: _Trial) -> None:
    accuracy = _accuracy(trial.scorer, _records(150, seed=1))
    _require(accuracy >= 0.9, f"It scores {accuracy:.2f} on a separable corpus.")


def _learns_nothing_from_shuffled_labels(trial: _Trial) -> None:
    records = _records(750, seed=2)
    labels = np.random.default_rng(0).permutation([record["label"] for record in records]).tolist()
    shuffled = [record | {"label": label} for record, label in zip(records, labels, strict=True)]
    accuracy = _accuracy(_Trial.run(trial.make, shuffled[:300]).scorer, shuffled[300:])
    _require(accuracy < 0.42, f"It scores {accuracy:.2f} on shuffled labels; chance is a third.")


def _cannot_see_the_future(trial: _Trial) -> None:
    records, others = _records(12, seed=3, reposts=40), _records(12, seed=4, reposts=60)
    for cut in (0, 3, 10, 17):
        cuts = list(range(cut + 1))
        expected = trial.logits(records, cuts)
        removed = [record | {"reposts": record["reposts"][:cut]} for record in records]
        changed = [
            record | {"reposts": record["reposts"] + other["reposts"][cut:]}
            for record, other in zip(removed, others[::-1], strict=True)
        ]
        for variant in (removed, changed):
            _same(trial.logits(variant, cuts), expected, "Later reposts change earlier logits.")

    # Twenty-eight years on, weekdays and dates fall the same way.
    moved = _records(12, seed=3, reposts=40, year=2048, prefix="x")
    for record in moved:
        record["label"] = "rumor"
    _same(trial.logits(moved, [0, 40]), trial.logits(records, [0, 40]), "It reads ids or the year.")


def _gives_one_answer(trial: _Trial) -> None:
    detector, cuts = trial.scorer.detector, list(range(26))
    records = _records(6, seed=5, reposts=25)
    whole = trial.logits(records, cuts)
    alone = np.concatenate([trial.logits([record], cuts) for record in records])
    _same(alone, whole, "It answers otherwise alone than in a batch.")

    visible = needed(_table(records), detector)
    reposts = column(visible, "reposts")
    for stride in (1, 7):
        states = detector.start(visible.drop_columns("reposts"))
        for seen in range(0, 25 - stride + 1, stride):
            fed = slice_lists(reposts, seen, seen + stride)
            ends = [np.array([0, stride])] * len(records)
            detector.advance(states, fed, ends)  # which must leave the states as they were
            logits, states = detector.advance(states, fed, ends)
            expected = whole[:, [seen, seen + stride]]
            _same(np.stack(logits), expected, "It answers otherwise when fed in pieces.")


def _bears_missing_fields(trial: _Trial) -> None:
    full = _records(1, seed=6, reposts=12)[0]
    records: list[dict[str, Any]] = [{"text": None}, {"text": "", "reposts": [{}] * 12}]
    records += [full | {name: None} for name in full]
    for name in full["reposts"][0]:
        records.append(full | {"reposts": [post | {name: None} for post in full["reposts"]]})
    for batch in (records, *([record] for record in records)):
        predictions = list(trial.scorer.predict(_table(batch), explain=True))
        finite = np.isfinite([prediction["probability"] for prediction in predictions]).all()
        _require(finite and len(predictions) == len(batch), "A missing field breaks its score.")


def _is_data(trial: _Trial) -> None:
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        trial.scorer.detector.save(Path(scratch))
        formats = {path.suffix for path in Path(scratch).rglob("*") if path.is_file()}
        _require(formats <= _DATA_FORMATS, f"It saves {sorted(formats - _DATA_FORMATS)} files.")
        loaded = trial.make().load(Path(scratch))
    _same_detector(loaded, trial, "It answers otherwise after saving and loading.")


def _ignores_the_test_split(trial: _Trial) -> None:
    """Test rows share files with training rows, so a model could reach them by accident."""
    test_ids, records = set(trial.split.ids()["test"]), copy.deepcopy(trial.records)
    for record, other in zip(records, _records(len(records), seed=7), strict=True):
        if record["id"] in test_ids:
            record |= {"text": f"unheard words {other['text']}", "reposts": other["reposts"]}
            record["label"] = "rumor" if record["label"] != "rumor" else "non-rumor"
    corpus, ids = _labelled(records), [record["id"] for record in records]
    train, validation, test = (
        corpus.select(np.isin(ids, part)) for part in trial.split.ids().values()
    )
    scorer = _fit(trial.make(), Split("random", train, validation, test))
    reason = "The test split changes what it learns, or its seed does not fix its training."
    _same_detector(scorer.detector, trial, reason)
    _same(np.array(scorer.stop.thresholds), np.array(trial.scorer.stop.thresholds), reason)


def _records(
    count: int, seed: int, reposts: int | None = None, year: int = 2020, prefix: str = "c"
) -> list[dict[str, Any]]:
    """Cascades whose class shows in the source, the reposts, the author and the pace."""
    rng = np.random.default_rng(seed)

    def post(name: str, label: int, minute: int) -> dict[str, Any]:
        words = [*rng.choice(_FILLER, 4), *rng.choice(list(_CUES.values())[label], 2)]
        return {
            "id": prefix + name,
            "text": " ".join(rng.permutation(words)),
            "time": f"{year}-06-01T{minute // 60:02}:{minute % 60:02}:00+08:00",
            "author": {"id": f"u{rng.integers(500)}", "followers": 10 ** (1 + 2 * label)},
        }

    records = []
    for number in range(count):
        label, size = number % len(_CUES), reposts or rng.integers(25)
        # A repost's time depends on its place alone, so that swapping tails keeps the order.
        replies = [post(f"r{at}", label, 10 * at + 1 + label) for at in range(size)]
        for at, reply in enumerate(replies[label + 1 :]):
            reply["parent"] = replies[at]["id"]
        source = post(str(number), label, 0)
        records.append(source | {"label": list(_CUES)[label], "images": 1, "reposts": replies})
    return records


def _table(records: list[dict[str, Any]]) -> pa.Table:
    return pa.concat_tables(to_tables(records))


def _labelled(records: list[dict[str, Any]]) -> Corpus:
    return Classes(names=list(_CUES)).apply(read(records))


def _fit(detector: Detector[Any, Any], split: Split) -> Scorer:
    detector.fit(split.train, split.validation, LocalBackend())
    return Scorer.fit("checked", list(_CUES), detector, split.validation, LocalBackend())


def _accuracy(scorer: Scorer, records: list[dict[str, Any]]) -> float:
    pairs = zip(scorer.predict(_table(records)), records, strict=True)
    return float(np.mean([prediction["label"] == record["label"] for prediction, record in pairs]))


def _same_detector(other: Detector[Any, Any], trial: _Trial, reason: str) -> None:
    table = _table(_records(12, seed=8))
    _same(Traces.of(other, table).logits, Traces.of(trial.scorer.detector, table).logits, reason)


def _same(found: Floats, expected: Floats, reason: str) -> None:
    _require(np.allclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE), reason)


def _require(holds: bool | np.bool_, reason: str) -> None:
    if not holds:
        raise AssertionError(reason)
