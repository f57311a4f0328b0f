"""Columns of text as columns of values, with the reason for each value that cannot be read.

Arrow casts a column in the usual spelling at once. Any other goes value by value.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus import values
from rumorray.corpus.schema import milliseconds
from rumorray.corpus.tables.recipe import Field
from rumorray.corpus.tables.rows import NOT_A_VALUE
from rumorray.corpus.times import EPOCH, DateOrder, read_time, shown_order
from rumorray.ragged import Floats

Typed = tuple[pa.Array, pa.StringArray]  # the values, and a fault or null for each

_SINCE = datetime(1970, 1, 1)
_SECOND, _MILLISECOND = timedelta(seconds=1), timedelta(milliseconds=1)
_LATEST = (datetime(9999, 1, 1) - _SINCE) / _MILLISECOND
_COUNTED = np.inf  # as an offset: the time is a count of seconds, on no clock
_CLOCKS = pa.struct([("wall", pa.float64()), ("offset", pa.float64()), ("date", pa.date32())])

_READERS: dict[Field, tuple[Callable[[str], Any], pa.DataType]] = {
    "label": (values.read_label, pa.string()),
    "kind": (str.lower, pa.string()),
    "split": (values.read_part, pa.string()),
    "images": (values.read_images, pa.int64()),
    "author.followers": (values.read_count, pa.int64()),
    "author.following": (values.read_count, pa.int64()),
    "author.posts": (values.read_count, pa.int64()),
    "author.verified": (values.read_flag, pa.bool_()),
    "author.recent_posts": (values.read_count, pa.int64()),
    "author.likes": (values.read_count, pa.int64()),
}
_IDS = ("id", "root", "parent", "author.id")


def without(texts: pa.StringArray, missing: tuple[str, ...] | list[str]) -> pa.StringArray:
    """Stripped texts, with null for those that stand for no value."""
    texts = pc.utf8_trim_whitespace(texts)
    absent = pc.is_in(pc.ascii_lower(texts), pa.array(missing, pa.string()))
    return pc.if_else(absent, None, texts) if absent.true_count else texts


def read_column(field: Field, texts: pa.StringArray) -> Typed:
    """Any field but the time."""
    read, shape = _READERS.get(field, (values.read_id if field in _IDS else str, pa.string()))
    if field in _IDS:
        plain = not pc.ascii_is_alnum(texts).false_count or not _any(texts, r"^['=\x00]|[.,+]")
    elif shape == pa.int64():
        plain = not pc.ascii_is_decimal(texts).false_count
    else:
        plain = read is str and not pc.equal(texts, NOT_A_VALUE).true_count
    with suppress(pa.ArrowInvalid):
        if plain:
            return texts.cast(shape), pa.nulls(len(texts), pa.string())
    return _each(texts, read, shape)


@dataclass
class Times:
    wall: Floats  # milliseconds since 1970 on the time's own clock; NaN for none
    offset: Floats  # seconds that the clock is ahead of UTC; NaN if it is not named
    dates: pa.Array
    faults: pa.StringArray
    order: DateOrder | None = None

    @classmethod
    def read(cls, texts: pa.StringArray, order: DateOrder | None) -> "Times":
        if usual := _usual_times(texts):
            nothing = pa.nulls(len(texts))
            return cls(*usual, nothing.cast(pa.date32()), nothing.cast(pa.string()), order)
        order = order or shown_order(texts.unique().drop_null().to_pylist())
        clocks, faults = _each(texts, lambda text: _clock(read_time(text, order)), _CLOCKS)
        wall, offset, dates = clocks.flatten()
        return cls(wall.to_numpy(False, True), offset.to_numpy(False, True), dates, faults, order)

    @classmethod
    def join(cls, parts: list["Times"]) -> "Times":
        wall, offset, dates, faults, _ = zip(*(vars(part).values() for part in parts), strict=True)
        arrays = pa.concat_arrays(dates), pa.concat_arrays(faults)
        return cls(np.concatenate(wall), np.concatenate(offset), *arrays)

    @property
    def unplaced(self) -> np.ndarray:
        """The rows whose clock is not known."""
        return np.flatnonzero(np.isnan(self.offset) & ~np.isnan(self.wall))

    def place(self, zone: tzinfo | None) -> None:
        """Put the times that name no clock on the zone's."""
        counted = self.offset == _COUNTED
        self.offset[counted] = _offsets(self.wall[counted], zone, local=False) if zone else 0
        self.wall[counted] += 1000 * self.offset[counted]
        if zone:
            rows = self.unplaced
            self.offset[rows] = _offsets(self.wall[rows], zone, local=True)


