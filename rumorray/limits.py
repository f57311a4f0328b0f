"""Sizes past which input is refused, each raised by an environment variable."""

import os
from dataclasses import dataclass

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
        allowed = max(self.value, at_least)
        if size > allowed:
            raise UserError(
                f"{what} is over the limit of {allowed:,} {self.unit}. "
                f"Set {self.variable} to raise the limit."
            )


TEXT = Limit(100_000, "characters", "RUMORRAY_MAX_TEXT")
REPOSTS = Limit(1_000_000, "reposts", "RUMORRAY_MAX_REPOSTS")
UNPACKED = Limit(1 << 30, "bytes", "RUMORRAY_MAX_UNPACKED")
