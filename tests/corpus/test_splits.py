from itertools import chain

import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.claims import NEAR_DUPLICATE, claim_groups, shingle_matrix
from rumorray.corpus.labels import Classes
from rumorray.corpus.splits import split_corpus

LABELS = ["non-rumor", "rumor"]


def split(data, kind, seed=0):
    corpus = rumorray.read(data)
    classes = Classes.fit(corpus, {}, None)
    return split_corpus(classes.apply(corpus), kind, seed, classes.names)


def groups(records):
    return claim_groups(rumorray.read(records).read(["text", "event"])).tolist()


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
