"""The commands. Each imports its work only when it runs, which keeps `--help` quick."""

import io
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import rumorray
from rumorray.cli import claims as claims_commands
from rumorray.cli import data as data_commands
from rumorray.cli import display, options, registry
from rumorray.cli import serve as server
from rumorray.cli.augment import augment
from rumorray.cli.compare import compare
from rumorray.cli.predict import predict
from rumorray.cli.reading import Reading, reads_data, source
from rumorray.cli.train import evaluate, train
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


for _command in (
    train,
    evaluate,
    predict,
    compare,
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
