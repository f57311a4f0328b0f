"""The command that runs a sweep."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source


@reads_data
def tune(
    reading: Reading,
    study: Annotated[str, Argument(metavar="STUDY", help="`lambda`, `sensitivity` or a model.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write, or to go on with.")],
    data: options.Data = None,
    trials: Annotated[int | None, Option(help="Of Optuna's search; 20 unless given.")] = None,
    space: Annotated[
        Path | None, Option(metavar="FILE.yaml", help="What to search, instead of the default.")
    ] = None,
    objective: Annotated[
        list[str] | None, Option(metavar="METRIC", help="One or several; macro_f1 unless given.")
    ] = None,
    constraint: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Such as 'early_rate<=0.2'.")
    ] = None,
    no_prune: Annotated[bool, Option("--no-prune", help="Let every trial finish.")] = False,
    step: Annotated[float | None, Option(help="Of the λ grid; 0.1 unless given.")] = None,
    split: options.Split = "claim",
    seed: options.Seed = 0,
    workers: Annotated[int, Option(help="Ray Train workers for each trial.")] = 1,
    gpu: options.Gpu = False,
    local: options.Local = False,
    config: options.Config = None,
    set_: options.Set = None,
    label: options.Label = None,
    benign: options.Benign = None,
    json: options.Json = False,
) -> None:
    """Search a model's settings, or run a study of IDMO-SA. Trials see only validation."""
    with redirect_stdout(sys.stderr):
        results = rumorray.tune(
            study,
            source(data, reading),
            out,
            trials=trials,
            space=space,
            objectives=objective or (),
            constraints=constraint or (),
            prune=not no_prune,
            step=step,
            split=split,
            seed=seed,
            workers=workers,
            gpu=gpu,
            local=local,
            config=config,
            settings=options.settings(set_),
            labels=options.labels(label),
            benign=benign,
        )
    (display.show_json if json else display.show_study)(results | {"folder": options.shown(out)})
