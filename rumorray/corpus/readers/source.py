"""What a user says of their data: where it is, and how to read it."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from rumorray import limits
from rumorray.corpus.readers.files import Files, exists, fingerprint, unpacked
from rumorray.corpus.tables.recipe import ROLES, Recipe, Role, find_recipe, maps_by_role, matches
from rumorray.corpus.times import DateOrder, parse_zone
from rumorray.errors import UserError
from rumorray.storage.digests import digest
from rumorray.storage.places import Location, Place, Remote, fetched, place

Glob = str | os.PathLike[str]
Globs = Glob | Sequence[Glob]


@dataclass(frozen=True)
class Source:
    """A path and the options of `rumorray.read`. Nothing is read until it is needed."""

    path: Location | None = None
    posts: Globs = ()
    reposts: Globs = ()
    authors: Globs = ()
    labels: Globs = ()
    map: Mapping[str, str] = field(default_factory=dict)
    recipe: str | os.PathLike[str] | None = None
    encoding: str | Sequence[str] | None = None  # each NAME, or GLOB=NAME
    timezone: str | None = None
    dates: DateOrder | None = None
    skip_broken: bool = False

    def __post_init__(self) -> None:
        parse_zone(self.timezone)
        maps_by_role(self.map)
        if self.dates not in (None, *get_args(DateOrder)):
            raise UserError(f"--dates is one of {', '.join(get_args(DateOrder))}.")
        if self.path is None and not self.patterns:
            raise UserError("Name the data, or its files with --posts.")
        self.settings()

    @property
    def main(self) -> Place | None:
        return None if self.path is None else place(self.path)

    @property
    def patterns(self) -> list[tuple[Role, str]]:
        given = ((role, getattr(self, role)) for role in ROLES)
        return [
            (role, os.fspath(pattern))
            for role, globs in given
            for pattern in ([globs] if isinstance(globs, str | os.PathLike) else globs or ())
        ]

    @property
    def name(self) -> str:
        return self.main.resolve().name if self.main else Path(self.patterns[0][1]).name

    def own_recipe(self) -> Recipe | None:
        return find_recipe(os.fspath(self.recipe)) if self.recipe else None

    def settings(self) -> dict[str, Any]:
        """What overrides any recipe's own settings."""
        given = self.encoding or (self.own_recipe() or Recipe()).encoding
        encodings = [given] if isinstance(given, str) else list(given)
        for name in (one.rpartition("=")[2] for one in encodings):
            try:
                "text".encode(name)
            except LookupError:
                raise UserError(f"{name!r} is no encoding. Try gb18030 or utf-16.") from None
        settings = {"encoding": encodings, "timezone": self.timezone, "dates": self.dates}
        return {name: value for name, value in settings.items() if value}

    def key(self) -> str:
        """A hash that changes whenever the corpus that this gives would."""
        paths = [path for _, pattern in self.patterns for path in _on_disk(pattern)]
        prints = [fingerprint(path) for path in [self.main, *paths] if path]
        bounds = (limits.TEXT.value, limits.REPOSTS.value)
        options = (self.patterns, dict(self.map), self.own_recipe(), self.settings(), bounds)
        return digest(*prints, repr(options))

    @contextmanager
    def files(self) -> Iterator[tuple[Files, list[tuple[Role, Files]]]]:
        """The path's own files, and those of each glob: inside the path, or else on disk."""
        with ExitStack() as stack:
            inside: Files = {}
            if self.main:
                inside = stack.enter_context(unpacked(stack.enter_context(fetched(self.main))))
            claimed: list[tuple[Role, Files]] = []
            for role, pattern in self.patterns:
                found = {name: path for name, path in inside.items() if matches(name, pattern)}
                for path in () if found else _on_disk(pattern):
                    files = stack.enter_context(unpacked(path))
                    found |= {f"{path.parent.as_posix()}/{name}": files[name] for name in files}
                if not found:
                    raise UserError(f"--{role} {pattern} matches no file.")
                claimed.append((role, {name.removeprefix("./"): found[name] for name in found}))
            yield _without(inside, claimed), _one_role_each(claimed)


def _on_disk(pattern: str) -> list[Path]:
    if isinstance(path := place(pattern), Remote):
        raise UserError(f"A glob such as {path} cannot name S3. Give its folder as DATA.")
    names = [] if exists(path) else glob.glob(str(path), recursive=True)  # noqa: PTH207 (absolute)
    return [path] if exists(path) else sorted(map(Path, names))


def _without(files: Files, claimed: Sequence[tuple[Role, Files]]) -> Files:
    paths = [path for _, some in claimed for path in some.values()]
    names, taken = {path.name for path in paths}, {path.resolve() for path in paths}
    return {
        name: path
        for name, path in files.items()
        if path.name not in names or path.resolve() not in taken
    }


def _one_role_each(claimed: list[tuple[Role, Files]]) -> list[tuple[Role, Files]]:
    """A wide glob for the posts leaves out the files that are named for another role."""
    others = [(role, files) for role, files in claimed if role != "posts"]
    return [
        (role, _without(files, others) or files if role == "posts" else files)
        for role, files in claimed
    ]
