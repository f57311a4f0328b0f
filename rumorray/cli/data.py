"""The `data` commands."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import rumorray
from rumorray.cli import display, options, show_data
from rumorray.cli.reading import Reading, reads_data, source
from rumorray.errors import UserError

app = Typer(no_args_is_help=True, help="Get, import, export, look at or audit a corpus.")

Corpus = Annotated[Path | None, Option("--out", metavar="CORPUS", help="The folder to write.")]


@app.command()
def get(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Without it, list them.")] = None,
    out: Corpus = None,
    mirror: Annotated[
        str | None, Option("--from", metavar="URL", help="Another address for its archive.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Download a public corpus, check its content, and import it."""
    from rumorray.corpus.public import PUBLIC

    if name is None:
        listed = [
            {"name": key, "about": one.about, "terms": one.terms, "url": one.url}
            for key, one in PUBLIC.items()
        ]
        return (display.show_json if json else show_data.public)(listed)
    corpus = rumorray.get_data(name, out, mirror=mirror)
    return (display.show_json if json else show_data.imported)(
        corpus.info() | {"corpus": str(corpus.folder)}
    )


@app.command("import")
@reads_data
def import_(
    reading: Reading,
    data: options.DataArgument = None,
    out: Corpus = None,
    append: Annotated[bool, Option("--append", help="Add to the corpus at --out.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the mapping and three cascades, and write no corpus.")
    ] = False,
    label: options.Label = None,
    json: options.Json = False,
) -> None:
    """Convert data into a corpus. Rows that cannot be read are listed in its rejected.csv."""
    from rumorray.corpus.importing import preview

    given, renaming = source(data, reading), options.labels(label)
    if dry_run:
        result = preview(given, out if append else None, renaming)
        return (display.show_json if json else show_data.preview)(result)
    if out is None:
        raise UserError("Name a folder for the corpus with --out, or pass --dry-run.")
    corpus = rumorray.import_data(given, out, append=append, rename=renaming)
    return (display.show_json if json else show_data.imported)(
        corpus.info() | {"corpus": str(corpus.folder)}
    )


@app.command()
@reads_data
def export(
    reading: Reading,
    out: Annotated[Path, Option(metavar="FILE", help="A .jsonl, .csv, .tsv or .parquet file.")],
    data: options.DataArgument = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file, if any.")] = False,
    json: options.Json = False,
) -> None:
    """Write the cascades to one file, which imports again with no options."""
    result = rumorray.export_data(source(data, reading), out, overwrite=overwrite)
    (display.show_json if json else show_data.exported)(result)


@app.command()
@reads_data
def info(reading: Reading, data: options.DataArgument = None, json: options.Json = False) -> None:
    """Count the cascades, reposts and labels, and show what was repaired or rejected."""
    corpus = rumorray.read(source(data, reading, skip_broken=True))
    (display.show_json if json else show_data.corpus)(corpus.info())


@app.command()
@reads_data
def audit(
    reading: Reading,
    data: options.DataArgument = None,
    split: Annotated[
        options.SplitKind | None,
        Option(help="Seek repeats across this split. By default, across random and given."),
    ] = None,
    label: options.Label = None,
    json: options.Json = False,
) -> None:
    """Look for leaks: repeated claims, conflicting labels, and shortcuts to the label."""
    result = rumorray.audit(source(data, reading), split=split, labels=options.labels(label))
    (display.show_json if json else show_data.audit)(result)


@app.command()
def synthesize(
    posts: Annotated[int, Option(help="Sources and reposts together.")],
    out: Annotated[Path, Option(metavar="CORPUS", help="The folder to write.")],
    language: Annotated[Literal["zh", "en", "mixed"], Option(help="Of the posts.")] = "mixed",
    median_reposts: Annotated[int, Option(help="The size of a typical cascade.")] = 50,
    seed: Annotated[int, Option(help="The same seed gives the same corpus.")] = 0,
    clean: Annotated[bool, Option("--clean", help="Repeat no claim, and mislabel none.")] = False,
    json: options.Json = False,
) -> None:
    """Invent a corpus of any size, for trying things out."""
    corpus = rumorray.synthesize(
        out, posts, language=language, median_reposts=median_reposts, seed=seed, clean=clean
    )
    (display.show_json if json else show_data.corpus)(corpus.info())
