"""The commands. Each imports its work only when it runs, which keeps `--help` quick."""

import io
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

import rumorray
from rumorray.cli import display, options
from rumorray.errors import UserError

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
data_app = Typer(no_args_is_help=True, help="Look at a corpus, or make one.")
app.add_typer(data_app, name="data")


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
    local: options.Local = False,
    json: options.Json = False,
) -> None:
    """Train IDMO-SA on a synthetic sample with two Ray workers, and score two new posts."""
    with redirect_stdout(sys.stderr):
        result = rumorray.demo(out, local=local)
    if json:
        return display.show_json(result)
    display.show_training(result)
    display.say("\nTwo new posts:")
    for prediction in result["predictions"]:
        display.show_verdict(prediction)
    return display.say("\nNext: rumorray train idmo-sa --data YOUR.jsonl --out RUN")


@app.command()
def train(
    model: options.Model,
    data: options.Data,
    out: options.Out = None,
    split: options.Split = "claim",
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    gpu: options.Gpu = False,
    local: options.Local = False,
    config: options.Config = None,
    set_: options.Set = None,
    overwrite: options.Overwrite = False,
    prepare_only: options.PrepareOnly = False,
    label: options.Label = None,
    benign: options.Benign = None,
    timezone: options.Timezone = None,
    skip_broken: options.SkipBroken = False,
    json: options.Json = False,
) -> None:
    """Train a model, test it on held-out cascades, and write a run."""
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
        "timezone": timezone,
        "skip_broken": skip_broken,
    }
    with redirect_stdout(sys.stderr):
        if prepare_only:
            result, show = rumorray.prepare(model, data, **chosen), display.show_preparing
        elif out:
            run = rumorray.train(model, data, out, overwrite=overwrite, **chosen)
            result, show = run.metrics | {"run": str(run.folder)}, display.show_training
        else:
            raise UserError("Name a folder for the run with --out.")
    (display.show_json if json else show)(result)


@app.command()
def evaluate(
    run: options.Run,
    data: options.Data,
    label: options.Label = None,
    timezone: options.Timezone = None,
    skip_broken: options.SkipBroken = False,
    json: options.Json = False,
) -> None:
    """Measure a run on labelled cascades that it has not seen."""
    figures = rumorray.evaluate(
        run, data, labels=options.labels(label), timezone=timezone, skip_broken=skip_broken
    )
    (display.show_json if json else display.show_evaluation)(figures)


@app.command()
def predict(
    run: options.Run,
    data: Annotated[Path | None, Argument(metavar="[DATA]", help="Cascades to score.")] = None,
    text: Annotated[list[str] | None, Option(help="Score this text as a lone post.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add what weighed in each score.")] = False,
    timezone: options.Timezone = None,
    skip_broken: options.SkipBroken = False,
    json: Annotated[bool, Option("--json", help="Print one JSON list, not JSON Lines.")] = False,
) -> None:
    """Score cascades, and print one line of JSON for each, in their order."""
    if (data is None) == (text is None):
        raise UserError("Give either DATA or --text.")
    loaded = rumorray.load(run)
    if data is None:
        predictions = loaded.stream([{"text": one} for one in text or []], explain=explain)
    else:
        corpus = rumorray.read(data, timezone=timezone, skip_broken=skip_broken)
        with redirect_stdout(sys.stderr):
            display.show_faults(corpus.identity())
        predictions = loaded.stream(corpus, explain=explain)
    for document in [list(predictions)] if json else predictions:
        display.show_json(document, indent=None)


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


@data_app.command()
def info(
    data: options.DataArgument, timezone: options.Timezone = None, json: options.Json = False
) -> None:
    """Count the cascades, reposts and labels, and show what was repaired or rejected."""
    corpus = rumorray.read(data, timezone=timezone, skip_broken=True)
    (display.show_json if json else display.show_corpus)(corpus.info())


@data_app.command()
def synthesize(
    posts: Annotated[int, Option(help="Sources and reposts together.")],
    out: Annotated[Path, Option(metavar="CORPUS", help="The folder to write.")],
    language: Annotated[Literal["zh", "en", "mixed"], Option(help="Of the posts.")] = "mixed",
    median_reposts: Annotated[int, Option(help="The size of a typical cascade.")] = 50,
    seed: Annotated[int, Option(help="The same seed gives the same corpus.")] = 0,
    json: options.Json = False,
) -> None:
    """Invent a corpus of any size, for trying things out."""
    corpus = rumorray.synthesize(
        out, posts, language=language, median_reposts=median_reposts, seed=seed
    )
    (display.show_json if json else display.show_corpus)(corpus.info())
