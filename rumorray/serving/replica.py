"""All that one server process holds, and its upkeep in the background."""

import logging
import threading
from collections.abc import Callable

from rumorray.corpus.times import parse_zone
from rumorray.scoring.known.lookup import Lookup
from rumorray.scoring.known.store import Claims
from rumorray.serving.errors import NotFoundError, UnavailableError
from rumorray.serving.hosting import Host
from rumorray.serving.judge import Judge, KnownClaims, answer_all
from rumorray.serving.lane import Lane
from rumorray.serving.settings import ServerSettings
from rumorray.serving.store import cascades, claims
from rumorray.serving.store.database import Database
from rumorray.serving.telemetry import Telemetry
from rumorray.serving.tracker import Errand, Tracker

_DAY = 86_400
_WAITING_POSTS = 20_000  # in each lane: a few seconds of work
_ACTIVE = _DAY  # a cascade with a post so recent is scored again when the model or a claim changes
_HELD_FOR = _DAY
_ABANDONED_AFTER = 2  # seconds, if posts were stored and their verdict was not

_log = logging.getLogger(__name__)


class Replica:
    def __init__(self, settings: ServerSettings) -> None:
        """Refuses settings with which it could not serve. Threads begin only with `start`."""
        self.settings, self.zone = settings, parse_zone(settings.timezone)
        self.hosts = {name: Host(name, place) for name, place in settings.models.items()}
        seeds = list(Claims(settings.claims)) if settings.claims else []
        self.database = Database(settings.store.get_secret_value())
        self.database.migrate()
        claims.add_unseen(self.database, seeds)
        self.telemetry = Telemetry(self.database)
        self._claims, self._reading_claims = KnownClaims(), threading.Lock()
        self._stamp = ""
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self.predicting = Lane(answer_all, _WAITING_POSTS)
        self.tracking = Lane(Tracker(self.database, self.judge, self.telemetry).run, _WAITING_POSTS)
        chores = {self.watch: 1, self.catch_up: 1, self.telemetry.share: 5, self.tidy: 60}
        self._threads = [
            threading.Thread(target=self._repeat, args=chore, daemon=True)
            for chore in chores.items()
        ]
        self.watch()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self.predicting.close()
        self.tracking.close()
        self.database.close()

    def judge(self, name: str | None = None) -> Judge:
        """Of the named model, or of the first."""
        host = self.hosts.get(name) if name else next(iter(self.hosts.values()))
        if host is None:
            raise NotFoundError(f"model: none is named so. There are {', '.join(self.hosts)}.")
        return Judge(host.current, self._claims)

    def read_claims(self) -> None:
        with self._reading_claims:
            if (revision := claims.revision(self.database)) != self._claims.revision:
                known = claims.listed(self.database)
                self._claims = KnownClaims(revision, Lookup.of(known) if known else None)

    def watch(self) -> None:
        """Follow the registries and the claims."""
        for host in self.hosts.values():
            host.refresh()
        self.telemetry.models.clear()
        for one in (host.describe() for host in self.hosts.values()):
            labels = (one["name"], one["model"], one["version"])
            self.telemetry.models.labels(*labels).set(one["problem"] is None)
        self.read_claims()
        if (stamp := self.judge().stamp) != self._stamp:
            cascades.outdate(self.database, stamp, _ACTIVE)
            self._stamp = stamp

    def catch_up(self) -> None:
        """Score what is out of date, a few cascades at a time between the requests."""
        while not self._stopping.is_set():
            names = cascades.unscored(self.database, _ABANDONED_AFTER)
            jobs = {name: self.tracking.submit(Errand(wanted=[name]), 50) for name in names}
            for name, job in jobs.items():
                if isinstance(error := job.exception(), UnavailableError):
                    raise error
                if error:
                    _log.error("The cascade %r cannot be scored.", name, exc_info=error)
                    cascades.give_up(self.database, name)
            if not names:
                return

    def tidy(self) -> None:
        dropped = cascades.expire_held(self.database, _HELD_FOR)
        self.telemetry.posts.labels("expired while held").inc(dropped)
        if days := self.settings.expire_days:
            cascades.expire(self.database, days * _DAY)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            try:
                chore()
            except UnavailableError as error:
                _log.warning("%s is put off: %s", chore.__name__, error.__cause__ or error)
            except Exception:
                _log.exception("%s failed, and will be tried again.", chore.__name__)
