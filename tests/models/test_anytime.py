import shutil

import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.schema import column
from rumorray.features.spread import Spread
from rumorray.scoring.trace import needed
from rumorray.testing import check_detector
from rumorray.text.segment import segment


def log_odds(run, record):
    """Before calibration, as explanations are."""
    detector = run.scorer.detector
    cascades = needed(rumorray.read([record]).read(), detector)
    reposts = column(cascades, "reposts")
    [[logits]], _ = detector.advance(
        detector.start(cascades), reposts, [np.array([len(reposts[0])])]
    )
    return logits[1] - logits[0]


@pytest.fixture(scope="module")
def explained(anytime_run, corpus, records):
    seen = anytime_run.has_seen(corpus)
    new = [
        one for one, old in zip(records, seen, strict=True) if not old and len(one["reposts"]) > 5
    ]
    return [(one, anytime_run.predict(one, explain=True)[0]["explanation"]) for one in new[::5]]


def test_it_learns_the_synthetic_corpus(anytime_run):
    assert anytime_run.metrics["test"]["auc"] > 0.85


def test_the_kinds_of_evidence_add_up_to_the_score(anytime_run, explained):
    base = np.diff(anytime_run.scorer.detector.stack.bias)[0]
    for record, explanation in explained:
        kinds = explanation["evidence"].values()
        assert base + sum(one["weight"] for one in kinds) == pytest.approx(
            log_odds(anytime_run, record)
        )
        assert sum(one["share"] for one in kinds) == pytest.approx(1)


def test_with_the_baseline_they_add_up_to_the_odds_that_are_shown(anytime_run, records):
    [found] = anytime_run.predict(records[0], explain=True, rumor_share=0.05)
    weights = [kind["weight"] for kind in found["explanation"]["evidence"].values()]
    odds = found["probability"] / (1 - found["probability"])
    assert found["explanation"]["baseline"] + sum(weights) == pytest.approx(np.log(odds))


def test_removing_the_author_moves_the_score_by_its_weight(anytime_run, explained):
    for record, explanation in explained:
        fall = log_odds(anytime_run, record) - log_odds(anytime_run, record | {"author": None})
        assert fall == pytest.approx(explanation["evidence"]["author"]["weight"])


def test_removing_the_heaviest_word_moves_the_score_by_its_weight(anytime_run, explained):
    english = [pair for pair in explained if pair[0]["text"].partition(" ")[0].isascii()]
    for record, _ in english:
        words = [word for word in segment(record["text"]) if word.isalpha()]
        plain = record | {"text": " ".join(words)}
        weights = anytime_run.predict(plain, explain=True)[0]["explanation"]["words"]
        top = max(weights, key=lambda one: abs(one["weight"]))
        without = plain | {"text": " ".join(word for word in words if word != top["word"])}
        fall = log_odds(anytime_run, plain) - log_odds(anytime_run, without)
        assert fall == pytest.approx(top["weight"], abs=1e-6)
        assert abs(fall) > 0.01
    assert english


def test_removing_the_named_reposts_moves_the_score_their_way(anytime_run, explained):
    falls, weights = [], []
    for record, explanation in explained:
        top = explanation["reposts"][0]
        assert record["reposts"][top["position"] - 1]["text"] == top["text"]
        silenced = [
            post | {"text": ""} if post["text"] == top["text"] else post
            for post in record["reposts"]
        ]
        falls.append(
            log_odds(anytime_run, record) - log_odds(anytime_run, record | {"reposts": silenced})
        )
        weights.append(top["weight"])
    assert np.mean(np.sign(falls) == np.sign(weights)) > 0.8
    assert np.corrcoef(falls, weights)[0, 1] > 0.7


def test_a_reworded_rumor_is_shown_its_original(anytime_run, corpus, records):
    known = anytime_run.scorer.detector.readers.source.memory.ids
    original = next(one for one in records if one["id"] == known[-1])
    [found] = anytime_run.predict({"text": f"again: {original['text']}"}, explain=True)
    nearest = found["explanation"]["similar"][0]
    assert (nearest["id"], nearest["label"], nearest["text"]) == (
        original["id"],
        "rumor",
        original["text"],
    )
    assert 0.8 < nearest["similarity"] < 1


def test_evidence_that_is_left_out_has_no_weight(corpus, records, tmp_path):
    settings = {"without": ["author", "crowd"]}
    run = rumorray.train("anytime", corpus, tmp_path / "run", local=True, settings=settings)
    evidence = run.predict(records[0], explain=True)[0]["explanation"]["evidence"]
    assert {kind for kind, one in evidence.items() if one["weight"] == 0} >= {"author", "crowd"}
    assert evidence["text"]["weight"] != 0


def test_a_state_stays_small_however_long_the_cascade(anytime_run, records):
    texts = [post["text"] for one in records[:20] for post in one["reposts"]]
    reposts = [{"id": at, "parent": at - 1, "text": texts[at % len(texts)]} for at in range(12_000)]
    detector, sizes = anytime_run.scorer.detector, []
    for count in (6000, 12_000):
        cascades = rumorray.read([{"text": "x", "reposts": reposts[:count]}]).read()
        _, [state] = detector.advance(
            detector.start(cascades), column(cascades, "reposts"), [np.array([0])]
        )
        sizes.append((len(state.crowd.terms), len(state.spread.depths)))
    assert sizes[0] == sizes[1]


