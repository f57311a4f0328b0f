"""Prometheus metrics. A scrape reaches any one replica, so each leaves its own in the store."""

import time
import uuid
from collections.abc import Iterator

import orjson
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.process_collector import ProcessCollector
from sqlalchemy import delete, select

from rumorray.serving.store.database import Database
from rumorray.serving.store.schema import replicas

_GONE_AFTER = 30  # seconds without a word from a replica


class Telemetry:
    def __init__(self, database: Database) -> None:
        self._database, self._name = database, uuid.uuid4().hex[:8]
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("rumorray_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram("rumorray_request_seconds", "Their time.", ["route"], registry=own)
        self.posts = Counter("rumorray_posts", "Posts, by outcome.", ["status"], registry=own)
        self.alerts = Counter("rumorray_alerts", "Alerts raised.", registry=own)
        self.replays = Counter(
            "rumorray_replays", "Cascades read anew from the store.", registry=own
        )
        self.models = Gauge(
            "rumorray_model",
            "1 for a hosted run; 0 if its registry's current run is another, which is broken.",
            ["name", "model", "version"],
            registry=own,
        )

    def share(self) -> None:
        row = {"name": self._name, "seen": time.time(), "samples": self._dump()}
        gone = (replicas.c.name == self._name) | (replicas.c.seen < time.time() - _GONE_AFTER)
        with self._database.writing(durable=False) as connection:
            connection.execute(delete(replicas).where(gone))
            connection.execute(replicas.insert(), row)

    def page(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Every replica's metrics, each labelled with its name."""
        alive = select(*replicas.c["name", "samples"]).where(
            replicas.c.seen >= time.time() - _GONE_AFTER
        )
        with self._database.reading() as connection:
            dumps = {row.name: row.samples for row in connection.execute(alive)}
        merged: dict[str, Metric] = {}
        for replica, dump in (dumps | {self._name: self._dump()}).items():
            for name, meaning, kind, samples in orjson.loads(dump):
                metric = merged.setdefault(name, Metric(name, meaning, kind))
                for sample, labels, value in samples:
                    metric.add_sample(sample, labels | {"replica": replica}, value)
        return iter(merged.values())

    def _dump(self) -> bytes:
        return orjson.dumps(
            [
                (metric.name, metric.documentation, metric.type, [one[:3] for one in samples])
                for metric in self._registry.collect()
                for samples in [[s for s in metric.samples if not s.name.endswith("_created")]]
            ]
        )
