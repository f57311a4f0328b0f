"""The rows of a comparison: models, or named variants of one, with their settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rumorray.errors import UserError
from rumorray.models.catalog import find_model
from rumorray.models.contract import DetectorSettings
from rumorray.settings import read_settings
from rumorray.storage.places import Location, place

MAJORITY = "majority"

_NAME = re.compile(r"\w[\w.+-]{0,59}")


@dataclass(frozen=True)
class Variant:
    name: str
    model: str
    settings: DetectorSettings


def resolve_variants(
    models: Sequence[str], config: Location | None, settings: Mapping[str, Any]
) -> list[Variant]:
    """Each of `models` is MODEL or NAME=MODEL, and `config` holds `NAME: {model, settings…}`.

    A key of `settings` is NAME:KEY, or a bare KEY for every model that has that setting.
    """
    rows = _rows(models, read_settings(place(config)) if config else {})
    unused, variants = dict.fromkeys(settings), []
    for name, (model, own) in rows.items():
        kind = find_model(model).settings_type
        known = [setting for setting, _, _ in kind().describe()]
        shared = {key: settings[key] for key in settings if _is_among(key, known)}
        named = {key: settings[key] for key in settings if key.startswith(f"{name}:")}
        for key in shared | named:
            unused.pop(key, None)
        named = {key.partition(":")[2]: value for key, value in named.items()}
        try:
            variants.append(Variant(name, model, kind.resolve(own, shared, named)))
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
    if key := next(iter(unused), ""):
        raise UserError(
            f"--set {key} fits none of {', '.join(rows)}. Write NAME:KEY=VALUE for one of them; "
            "`rumorray models MODEL` lists the keys."
        )
    return variants


def _rows(models: Sequence[str], listed: dict[Any, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    listed = {str(name): entry or {} for name, entry in listed.items()}
    for name, entry in listed.items():
        if not isinstance(entry, dict):
            raise UserError(f"In --config, write `{name}: {{model: MODEL, SETTING: VALUE}}`.")
    rows: dict[str, tuple[str, dict[str, Any]]] = {}
    given = [item.partition("=")[::2] for item in models]
    for name, model in [*given, *((name, "") for name in listed if name not in dict(given))]:
        if not _NAME.fullmatch(name) or name.lower() in (MAJORITY, *map(str.lower, rows)):
            raise UserError(
                f"{name!r} cannot name a row. Give each its own plain word, as in big=idmo-sa."
            )
        own = dict(listed.get(name, {}))
        from_file = own.pop("model", name)
        rows[name] = (model or str(from_file), own)
    if not rows:
        raise UserError("Name the models to compare, or a --config that lists them.")
    return rows


def _is_among(key: str, known: list[str]) -> bool:
    return any(setting == key or setting.startswith(f"{key}.") for setting in known)
