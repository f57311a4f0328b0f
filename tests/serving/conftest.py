"""Replicas in this process, on SQLite and on a PostgreSQL that the tests start."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from fastapi.testclient import TestClient

from rumorray.serving.app import create_app
from rumorray.workflows.serve import server_settings
from tests.servers import with_own_ids


class Postgres:
    """It listens only on a socket in its own folder."""

    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        assert found[-1], "Install PostgreSQL's server, as .ci/run does."
        self.folder, self.program = folder, found[-1]
        self.user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.control("init", "-o", "--auth=trust --username=tests --no-sync")

    def control(self, *arguments):
        command = [self.program, "--silent", "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True)

    def start(self):
        self.control("start", "-l", f"{self.folder}/log", "-o", f"-h '' -k {self.folder}")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(
            host=self.folder, user="tests", dbname="postgres", autocommit=True
        ) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"postgresql://tests@/{name}?host={self.folder}"


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        server = Postgres(folder)
        server.start()
        yield server
        server.control("stop", "--mode=immediate")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def store(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def start(anytime_run, tmp_path):
    """Starts a replica, and gives its client. `client.replica` is the replica itself."""
    with ExitStack() as running:

        def start(runs=anytime_run.folder, peer="127.0.0.1", **options):
            app = create_app(server_settings(runs, options, str(tmp_path / "default.db")))
            client = TestClient(app, base_url="http://127.0.0.1:8000", client=(peer, 1))
            client.replica = app.state.replica
            return running.enter_context(client)

        yield start


@pytest.fixture
def server(start, store):
    return start(store=store)


@pytest.fixture(scope="session")
def cascades(records):
    """Some of 5 to 60 reposts."""

    return [with_own_ids(one) for one in records if 5 <= len(one["reposts"]) <= 60][:24]


@pytest.fixture(scope="session")
def rumor(cascades, anytime_run):
    scored = zip(cascades, anytime_run.predict(cascades), strict=True)
    return next(one for one, prediction in scored if prediction["triage"] == "warn")
