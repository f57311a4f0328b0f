from itertools import chain

import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.claims import NEAR_DUPLICATE, join_groups, shingle_matrix, wording_groups
from rumorray.corpus.labels import Classes
from rumorray.corpus.splits import split_corpus, split_folds
from rumorray.ragged import codes_of

LABELS = ["non-rumor", "rumor"]


def split(data, kind, seed=0):
    corpus = rumorray.read(data)
    classes = Classes.fit(corpus, {}, None)
    return split_corpus(classes.apply(corpus), kind, seed, classes.names)


def groups(records):
    corpus = rumorray.read(records)
    return join_groups(wording_groups(corpus), codes_of(corpus.read(["event"])["event"])).tolist()


def folds(data, kind, count=None, seed=0):
    corpus = rumorray.read(data)
    classes = Classes.fit(corpus, {}, None)
    return split_folds(classes.apply(corpus), kind, seed, classes.names, count)


def values(part, name):
    return [record.get(name) for record in part]


@pytest.mark.parametrize("kind", ["random", "claim"])
@pytest.mark.parametrize("seed", range(3))
def test_parts_are_disjoint_whole_and_stratified(corpus, records, kind, seed):
    parts = split(corpus, kind, seed)
    assert sorted(chain(*parts.ids().values())) == sorted(record["id"] for record in records)
    counts = np.array([np.bincount(part.labels) for part in parts.parts.values()])
    assert (
        pytest.approx(np.tile([0.8, 0.1, 0.1], (2, 1)), abs=0.03) == (counts / counts.sum(axis=0)).T
    )


@pytest.mark.parametrize("kind", ["random", "claim"])
def test_the_seed_decides_the_split_and_the_order_of_records_does_not(records, kind):
    checksum = split(records, kind).checksum
    assert checksum == split(records[::-1], kind).checksum != split(records, kind, seed=1).checksum


def test_only_the_claim_split_keeps_near_duplicates_on_one_side(corpus):
    def leaks(kind):
        parts = split(corpus, kind)
        texts = [record["text"] for part in (parts.train, parts.test) for record in part]
        shingles = shingle_matrix(["".join(filter(str.isalnum, text.lower())) for text in texts])
        shared = (shingles @ shingles.T).toarray()
        jaccard = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
        return (jaccard[: len(parts.train), len(parts.train) :] > NEAR_DUPLICATE + 0.1).sum()

    assert leaks("claim") == 0 < leaks("random")


def test_rewordings_and_events_are_one_claim():
    records = [
        {"text": "紧急通知：明天上午全市停水八小时，请大家提前储水"},
        {"text": "【转】明天上午全市停水八小時！請大家提前儲水[泪] http://t.cn/abc"},
        {"text": "The bridge on the north road will close on Monday", "event": "bridge"},
        {"text": "Avoid the river crossing", "event": "bridge"},
        {"text": "The market on the south road will open on Sunday"},
        {"text": ""},
        {"text": None},
    ]
    assert groups(records) == [0, 0, 1, 1, 2, 3, 4]


def test_a_class_of_one_claim_cannot_be_split_by_claim(records):
    same = [record | {"event": "e"} if record["label"] == "rumor" else record for record in records]
    with pytest.raises(UserError, match="--split random"):
        split(same, "claim")


@pytest.mark.parametrize("seed", range(10))
def test_few_large_events_still_give_every_part_every_class_and_training_the_most(seed):
    rumors = [10, 10, 10, 0, 0, 0, 0, 0]
    records = [
        {"id": f"{event}-{at}", "text": None, "event": event, "label": LABELS[at < rumors[event]]}
        for event, size in enumerate([90, 20, 30, 20, 20, 20, 60, 20])
        for at in range(size)
    ]
    parts = split(records, "claim", seed)
    assert all(set(part.labels) == {0, 1} for part in parts.parts.values())
    assert len(parts.train) > 0.7 * len(records)


@pytest.mark.parametrize("kind", ["random", "claim"])
def test_folds_test_every_cascade_once_and_keep_claims_whole(corpus, records, kind):
    splits = folds(corpus, kind, 4)
    everything = sorted(record["id"] for record in records)
    assert sorted(chain(*(one.ids()["test"] for one in splits))) == everything
    claim = dict(zip(values(corpus, "id"), wording_groups(corpus), strict=True))
    for one in splits:
        assert sorted(chain(*one.ids().values())) == everything
        assert len(one.test) == pytest.approx(len(records) / 4, rel=0.1)
        claims = [{claim[name] for name in part} for part in one.ids().values()]
        assert (sum(map(len, claims)) == len(set.union(*claims))) == (kind == "claim")


@pytest.mark.parametrize("count", [None, 3])
def test_the_time_split_never_learns_from_the_future(records, count):
    days = [record | {"time": record["time"][:10]} for record in records]
    days[0] |= {"time": None}
    splits = folds(days, "time", count)
    for one in splits:
        train, validation, test = (values(part, "time") for part in one.parts.values())
        assert max(train) < min(validation) <= max(validation) < min(test)
        assert one.unplaced == 1
    share = len(splits[-1].test) / len(records)
    assert share == pytest.approx(0.25 if count else 0.2, abs=0.02)
    assert max(values(splits[-1].test, "time")) == max(one["time"] for one in days[1:])


@pytest.mark.parametrize(("events", "count"), [(4, 4), (30, 5)])
def test_the_event_split_leaves_one_event_out_or_groups_many(records, events, count):
    given = [record | {"event": f"e{at % events}"} for at, record in enumerate(records)]
    splits = folds(given, "event")
    tested = [set(values(one.test, "event")) for one in splits]
    assert (len(splits), sum(map(len, tested))) == (count, events)
    for one in splits:
        assert sum(len(set(values(part, "event"))) for part in one.parts.values()) == events
    assert split(given, "event", seed=1).checksum == folds(given, "event", seed=1)[1].checksum


def test_the_given_split_is_kept_and_carves_only_what_it_lacks(records):
    names = ["Train"] * 7 + ["dev", "test", None]
    given = [record | {"split": names[at % 10]} for at, record in enumerate(records)]
    parts = split(given, "given")
    assert all(set(values(part, "split")) == {name} for name, part in parts.parts.items())
    assert parts.unplaced == len(records) // 10
    carved = split([one for one in given if one["split"] != "dev"], "given")
    assert carved.ids()["test"] == parts.ids()["test"]
    assert set(values(carved.validation, "split")) == {"train"}


@pytest.mark.parametrize(
    ("kind", "count", "reason"),
    [
        ("time", None, "needs dates"),
        ("event", None, "needs three events"),
        ("given", None, "gives no training and test parts"),
        ("given", 2, "Drop --folds"),
        ("random", 15, "without the class"),
        ("random", 50, "cannot make 50 folds"),
    ],
)
def test_a_split_that_the_data_cannot_give_says_why(kind, count, reason):
    lone = [{"text": f"post {at}", "label": LABELS[at % 2]} for at in range(20)]
    with pytest.raises(UserError, match=reason):
        folds(lone, kind, count)
