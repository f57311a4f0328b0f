"""The record format: one JSON object a cascade, checked and turned into Arrow."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from itertools import chain
from numbers import Integral
from typing import Annotated, Any, Required

import pyarrow as pa
from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)
from typing_extensions import TypedDict

from rumorray import limits
from rumorray.corpus.arrange import arrange
from rumorray.corpus.schema import CASCADE
from rumorray.corpus.times import ASK_ZONE, EPOCH, parse_zone, read_time
from rumorray.corpus.values import (
    is_missing,
    read_count,
    read_flag,
    read_label,
    read_part,
    storable,
)
from rumorray.errors import UserError
from rumorray.settings import describe_error
from rumorray.storage.digests import digest

_BATCH_POSTS = 20_000


def _present(value: Any) -> Any:
    """None for the NaN and NaT that stand for a missing value in a table."""
    return None if isinstance(value, float | datetime) and value != value else value


def _text(value: Any) -> Any:
    return storable(value) if isinstance(value, str) else _present(value)


def _name(value: Any) -> Any:
    """Whole numbers name things too. Fractions do not: a long id has lost digits by then."""
    if isinstance(value, str):
        return (value if value.isascii() else _text(value)).strip() or None
    return str(value).lower() if isinstance(value, Integral) else _present(value)


def _instant(value: Any, info: ValidationInfo) -> Any:
    value = _present(value)
    if value is None or (isinstance(value, str) and is_missing(value)):
        return None
    time = read_time(str(value))
    if not isinstance(time, datetime):
        return time
    if time.tzinfo is EPOCH:
        return time.astimezone(info.context or UTC)
    if time.tzinfo is None and info.context is None:
        raise UserError(f"time: {time} has no UTC offset. Add one, such as +08:00, or {ASK_ZONE}")
    return time if time.tzinfo else time.replace(tzinfo=info.context)


def _spelt(read: Callable[[str], Any]) -> BeforeValidator:
    """Accept the spellings that a file may use."""

    def validate(value: Any) -> Any:
        text = None if _present(value) is None else str(value).strip()
        return None if text is None or is_missing(text) else read(text)

    return BeforeValidator(validate)


Text = Annotated[str | None, BeforeValidator(_text)]
Name = Annotated[str | None, BeforeValidator(_name)]
Count = Annotated[int | None, _spelt(read_count)]
Time = Annotated[datetime | date | None, PlainValidator(_instant)]


class Author(TypedDict, total=False):
    id: Name
    name: Name
    followers: Count
    following: Count
    posts: Count
    verified: Annotated[bool | None, _spelt(read_flag)]
    recent_posts: Count
    likes: Count


class Repost(TypedDict, total=False):
    id: Name
    parent: Name
    kind: Name
    time: Time
    text: Text
    author: Author | None


class Record(TypedDict, total=False):
    id: Name
    text: Required[Text]
    time: Time
    label: Annotated[Name, AfterValidator(lambda label: label and read_label(label))]
    topic: Name
    event: Name
    split: Annotated[str | None, _spelt(read_part)]
    images: Count
    author: Author | None
    reposts: list[Repost] | None


_RECORD: TypeAdapter[Record] = TypeAdapter(Record)
_TIME: TypeAdapter[date | None] = TypeAdapter(Time)


def check_record(raw: Any, zone: tzinfo | None, repairs: Counter[str]) -> dict[str, Any]:
    """A record as a row of the schema, or a UserError that names the field at fault.

    A repost never rejects its cascade: a field of it that cannot be read is left out. A record
    without an id is named after its source, so that it has the same name wherever it appears.
    """
    if not isinstance(raw, Mapping):
        raise UserError(f"a record is an object with a `text`, not {type(raw).__name__}.")
    given = raw.get("reposts")
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        given = [{"text": post} if isinstance(post, str) else post for post in given]
        limits.REPOSTS.check(len(given), "reposts: the cascade")
        raw = {**raw, "reposts": given}
        names = chain.from_iterable(post for post in given if isinstance(post, Mapping))
        unknown = set(names) - Repost.__annotations__.keys()
        repairs.update(f"unknown repost field {name!r} ignored" for name in unknown)
    try:
        if zone is None:  # reposts without a UTC offset are on their source's clock
            with suppress(ValidationError):
                zone = getattr(_TIME.validate_python(raw.get("time")), "tzinfo", None)
        record = _RECORD.validate_python(raw, context=zone)
    except ValidationError as error:
        record = _RECORD.validate_python(_without_bad_reposts(raw, error, repairs), context=zone)
    reposts = record.get("reposts") or []
    longest = max((len(post.get("text") or "") for post in reposts), default=0)
    limits.TEXT.check(len(record["text"] or ""), "text: the source")
    limits.TEXT.check(longest, "reposts.text: a repost")
    repairs.update(f"unknown field {name!r} ignored" for name in raw.keys() - record.keys())

    row: dict[str, Any] = {**record, "reposts": reposts}
    posts: list[Any] = [row, *reposts]
    for post in posts:
        if not isinstance(post.get("time"), datetime):
            post["date"] = post.pop("time", None)
    time = row.get("time")
    row["id"] = row.get("id") or invent_id(row["text"], time.timestamp() if time else None)
    row["utc_offset"] = time.utcoffset() // timedelta(seconds=1) if time else None
    return row


def invent_id(text: str | None, seconds: float | None) -> str:
    """The name of a source that has none."""
    return digest(text or "", str(seconds and round(seconds, 3)))[:16]


def to_tables(records: Iterable[Any], timezone: str | None = None) -> Iterator[pa.Table]:
    """Records as batches of arranged cascades. The first bad one is refused by its position."""
    zone = parse_zone(timezone)

    def rows() -> Iterator[dict[str, Any]]:
        repairs: Counter[str] = Counter()
        for number, raw in enumerate(records, 1):
            try:
                yield check_record(raw, zone, repairs)
            except UserError as error:
                raise UserError(f"Record {number}: {error}") from None
        if repairs:
            warnings.warn(f"In the records: {', '.join(repairs)}.", stacklevel=1)

    return (arrange(cascades, Counter()) for cascades in batched(rows()))


def batched(rows: Iterable[dict[str, Any]]) -> Iterator[pa.Table]:
    """Checked records as tables of a size that memory holds with ease."""
    batch, posts = [], 0
    for row in rows:
        batch.append(row)
        posts += 1 + len(row["reposts"])
        if posts >= _BATCH_POSTS:
            yield pa.Table.from_pylist(batch, CASCADE)
            batch, posts = [], 0
    if batch:
        yield pa.Table.from_pylist(batch, CASCADE)


def to_records(cascades: pa.Table) -> list[dict[str, Any]]:
    """Cascades as records, with times on the source's clock and empty fields left out."""
    records = []
    for row in cascades.to_pylist():
        offset = row.pop("utc_offset")
        row["reposts"] = [as_written(repost, offset) for repost in row["reposts"]]
        records.append({"text": None, **as_written(row, offset)})
    return records


