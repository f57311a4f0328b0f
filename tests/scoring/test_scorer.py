"""The scorer, over a detector whose probabilities the test dictates."""

import numpy as np
import pytest
from scipy.special import expit

import rumorray
from rumorray.corpus.labels import Classes
from rumorray.corpus.prefixes import checkpoints
from rumorray.engine.local import LocalBackend
from rumorray.models.contract import StopSettings
from rumorray.models.prefix import PrefixDetector
from rumorray.scoring.calibration import Calibration, probabilities
from rumorray.scoring.scorer import Scorer
from rumorray.scoring.stop import StopRule
from rumorray.scoring.trace import Traces

CLASSES = ["non-rumor", "rumor"]


class Echo(PrefixDetector):
    """Takes the text of the prefix's last post for the probability of a rumor."""

    needs = ("text", "reposts.text")
    fit = explain = save = load = None

    def score(self, prefixes):
        assert prefixes.column_names == ["text", "reposts"]
        rumor = np.array(
            [float([row, *row["reposts"]][-1]["text"]) for row in prefixes.to_pylist()]
        )
        return np.log(np.stack([1 - rumor, rumor], axis=1))

    def knows(self, sources):
        return np.array([not text.startswith("+") for text in sources["text"].to_pylist()])


SCORER = Scorer("echo", CLASSES, Echo(None, 2, 0), None, StopRule(thresholds=[0.8, 0.9]))


def cascade(*trace):
    """A rumor with a repost every minute."""
    posts = [{"text": str(p), "time": 1580520600 + 60 * at} for at, p in enumerate(trace)]
    source = posts[0] | {"time": "2020-02-01T09:30:00+08:00", "label": "rumor"}
    return source | {"reposts": posts[1:]}


def predict(*records):
    return list(SCORER.predict(rumorray.read(records).read()))


def test_checkpoints_are_the_documented_ones():
    assert checkpoints(200).tolist() == [0, 2, 5, *range(10, 101, 10), 125, 156, 195, 243]


def test_the_decision_is_at_the_first_confident_checkpoint_and_scoring_goes_on():
    [prediction] = predict(cascade(0.5, 0.99, 0.85, 0.5, 0.5, 0.95, 0.1) | {"id": "c"})
    assert prediction == {
        "id": "c",
        "label": "non-rumor",
        "probability": pytest.approx(0.1),
        "probabilities": pytest.approx({"non-rumor": 0.9, "rumor": 0.1}),
        "triage": "track",
        "reposts_seen": 6,
        "model": "echo",
        "decision": {"label": "rumor", "after_reposts": 5, "time": "2020-02-01T09:35:00+08:00"},
    }


def test_the_end_of_a_cascade_is_no_checkpoint_but_triage_follows_it():
    [prediction] = predict(cascade(0.5, 0.5, 0.5, 0.95))
    assert (prediction["decision"], prediction["triage"]) == (None, "warn")


def test_a_source_without_a_known_word_is_uncertain_and_only_reposts_can_decide_it():
    alone, answered = predict(cascade("+0.99"), cascade("+0.99", 0.5, 0.95))
    assert (alone["decision"], alone["triage"]) == (None, "uncertain")
    assert (answered["decision"]["after_reposts"], answered["triage"]) == (2, "uncertain")


def test_a_repost_dated_before_its_source_has_no_delay():
    [prediction] = predict(cascade(0.5, 0.5, 0.95) | {"time": "2020-02-02T00:00:00Z"})
    assert prediction["decision"]["time"] == "2020-02-02T00:00:00+00:00"


@pytest.mark.parametrize("seed", range(5))
def test_later_reposts_never_change_a_decision(seed):
    trace = np.random.default_rng(seed).beta(3, 3, 150)
    *prefixes, whole = predict(*(cascade(*trace[: cut + 1]) for cut in range(150)))
    for cut, prediction in enumerate(prefixes):
        made = whole["decision"] and whole["decision"]["after_reposts"] <= cut
        assert prediction["decision"] == (whole["decision"] if made else None)


def test_stability_looks_every_ten_reposts_after_the_decision_until_the_end():
    trace = np.full(30, 0.5)
    trace[[2, 12, 22]] = 0.95, 0.65, 0.8
    corpus = Classes(names=CLASSES).apply(rumorray.read([cascade(*trace), cascade(0.5)]))
    outcomes = SCORER.outcomes(corpus, LocalBackend())
    np.testing.assert_allclose(outcomes.swing, [0.15 + 0.15 + 0, np.nan])
    np.testing.assert_allclose(outcomes.minutes, [2, np.nan])


def noisy_traces(count, distort=lambda margins: margins):
    """Evidence that mounts up. Undistorted, its margins are the true log odds."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=count)
    margins = rng.normal(0.5 * (2 * labels[:, None] - 1), 1, (count, 13)).cumsum(axis=1)
    margins = np.hstack([margins, margins[:, -1:]])
    logits = np.stack([np.zeros_like(margins), distort(margins)], axis=2)
    return Traces(logits, np.full(count, 100), np.ones(count, bool)), labels, expit(margins)


def test_calibration_undoes_underconfidence_and_bias():
    traces, labels, truth = noisy_traces(3000, lambda margins: margins / 3 + 0.5)
    calibrated = probabilities(Calibration.fit(traces, labels), traces.logits, traces.read)
    assert np.abs(calibrated[..., 1] - truth).mean() < 0.02
    assert np.abs(expit(traces.logits[..., 1]) - truth).mean() > 0.1


def test_too_few_cascades_are_not_calibrated_on():
    assert Calibration.fit(*noisy_traces(12)[:2]) is None


@pytest.mark.parametrize("budget", [0.35, 0.5])
def test_thresholds_are_as_strict_as_the_early_rate_allows(budget):
    traces, labels, _ = noisy_traces(2000)
    calibrated = probabilities(None, traces.logits, traces.read)
    rule = StopRule.fit(traces, calibrated, labels, StopSettings(early_rate=budget, lowest=0.6))
    early_rate = traces.read[np.arange(2000), rule.decide(traces, calibrated)].mean() / 100
    assert budget - 0.05 < early_rate <= budget


def test_the_cost_rule_waits_only_where_waiting_tells_more():
    settings = StopSettings(rule="cost", lowest=0.6)
    traces, labels, _ = noisy_traces(2000)
    idle = Traces(np.repeat(traces.logits[:, :1], 14, axis=1), traces.reposts, traces.known)
    patient, hasty = (
        StopRule.fit(one, probabilities(None, one.logits, one.read), labels, settings).thresholds
        for one in (traces, idle)
    )
    assert hasty == pytest.approx([0.6, 0.6])
    assert patient[0] == patient[1] > 0.9


def test_a_setting_of_the_other_rule_is_refused():
    with pytest.raises(ValueError, match=r"no effect unless stop\.rule=early_rate"):
        StopSettings(rule="cost", early_rate=0.1)


def test_a_stated_share_moves_the_probability_by_bayes_rule_and_nothing_else():
    cascades = rumorray.read([cascade(0.95)]).read()
    [plain], [rare] = (SCORER.predict(cascades, rumor_share=share) for share in (None, 0.01))
    assert rare["probability"] == pytest.approx(0.95 * 0.01 / (0.95 * 0.01 + 0.05 * 0.99))
    assert rare["probabilities"]["rumor"] == pytest.approx(rare["probability"])
    assert [rare[key] for key in ("label", "triage", "decision")] == [
        "rumor",
        "warn",
        plain["decision"],
    ]
    with pytest.raises(rumorray.UserError, match="between 0 and 1"):
        list(SCORER.predict(cascades, rumor_share=5))
