"""The commands that train a model and measure it."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source
from rumorray.errors import UserError


@reads_data
def train(
    reading: Reading,
    model: options.Model,
    data: options.Data = None,
    out: options.Out = None,
    split: options.Split = "claim",
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    gpu: options.Gpu = False,
    local: options.Local = False,
    config: options.Config = None,
    set_: options.Set = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on from an interrupted training's last epoch.")
    ] = False,
    prepare_only: options.PrepareOnly = False,
    label: options.Label = None,
    benign: options.Benign = None,
    json: options.Json = False,
) -> None:
    """Train a model, test it on held-out cascades, and write a run."""
    given = source(data, reading)
    chosen: dict[str, Any] = {
        "split": split,
        "seed": seed,
        "workers": workers,
        "gpu": gpu,
        "local": local,
        "config": config,
        "settings": options.settings(set_),
        "labels": options.labels(label),
        "benign": benign,
    }
    with redirect_stdout(sys.stderr):
        if prepare_only:
            result, show = rumorray.prepare(model, given, **chosen), display.show_preparing
        elif out:
            run = rumorray.train(model, given, out, overwrite=overwrite, resume=resume, **chosen)
            result, show = run.metrics | {"run": str(run.folder)}, display.show_training
        else:
            raise UserError("Name a folder for the run with --out.")
    (display.show_json if json else show)(result)


@reads_data
def evaluate(
    reading: Reading,
    run: options.Run,
    data: options.Data = None,
    label: options.Label = None,
    json: options.Json = False,
) -> None:
    """Measure a run on labelled cascades that it has not seen."""
    figures = rumorray.evaluate(run, source(data, reading), labels=options.labels(label))
    (display.show_json if json else display.show_evaluation)(figures)
