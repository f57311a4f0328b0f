"""Predictions, several models, the registry and known claims."""

import pytest

import rumorray
from rumorray import UserError
from tests.servers import assert_same_verdict, eventually

CLAIM = {"text": "喝高度白酒可以杀死体内的新冠病毒", "verdict": "false", "denial": "没有依据"}


def test_each_hosted_model_answers_as_it_does_offline(start, anytime_run, idmo_run, cascades):
    client = start([anytime_run.folder, f"paper={idmo_run.folder}"])
    assert [one["name"] for one in client.get("/v1/models").json()] == ["anytime", "paper"]
    for query, run in {"": anytime_run, "?model=paper": idmo_run}.items():
        served = client.post(f"/v1/predict{query}", json=cascades).json()
        for one, offline in zip(served, run.predict(cascades), strict=True):
            assert_same_verdict(one, offline)
    explained = client.post("/v1/predict?explain=true", json=cascades[0]).json()
    [offline] = anytime_run.predict(cascades[:1], explain=True)
    assert explained["explanation"]["words"] == offline["explanation"]["words"]
    assert client.get("/v1/cascades").json() == []


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/v1/predict", b'[{"text": "x"}, {"text": 1}]', 422, "Record 2: text"),
        ("/v1/predict", b'{"text": "x", "time": "2020-02-01 09:30"}', 422, "time"),
        ("/v1/predict", b"3", 422, "body"),
        ("/v1/predict", b'{"text": ', 400, "body"),
        ("/v1/predict", '{"text": "谣言传播"}'.encode("gbk"), 400, "UTF-8"),
        ("/v1/predict", b"[" * 5000, 400, "body"),
        ("/v1/predict", b"[" + b"{}," * 1000 + b"{}]", 413, "RUMORRAY_MAX_RECORDS"),
        ("/v1/predict", b" " * 10_001, 413, "RUMORRAY_MAX_BODY"),
        ("/v1/predict?model=none", b"{}", 404, "model"),
        ("/v1/predict?explain=perhaps", b"{}", 422, "explain"),
        ("/v1/claims", b'{"text": "x", "verdict": "false"}', 422, "Claim 1: text"),
        ("/v1/claims", b'{"text": "x", "verdict": "maybe"}', 422, "verdict"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_names_its_field(start, svm_run, monkeypatch, path, body, status, named):
    monkeypatch.setenv("RUMORRAY_MAX_BODY", "10000")
    answer = start(svm_run.folder).post(path, content=body)
    assert (answer.status_code, named in answer.json()["detail"]) == (status, True)


def test_what_people_really_send_is_read(start):
    client = start(timezone="Asia/Shanghai")
    body = b'\xef\xbb\xbf{"id": 1, "text": "cut \\ud83d", "time": "2020-02-01 09:30", "likes": 1}'
    assert client.post("/v1/predict", content=body).json()["repairs"] == {
        "unknown field 'likes' ignored": 1
    }
    assert client.post("/v1/cascades", content=body).status_code == 201
    assert client.get("/v1/cascades/1").json()["time"] == "2020-02-01T09:30:00+08:00"


def test_replicas_follow_a_registry_and_pass_over_a_broken_run(
    start, store, svm_run, anytime_run, rumor, tmp_path
):
    registry = tmp_path / "registry"
    rumorray.promote(svm_run, registry)
    client = start(registry, store=store)
    client.post("/v1/cascades", json=rumor)

    def serving():
        [model] = client.get("/v1/models").json()
        return model["version"], bool(model["problem"])

    rumorray.promote(anytime_run, registry)
    eventually(lambda: client.get("/v1/cascades").json()[0]["version"] == "2")
    assert_same_verdict(client.get("/v1/cascades").json()[0], *anytime_run.predict([rumor]))

    with client.replica.hosts["registry"]._registry.changing() as manifest:
        manifest.served.append(7)
    eventually(lambda: serving() == ("2", True))
    assert client.post("/v1/predict", json=rumor).json()["model"] == "anytime"
    assert start(registry, store=store).get("/v1/models").json()[0]["version"] == "2"

    rumorray.rollback(registry, to=1)
    eventually(lambda: serving() == ("1", False))
    assert len(client.get("/v1/alerts").json()["alerts"]) == 1


def test_a_claim_reaches_every_replica_and_the_cascades_already_there(start, store, svm_run):
    one, other = start(store=store), start(svm_run.folder, store=store)
    one.post("/v1/cascades", json={"id": "s", "text": f"官方通报 {CLAIM['text']}"})
    added = one.post("/v1/claims", json=CLAIM).json()

    def matched(client):
        return client.post("/v1/predict", json={"text": CLAIM["text"]}).json()["matched_claim"]

    assert matched(one)["denial"] == eventually(lambda: matched(other))["denial"] == "没有依据"
    eventually(
        lambda: (
            one.get("/v1/cascades?triage=warn").json() and one.get("/v1/alerts").json()["alerts"]
        )
    )
    assert other.get("/v1/claims").json() == [added]
    assert [other.delete(f"/v1/claims/{added['id']}").status_code for _ in "12"] == [204, 404]
    eventually(lambda: not matched(one))


def test_a_file_of_claims_does_not_undo_what_was_changed_over_http(start, tmp_path):
    rumorray.Claims(tmp_path / "claims").add(**CLAIM)
    start(claims=tmp_path / "claims").post(
        "/v1/claims", json=CLAIM | {"verdict": "true", "denial": None}
    )
    [claim] = start(claims=tmp_path / "claims").get("/v1/claims").json()
    assert (claim["verdict"], claim["denial"]) == ("true", "没有依据")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"token": "short"}, "16 or more"),
        ({"store": "mysql://127.0.0.1/x"}, "SQLite file, or postgresql"),
        ({"replicas": 2, "max_replicas": 1}, "max_replicas"),
        ({"timezone": "Mars"}, "no time zone"),
        ({"port": 70_000}, "Cannot listen"),
    ],
)
def test_a_server_that_cannot_work_is_refused_before_ray(svm_run, options, message, tmp_path):
    options = {"store": tmp_path / "s.db", "port": 0} | options
    with pytest.raises(UserError, match=message), rumorray.serve(svm_run.folder, **options):
        pass
