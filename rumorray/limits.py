"""Sizes past which input is refused, each raised by an environment variable."""

import os
from dataclasses import dataclass
from pathlib import Path

from rumorray.errors import UserError


@dataclass(frozen=True)
class Limit:
    """The most of something that one input may hold."""

    default: int
    unit: str
    variable: str

    @property
    def value(self) -> int:
        given = os.environ.get(self.variable, str(self.default))
        if not given.isdecimal():
            raise UserError(f"{self.variable} must be a whole number, not {given!r}.")
        return int(given)

    def check(self, size: int, what: str, at_least: int = 0) -> None:
        """Refuse `what` if its size passes both the limit and `at_least`."""
        if size > max(self.value, at_least):
            raise UserError(self.refusal(what, at_least))

    def refusal(self, what: str, at_least: int = 0) -> str:
        return (
            f"{what} is over the limit of {max(self.value, at_least):,} {self.unit}. "
            f"Set {self.variable} to raise the limit."
        )


TEXT = Limit(100_000, "characters", "RUMORRAY_MAX_TEXT")
REPOSTS = Limit(1_000_000, "reposts", "RUMORRAY_MAX_REPOSTS")
UNPACKED = Limit(1 << 30, "bytes", "RUMORRAY_MAX_UNPACKED")
BODY = Limit(32 << 20, "bytes", "RUMORRAY_MAX_BODY")
RECORDS = Limit(1000, "records", "RUMORRAY_MAX_RECORDS")
HELD = Limit(100_000, "posts", "RUMORRAY_MAX_HELD")

_MOST_GROWTH = 100


def most_unpacked(packed: Path) -> int:
    """The bytes that an archive may unpack to."""
    return max(UNPACKED.value, _MOST_GROWTH * packed.stat().st_size)