def test_spread_matches_an_example_worked_by_hand():
    times, parents = np.array([60_000, 180_000, np.nan]), [None, "a", "b"]
    features, _ = Spread(0).advance(times, ["a", "b", "c"], parents, np.array([0, 3]))
    assert np.isnan(features[0]).all()
    assert features[1] == pytest.approx([*np.log([4, 8**0.5, 3 / 4]), np.log(6) / 3, 2 / 3])


def chatter(rng, count):
    return " ".join(f"w{word}" for word in rng.integers(300, size=count))


@pytest.mark.parametrize(
    "lost", ["author", "time", "text", "reposts.text", "reposts.time", "reposts.author"]
)
def test_a_field_that_only_one_class_lacks_is_not_learnt(tmp_path, lost):
    rng = np.random.default_rng(0)

    def post(minute):
        author = {"id": rng.integers(40), "followers": rng.integers(1000)}
        return {"text": chatter(rng, 8), "time": 1580520600 + 60 * minute, "author": author}

    def cascade(at):
        record = post(0) | {
            "id": at,
            "reposts": [post(minute) for minute in rng.integers(99, size=6)],
        }
        holder, _, name = lost.rpartition(".")
        for one in (record["reposts"] if holder else [record]) * (at % 2):
            one[name] = None
        return record | {"label": ["real", "fake"][at % 2]}

    run = rumorray.train(
        "anytime", list(map(cascade, range(400))), tmp_path / "run", local=True, split="random"
    )
    odds = np.array([log_odds(run, cascade(at)) for at in range(400, 440)])
    assert abs(odds[1::2].mean() - odds[::2].mean()) < 0.5


def test_at_99_to_1_a_rumor_that_shows_only_at_repost_50_is_still_caught(tmp_path):
    rng = np.random.default_rng(0)
    remarks = [chatter(rng, 2) for _ in range(50)]

    def cascade(at):
        reposts = rng.choice(remarks, 60).tolist()
        if rumor := at % 100 == 0:
            reposts[49] = "that was debunked yesterday"
        return {
            "id": at,
            "text": chatter(rng, 6),
            "reposts": reposts,
            "label": "fake" if rumor else "real",
        }

    run = rumorray.train(
        "anytime", list(map(cascade, range(3000))), tmp_path / "run", local=True, split="random"
    )
    for share in (None, 0.01):
        rumors = run.predict([cascade(100 * at) for at in range(10)], rumor_share=share)
        assert {
            (one["triage"], one["decision"]["label"], one["decision"]["after_reposts"])
            for one in rumors
        } == {("warn", "rumor", 50)}
    assert run.metrics["test"]["false_alarms"] == 0


def test_a_large_corpus_is_sampled_and_says_so(corpus, tmp_path, capsys):
    run = rumorray.train(
        "anytime", corpus, tmp_path / "run", local=True, settings={"max_posts": 12_000}
    )
    assert 50 < len(run.scorer.detector.readers.source.memory.ids) < 120
    assert "training cascades, for max_posts" in capsys.readouterr().err


def test_with_an_encoder_alone_it_obeys_the_rules(encoder):
    everything = ["text", "likeness", "author", "crowd", "reposters", "spread"]
    check_detector("anytime", {"encoder": str(encoder), "encoder_layers": 1, "without": everything})


def test_a_run_holds_its_encoder_and_a_missing_one_is_named(encoder, records, tmp_path):
    encoder = shutil.copytree(encoder, tmp_path / "copy")
    options = {"local": True, "settings": {"encoder": str(encoder)}}
    before = rumorray.train("anytime", records[:150], tmp_path / "run", **options).predict(
        records[:3]
    )
    (encoder / "model.safetensors").unlink()
    with pytest.raises(UserError, match="Cannot load the encoder"):
        rumorray.train("anytime", records[:150], tmp_path / "other", **options)
    shutil.rmtree(encoder)
    assert rumorray.load(tmp_path / "run").predict(records[:3]) == before


@pytest.mark.parametrize("telling", [True, False])
def test_timing_is_used_only_where_it_pays(tmp_path, telling):
    rng = np.random.default_rng(0)

    def cascade(at):
        seconds = rng.integers(600 if telling and at % 2 else 6000, size=6) + 1580520600
        reposts = [{"text": chatter(rng, 2), "time": second} for second in seconds]
        label = ["real", "fake"][at % 2]
        return {
            "id": at,
            "text": chatter(rng, 6),
            "time": 1580520600,
            "reposts": reposts,
            "label": label,
        }

    run = rumorray.train("anytime", list(map(cascade, range(300))), tmp_path / "run", local=True)
    spread = run.predict(cascade(1), explain=True)[0]["explanation"]["evidence"]["spread"]
    assert (spread["weight"] > 1) if telling else (spread["weight"] == 0)
