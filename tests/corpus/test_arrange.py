from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from rumorray.corpus.arrange import arrange
from rumorray.corpus.schema import CASCADE


def arranged(*cascades):
    repairs = Counter()
    rows = [{"id": "source", "reposts": reposts} for reposts in cascades]
    table = arrange(pa.Table.from_pylist(rows, CASCADE), repairs)
    return table["reposts"].to_pylist(), repairs


def at(minute):
    return datetime(2020, 1, 1, 0, minute, tzinfo=UTC)


def test_reposts_follow_time_then_id_and_untimed_ones_come_as_given():
    given = [("z", None), ("b", at(2)), ("y", None), ("a", at(2)), ("c", at(1))]
    [reposts], _ = arranged([{"id": name, "time": time} for name, time in given])
    assert [repost["id"] for repost in reposts] == ["c", "a", "b", "z", "y"]


def test_copies_are_dropped_but_reposts_without_ids_are_not_copies():
    ids = ["a", "source", "a", None, None]
    [first, second], repairs = arranged([{"id": name} for name in ids], [{"id": "a"}])
    assert [repost["id"] for repost in first + second] == ["a", None, None, "a"]
    assert repairs == {"copies of a post dropped": 2}


def test_odd_parents_mean_the_source_and_are_counted():
    parents = {"a": "source", "b": "gone", "c": "c", "d": "e", "e": "d", "f": "g", "g": "a"}
    [reposts], repairs = arranged([{"id": one, "parent": two} for one, two in parents.items()])
    assert [repost["parent"] for repost in reposts] == [None, None, None, None, "d", "g", "a"]
    assert repairs == {
        "unknown parents taken as the source": 1,
        "circular parents taken as the source": 2,
    }


def test_a_thread_5000_deep_is_kept():
    thread = [{"id": str(depth), "parent": str(depth - 1)} for depth in range(1, 5001)]
    [reposts], _ = arranged(thread[::-1])
    assert sum(repost["parent"] is None for repost in reposts) == 1


@pytest.mark.parametrize("seed", range(20))
def test_any_tangle_becomes_a_tree_that_needs_no_more_repair(seed):
    rng = np.random.default_rng(seed)
    names = [None, "source", *"abcdefghij"]

    def repost():
        time = at(int(rng.integers(4))) if rng.random() < 0.8 else None
        return {"id": rng.choice(names), "parent": rng.choice(names), "time": time}

    given = [[repost() for _ in range(rng.integers(15))] for _ in range(5)]
    cascades, repairs = arranged(*given)
    assert sum(map(len, given)) == sum(map(len, cascades)) + repairs["copies of a post dropped"]
    for reposts in cascades:
        parents = {post["id"]: post["parent"] for post in reposts if post["id"]}
        for ancestor in [post["parent"] for post in reposts]:
            for _ in reposts:
                ancestor = ancestor and parents[ancestor]
            assert ancestor is None
    assert arranged(*cascades) == (cascades, {})
