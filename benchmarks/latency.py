"""How long a run takes over one raw post, and over one more repost early and late in a cascade.

    python -m benchmarks.latency RUN --data CED_Dataset

Exits with 1 if the late repost costs over twice the early one.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import rumorray
from rumorray.corpus.record import to_tables
from rumorray.corpus.schema import column
from rumorray.ragged import slice_lists
from rumorray.scoring.trace import needed

EARLY, LATE, MOST_RATIO = 10, 100_000, 2

_CALLS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    run, records = rumorray.load(arguments.run), list(islice(rumorray.read(arguments.data), 1000))
    lone = [partial(run.predict, [record | {"reposts": []}]) for record in records[:_CALLS]]
    result = {"lone_post_ms": median_milliseconds(lone)}

    # One viral cascade, made of the reposts of many.
    reposts = [post for record in records for post in record["reposts"]][: LATE + _CALLS]
    detector = run.scorer.detector
    viral = needed(next(to_tables([records[0] | {"reposts": reposts}])), detector)
    lists, start = column(viral, "reposts"), detector.start(viral.drop_columns("reposts"))
    for name, seen in (("early_repost_ms", EARLY), ("late_repost_ms", LATE)):
        _, states = detector.advance(start, slice_lists(lists, 0, seen), [np.array([0])])
        following = (slice_lists(lists, at, at + 1) for at in range(seen, seen + _CALLS // 2))
        calls = [partial(detector.advance, states, one, [np.array([1])]) for one in following]
        result[name] = median_milliseconds(calls)
    print(json.dumps(result, indent=1))
    sys.exit(result["late_repost_ms"] > MOST_RATIO * result["early_repost_ms"])


def median_milliseconds(calls: Iterable[Callable[[], object]]) -> float:
    taken = []
    for call in calls:
        began = time.perf_counter()
        call()
        taken.append(time.perf_counter() - began)
    return round(1000 * float(np.median(taken)), 2)


if __name__ == "__main__":
    main()