def _offsets(times: Floats, zone: tzinfo, local: bool) -> Floats | float:
    if not isinstance(zone, ZoneInfo):
        return (zone.utcoffset(None) or timedelta()).total_seconds()
    whole = pa.array(times.astype(np.int64))
    if local:
        wall = whole.cast(pa.timestamp("ms"))
        instants = pc.assume_timezone(wall, zone.key, ambiguous="earliest", nonexistent="latest")
    else:
        instants = whole.cast(pa.timestamp("ms", zone.key))
        wall = pc.local_timestamp(instants)
    return np.asarray((milliseconds(wall) - milliseconds(instants)) // 1000)


def _usual_times(texts: pa.StringArray) -> tuple[Floats, Floats] | None:
    """ISO 8601 with an hour, or whole seconds or milliseconds since 1970."""
    shortest, longest = (length.as_py() for length in pc.min_max(pc.binary_length(texts)).values())
    if shortest is None:
        return np.full(len(texts), np.nan), np.full(len(texts), np.nan)
    if shortest == longest in (10, 13) and not pc.ascii_is_decimal(texts).false_count:
        return milliseconds(texts) * 10 ** (13 - longest), np.full(len(texts), _COUNTED)
    for zone in (None, "UTC") if shortest >= len("2020-02-01 09:30") else ():
        with suppress(pa.ArrowInvalid, ValueError):
            times = milliseconds(texts.cast(pa.timestamp("us", zone))) // 1000
            if 0 <= np.nanmin(times) <= np.nanmax(times) < _LATEST:
                if zone is None:
                    return times, np.full(len(texts), np.nan)
                offsets = _stated_offsets(texts)
                return times + 1000 * offsets, offsets
    return None


def _stated_offsets(texts: pa.StringArray) -> Floats:
    def seconds(ending: str) -> Any:
        start = max(map(ending.rfind, "+-Z"))
        return _clock(read_time(f"2000-01-01 00:00{ending[start:]}"))["offset"]

    endings = pc.binary_slice(texts.view(pa.binary()), -6).view(pa.string())
    return np.array(_each(endings, seconds, pa.float64())[0])


def _clock(time: datetime | date) -> dict[str, Any]:
    if not isinstance(time, datetime):
        return {"date": time}
    offset = time.utcoffset()
    stated = _COUNTED if time.tzinfo is EPOCH else None if offset is None else offset / _SECOND
    return {"wall": (time.replace(tzinfo=None) - _SINCE) // _MILLISECOND, "offset": stated}


def _each(texts: pa.StringArray, read: Callable[[str], Any], shape: pa.DataType) -> Typed:
    """Read each distinct text once."""
    coded = texts.dictionary_encode()
    results: list[Any] = [None] * len(coded.dictionary)
    faults: list[str | None] = list(results)
    for at, text in enumerate(coded.dictionary.to_pylist()):
        try:
            if text == NOT_A_VALUE:
                raise ValueError("it holds a list or an object, not one value")
            results[at] = read(text)
        except ValueError as error:
            faults[at] = str(error)
    distinct = pa.array(results, shape), pa.array(faults, pa.string())
    return distinct[0].take(coded.indices), distinct[1].take(coded.indices)


def _any(texts: pa.StringArray, pattern: str) -> bool:
    return bool(pc.match_substring_regex(texts, pattern).true_count)
