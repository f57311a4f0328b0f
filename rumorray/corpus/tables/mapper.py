"""Which column gives which field: the user's word, then the recipe's, then a guess."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rumorray.corpus.findings import Reading
from rumorray.corpus.tables.guess import FIELDS_OF, guess_map, guess_role
from rumorray.corpus.tables.posts import is_column
from rumorray.corpus.tables.recipe import Field, FieldMap, Recipe, Role, Table, maps_by_role
from rumorray.corpus.tables.rows import Objects, Rows, plain
from rumorray.corpus.values import quoted
from rumorray.errors import UserError

_KINDS = {"comments": "comment", "replies": "comment", "retweets": "retweet"}
_MOST_LISTED = 40
# The fields whose columns tell a file of one role from the others.
_MARKS: dict[Role, tuple[Field, ...]] = {
    "posts": ("id", "text", "label"),
    "reposts": ("id", "text", "root", "parent"),
    "authors": ("author.id", "author.followers"),
    "labels": ("id", "label"),
}


class Mapper:
    """Maps batch after batch, and remembers how, as a recipe that would do the same."""

    def __init__(self, given: Mapping[str, str], splits_by_file: bool = False) -> None:
        self.splits_by_file = splits_by_file
        self._given = maps_by_role(given)
        self._unseen = dict.fromkeys(filter(is_column, self.columns))
        self._seen: dict[str, None] = {}
        self._unused: dict[str, None] = {}
        self._settings: dict[str, Any] = {}
        self._tables: dict[tuple[Role, str | None, str], dict[str, Any]] = {}

    @property
    def columns(self) -> list[str]:
        """Those that the user named."""
        options = (name for one in self._given.values() for names in one.values() for name in names)
        return [part for option in options for part in option.split(" + ")]

    def wrapper(self, first: Objects, role: Role | None) -> Callable[[Objects], Objects] | None:
        """For JSON that is no row itself: `{"data": [rows]}`, or labels as `{id: label}`."""
        stated = self._stated(first, Table(), role or "posts")
        found = guess_map(first, "posts", stated)
        own_text = "text" in stated or found.get("text", ["title"]) not in (["message"], ["title"])
        if own_text or found.keys() & {"label", "time"} or ("text" in found and "reposts" in found):
            return None
        lists = [name for name in first.names if _is_list_of_objects(first.raw(name)[0])]
        if len(lists) == 1:
            return lambda rows: rows.inside(lists[0])[0]
        return _pairs if role == "labels" and not guess_map(first, role, stated) else None

    def map(
        self, rows: Rows, table: Table, role: Role | None, recipe: Recipe, files: Sequence[str]
    ) -> tuple[Role, FieldMap]:
        role = role or guess_role(rows, self._stated(rows, table, "posts"))
        stated = self._stated(rows, table, role)
        mapping = guess_map(rows, role, stated | ({"parent": []} if table.parents else {}))
        if role == "posts" and self.splits_by_file:
            mapping.setdefault("split", ["@split"])
        if role == "posts" and _is_one_a_file(rows, files):
            mapping.setdefault("id", ["@file"])
        self._note_columns(rows, mapping, guessed=not recipe.about)
        self._require(rows, role, mapping)
        self._settings |= recipe.model_dump(exclude={"tables"}, exclude_defaults=True)
        described = table.model_dump(exclude_defaults=True) | {"role": role}
        if not (table.has or table.files or table.rows):
            marks = (mapping.get(field) or ["="] for field in _MARKS[role])
            described["has"] = [names[0] for names in marks if names[0] in rows.names]
        key = (role, table.rows, str(described.get("has")))
        known = self._tables.setdefault(key, described | {"map": {}})
        for field, names in mapping.items():
            every = dict.fromkeys([*known["map"].get(field, []), *names])
            known["map"][field] = sorted(every, key=lambda name: not is_column(name))
        return role, mapping

    def map_nested(self, rows: Objects, key: str) -> FieldMap:
        """For the reposts that their source's row holds under a key."""
        mapping = guess_map(rows, "reposts", self._stated(rows, Table(), "reposts") | {"root": []})
        if plain(key) in _KINDS:
            mapping["kind"] = [*mapping.get("kind", []), f"={_KINDS[plain(key)]}"]
        self._note_columns(rows, mapping, guessed=False)
        return mapping

    def finish(self, reading: Reading) -> None:
        if name := next(iter(self._unseen), None):
            raise UserError(f"--map names {name!r}, which no file has. {_columns(self._seen)}")
        reading.unused_columns = list(self._unused)[:_MOST_LISTED]
        if self._tables:
            tables = [
                table | {"map": {field: _short(names) for field, names in table["map"].items()}}
                for table in sorted(self._tables.values(), key=lambda one: -len(one.get("has", ())))
            ]
            reading.recipe = self._settings | {"tables": tables}

    def require_posts(self) -> None:
        """A table whose text was not recognised looks like one of labels or authors."""
        if self._tables and not any(role in ("posts", "reposts") for role, _, _ in self._tables):
            raise UserError(
                f"No column holds the posts' text. {_columns(self._seen)} Name it with --map "
                "text=COLUMN."
            )

    def _stated(self, rows: Rows, table: Table, role: Role) -> FieldMap:
        """What the recipe and the user say, as far as these rows have those columns."""
        stated: FieldMap = {}
        # A pair without a role is meant for the posts, and for others only by a column's name.
        for_all = {
            field: names
            for field, names in self._given.get(None, {}).items()
            if role == "posts" or any(is_column(name) and not name.isdecimal() for name in names)
        }
        for layer in (table.map, for_all, self._given.get(role, {})):
            for field, names in layer.items():
                found = [one for name in names if (one := self._find(rows, name))]
                if field in FIELDS_OF[role] and (found or not names):
                    stated[field] = found
        return stated

    def _find(self, rows: Rows, option: str) -> str | None:
        found = []
        for name in option.split(" + "):
            if not (own := rows.find(name) if is_column(name) else name):
                return None
            self._unseen.pop(name, None)
            found.append(own)
        return " + ".join(found)

    def _note_columns(self, rows: Rows, mapping: FieldMap, guessed: bool) -> None:
        self._seen |= dict.fromkeys(rows.names)
        used = {part for names in mapping.values() for name in names for part in name.split(" + ")}
        if guessed:
            self._unused |= dict.fromkeys(name for name in rows.names if name not in used)

    def _require(self, rows: Rows, role: Role, mapping: FieldMap) -> None:
        needed = {"posts": ["text"], "authors": ["author.id"], "labels": ["id", "label"]}
        linked = bool(mapping.keys() & {"time", "text"})
        for field in needed.get(role, [] if linked else ["text"]):
            # A file of the given split's ids needs no labels, and `--map text=` wants no text.
            if field not in mapping and not (field == "label" and "split" in mapping):
                option = field if role == "posts" else f"{role}.{field.removeprefix('author.')}"
                raise UserError(
                    f"no column holds the {field} of the {role}. {_columns(rows.names)} "
                    f"Name it with --map {option}=COLUMN."
                )


def _pairs(rows: Objects) -> Objects:
    listed = [{"pairs": [{"id": key, "label": one[key]} for key in one]} for one in rows.items]
    return Objects(listed, rows.lines, rows.files).inside("pairs")[0]


def _is_one_a_file(rows: Rows, files: Sequence[str]) -> bool:
    """Whether each post is a JSON file, and so may be known by that file's name."""
    documents = all(files[file].lower().endswith(".json") for file in set(rows.files))
    return documents and len(files) > 1 and len(set(rows.files)) == len(rows)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _short(names: list[str]) -> str | list[str] | None:
    return names if len(names) > 1 else next(iter(names), None)


def _columns(names: Any) -> str:
    return f"The columns are {', '.join(quoted(name, 40) for name in list(names)[:_MOST_LISTED])}."
