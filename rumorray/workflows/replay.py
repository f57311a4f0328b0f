"""Sending a corpus to a server, post by post in the order of their times."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import requests
from requests.adapters import HTTPAdapter, Retry

from rumorray.corpus.readers import Data, read
from rumorray.corpus.record import as_written
from rumorray.corpus.schema import column, milliseconds
from rumorray.engine.monitor import Monitor
from rumorray.errors import UserError
from rumorray.ragged import Floats, Ints, occurrences, offsets_of, owners_of, sizes_of
from rumorray.serving.settings import TOKEN_VARIABLE

_SOURCE_FIELDS = ["id", "text", "time", "date", "topic", "event", "images", "author", "utc_offset"]
_AT_ONCE, _BYTES_AT_ONCE = 500, 8 << 20
_SECONDS_BETWEEN_LISTS = 0.05
# A post that is sent again is a duplicate, so any request may be repeated.
_RETRY = Retry(8, backoff_factor=0.2, status_forcelist=(500, 502, 503, 504), allowed_methods=None)


def replay(
    data: Data,
    url: str,
    *,
    speed: float | None = None,
    together: bool = False,
    token: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Send every post without its label, and count the server's answers.

    `speed` is how many of the corpus's seconds pass in a real one; without it nothing waits.
    `together` starts all cascades at once, each at its own pace.
    """
    if speed is not None and not speed > 0:
        raise UserError("--speed must be above 0. Leave it out to send as fast as possible.")
    with (
        _Client(url, token or os.environ.get(TOKEN_VARIABLE)) as client,
        Monitor(progress) as shown,
    ):
        stream = _Stream(read(data).read(), together)
        statuses: Counter[str] = Counter()
        errors: list[str] = []
        began = time.perf_counter()
        lists = (stream.posts(rows) for rows in stream.as_they_fall_due(speed))
        shown.announce(f"Sending {len(stream.due):,} posts", len(stream.due))
        for posts in lists:
            receipts = client.send_posts(posts)
            statuses.update(one["status"] for one in receipts)
            errors += [f"{one['id']}: {one['error']}" for one in receipts if "error" in one]
            del errors[5:]
            shown.advance(len(posts))
    seconds = round(time.perf_counter() - began, 2)
    return {"posts": statuses.total(), "statuses": statuses, "errors": errors, "seconds": seconds}


class _Stream:
    """Sources and then reposts in one numbering, with the second at which each is due."""

    def __init__(self, cascades: pa.Table, together: bool) -> None:
        self.sources, lists = cascades.select(_SOURCE_FIELDS), cascades["reposts"]
        self.reposts = pa.chunked_array(
            [one.flatten() for one in lists.chunks], lists.type.value_type
        )
        self.owner = owners_of(np.concatenate(list(map(sizes_of, lists.chunks))))
        self.place = occurrences(self.owner)
        began = milliseconds(column(cascades, "time"))
        posted = np.concatenate([milliseconds(one.field("time")) for one in self.reposts.chunks])
        delays = np.fmax(posted - began[self.owner], 0)
        # Untimed reposts come last in their cascade, and so go with its latest timed one.
        latest = np.zeros(len(began))
        np.maximum.at(latest, self.owner, delays)
        delays = np.where(np.isnan(posted), latest[self.owner], delays)
        starts = np.nan_to_num(began - np.fmin.reduce(began)) * (not together)
        self.due: Floats = np.append(starts, starts[self.owner] + delays) / 1000

    def as_they_fall_due(self, speed: float | None) -> Iterator[Ints]:
        order, began, sent = np.argsort(self.due, kind="stable"), time.monotonic(), 0
        due = self.due[order] / (speed or np.inf)
        while sent < len(order):
            if (early := due[sent] - (time.monotonic() - began)) > 0:
                time.sleep(min(max(early, _SECONDS_BETWEEN_LISTS), 60))
            ready = int(np.searchsorted(due, time.monotonic() - began, side="right"))
            if (stop := min(ready, sent + _AT_ONCE)) > sent:
                yield order[sent:stop]
                sent = stop

    def posts(self, rows: Ints) -> list[dict[str, Any]]:
        """The sources among them first."""
        count = len(self.sources)
        sources = self.sources.take(rows[rows < count]).to_pylist()
        rows = rows[rows >= count] - count
        roots = self.sources.select(["id", "utc_offset"]).take(self.owner[rows]).to_pylist()
        reposts = _take(self.reposts, rows)
        for repost, root, place in zip(reposts, roots, self.place[rows], strict=True):
            if repost["id"] in (None, root["id"]):  # it needs a name of its own to be sent twice
                repost["id"] = f"~{place:07}"
            repost |= {"root": root["id"], "utc_offset": root["utc_offset"]}
        return [
            {"text": None} | as_written(one, one.pop("utc_offset")) for one in sources + reposts
        ]


def _take(values: pa.ChunkedArray, rows: Ints) -> list[dict[str, Any]]:
    """Arrow's own `take` would join all the chunks first."""
    starts = offsets_of(np.array(list(map(len, values.chunks))))
    chunk = np.searchsorted(starts, rows, side="right") - 1
    taken: dict[int, dict[str, Any]] = {}
    for one in np.unique(chunk):
        own = rows[chunk == one]
        taken.update(zip(own, values.chunk(one).take(own - starts[one]).to_pylist(), strict=True))
    return [taken[row] for row in rows]


class _Client(requests.Session):
    def __init__(self, url: str, token: str | None) -> None:
        super().__init__()
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.headers["Content-Type"] = "application/json"
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.send_posts([])  # without retries, so that a wrong address is told at once
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=_RETRY))

    def send_posts(self, posts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        body, half = orjson.dumps(posts), len(posts) // 2
        if len(body) > _BYTES_AT_ONCE and half:
            return self.send_posts(posts[:half]) + self.send_posts(posts[half:])
        try:
            answer = self.post(f"{self._url}/v1/posts", body, timeout=(10, 300)).json()
        except requests.RequestException as error:
            raise UserError(
                f"No rumorray server answers at {self._url} ({type(error).__name__}). Start one "
                "with `rumorray serve`, or mend --url. Sending again repeats nothing."
            ) from None
        if not isinstance(answer, dict) or "posts" not in answer:
            raise UserError(
                f"{self._url} refused: {answer}. The token is read from {TOKEN_VARIABLE}."
            )
        return list(answer["posts"])
