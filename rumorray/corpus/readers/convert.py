"""From a user's files to a corpus: choosing the reader, and joining what it gives."""

import gc
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.corpus.corpus import MANIFEST, Corpus
from rumorray.corpus.findings import Findings
from rumorray.corpus.labels import DROP, rename_labels, require_labels, tidy
from rumorray.corpus.readers import ced, rumoureval, twitter15, veracity
from rumorray.corpus.readers.files import Files, load_json
from rumorray.corpus.readers.source import Source
from rumorray.corpus.tables.assembly import Assembly
from rumorray.corpus.tables.formats import SUFFIXES, suffix_of
from rumorray.corpus.tables.guess import role_named_by
from rumorray.corpus.tables.joins import Joins
from rumorray.corpus.tables.mapper import Mapper
from rumorray.corpus.tables.nesting import STORED
from rumorray.corpus.tables.reader import Input, TableReader
from rumorray.corpus.tables.recipe import Recipe, Role, shipped
from rumorray.corpus.writer import write_corpus
from rumorray.errors import UserError

# A reader is a module with LAYOUT, `recognises(files)` and `read(files, findings)`.
_READERS = (ced, twitter15, rumoureval)


def layouts() -> str:
    names = [reader.LAYOUT for reader in _READERS]
    names += [str(recipe.about) for recipe in shipped().values() if recipe.is_layout]
    return f"a table of posts ({', '.join(SUFFIXES)}); {'; '.join(names)}"


def convert(
    source: Source, folder: Path, renaming: Mapping[str, str] = {}, onto: Corpus | None = None
) -> None:
    """Write the source's cascades into an empty folder, merged with those of `onto`."""
    findings = Findings()
    with (
        source.files() as (files, claimed),
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        _without_collector(),
    ):
        assembly = Assembly(Path(scratch), findings)
        joins = Joins(assembly.files, findings)
        for shard in onto.shards if onto else ():
            assembly.add_cascades(shard.read(), STORED)

        whole, synthetic = _whole_cascades(source, files, findings)
        recipe = source.own_recipe() or (None if source.posts else _layout_of(files))
        rename = _Renaming({**(recipe.labels if recipe else {}), **renaming})
        inputs = [] if whole or source.posts else _inputs(files, None, recipe, findings)
        for role, some in claimed:
            if role == "labels" and veracity.recognises(some):
                joins.add(role, rename(veracity.read(some, assembly.files, findings)))
            else:
                inputs += _inputs(some, role, None, findings)
        if not (whole or inputs or onto):
            raise UserError(f"{source.name} has no layout that rumorray reads: {layouts()}.")

        # Cascades whose ids are distinct go straight to the writer, unless posts must join them.
        direct = whole and _has_distinct_ids(files) and not (onto or source.reposts)
        batches: Iterable[pa.Table] = map(rename, whole or ())
        for cascades in () if direct else batches:
            assembly.add_cascades(cascades, source.name)
        mapper = Mapper(source.map, splits_by_file=bool(onto and onto.counts("split")))
        reader = TableReader(recipe, source.settings(), mapper, assembly.files, findings)
        for role, posts in reader.read(inputs):
            if role in ("posts", "reposts"):
                assembly.add(rename(posts))
            else:
                joins.add(role, rename(posts))
        if not (whole or onto):
            mapper.require_posts()
        batches = joins.apply(batches if direct else assembly.cascades())
        synthetic = synthetic or bool(onto and onto.manifest.synthetic)
        write_corpus(rename.without_dropped(batches, findings), folder, findings, synthetic)
        if not onto:  # a day's posts may well lack a class
            require_labels(tidy(renaming), rename.seen)


@dataclass
class _Renaming:
    mapping: Mapping[str, str]
    seen: Counter[str] = field(default_factory=Counter)

    def __call__(self, posts: pa.Table) -> pa.Table:
        if self.mapping:
            self.seen.update(posts["label"].drop_null().to_pylist())
        return rename_labels(posts, self.mapping)

    def without_dropped(
        self, batches: Iterable[pa.Table], findings: Findings
    ) -> Iterator[pa.Table]:
        for cascades in batches:
            if DROP in self.mapping.values():
                kept = cascades.filter(pc.not_equal(cascades["label"], DROP).fill_null(True))
                findings.repairs["cascades dropped by their label"] += len(cascades) - len(kept)
                cascades = kept
            yield cascades


def _whole_cascades(
    source: Source, files: Files, findings: Findings
) -> tuple[Iterator[pa.Table] | None, bool]:
    """The cascades of a corpus or of a published layout, and whether they are synthetic."""
    if source.posts or source.recipe:
        return None, False
    if stored := Corpus.among(files):
        findings.reading.rows += len(stored)
        return (shard.read() for shard in stored.shards), stored.manifest.synthetic
    reader = next((reader for reader in _READERS if reader.recognises(files)), None)
    return reader and reader.read(files, findings), False


def _has_distinct_ids(files: Files) -> bool:
    """Twitter15 and Twitter16 share some trees, and a folder may hold a thread twice."""
    return ced.recognises(files) or any(name.endswith(MANIFEST) for name in files)


def _layout_of(files: Files) -> Recipe | None:
    """The shipped layout whose first table fits a JSON file, by its name and its keys."""
    for recipe in shipped().values():
        table = recipe.tables[0]
        names = (name for name in files if name.endswith(".json") and table.covers(name))
        if recipe.is_layout and (name := next(names, None)):
            with suppress(UserError):
                if not table.has or load_json(files[name], dict).keys() >= set(table.has):
                    return recipe
    return None


def table_names(files: Files) -> list[str]:
    """The files that are tables. A text file is one only if there is nothing likelier."""
    tables = [name for name in files if suffix_of(name) in SUFFIXES]
    return tables or [name for name in files if suffix_of(name) in (".txt", ".dat")]


def _inputs(
    files: Files, role: Role | None, recipe: Recipe | None, findings: Findings
) -> list[Input]:
    if recipe and recipe.is_layout:
        return [Input(name, path) for name, path in files.items()]
    tables = table_names(files) or (list(files) if role and len(files) == 1 else [])
    for name in files.keys() - set(tables):
        findings.repairs[f"{suffix_of(name) or 'other'} files ignored"] += 1
    named = {name: role_named_by(name) for name in tables if role is None}
    hints = named if None in named.values() else {}  # some file must be left to hold the posts
    return [Input(name, files[name], role or hints.get(name)) for name in tables]


@contextmanager
def _without_collector() -> Iterator[None]:
    """Parsing makes millions of lists and no cycles, so collecting would only take time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
