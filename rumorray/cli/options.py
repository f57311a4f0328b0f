"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rumorray.errors import UserError

_DATA = "A corpus, or any file, folder or archive of posts."
READING = "Reading the data"

SplitKind = Literal["claim", "random", "time", "event", "given"]

Model = Annotated[str, Argument(metavar="MODEL", help="One of those that `rumorray models` lists.")]
Run = Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote, or a registry.")]
DataArgument = Annotated[Path | None, Argument(metavar="[DATA]", help=_DATA)]
Data = Annotated[Path | None, Option("--data", metavar="DATA", help=_DATA)]
Out = Annotated[Path | None, Option("--out", metavar="RUN", help="The folder to write the run to.")]
Split = Annotated[
    SplitKind,
    Option(
        help="`claim` keeps near-duplicates on one side; `random` is the papers' and flatters; "
        "`time` tests on the newest; `event` leaves events out; `given` is the corpus's own."
    ),
]
Seed = Annotated[int, Option(help="Fixes the split and the training.")]
Workers = Annotated[int, Option(help="Ray Train workers.")]
Gpu = Annotated[bool, Option("--gpu", help="Give each worker a GPU.")]
Local = Annotated[bool, Option("--local", help="Run in this process, without Ray.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run at --out, if any.")]
PrepareOnly = Annotated[
    bool, Option("--prepare-only", help="Only fill the cache, so that training starts at once.")
]
Config = Annotated[Path | None, Option(metavar="FILE.yaml", help="Settings, as YAML.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting; `rumorray models MODEL` lists them."),
]
Label = Annotated[
    list[str] | None,
    Option(
        "--label",
        metavar="VALUE=CLASS",
        help="Rename a label, or leave it out with VALUE=drop.",
        rich_help_panel=READING,
    ),
]
Benign = Annotated[
    str | None,
    Option(metavar="CLASS", help="The benign class, if not non-rumor.", rich_help_panel=READING),
]
Port = Annotated[int, Option(help="The server's port; 0 takes any free one.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]


def labels(given: list[str] | None) -> dict[str, str]:
    return pairs(given, "--label takes VALUE=CLASS")


def settings(given: list[str] | None) -> dict[str, Any]:
    from rumorray.settings import parse_value

    texts = pairs(given, "--set takes KEY=VALUE")
    return {key: parse_value(value, f"--set {key}") for key, value in texts.items()}


def pairs(given: list[str] | None, usage: str, may_be_empty: bool = False) -> dict[str, str]:
    found = {}
    for pair in given or []:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and (value or may_be_empty)):
            raise UserError(f"{usage}, not {pair!r}.")
        found[key] = value
    return found


def shown(given: Path) -> str:
    """An argument as the user wrote it: a Path has lost one of the slashes of s3://."""
    from rumorray.storage.places import place

    return str(place(given))
