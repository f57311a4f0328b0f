"""A batch of a file's rows, whose columns are read by name, as text."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.values import storable
from rumorray.errors import UserError
from rumorray.ragged import Ints, owners_of

OUTER = "outer"  # the key under which a row finds the object that held it
NOT_A_VALUE = "\0"  # stands for a list or an object

_DEEPEST = 3


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, spaces or signs: `User ID`, `user_id` and `user.id` are one."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


@dataclass
class Rows(ABC):
    items: Any
    lines: list[int]
    files: list[int] = field(default_factory=list)  # indexes into the importer's list of names
    header: tuple[str, ...] = ()  # of objects, the first one's keys
    weight: int = 0  # roughly, in bytes
    sheet: str | None = None  # of a workbook that has several

    def __len__(self) -> int:
        return len(self.lines)

    def extend(self, more: Self) -> None:
        self.items += more.items
        self.lines += more.lines
        self.files += more.files
        self.weight += more.weight

    @property
    def names(self) -> list[str]:
        """The columns. A nested one has dots in its name."""
        return list(self.header)

    def find(self, name: str) -> str | None:
        """The column that a user means, as the file spells it."""
        if name in self.names:
            return name
        return next((own for own in self.names if plain(own) == plain(name)), None)

    def holds_lists(self, name: str) -> bool:
        return False

    @abstractmethod
    def values(self, name: str, lengths: bool = False) -> pa.StringArray:
        """A column that `find` gave. With `lengths`, a list stands for its length."""


@dataclass
class Cells(Rows):
    """Rows of a CSV file or a sheet, as lists of equal length. A number names a position."""

    def find(self, name: str) -> str | None:
        at = name.isdecimal() and 0 < int(name) <= len(self.header)
        return super().find(name) or (self.header[int(name) - 1] if at else None)

    def values(self, name: str, lengths: bool = False) -> pa.StringArray:
        if self.header.count(name) > 1:
            raise UserError(f"two columns are named {name!r}. Rename one.")
        cells = list(map(itemgetter(self.header.index(name)), self.items))
        return pc.utf8_trim_whitespace(pa.array(cells, pa.string()))


@dataclass
class Columns(Rows):
    """Rows of a Parquet file without lists, as an Arrow table. Each batch is a full one."""

    def values(self, name: str, lengths: bool = False) -> pa.StringArray:
        values = self.items[name].combine_chunks()
        with suppress(pa.ArrowException):
            if not pa.types.is_floating(values.type):
                return values.cast(pa.string())
        return _as_texts(values.to_pylist())


@dataclass
class Objects(Rows):
    """JSON objects. A dotted name leads into nested ones."""

    @classmethod
    def of(cls, items: list[dict[str, Any]], lines: list[int], weight: int) -> Self:
        return cls(items, lines, header=tuple(items[0]) if items else (), weight=weight)

    @cached_property
    def names(self) -> list[str]:
        return list(_names(self.items, _DEEPEST))

    def find(self, name: str) -> str | None:
        if found := super().find(name):
            return found
        return name if any(value is not None for value in self.raw(name)) else None

    def holds_lists(self, name: str) -> bool:
        return any(isinstance(value, list) for value in self.raw(name))

    def values(self, name: str, lengths: bool = False) -> pa.StringArray:
        values = self.raw(name)
        return _as_texts([len(v) if type(v) is list else v for v in values] if lengths else values)

    def raw(self, name: str) -> list[Any]:
        values = [item.get(name) for item in self.items]
        if "." in name and values.count(None) == len(values):  # the dots are no part of a key
            values = self.items
            for key in name.split("."):
                values = [v.get(key) if type(v) is dict else v and _step(v, key) for v in values]
            return [value if value != [] else None for value in values]
        return values

    def inside(self, name: str) -> tuple["Objects", Ints, int]:
        """What a column holds, as rows; the row of each; and how many values were no posts."""
        held = [v if type(v) is list else [] if v is None else [v] for v in self.raw(name)]
        owners = owners_of(np.array([len(values) for values in held], np.int64))
        found = [{"text": v} if type(v) is str else v for v in chain.from_iterable(held)]
        posts = np.array([type(value) is dict for value in found], bool)
        items, owners = [value for value in found if type(value) is dict], owners[posts]
        inner = Objects.of(items, np.take(self.lines, owners).tolist(), self.weight)
        inner.files = np.take(self.files, owners).tolist()
        return inner, owners, len(found) - len(items)


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it. A float too large to be exact keeps its exponent."""
    if isinstance(value, float):
        if value != value:
            return None
        return f"{value:e}" if abs(value) >= 2**53 else repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return value.decode()
        return value.hex()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | dict):
        return NOT_A_VALUE if value else None
    return None if value is None else storable(str(value))


def _as_texts(values: list[Any]) -> pa.StringArray:
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({str}, {int}, {bool}, set()):
            return pa.array(values).cast(pa.string())
    except (OverflowError, UnicodeError):
        pass
    return pa.array(list(map(as_text, values)), pa.string())


def _step(values: Any, key: str) -> Any:
    """Into a list: by position, else to the item whose `type` is the key, else into the first."""
    if type(values) is not list:
        return None
    if key.isdecimal():
        return values[int(key)] if int(key) < len(values) else None
    objects = [item for item in values if type(item) is dict]
    typed = next((item for item in objects if item.get("type") == key), None)
    return typed or (objects[0].get(key) if objects else None)


def _names(objects: list[dict[str, Any]], depth: int) -> Iterator[str]:
    for key in dict.fromkeys(chain.from_iterable(objects)):
        first = next((item[key] for item in objects if item.get(key) is not None), None)
        if type(first) is not dict:
            yield key
        elif depth > 1 and key != OUTER:
            inner = [item[key] for item in objects if type(item.get(key)) is dict]
            yield from (f"{key}.{name}" for name in _names(inner, depth - 1))
