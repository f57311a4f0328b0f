import numpy as np
import pytest
import torch

import rumorray
from rumorray import UserError
from rumorray.models.aggregation.inputs import collate, measure
from rumorray.models.aggregation.settings import AggregationSettings
from rumorray.models.cascades.posts import Posts, encode
from rumorray.text.vocabulary import Vocabulary
from tests.sizes import QUICK
from tests.tasks import table_of

WORDS = Vocabulary(["common", "rare", "rarest"], np.array([1.0, 2.0, 3.0]))
SETTINGS = QUICK["aggregation"] | {"deadlines": [1, 6], "epochs": 1}


def cascade(*reposts):
    """Each repost is (seconds, parent, text)."""
    posts = [
        {"id": at, "time": 1580520600 + seconds, "parent": parent, "text": text}
        for at, (seconds, parent, text) in enumerate(reposts)
    ]
    return {"text": "common rare", "time": 1580520600, "reposts": posts}


def measured(record, **settings):
    posts = Posts(encode(WORDS, "rjieba", table_of([record])))
    return measure(AggregationSettings(**settings), WORDS.idf, posts)


def test_growth_counts_four_layers_in_the_log_time_of_the_prefix():
    chain = [(9, None, ""), (9, None, ""), (99, 0, ""), (99, 2, ""), (999, 3, ""), (9998, 4, "")]
    growth = collate(measured(cascade(*chain)), np.zeros(1)).growth[0].expm1().round()
    assert growth.nonzero().tolist() == [[0, 25], [1, 50], [2, 50], [3, 75]]
    assert growth.sum(dim=1).tolist() == [2, 1, 1, 1]
    early = collate(measured(cascade(*chain[:3])), np.zeros(1)).growth[0]
    assert early.nonzero().tolist() == [[0, 49], [1, 99]]


def test_each_group_keeps_its_words_of_highest_tfidf():
    texts = ["common common common common", "rare rarest", "common rare", "", "rare", "", ""]
    record = cascade(*((at, None, text) for at, text in enumerate(texts)))
    sizes = {"groups": 4, "keywords": 1}
    assert measured(record, **sizes)["keywords"].to_pylist() == [[[1, 0], [0], [1], [1], []]]
    assert measured(record, **sizes, source_keywords=0)["keywords"].to_pylist() == [
        [[0], [1], [1], []]
    ]


@pytest.fixture(scope="module")
def run(records, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "aggregation"
    return rumorray.train("aggregation", records, out, local=True, settings=SETTINGS)


def test_a_prefix_goes_to_the_network_of_its_age(run):
    detector = rumorray.load(run.folder).scorer.detector
    for number, network in enumerate(detector.networks):
        network.output.weight.data.zero_()
        network.output.bias.data.fill_(number)
    aged = [cascade(*[(seconds, None, "")] * bool(seconds)) for seconds in (0, 3600, 3601, 10**6)]
    untimed = {"text": "", "reposts": [{"text": ""}]}
    assert detector.score(table_of([*aged, untimed]))[:, 0].tolist() == [0, 0, 1, 2, 2]


def test_ray_trains_the_same_networks_side_by_side(run, records, tmp_path, shared_ray):
    on_ray = rumorray.train("aggregation", records, tmp_path / "run", settings=SETTINGS)
    networks = [one.scorer.detector.networks for one in (on_ray, run)]
    for ours, theirs in zip(*networks, strict=True):
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-3, rtol=0)
    assert not torch.equal(networks[0][0].output.weight, networks[0][2].output.weight)


def test_contradictory_settings_are_refused():
    for settings in ({"text_part": "none", "propagation_part": "none"}, {"deadlines": [2, 1]}):
        with pytest.raises(UserError, match="Bad setting"):
            AggregationSettings.resolve(settings)