def as_written(post: dict[str, Any], utc_offset: int | None) -> dict[str, Any]:
    """A row of the schema, source or repost, as a record has it."""
    day = post["date"]
    time = format_time(post["time"], utc_offset) or (day and day.isoformat())
    return _without_nulls(post | {"time": time, "date": None})


def format_time(time: datetime | None, utc_offset: int | None) -> str | None:
    """An instant in ISO 8601, on the clock that is `utc_offset` seconds ahead of UTC."""
    clock = timezone(timedelta(seconds=utc_offset or 0))
    return time.astimezone(clock).isoformat() if time else None


def _without_bad_reposts(
    raw: Mapping[str, Any], error: ValidationError, repairs: Counter[str]
) -> dict[str, Any]:
    faults = error.errors()
    for fault in faults:
        if fault["loc"][0] != "reposts" or len(fault["loc"]) == 1:
            raise UserError(f"{describe_error(fault)}.")
    reposts = list(raw["reposts"])
    untimed = [fault for fault in faults if fault["loc"][2:] == ("time",)]
    if len(untimed) == len(reposts) > 1:  # no stray value, but another way to write times
        raise UserError(f"{describe_error(untimed[0])}. Write times in ISO 8601.")
    for fault in faults:
        index, fields = int(fault["loc"][1]), fault["loc"][2:]
        reposts[index] = _blank(reposts[index], fields)
        repairs[f"unreadable repost {fields[0]} left out" if fields else "non-reposts dropped"] += 1
    return {**raw, "reposts": [repost for repost in reposts if repost is not None]}


def _blank(value: Any, path: tuple[int | str, ...]) -> Any:
    """A copy of a nested mapping with None at the end of the path."""
    return {**value, path[0]: _blank(value[path[0]], path[1:])} if path else None


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    kept = (
        (key, _without_nulls(one) if isinstance(one, dict) else one) for key, one in fields.items()
    )
    return {key: one for key, one in kept if one not in (None, {})}
