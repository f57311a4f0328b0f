"""Typed settings, filled from a YAML file and from KEY=VALUE overrides."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
)
from pydantic_core import ErrorDetails

from rumorray.errors import UserError
from rumorray.storage.places import Place, absolute

# Absolute, so that it names the same file on a worker and in a run's config.
File = Annotated[
    Place, PlainValidator(lambda given: _as_file(given)), PlainSerializer(str, when_used="always")
]

# What `tune` searches. Each setting has a list of choices, or {low, high} with `log` or a `step`.
Space = dict[str, list[Any] | dict[str, Any]]


class Settings(BaseModel):
    """A group of settings. Groups nest, and `text.min_count` names a nested setting."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def resolve(cls, *layers: Mapping[str, Any]) -> Self:
        """The defaults under each layer in turn. Keys may be nested or dotted."""
        nested = cls().model_dump()
        known = [name for name, _ in dotted(nested)]
        given = {name: value for layer in layers for name, value in dotted(layer)}
        for name, value in (cls.implied(given) | given).items():
            if name not in known:
                raise UserError(_unknown(name, known))
            *groups, leaf = name.split(".")
            group = nested
            for part in groups:
                group = group[part]
            group[leaf] = value
        try:
            return cls.model_validate(nested)
        except ValidationError as error:
            raise UserError(f"Bad setting: {describe_error(error.errors()[0])}.") from None

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that follow from what is given, such as a preset's. Keys are dotted."""
        return {}

    def value_of(self, name: str) -> Any:
        """A setting by its dotted name, as JSON would hold it."""
        return dict(dotted(self.model_dump(mode="json")))[name]

    def describe(self) -> Iterator[tuple[str, Any, str]]:
        """The dotted name, value and meaning of every setting."""
        values = self.model_dump(mode="json")
        for name, field in type(self).model_fields.items():
            if isinstance(group := getattr(self, name), Settings):
                for inner, value, meaning in group.describe():
                    yield f"{name}.{inner}", value, meaning
            else:
                yield name, values[name], " ".join((field.description or "").split())


def default(parent: type[Settings], name: str, value: Any) -> Any:
    """An inherited setting with another default, and the same meaning and limits."""
    inherited = parent.model_fields[name]
    field: Any = Field(value, description=inherited.description)
    field.metadata = list(inherited.metadata)
    return field


def as_several(given: Any) -> Any:
    """Lets one value stand for a list of one."""
    return given if isinstance(given, list | tuple) else [given]


def read_settings(path: Place) -> dict[str, Any]:
    """The mapping that a YAML file holds."""
    content = parse_value(path.read_bytes(), str(path)) or {}
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form `setting: value`.")
    return content


def parse_value(text: str | bytes, where: str) -> Any:
    """A value written in YAML: `3`, `true`, `[0.6, 0.2, 0.2]`."""
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{where} is not valid YAML: {error}") from None


def describe_error(error: ErrorDetails) -> str:
    """One of pydantic's complaints, as `field: what is wrong`."""
    message = error["msg"].removeprefix("Value error, ")
    field = ".".join(map(str, error["loc"]))
    return f"{field}: {message}" if field else message


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _as_file(given: Any) -> Place:
    if not isinstance(given, str | Place):
        raise ValueError("must be the name of a file")
    return absolute(given)


def _unknown(name: str, known: list[str]) -> str:
    close = [other for other in known if other.endswith(f".{name}")]
    close += get_close_matches(name, known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(known)}."
    return f"There is no setting {name!r}. {remedy}"
