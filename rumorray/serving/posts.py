"""Posts as they arrive: checked one by one, and in the form in which they are stored."""

import re
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from rumorray import limits
from rumorray.corpus.record import Name, Record, Repost, check_record
from rumorray.corpus.values import is_missing
from rumorray.errors import UserError
from rumorray.settings import describe_error
from rumorray.storage.digests import digest

# A source's or a repost's fields, as in the corpus's schema. `time` is in milliseconds and `date`
# in days since 1970, which both JSON and Arrow take.
Body = dict[str, Any]

_ID = re.compile(r"[^\x00-\x1f]{1,256}")
_UNNAMED = "\x1f"  # begins the key of a repost that has no id, and so can be no id
_KINDS_OF_REPOST = ("repost", "retweet", "comment", "reply")
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class StreamRepost(Repost, total=False):
    root: Name


_REPOST: TypeAdapter[StreamRepost] = TypeAdapter(StreamRepost)
_FIELDS = frozenset(Record.__annotations__.keys() | StreamRepost.__annotations__.keys())


@dataclass(slots=True, eq=False)
class Post:
    key: str  # its id, if it has one
    body: Body
    root: str | None = None  # a source has its own id here
    is_source: bool = False
    may_wait: bool = True  # for a cascade that has not come
    # What came of it: stored, duplicate, held or rejected.
    status: str = ""
    error: str | None = None

    def answer(self) -> dict[str, Any]:
        answer = {"id": self.body.get("id"), "status": self.status, "cascade": self.root}
        return answer | {"error": self.error} if self.error else answer

    def reject(self, why: str) -> None:
        self.status, self.error = "rejected", why


def of_stream(raw: Any, zone: tzinfo | None, root: str | None = None) -> Post:
    """A post that is checked strictly. One that cannot be read comes back already rejected.

    With `root`, it is a repost of that cascade, whatever it says itself.
    """
    try:
        return _checked(raw, zone, root)
    except (UserError, ValidationError) as error:
        name = raw.get("id") if isinstance(raw, Mapping) else None
        readable = isinstance(name, str | int) and str(name).isprintable()
        post = Post("", {"id": str(name) if readable else None})
        why = error if isinstance(error, UserError) else f"{describe_error(error.errors()[0])}."
        post.reject(str(why))
        return post


def of_record(raw: Any, zone: tzinfo | None, repairs: Counter[str]) -> list[Post]:
    """A record's source and its reposts, read as a file of records would be."""
    row = check_record(raw, zone, repairs)
    root, reposts = require_id(row["id"]), row.pop("reposts")
    posts = [Post(root, _body(row), root, is_source=True)]
    alike: Counter[str] = Counter()
    for body in map(_body, reposts):
        if "id" in body and not is_id(body["id"]):
            repairs["unreadable repost id left out"] += 1
            del body["id"]
        if not (key := body.get("id")):  # named by its content, so that a resent one is a repeat
            content = digest(orjson.dumps(body))
            alike[content] += 1
            key = f"{_UNNAMED}{content}{alike[content]}"
        posts.append(Post(key, body, root))
    return posts[:1] + sorted(posts[1:], key=lambda post: order_of(post.body))


def order_of(repost: Body) -> tuple[Any, ...]:
    """Sorts reposts as `arrange` does. Equal ones keep the order in which they came."""
    if "time" in repost:
        return (0, repost["time"], "id" not in repost, repost.get("id", ""))
    return (1, "date" not in repost, repost.get("date", 0))


def is_copy(repost: Body, source: Body) -> bool:
    """Whether a repost that bears its source's id is that source again, as `arrange` tells it."""
    other_text = "text" in repost and "text" in source and repost["text"] != source["text"]
    return not other_text or ("time" in repost and repost["time"] == source.get("time"))


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def require_id(text: str, field: str = "id") -> str:
    if not is_id(text):
        raise UserError(f"{field}: an id has at most 256 characters, and no control character.")
    return text


def _checked(raw: Any, zone: tzinfo | None, cascade: str | None) -> Post:
    if not isinstance(raw, Mapping):
        raise UserError(f"a post is an object, not {type(raw).__name__}.")
    # A repost whose `parent` is misspelt must not pass for a source.
    if not _FIELDS.issuperset(raw):
        unknown = min(raw.keys() - _FIELDS)[:60]
        raise UserError(f"{unknown!r} is no field. The fields are {', '.join(sorted(_FIELDS))}.")
    if raw.get("reposts"):
        raise UserError("reposts: send each as a post of its own, or the record to /v1/cascades.")
    repost: dict[str, Any] = dict(_REPOST.validate_python(raw, context=zone))
    for link in ("root", "parent"):
        if is_missing(repost.get(link) or ""):
            repost.pop(link, None)
    links = {field: repost.get(field) for field in ("id", "root", "parent")}
    name, root, parent = (text and require_id(text, field) for field, text in links.items())
    if cascade is None and (root or parent or name) == name:
        if (repost.get("kind") or "").lower() in _KINDS_OF_REPOST:
            raise UserError(f"root: a {repost['kind']} needs it, or a `parent`.")
        fields = {key: value for key, value in raw.items() if key in Record.__annotations__}
        return of_record(fields, zone, Counter())[0]
    if cascade and root and root != cascade:
        raise UserError(f"root: this is the cascade {cascade!r}, not {root!r}.")
    limits.TEXT.check(len(repost.get("text") or ""), "text: the repost")
    repost.pop("root", None)
    key = name or _UNNAMED + uuid.uuid4().hex
    return Post(key, _body(repost), cascade or root, may_wait=not cascade)


def _body(row: Mapping[str, Any]) -> Body:
    body = {name: value for name, value in row.items() if value is not None}
    when = body.pop("time", None) or body.pop("date", None)
    if isinstance(when, datetime):
        body["time"] = (when - _EPOCH) // _MILLISECOND
    elif isinstance(when, date):
        body["date"] = (when - _EPOCH.date()).days
    return body
