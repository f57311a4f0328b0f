"""A command as the entry point of a Ray job: the same options, and none of them required."""

import sys
import time
from pathlib import Path

from platformdirs import user_data_path

from rumorray.cli.app import app, run_app
from rumorray.errors import UserError


def run_job(command: str, model: str, *fixed: str) -> None:
    """Run `rumorray COMMAND MODEL` with the job's options, on the synthetic sample by default."""

    def job() -> None:
        arguments = [*fixed, *sys.argv[1:]]
        if "--help" not in arguments:
            arguments = with_defaults(model, arguments)
        app([command, model, *arguments], prog_name="rumorray")

    run_app(job)


def with_defaults(model: str, arguments: list[str]) -> list[str]:
    """The arguments, with `--data` and `--out` added where they are missing."""
    from rumorray.corpus.synthetic import sample

    defaults = []
    if _value("--data", arguments) is None and _value("--posts", arguments) is None:
        defaults += ["--data", str(sample().folder)]
    # Under --working-dir a job runs in a copy, which Ray deletes.
    in_copy = "working_dir_files" in Path.cwd().parts
    out = _value("--out", arguments)
    if out is None:
        runs = user_data_path("rumorray") / "runs" if in_copy else Path("runs")
        defaults += ["--out", str(runs / f"{model}-{time.strftime('%Y%m%d-%H%M%S')}")]
    elif in_copy and not Path(out).is_absolute():
        raise UserError(
            f"--out {out} would lie in Ray's temporary copy of the working folder. "
            "Give an absolute path."
        )
    return arguments + defaults


def _value(option: str, arguments: list[str]) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = argument.partition("=")
        if name == option:
            return value if equals else following
    return None
