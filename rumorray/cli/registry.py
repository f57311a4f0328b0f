"""The commands of a registry."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source

_Registry = Annotated[Path, Argument(metavar="REGISTRY", help="The folder that `promote` wrote.")]


@reads_data
def promote(
    reading: Reading,
    run: options.Run,
    registry: Annotated[Path, Option(metavar="DIR", help="The registry, which may be new.")],
    data: Annotated[
        Path | None,
        Option("--data", metavar="DATA", help="Refuse a run that is worse than the current on it."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Promote it even so.")] = False,
    label: options.Label = None,
    json: options.Json = False,
) -> None:
    """Make a run the current one of a registry, which keeps the earlier ones."""
    given = source(data, reading) if data or reading["posts"] else None
    labels = options.labels(label)
    _show(rumorray.promote(run, registry, data=given, labels=labels, force=force), json)


def rollback(
    registry: _Registry,
    to: Annotated[int | None, Option(metavar="N", help="This version instead.")] = None,
    json: options.Json = False,
) -> None:
    """Make a registry's previous version current again."""
    _show(rumorray.rollback(registry, to), json)


def versions(registry: _Registry, json: options.Json = False) -> None:
    """List a registry's versions."""
    _show(rumorray.versions(registry), json)


def _show(registry: display.Result, json: bool) -> None:
    if json:
        return display.show_json(registry)
    rows = (
        (
            f"{version['number']}{' (current)' * (version['number'] == registry['current'])}",
            version["model"],
            version["promoted"],
            "{macro_f1:.3f} against {macro_f1_before:.3f}".format(**check) if check else "",
        )
        for version in registry["versions"]
        for check in [version["check"]]
    )
    return display.table(("Version", "Model", "Promoted", "Macro-F1 at promotion"), rows)
