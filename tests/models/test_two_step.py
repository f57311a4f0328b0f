import json

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

import rumorray
from rumorray import UserError
from rumorray.features.calendar import working_days
from rumorray.models.two_step.features import source_features, spread_features, strings
from rumorray.models.two_step.topics import Topics
from rumorray.text.vocabulary import count_matrix
from tests.tasks import table_of

SUBJECTS = {"health": "vaccine doctors", "money": "banks prices"}


def posts(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            "id": at,
            "text": f"{SUBJECTS[topic]} {rng.choice(['today', 'here', 'again'])}",
            "topic": topic,
            "label": ["non-rumor", "rumor"][at % 2],
            "author": {"followers": int(rng.integers(100) * 10 ** (3 - 3 * (at % 2)))},
        }
        for at, topic in enumerate(rng.choice(list(SUBJECTS), count).tolist())
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "two-step"
    return rumorray.train("two-step", posts(200), out, local=True, split="random")


def test_the_features_are_the_papers():
    author = {"name": "DayNews", "followers": 30, "following": 10, "posts": 8, "likes": 4}
    reposts = [{"time": "2020-02-03T21:00+08:00", "kind": kind} for kind in ("comment", None, None)]
    record = {"text": "see HTTP://Example.org/a", "time": "2020-02-03T09:00+08:00", "images": 3}
    table = table_of([record | {"author": author | {"recent_posts": 5}, "reposts": reposts}])
    words = [["see", "<link>"]]
    found = source_features(table, words, "US") | spread_features(table)
    assert {name: values.item() for name, values in found.items()} == {
        "activity": 5,
        "posts": 8,
        "following": 10,
        "followers": 30,
        "likability": 0.5,
        "reputation": 0.75,
        "replies": 1,
        "forwards": 2,
        "speed": 6,
        "length": 2,
        "image": 1,
        "hashtag": 0,
        "url": 1,
        "working_day": 1,
    }
    assert strings(table, words)["url_value"] == [["example.org"]]
    assert "ews" in strings(table, words)["username"][0]


def test_working_days_follow_the_country_and_the_posts_own_clock():
    times = [
        "2019-10-01T10:00+08:00",  # National Day, a Tuesday
        "2019-10-12T10:00+08:00",  # the Saturday that made up for it
        "2019-11-04T00:30+08:00",  # a Monday, though Sunday in Greenwich
        "2019-11-04",
        None,
    ]
    table = table_of([{"text": "", "time": time} for time in times])
    np.testing.assert_equal(working_days(table, "CN"), [0, 1, 1, 1, np.nan])
    np.testing.assert_equal(working_days(table, "us"), [1, 0, 1, 1, np.nan])
    with pytest.raises(UserError, match="no calendar"):
        working_days(table, "Atlantis")


def test_topics_learnt_in_pieces_are_naive_bayes_on_everything():
    rng = np.random.default_rng(0)
    texts = [rng.choice(list("abcdefghijklmnop"[: 4 + at // 8]), 5).tolist() for at in range(100)]
    names = [str(rng.integers(1 + at // 25)) for at in range(100)]  # later ones bring new of both
    topics = Topics()
    for start in range(0, 100, 30):
        topics = topics.learn(texts[start : start + 30], names[start : start + 30])
    holds = count_matrix(texts, {word: at for at, word in enumerate(topics.words)}).sign()
    expected = MultinomialNB(alpha=0.1).fit(holds, names).predict(holds).tolist()
    assert [topics.names[at] for at in topics.predict(texts)] == expected


def test_a_prediction_has_a_topic_and_all_18_features_weights(run):
    texts = [{"text": "the doctor"}, {"text": "unheard", "author": {"followers": 3}}]
    known, unknown = run.predict(texts, explain=True)
    assert (known["topic"], unknown["topic"]) == ("health", None)
    features = unknown["explanation"]["features"]
    assert len(features) == 18
    assert max(features, key=features.get) in ("followers", "reputation")
    assert run.metrics["topics"] == {"cascades": 20, "accuracy": 1}


def test_a_run_learns_new_topics_and_keeps_its_verdicts(run, svm_run, cli, jsonl, tmp_path):
    sport = jsonl([{"text": "football doctors match", "topic": "sport"}] * 30)
    status, shown, _ = cli(
        "learn-topics", run.folder, "--data", sport, "--out", tmp_path / "new", "--json"
    )
    assert (status, json.loads(shown)["accuracy"]) == (0, 0)
    post = {"text": "football doctors", "author": {"followers": 5}}
    [before], [after] = (rumorray.load(one).predict(post) for one in (run.folder, tmp_path / "new"))
    assert after == before | {"topic": "sport"} != before
    with pytest.raises(UserError, match="Only two-step"):
        rumorray.learn_topics(svm_run.folder, sport, tmp_path / "other")
    with pytest.raises(UserError, match="has a topic"):
        rumorray.learn_topics(run.folder, [{"text": "x"}], tmp_path / "other")


def test_topics_may_come_from_another_corpus_and_a_missing_profile_tells_nothing(jsonl, tmp_path):
    # Half of the rumors lack a profile, and nothing else tells the classes apart.
    data = [
        {"id": at, "text": "banks news", "label": ["real", "fake"][at % 2]}
        | ({} if at % 4 == 1 else {"author": {"followers": at // 4 % 10}})
        for at in range(400)
    ]
    options = {"local": True, "split": "random", "settings": {"topics": jsonl(posts(40))}}
    with pytest.raises(UserError, match="tested on"):
        rumorray.train("two-step", posts(40), tmp_path / "run", **options)
    [prediction] = rumorray.train("two-step", data, tmp_path / "run", **options).predict(data[1])
    assert prediction["topic"] == "money"
    assert prediction["probability"] < 0.7
