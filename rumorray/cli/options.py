"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from rumorray.errors import UserError

_DATA = "A corpus, a .jsonl file of records, or CED as a folder or an archive."
_READING = "Reading the data"

Model = Annotated[str, Argument(metavar="MODEL", help="One of those that `rumorray models` lists.")]
Run = Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote.")]
DataArgument = Annotated[Path, Argument(metavar="DATA", help=_DATA)]
Data = Annotated[Path, Option("--data", metavar="DATA", help=_DATA)]
Out = Annotated[Path | None, Option("--out", metavar="RUN", help="The folder to write the run to.")]
Split = Annotated[
    Literal["claim", "random"],
    Option(help="`claim` keeps near-duplicates on one side; `random` is the papers' and flatters."),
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
        rich_help_panel=_READING,
    ),
]
Benign = Annotated[
    str | None,
    Option(metavar="CLASS", help="The benign class, if not non-rumor.", rich_help_panel=_READING),
]
Timezone = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="Of times without a UTC offset: Asia/Shanghai, or +08:00.",
        rich_help_panel=_READING,
    ),
]
SkipBroken = Annotated[
    bool,
    Option("--skip-broken", help="Go on without unreadable records.", rich_help_panel=_READING),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]


def labels(given: list[str] | None) -> dict[str, str]:
    return _pairs(given, "--label takes VALUE=CLASS")


def settings(given: list[str] | None) -> dict[str, Any]:
    from rumorray.settings import parse_value

    pairs = _pairs(given, "--set takes KEY=VALUE")
    return {key: parse_value(value, f"--set {key}") for key, value in pairs.items()}


def _pairs(given: list[str] | None, usage: str) -> dict[str, str]:
    pairs = {}
    for pair in given or []:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not key or not value:
            raise UserError(f"{usage}, not {pair!r}.")
        pairs[key] = value
    return pairs
