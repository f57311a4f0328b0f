"""The command that compares models."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source


@reads_data
def compare(
    reading: Reading,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write, or to go on with.")],
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL...", help="Each a MODEL, or NAME=MODEL.")
    ] = None,
    data: options.Data = None,
    split: options.Split = "claim",
    folds: Annotated[int | None, Option(help="Cross-validate, instead of one split.")] = None,
    seeds: Annotated[int, Option(help="Repeat it all with seeds 0 to N - 1.")] = 1,
    config: Annotated[
        Path | None, Option(metavar="FILE.yaml", help="Variants, as `NAME: {model: …, KEY: …}`.")
    ] = None,
    set_: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="For every model that has it, or NAME:KEY=VALUE."
        ),
    ] = None,
    gpu: Annotated[bool, Option("--gpu", help="Give each training a GPU.")] = False,
    local: options.Local = False,
    label: options.Label = None,
    benign: options.Benign = None,
    json: options.Json = False,
) -> None:
    """Train several models on the same folds and seeds, and test each against the best."""
    with redirect_stdout(sys.stderr):
        results = rumorray.compare(
            models or [],
            source(data, reading),
            out,
            split=split,
            folds=folds,
            seeds=seeds,
            config=config,
            settings=options.settings(set_),
            labels=options.labels(label),
            benign=benign,
            gpu=gpu,
            local=local,
        )
    (display.show_json if json else display.show_comparison)(
        results | {"folder": options.shown(out)}
    )
