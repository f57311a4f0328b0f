"""What the server's tests share: streams of posts, and a way to wait for upkeep."""

import time

import pytest

TOKEN = "a-token-of-the-tests"


def as_stream(record, rng=None):
    """A record's posts. With `rng`, some know only their parent."""
    source = {name: value for name, value in record.items() if name not in ("reposts", "label")}
    posts = [source]
    for repost in record["reposts"]:
        link = {"root": record["id"]}
        if rng and rng.random() < 0.5:
            link = {"parent": repost.get("parent", record["id"])}
        posts.append(repost | link)
    return posts


def with_own_ids(record):
    """Reposts whose ids no other cascade has, as on a real platform."""
    return record | {
        "reposts": [
            post | {key: f"{record['id']}/{post[key]}" for key in ("id", "parent") if key in post}
            for post in record["reposts"]
        ]
    }


def assert_same_verdict(served, offline):
    assert served["probabilities"] == pytest.approx(offline["probabilities"], abs=1e-5)
    exact = offline.keys() - {"probability", "probabilities"}
    assert {name: served[name] for name in exact} == {name: offline[name] for name in exact}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result
