"""Live cascades: whatever the order and the replica, the verdict is that of offline scoring."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import rumorray
from rumorray.scoring.known.claim import Claim
from rumorray.serving.posts import of_record
from rumorray.serving.store import cascades as stored
from rumorray.serving.store import claims, intake
from tests.servers import as_stream, assert_same_verdict, eventually
from tests.sizes import QUICK


def send(client, posts):
    answer = client.post("/v1/posts", json=posts)
    assert answer.status_code == 200, answer.text
    return [receipt["status"] for receipt in answer.json()["posts"]]


def verdict(client, record):
    return client.get(f"/v1/cascades/{record['id']}").json()


def alerted(client):
    return [one["cascade"] for one in client.get("/v1/alerts").json()["alerts"]]


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_stream_with_repeats_over_two_replicas(
    start, store, cascades, anytime_run, seed
):
    rng, replicas = random.Random(seed), [start(store=store), start(store=store)]
    posts = [post for record in cascades for post in as_stream(record, rng)]
    posts += rng.sample(posts, len(posts) // 5)
    if seed:
        rng.shuffle(posts)
    lists = [posts[at : at + 9] for at in range(0, len(posts), 9)]
    with ThreadPoolExecutor(4 if seed == 2 else 1) as pool:
        answers = list(pool.map(send, rng.choices(replicas, k=len(lists)), lists))
    assert "rejected" not in {status for statuses in answers for status in statuses}

    listed = {one["id"]: one for one in replicas[0].get("/v1/cascades").json()}
    for record, offline in zip(cascades, anytime_run.predict(cascades), strict=True):
        assert_same_verdict(listed[record["id"]], offline)
        assert_same_verdict(verdict(rng.choice(replicas), record), offline)
    alerts = alerted(replicas[1])
    assert len(alerts) == len(set(alerts))
    assert {name for name, one in listed.items() if one["triage"] == "warn"} <= set(alerts)


@pytest.mark.parametrize("model", ["anytime", "idmo-sa", "svm", "bi-gcn"])
def test_every_append_gives_the_verdict_on_that_prefix(
    model, start, corpus, cascades, request, tmp_path
):
    if model == "bi-gcn":  # it has no incremental form, and reads the tree
        run = rumorray.train(model, corpus, tmp_path / "run", local=True, settings=QUICK[model])
    else:
        run = request.getfixturevalue(f"{model.removesuffix('-sa')}_run")
    client, rng = start(run.folder), random.Random(0)
    for record in (cascades[0], cascades[1] | {"text": "zzzz"}, cascades[2] | {"time": None}):
        # Some are late, untimed, unnamed, before their source, or answer nobody known.
        faults = [{"time": None}, {"time": "2019-01-01T00:00:00Z"}, {"parent": "nobody"}]
        faults += [{"id": None}, {"time": "2020-03-01"}, {"parent": record["id"]}, *[{}] * 8]
        reposts = [post | rng.choice(faults) for post in record["reposts"][:25]]
        served = client.post("/v1/cascades", json=record | {"reposts": []}).json()
        for count in range(len(reposts) + 1):
            assert_same_verdict(served, *run.predict([record | {"reposts": reposts[:count]}]))
            more = reposts[count : count + 1]
            served = client.post(f"/v1/cascades/{record['id']}/reposts", json=more).json()


def test_only_a_late_repost_or_a_cold_replica_reads_the_whole_cascade(
    start, store, rumor, monkeypatch
):
    one, other, reads, real = start(store=store), start(store=store), [], stored.reposts_of

    def counted(*arguments):
        reads.append(len(found := real(*arguments)))
        return found

    monkeypatch.setattr("rumorray.serving.states.reposts_of", counted)
    source, *reposts = as_stream(rumor)
    for client, posts, read in [
        (one, [source, reposts[2]], []),
        (one, reposts[3:4], []),
        (one, reposts[1::-1], [4]),
        (other, reposts[4:5], [5]),
        (one, [source], [1]),
    ]:
        reads.clear()
        send(client, posts)
        assert reads == read


def test_after_one_late_repost_the_next_ones_read_nothing(start, rumor, anytime_run, monkeypatch):
    monkeypatch.setattr("rumorray.serving.states._REWIND", 6)
    monkeypatch.setattr("rumorray.serving.states._LONGEST_TAIL", 9)
    client, rng = start(), random.Random(0)
    reposts = [
        post | {"id": f"r{at}", "time": 1_700_000_000 + at + rng.randrange(3)}
        for at, post in enumerate(rumor["reposts"] * 12)
    ][:60]
    reposts[20]["time"] = None
    client.post("/v1/cascades", json=rumor | {"reposts": reposts[:21]})
    for count in range(22, 61):
        served = client.post(f"/v1/cascades/{rumor['id']}/reposts", json=reposts[count - 1]).json()
        assert_same_verdict(served, *anytime_run.predict([rumor | {"reposts": reposts[:count]}]))
    assert re.search(r"rumorray_replays_total\S* 1.0", client.get("/metrics").text)


def test_a_claim_that_comes_while_a_cascade_is_scored_still_counts(start, cascades, monkeypatch):
    client, real = start(), stored.keep
    record = next(one for one in cascades if one["label"] == "non-rumor")

    def overtaken(*arguments):
        monkeypatch.setattr(stored, "keep", real)
        claims.add(client.replica.database, [Claim.of(record["text"], "false")])
        client.replica.watch()
        return real(*arguments)

    monkeypatch.setattr(stored, "keep", overtaken)
    client.post("/v1/cascades", json=record)
    assert client.get("/v1/cascades").json()[0]["matched_claim"]


def test_the_reposts_of_one_absent_cascade_take_a_tenth_of_the_hold(server, monkeypatch):
    monkeypatch.setenv("RUMORRAY_MAX_HELD", "20")
    posts = [{"id": name, "root": root} for name, root in ("1a", "2a", "3a", "1a", "4b")]
    assert send(server, posts) == ["held", "held", "rejected", "held", "held"]
    assert [server.delete("/v1/cascades/a").status_code for _ in "12"] == [204, 404]
    assert send(server, posts[2:3]) == ["held"]


def test_posts_wait_for_their_source_within_a_bound(server, monkeypatch):
    monkeypatch.setenv("RUMORRAY_MAX_HELD", "3")
    chain = [{"id": "c", "parent": "b"}, {"id": "b", "parent": "a"}, {"id": "a", "root": "s"}]
    assert send(server, [*chain, {"id": "d", "root": "s"}]) == [*["held"] * 3, "rejected"]
    assert server.get("/v1/cascades/s").status_code == 404
    answer = server.post("/v1/posts", json=[{"id": "s", "text": "x"}, chain[0]]).json()
    assert answer["cascades"][0]["reposts_seen"] == 3
    assert [one["status"] for one in answer["posts"]] == ["stored", "duplicate"]

    assert send(server, [{"id": "e", "root": "never"}]) == ["held"]
    assert stored.expire_held(server.replica.database, held_for=0) == 1


def test_a_parent_that_two_cascades_have_is_not_guessed(server):
    for name in "ab":
        server.post("/v1/cascades", json={"id": name, "text": "x", "reposts": [{"id": "r1"}]})
    answer = server.post("/v1/posts", json=[{"id": "r2", "parent": "r1"}])
    assert (answer.status_code, "Add `root`" in answer.json()["detail"]) == (422, True)


def test_a_record_sent_again_adds_nothing(server):
    record = {"id": "a/b 中", "text": "x\x00", "reposts": [{"text": "转发"}, {"text": "转发"}]}
    answers = [server.post("/v1/cascades", json=record) for _ in range(2)]
    assert [(one.status_code, one.json()["reposts_seen"]) for one in answers] == [
        (201, 2),
        (200, 2),
    ]
    assert server.get("/v1/cascades/a%2Fb 中/record").json() == record
    grown = record | {"reposts": [{"id": "a\tb", "text": "新"}, *record["reposts"]]}
    assert server.post("/v1/cascades", json=grown).json()["reposts_seen"] == 3


def test_a_cascade_at_its_limit_keeps_its_verdict(server, rumor, monkeypatch, anytime_run):
    monkeypatch.setenv("RUMORRAY_MAX_REPOSTS", "2")
    assert send(server, as_stream(rumor)[:4]) == [*["stored"] * 3, "rejected"]
    [offline] = anytime_run.predict([rumor | {"reposts": rumor["reposts"][:2]}])
    assert_same_verdict(verdict(server, rumor), offline)


def test_an_alert_is_raised_once_and_never_changes(server, rumor, cascades):
    for record in cascades:
        server.post("/v1/cascades", json=record)
    first = server.get("/v1/alerts").json()["alerts"]
    assert verdict(server, rumor)["alert"] in first
    assert first[0]["version"] == server.get("/v1/models").json()[0]["version"]

    assert server.delete(f"/v1/cascades/{rumor['id']}").status_code == 204
    assert server.get(f"/v1/cascades/{rumor['id']}").status_code == 404
    assert server.post("/v1/cascades", json=rumor | {"reposts": []}).json()["reposts_seen"] == 0
    send(server, as_stream(rumor))
    pages, cursor = [], 0
    while (page := server.get(f"/v1/alerts?after={cursor}&limit=2").json())["alerts"]:
        pages, cursor = pages + page["alerts"], page["next"]
    assert (pages, page["next"]) == (first, cursor)


def test_a_cascade_decided_benign_can_still_raise_an_alert(server, cascades, anytime_run):
    scored = zip(cascades, anytime_run.predict(cascades), strict=True)
    record = next(one for one, prediction in scored if prediction["triage"] == "track")
    assert server.post("/v1/cascades", json=record).json()["decision"]["label"] == "non-rumor"
    assert alerted(server) == []
    claim = server.post("/v1/claims", json={"text": record["text"], "verdict": "false"}).json()
    now = verdict(server, record)
    assert (now["decision"]["label"], now["alert"]["claim"]) == ("non-rumor", claim["id"])


def test_a_deleted_repost_stays_deleted_on_every_replica(start, store, rumor, anytime_run):
    one, other = start(store=store), start(store=store)
    send(other, as_stream(rumor))
    path = f"/v1/cascades/{rumor['id']}/reposts/{rumor['reposts'][0]['id']}"
    assert [one.delete(path).status_code for _ in range(2)] == [200, 404]
    assert set(send(other, as_stream(rumor))) == {"duplicate"}
    [offline] = anytime_run.predict([rumor | {"reposts": rumor["reposts"][1:]}])
    assert_same_verdict(verdict(other, rumor), offline)


def test_posts_whose_replica_died_before_scoring_them_still_raise_their_alert(server, rumor):

    intake.take(server.replica.database, of_record(rumor, None, Counter()))
    assert eventually(lambda: alerted(server)) == [rumor["id"]]


def test_quiet_cascades_expire_only_if_asked_and_never_with_a_review(start, store):
    client = start(store=store)
    send(client, [{"id": name, "text": "x"} for name in "ab"] + [{"id": "r", "root": "a"}])
    client.put("/v1/cascades/b/review", json={"verdict": "unsure"})
    client.replica.tidy()
    assert len(client.get("/v1/cascades").json()) == 2
    start(store=store, expire_days=1e-9).replica.tidy()
    assert [one["id"] for one in client.get("/v1/cascades").json()] == ["b"]
    assert send(client, [{"id": "s", "parent": "r"}]) == ["held"]


def test_bad_posts_are_named_and_the_rest_of_their_list_is_stored(server):
    bad = {
        "time": {"id": "1", "root": "s", "time": "yesterday"},
        "no UTC offset": {"id": "2", "root": "s", "time": "2020-02-01 09:30"},
        "author.followers": {"id": "3", "root": "s", "author": {"followers": "many"}},
        "'parent_id' is no field": {"id": "4", "text": "x", "parent_id": "s"},
        "text: Field required": {"id": "5"},
        "id: an id has at most": {"id": "6\x00", "text": "x"},
        "text: the repost is over": {"id": "7", "root": "s", "text": "x" * 100_001},
        "root: a comment needs it": {"id": "c", "text": "x", "kind": "comment", "parent": "null"},
        "a post is an object": 8,
    }
    posts = [*bad.values(), {"id": "s", "text": "x"}, {"id": 9, "root": "s"}]
    *refused, source, repost = server.post("/v1/posts", json=posts).json()["posts"]
    assert [why for why, one in zip(bad, refused, strict=True) if why not in one["error"]] == []
    assert (source["status"], repost) == ("stored", {"id": "9", "status": "stored", "cascade": "s"})
    assert server.post("/v1/cascades/absent/reposts", json=[{"id": "1"}]).status_code == 404
    assert (
        server.post("/v1/cascades", json={"id": "absent", "text": ""}).json()["reposts_seen"] == 0
    )
