"""Times, in the spellings that people and programs write. What is ambiguous is never guessed."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from rumorray.corpus.values import quoted
from rumorray.errors import UserError

DateOrder = Literal["day-first", "month-first", "year-first"]

ASK_ZONE = "name the clock with --timezone: Asia/Shanghai for Weibo, UTC for Twitter's API."
EPOCH = timezone(timedelta(), "epoch")  # the zone of a count of seconds, which names no clock

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII)
_NUMBER = re.compile(r"\d+(\.\d*)?(e\+?\d+)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d)?)?")
_SHORT_DATE = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)\b")
_LONG_DATE = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})[日号]?")
_CLOCK = re.compile(
    r"[ ,t]*(上午|下午)? ?(\d{1,2})[:时点](\d\d)分?(?::?(\d\d)秒?(?:[.,](\d+))?)? ?([ap]m)?"
    r" ?(z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?"
)
_TWITTER = re.compile(r"[a-z]{3} ([a-z]{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_time(text: str, order: DateOrder | None = None) -> datetime | date:
    """An instant, a time on an unnamed clock, or a date without an hour.

    Raises ValueError if the text is none of them, and UserError if it needs an `order`.
    """
    try:
        if _ISO.fullmatch(text):  # the records' own spelling, and so worth a short cut
            time: datetime | date = datetime.fromisoformat(text)
        else:
            time = _parse(unicodedata.normalize("NFKC", text).strip().lower(), order)
        if 1970 <= time.year < 9999:
            return time
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{quoted(text)} is not a date with a year, nor seconds since 1970")


def shown_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a column proves by a number above 12, unless it proves both."""
    dates = [found for found in map(_SHORT_DATE.match, texts) if found and len(found[3]) == 4]
    day_first, month_first = (any(int(found[at]) > 12 for found in dates) for at in (1, 2))
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def parse_zone(name: str | None) -> tzinfo | None:
    """The time zone that `Asia/Shanghai` or `+08:00` names."""
    if name is None:
        return None
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise UserError(f"{name!r} is no time zone. Write it as Asia/Shanghai or +08:00.") from None


def _parse(text: str, order: DateOrder | None) -> datetime | date:
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in compact.groups())
        time = datetime(year, month, day, hour, minute, second)
        return time if compact[4] else time.date()
    if _NUMBER.fullmatch(text):
        return _from_epoch(float(text))
    if twitter := _TWITTER.fullmatch(text):
        name, day_of_month, clock, offset, year_text = twitter.groups()
        iso = f"{year_text}-{_MONTHS.index(name) + 1:02}-{day_of_month}T{clock}{offset}"
        return datetime.fromisoformat(iso)
    if found := _LONG_DATE.match(text):
        return _with_clock(date(*map(int, found.groups())), text[found.end() :])
    if found := _SHORT_DATE.match(text):
        return _with_clock(_short_date(found, order), text[found.end() :])
    return _from_words(text)


def _from_epoch(count: float) -> datetime:
    """Seconds, or a thousandth, millionth or billionth of one, told apart by size."""
    if not 1e8 <= count < 1e19:  # a smaller number is a delay, or a spreadsheet's count of days
        raise ValueError
    while count >= 1e11:
        count /= 1000
    return datetime.fromtimestamp(round(count, 3), EPOCH)


def _short_date(found: re.Match[str], order: DateOrder | None) -> date:
    first, second, third = map(int, found.groups())
    if order is None and (first != second or len(found[3]) == 2):
        raise UserError(
            f"the date {found[0]} can be read in more than one way. Write it as 2020-02-01, or "
            "pass --dates day-first, month-first or year-first."
        )
    if order == "year-first":
        return date(2000 + first, second, third)
    day, month = (first, second) if order == "day-first" else (second, first)
    return date(third + 2000 * (third < 100), month, day)


def _with_clock(day: date, text: str) -> datetime | date:
    if not text:
        return day
    if not (clock := _CLOCK.fullmatch(text)):
        raise ValueError
    before, hour, minute, second, fraction, after, utc, offset = clock.groups()
    if before or after:
        hour = int(hour) % 12 + 12 * ((before or after) in ("下午", "pm"))
    seconds, zone = f"{second or '00'}.{fraction or 0}", offset or ("Z" if utc else "")
    return datetime.fromisoformat(f"{day}T{int(hour):02}:{minute}:{seconds}{zone}")


def _from_words(text: str) -> datetime | date:
    """A date whose month is a word. Two defaults show which parts dateutil had to invent."""
    from dateutil import parser

    if not any(month in text for month in _MONTHS) or not re.search(r"\b\d{4}\b", text):
        raise ValueError
    # dateutil reads "GMT+8" as eight hours behind, and a zone's name by this machine's zone.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])", "", text.upper())
    with warnings.catch_warnings(action="ignore"):
        one, other = (
            parser.parse(text, default=datetime(2000 + at, 1, 1 + at, at), tzinfos=_stated_zone)
            for at in (0, 1)
        )
    if one.date() != other.date():
        raise ValueError
    time: datetime = one
    return time if one.hour == other.hour else time.date()


def _stated_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:  # such as CST, which is both China's and Chicago's
        raise ValueError
    return offset
