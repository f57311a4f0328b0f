"""A recipe: which files hold which rows, and which column holds which field."""

import codecs
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from rumorray.corpus.times import DateOrder
from rumorray.errors import UserError
from rumorray.settings import describe_error, read_settings

Role = Literal["posts", "reposts", "authors", "labels"]
Field = Literal[
    "id",
    "root",
    "parent",
    "kind",
    "time",
    "text",
    "label",
    "topic",
    "event",
    "split",
    "images",
    "reposts",
    "author.id",
    "author.name",
    "author.followers",
    "author.following",
    "author.posts",
    "author.verified",
    "author.recent_posts",
    "author.likes",
]
ROLES: tuple[Role, ...] = get_args(Role)
FIELDS: tuple[Field, ...] = get_args(Field)


def _words(given: Any) -> Any:
    """YAML reads `3` as a number and `true` as a flag; here they are names."""
    return str(given).lower() if isinstance(given, int | float) else given


def _several(given: Any) -> Any:
    return given if isinstance(given, list) else [] if given in (None, "") else [given]


Word = Annotated[str, BeforeValidator(_words)]
Words = Annotated[list[Word], BeforeValidator(_several)]
FieldMap = dict[Field, Words]  # the first of a field's columns that has a value gives it


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Table(_Strict):
    """One kind of row. Fields that `map` does not name are guessed from the columns' names."""

    role: Role | None = None
    files: Words = []  # globs, matched against the end of a path
    has: Words = []  # columns that mark such a file
    rows: str | None = None  # the key under which each JSON object holds the rows
    map: FieldMap = {}
    parents: dict[str, Words] = {}  # a column of parent ids for each kind of repost
    wordless: Words = []  # kinds of repost whose text is only their parent's again

    def covers(self, name: str) -> bool:
        return not self.files or any(matches(name, pattern) for pattern in self.files)


class Recipe(_Strict):
    about: str | None = None
    timezone: str | None = None
    encoding: Words = []  # each NAME, or GLOB=NAME for some files alone
    dates: DateOrder | None = None
    missing: Words = []  # texts that stand for no text
    escaped: bool = False  # whether an apostrophe keeps cells from being formulas
    labels: dict[Word, Word] = {}
    tables: list[Table] = [Table()]

    @classmethod
    def load(cls, given: str | Path) -> Self:
        """A YAML file, whose top level may be its only table."""
        content = read_settings(Path(given).expanduser())
        if table := {key: content.pop(key) for key in Table.model_fields if key in content}:
            content["tables"] = [table, *content.get("tables", [])]
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise UserError(
                f"In the recipe {given}, {describe_error(error.errors()[0])}."
            ) from None

    def encoding_of(self, file: str) -> str:
        named = (one.rpartition("=")[::2] for one in self.encoding)
        fitting = {bool(glob): name for glob, name in named if matches(file, glob or "*")}
        name = codecs.lookup(fitting.get(True) or fitting.get(False) or "utf-8").name
        # GB18030 holds all of GBK, and of GB2312, which is what such files are often called.
        return {"utf-8": "utf-8-sig", "gbk": "gb18030", "gb2312": "gb18030"}.get(name, name)

    @property
    def is_layout(self) -> bool:
        """Whether it names all its files, so that others are none of its data."""
        return all(table.files for table in self.tables)


@cache
def shipped() -> dict[str, Recipe]:
    files = sorted(Path(__file__).with_name("recipes").glob("*.yaml"))
    return {file.stem: Recipe.load(file) for file in files}


def find_recipe(given: str | Path) -> Recipe:
    if str(given) in shipped():
        return shipped()[str(given)]
    if not Path(given).expanduser().is_file():
        raise UserError(f"--recipe is a YAML file or one of {', '.join(shipped())}, not {given}.")
    return Recipe.load(given)


def maps_by_role(given: Mapping[str, str]) -> dict[Role | None, FieldMap]:
    """The user's `[ROLE.]FIELD=COLUMN` pairs. An empty column switches the field off."""
    maps: dict[Any, dict[Any, list[str]]] = {}
    for key, name in given.items():
        role, dot, rest = key.partition(".")
        role, wanted = (role, rest) if dot and role in ROLES else ("", key)
        field = next((field for field in FIELDS if field in (wanted, f"author.{wanted}")), None)
        if field is None:
            raise UserError(f"--map has no field {key!r}. The fields are {', '.join(FIELDS)}.")
        if role == "authors" and field == "id":
            field = "author.id"
        maps.setdefault(role or None, {})[field] = [str(name)] if name else []
    return maps


def matches(name: str, pattern: str) -> bool:
    """Whether a glob fits the end of a path. `*` crosses folders, and case does not matter."""
    return fnmatchcase(f"/{name.lower()}", f"*/{pattern.lower().replace('**/', '*')}")
