"""The `claims` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import rumorray
from rumorray.cli import display, options
from rumorray.errors import UserError

app = Typer(no_args_is_help=True, help="Keep fact-checks, for `predict --claims`.")

Store = Annotated[Path, Option("--claims", metavar="STORE", help="The file that holds the claims.")]
Verdict = Literal["false", "true", "undecided"]


@app.command()
def add(
    store: Store,
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="Fact-checks, a row each.")
    ] = None,
    text: Annotated[str | None, Option(help="One claim, instead of a table.")] = None,
    verdict: Annotated[
        Verdict | None, Option(help="Of that claim, or of rows without one.")
    ] = None,
    denial: Annotated[str | None, Option(help="Why that claim is false.")] = None,
    url: Annotated[str | None, Option(help="Where that claim was checked.")] = None,
    map_: Annotated[
        list[str] | None,
        Option("--map", metavar="FIELD=COLUMN", help="For text, verdict, denial or url."),
    ] = None,
    label: Annotated[
        list[str] | None,
        Option("--label", metavar="VALUE=VERDICT", help="What a verdict means, or VALUE=drop."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="If the table is not UTF-8.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Add claims, or change their verdicts. They count at once, with no training."""
    claims = rumorray.Claims(store)
    if text and verdict and not table:
        claim = claims.add(text, verdict, denial, url)
        return display.show_json(asdict(claim)) if json else display.say(f"Added {claim.id}.")
    if not table or text or denial or url:
        raise UserError("Give either a TABLE, or --text and --verdict.")
    columns = options.pairs(map_, "--map takes FIELD=COLUMN", may_be_empty=True)
    result = claims.add_table(
        table, map=columns, rename=options.labels(label), verdict=verdict, encoding=encoding
    )
    return (display.show_json if json else _show_added)(result)


@app.command("list")
def list_(store: Store, json: options.Json = False) -> None:
    """Print each claim's id, verdict and text."""
    if json:
        return display.show_json(list(map(asdict, rumorray.Claims(store))))
    for claim in rumorray.Claims(store):
        display.say(f"{claim.id}  {claim.verdict:9}  {' '.join(claim.text.split())}")
    return None


@app.command()
def remove(
    ids: Annotated[list[str], Argument(metavar="ID...", help="As `claims list` shows them.")],
    store: Store,
    json: options.Json = False,
) -> None:
    """Remove claims. If any id is unknown, none is removed."""
    rumorray.Claims(store).remove(*ids)
    return (
        display.show_json({"removed": ids}) if json else display.say(f"Removed {', '.join(ids)}.")
    )


def _show_added(result: display.Result) -> None:
    from rumorray.corpus.findings import Rejection

    columns = ", ".join(f"{field} from {name}" for field, name in result["columns"].items())
    display.say(f"{result['rows']:,} rows read: {columns}.")
    titles = {
        **{name: name for name in ("added", "updated", "unchanged", "dropped", "rejected")},
        "claims": "now in the store",
    }
    display.table(
        None, ((title, f"{result[name]:,}") for name, title in titles.items() if result[name])
    )
    for text in result["contradictory"]:
        display.say(f"Undecided, as its rows disagree: {text}")
    for rejection in result["rejections"]:
        display.say(f"Rejected {Rejection(**rejection)}")
