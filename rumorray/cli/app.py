"""The commands. Each imports its work only when it runs, which keeps `--help` quick."""

import io
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import rumorray
from rumorray.cli import claims as claims_commands
from rumorray.cli import data as data_commands
from rumorray.cli import display, options, registry
from rumorray.cli import serve as server
from rumorray.cli.augment import augment
from rumorray.cli.predict import predict
from rumorray.cli.reading import Reading, reads_data, source
from rumorray.cli.tune import tune
from rumorray.errors import UserError

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.add_typer(data_commands.app, name="data")
app.add_typer(claims_commands.app, name="claims")


def main() -> None:
    run_app(app)


def run_app(application: Callable[[], object]) -> None:
    """Run a command, and turn a user's mistake into one message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Being stopped unwinds as Ctrl-C does, so that nothing half-written stays.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        application()
    except (UserError, OSError) as error:
        print(display.harmless(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)


def _show_version(asked: bool) -> None:
    if asked:
        print(rumorray.__version__)
        raise Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    """Tell, as early as the evidence allows, whether a spreading post is a rumor."""


@app.command()
def demo(
    out: Annotated[Path | None, Option(metavar="RUN", help="Keep the run here.")] = None,
    serve: Annotated[
        bool, Option("--serve", help="End on the review page, with cascades coming in.")
    ] = False,
    port: options.Port = 8000,
    local: options.Local = False,
    json: options.Json = False,
) -> None:
    """Train IDMO-SA on a synthetic sample with two Ray workers, and score two new posts."""
    if serve:
        if local:
            raise UserError("The server runs on Ray. Drop either --serve or --local.")
        return server.serve_demo(out, port, json)
    with redirect_stdout(sys.stderr):
        result = rumorray.demo(out, local=local)
    if json:
        return display.show_json(result)
    display.show_demo(result)
    return display.say("\nNext: rumorray train anytime --data YOUR.csv --out RUN")


@app.command()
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


@app.command()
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


app.command()(predict)


@app.command()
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


for _command in (
    tune,
    augment,
    registry.promote,
    registry.rollback,
    registry.versions,
    server.serve,
    server.replay,
):
    app.command()(_command)


@app.command()
@reads_data
def learn_topics(
    reading: Reading,
    run: options.Run,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to write the new run to.")],
    data: options.Data = None,
    json: options.Json = False,
) -> None:
    """Add posts with a topic to a `two-step` run's second step, without training it again."""
    lesson = rumorray.learn_topics(run, source(data, reading), out)
    (display.show_json if json else display.show_topics)(lesson)


@app.command()
def models(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="Show its settings.")] = None,
    json: options.Json = False,
) -> None:
    """List the models, or the settings of one."""
    from rumorray.models.catalog import describe_model

    if model:
        (display.show_json if json else display.show_model)(describe_model(model))
    else:
        (display.show_json if json else display.show_models)(rumorray.list_models())
