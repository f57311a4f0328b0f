"""A search space: plain data, checked against a model's settings, as Optuna's distributions."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rumorray.errors import UserError
from rumorray.models.contract import DetectorSettings
from rumorray.settings import describe_error

Point = dict[str, float]  # as Optuna sees a trial: a number in a range, or a choice's index

_FORM = "a list of choices, or {low: …, high: …} with `log: true` or a `step` if you like"


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    low: float
    high: float
    log: bool = False
    step: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("log needs a low above 0, and takes no step")
        if self.step is not None and not 0 < self.step <= self.high - self.low:
            raise ValueError("step must be above 0, and fit between low and high")
        return self


@dataclass(frozen=True)
class SearchSpace:
    dimensions: dict[str, list[Any] | Range]
    whole: frozenset[str]  # the settings that take whole numbers only

    @classmethod
    def checked(
        cls, space: Mapping[str, Any], kind: type[DetectorSettings], given: Mapping[str, Any]
    ) -> Self:
        """Each choice, and each end of a range, must be valid beside the given settings."""
        dimensions, whole = dict(_dimensions(space)), set()
        for name, dimension in dimensions.items():
            if name in given:
                raise UserError(f"{name} is both set and searched. Take it out of one of them.")
            ends = dimension if isinstance(dimension, list) else [dimension.low, dimension.high]
            for value in ends:
                try:
                    settings = kind.resolve(given, {name: value})
                except UserError as error:
                    raise UserError(f"In the search space: {error}") from None
            if type(settings.value_of(name)) is int:
                whole.add(name)
                if isinstance(dimension, Range) and (dimension.step or 1) % 1:
                    raise UserError(f"In the search space: {name} needs a whole step.")
        return cls(dimensions, frozenset(whole))

    def distributions(self) -> dict[str, BaseDistribution]:
        with warnings.catch_warnings(action="ignore"):  # of a step that stops short of `high`
            return {name: self._distribution(name) for name in self.dimensions}

    def settings_at(self, point: Point) -> dict[str, Any]:
        return {name: self._value(name, point[name]) for name in self.dimensions}

    def plain(self) -> dict[str, Any]:
        return {
            name: one if isinstance(one, list) else one.model_dump(exclude_defaults=True)
            for name, one in self.dimensions.items()
        }

    def _distribution(self, name: str) -> BaseDistribution:
        one = self.dimensions[name]
        if isinstance(one, list):
            return CategoricalDistribution(range(len(one)))
        if name in self.whole:
            return IntDistribution(int(one.low), int(one.high), one.log, int(one.step or 1))
        return FloatDistribution(one.low, one.high, one.log, one.step)

    def _value(self, name: str, number: float) -> Any:
        one = self.dimensions[name]
        if isinstance(one, list):
            return one[int(number)]
        if name in self.whole:
            return int(number)
        # Short enough to type again.
        return min(max(float(f"{number:.{12 if one.step else 3}g}"), one.low), one.high)


def _dimensions(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Groups of settings may nest here, as they do in a config."""
    for key, value in space.items():
        name = f"{prefix}{key}"
        if isinstance(value, list | tuple) and value:
            yield name, list(value)
        elif not isinstance(value, Mapping) or not value:
            raise UserError(f"In the search space, {name} needs {_FORM}.")
        elif value.keys() & Range.model_fields.keys():
            try:
                yield name, Range.model_validate(value)
            except ValidationError as error:
                why = describe_error(error.errors()[0])
                raise UserError(f"In the search space, {name}: {why}. It needs {_FORM}.") from None
        else:
            yield from _dimensions(value, f"{name}.")
