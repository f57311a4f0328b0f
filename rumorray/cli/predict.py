"""The command that scores cascades."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source
from rumorray.errors import UserError


@reads_data
def predict(
    reading: Reading,
    run: Annotated[
        Path | None,
        Argument(metavar="RUN", help="A run or a registry. --claims needs none."),
    ] = None,
    data: Annotated[Path | None, Argument(metavar="[DATA]", help="Cascades to score.")] = None,
    text: Annotated[list[str] | None, Option(help="Score this text as a lone post.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.parquet", help="Score on Ray Data, into this file.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file, if any.")] = False,
    local: options.Local = False,
    explain: Annotated[bool, Option("--explain", help="Add what weighed in each score.")] = False,
    claims: Annotated[
        Path | None, Option(metavar="STORE", help="Also match each source with known claims.")
    ] = None,
    rumor_share: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Show probabilities for this share of rumors. Label and triage stay.",
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON document, not lines.")] = False,
) -> None:
    """Score cascades in their order: a line of JSON for each, or a row of --out."""
    from rumorray.runs.folder import names_a_run
    from rumorray.storage.places import place

    if claims and run and not (data or text or reading["posts"] or names_a_run(place(run))):
        run, data = None, run
    if bool(data or reading["posts"]) == bool(text):
        raise UserError("Give either DATA or --text.")
    if not run and (not claims or explain or out or rumor_share is not None):
        raise UserError("Name a RUN. Without one, only --claims can be used.")
    if overwrite and not out:
        raise UserError("--overwrite is for the file of --out.")
    chosen: dict[str, Any] = {"explain": explain, "claims": claims, "rumor_share": rumor_share}
    loaded = rumorray.load(run) if run else None
    cascades: Any = [{"text": one} for one in text or ()]
    if not text:
        cascades = rumorray.read(source(data, reading))
        with redirect_stdout(sys.stderr):
            display.show_faults(cascades.identity())

    if loaded and out:
        with redirect_stdout(sys.stderr):
            done = rumorray.predict(
                loaded, cascades, out, overwrite=overwrite, local=local, **chosen
            )
        return display.show_json(done) if json else _show_written(done)
    if loaded:
        predictions = loaded.stream(cascades, **chosen)
    else:
        predictions = rumorray.Claims(chosen["claims"]).stream(cascades)
    for document in [list(predictions)] if json else predictions:
        display.show_json(document, indent=None)
    return None


def _show_written(done: display.Result) -> None:
    bands = ", ".join(f"{count:,} {band}" for band, count in done["triage"].items())
    display.say(f"{done['corpus']['cascades']:,} cascades are in {done['file']}: {bands}.")
