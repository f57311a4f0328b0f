"""The queue, reviews and their export."""

from itertools import pairwise

import rumorray
from rumorray.serving.store import growth


def test_the_queue_ranks_warnings_and_mixes_in_a_few_others(server, cascades, rumor):
    for record in cascades:
        server.post("/v1/cascades", json=record)
    crowd = [{"text": post.get("text")} for post in rumor["reposts"]] * 100
    server.post("/v1/cascades", json=rumor | {"id": "viral", "reposts": crowd})
    queue = server.get("/v1/queue").json()
    checks = [one for one in queue if one["spot_check"]]
    flagged = [one for one in queue if not one["spot_check"]]
    assert queue[0]["id"] == "viral"
    assert {one["triage"] for one in flagged} == {"warn"}
    assert 1 <= len(checks) <= 3
    assert "warn" not in {one["triage"] for one in checks}
    ranks = [one["probability"] * one["growth"] for one in flagged]
    assert all(higher > 0.99 * lower for higher, lower in pairwise(ranks))

    server.put("/v1/cascades/viral/review", json={"verdict": "unsure"})
    assert "viral" not in [one["id"] for one in server.get("/v1/queue").json()]
    server.delete("/v1/cascades/viral/review")
    assert server.get("/v1/queue").json()[0]["id"] == "viral"


def test_reviews_export_as_a_corpus_with_the_reviewers_labels(server, cascades, tmp_path):
    for record, verdict in zip(cascades, ["confirm", "dismiss", "unsure", None], strict=False):
        server.post("/v1/cascades", json=record)
        answer = server.put(f"/v1/cascades/{record['id']}/review", json={"verdict": verdict})
        assert answer.status_code == (200 if verdict else 422)
    (tmp_path / "reviews.jsonl").write_bytes(server.get("/v1/reviews").content)
    assert list(rumorray.read(tmp_path / "reviews.jsonl")) == [
        cascades[0] | {"label": "rumor"},
        cascades[1] | {"label": "non-rumor"},
    ]
    wrong = {"verdict": "dismiss", "label": "rumor"}
    answer = server.put(f"/v1/cascades/{cascades[0]['id']}/review", json=wrong)
    assert answer.json()["detail"].startswith("label:")


def test_a_cascade_comes_with_its_trace_spread_and_explanation(server, rumor):
    server.post("/v1/cascades", json=rumor)
    detail = server.get(f"/v1/cascades/{rumor['id']}?explain=true").json()
    assert [point["reposts"] for point in detail["trace"]][:3] == [0, 2, 5]
    assert detail["trace"][-1]["probability"] == detail["probability"]
    assert detail["trace"][-1]["time"] == rumor["reposts"][-1]["time"]
    assert sum(detail["depths"]) == len(rumor["reposts"])
    assert detail["depths"][0] == sum("parent" not in post for post in rumor["reposts"])
    assert detail["explanation"]["reposts"]


def test_growth_settles_at_the_hourly_rate_and_fades():
    heat = growth.heat_of(1, 0)
    for second in range(0, 36_000, 10):
        heat = growth.heated(heat, 1, second)
    assert round(growth.posts_an_hour(heat, 36_000)) in (359, 360)
    assert growth.posts_an_hour(heat, 72_000) < 0.1
