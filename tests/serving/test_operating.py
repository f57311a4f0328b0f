"""The guard, the lanes, metrics and the store's format."""

import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from prometheus_client.parser import text_string_to_metric_families

from rumorray import UserError
from rumorray.serving.errors import UnavailableError
from rumorray.serving.lane import Lane
from rumorray.serving.store.database import VERSION_TABLE
from rumorray.serving.store.schema import metadata
from tests.servers import TOKEN, eventually


def test_without_a_token_only_this_machines_own_page_and_programs_are_answered(start):
    client = start()
    for headers, status in [
        ({}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 403),
    ]:
        assert client.post("/v1/posts", json=[], headers=headers).status_code == status, headers
    assert start(peer="192.0.2.1").get("/v1/models").status_code == 403
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


def test_with_a_token_all_that_holds_data_needs_it(start):
    client = start(token=TOKEN, peer="192.0.2.1")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            wrong = client.request(method, path, headers={"Authorization": f"Bearer {TOKEN}x"})
            assert wrong.status_code == (200 if path == "/healthz" else 401), path
    assert client.get("/v1/models", headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200
    assert {client.get(path).status_code for path in ("/", "/docs", "/page/main.js")} == {200}


def test_a_lane_batches_what_waits_refuses_the_excess_and_isolates_a_failure():
    batches, begun, gate = [], threading.Event(), threading.Event()

    def work(jobs):
        begun.set()
        gate.wait()
        batches.append(list(jobs))
        return [1 / job for job in jobs]

    lane = Lane(work, room=3)
    futures = [lane.submit(1)]
    begun.wait()
    futures += [lane.submit(job) for job in (2, 0, 4)]
    with pytest.raises(UnavailableError):
        lane.submit(5)
    gate.set()
    lane.close()
    assert batches[:2] == [[1], [2, 0, 4]]
    assert isinstance(futures.pop(2).exception(), ZeroDivisionError)
    assert [future.result() for future in futures] == [1, 0.5, 0.25]


def test_overload_is_a_503_that_says_when_to_come_back(start):
    client = start()
    client.replica.predicting.close()
    answer = client.post("/v1/predict", json={"text": "x"})
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")


def test_any_replica_gives_the_metrics_of_all(start, store):
    one, other = start(store=store), start(store=store)
    for client in (one, other, other):
        client.post("/v1/posts", json=[{"id": "s", "text": "x"}])
    other.replica.telemetry.share()
    families = {f.name: f.samples for f in text_string_to_metric_families(one.get("/metrics").text)}
    posts = {sample.labels["status"]: sample.value for sample in families["rumorray_posts"]}
    assert posts == {"stored": 1, "duplicate": 2}
    assert {sample.labels["route"] for sample in families["rumorray_requests"]} == {"add_posts"}


def test_the_migrations_make_the_schema_and_a_newer_format_is_left_alone(server, start, store):
    with server.replica.database.writing() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(UserError, match="Upgrade rumorray"):
        start(store=store)


def test_a_file_that_is_no_store_is_refused_and_unharmed(start, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine " * 100)
    with pytest.raises(UserError, match="not a database"):
        start(store=notes)
    assert notes.read_text() == "mine " * 100


@pytest.mark.system
def test_while_postgresql_is_down_posts_get_a_503_and_predictions_go_on(start, postgres):
    client = start(store=postgres.new_database())
    post = {"id": "s", "text": "x"}
    client.post("/v1/posts", json=[post])
    postgres.control("stop", "--mode=immediate")
    try:
        statuses = [
            client.post(path, json=[post]).status_code for path in ("/v1/posts", "/v1/predict")
        ]
        assert [*statuses, client.get("/healthz").status_code] == [503, 200, 503]
    finally:
        postgres.start()
    eventually(lambda: client.get("/v1/cascades/s").status_code == 200)
