"""A command as the entry point of a Ray job: the same options, with defaults for training."""

import sys
import time
from pathlib import Path

from platformdirs import user_data_path

from rumorray.cli.app import app, run_app
from rumorray.errors import UserError
from rumorray.storage.places import absolute, place


def run_job(command: str, model: str, *fixed: str) -> None:
    """Run `rumorray COMMAND MODEL` with the job's options, on the synthetic sample by default."""

    def job() -> None:
        arguments = [*fixed, *sys.argv[1:]]
        if "--help" not in arguments:
            arguments = with_defaults(model, arguments)
        app([command, model, *arguments], prog_name="rumorray")

    run_app(job)


def run_predict_job() -> None:
    """Run `rumorray predict`. A job's log is no place for predictions, so it needs --out."""

    def job() -> None:
        arguments = sys.argv[1:]
        if "--help" not in arguments:
            if (out := _value("--out", arguments)) is None:
                raise UserError("Give RUN DATA --out FILE.parquet.")
            _require_lasting(out)
        app(["predict", *arguments], prog_name="rumorray")

    run_app(job)


def with_defaults(model: str, arguments: list[str]) -> list[str]:
    """The arguments, with `--data` and `--out` added where they are missing."""
    from rumorray.corpus.synthetic import sample

    defaults = []
    if _value("--data", arguments) is None and _value("--posts", arguments) is None:
        defaults += ["--data", str(sample().folder)]
    if (out := _value("--out", arguments)) is None:
        runs = user_data_path("rumorray") / "runs" if _is_in_a_copy() else Path("runs")
        defaults += ["--out", str(runs / f"{model}-{time.strftime('%Y%m%d-%H%M%S')}")]
    else:
        _require_lasting(out)
    return arguments + defaults


def _require_lasting(out: str) -> None:
    if _is_in_a_copy() and place(out) != absolute(out):
        raise UserError(
            f"--out {out} would lie in Ray's temporary copy of the working folder. "
            "Give an absolute path."
        )


def _is_in_a_copy() -> bool:
    """Under --working-dir a job runs in a copy, which Ray deletes."""
    return "working_dir_files" in Path.cwd().parts


def _value(option: str, arguments: list[str]) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = argument.partition("=")
        if name == option:
            return value if equals else following
    return None
