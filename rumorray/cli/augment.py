"""The command that shows CEDA at work."""

import sys
from contextlib import redirect_stdout
from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source


@reads_data
def augment(
    reading: Reading,
    data: options.DataArgument = None,
    text: Annotated[list[str] | None, Option(help="Show each operation on this text.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the extended table and all copies here.")
    ] = None,
    split: options.Split = "claim",
    seed: options.Seed = 0,
    local: options.Local = False,
    config: options.Config = None,
    set_: options.Set = None,
    label: options.Label = None,
    benign: options.Benign = None,
    json: options.Json = False,
) -> None:
    """Show the copies that `ceda-mtl` makes of a text, or of a corpus's training split."""
    with redirect_stdout(sys.stderr):
        result = rumorray.augment(
            source(data, reading) if data or reading["posts"] else None,
            text or (),
            out,
            split=split,
            seed=seed,
            local=local,
            config=config,
            settings=options.settings(set_),
            labels=options.labels(label),
            benign=benign,
        )
    if json:
        return display.show_json(result)
    return _show(result, out)


def _show(result: display.Result, out: Path | None) -> None:
    for original, copies in groupby(result["examples"], lambda example: example["original"]):
        rows = [(example["operation"], example["copy"]) for example in copies]
        display.table(None, [("original", original), *rows])
        display.say()
    if classes := result["classes"].items():
        counts = [(name, f"{of['posts']:,}", f"{of['copies']:,}") for name, of in classes]
        display.table(("Class", "Training posts", "Copies"), counts)
        display.say()
    display.say(
        f"The extended table has {result['table_words']:,} words, and the thesaurus "
        f"{result['thesaurus_words']:,}."
    )
    if not (result["table_words"] or result["thesaurus_words"]):
        display.say("To insert and replace words, give DATA or --set augment.thesaurus=FILE.")
    if out and result["table_words"]:
        table = options.shown(out / "synonyms.txt")
        display.say(f"To train with your edits, pass --set augment.table={table}.")
