"""The options for reading data, which every command that takes DATA has."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from rumorray.cli.options import READING, pairs

if TYPE_CHECKING:
    from rumorray.corpus.readers.source import Source

Reading = dict[str, Any]


def _option(shape: Any, metavar: str | None, help: str, *names: str) -> Any:
    return Annotated[shape, Option(*names, metavar=metavar, help=help, rich_help_panel=READING)]


_OPTIONS = {
    "posts": _option(list[str] | None, "GLOB", "Files of posts, inside DATA or on disk."),
    "reposts": _option(list[str] | None, "GLOB", "Files of reposts or comments."),
    "authors": _option(list[str] | None, "GLOB", "Files of authors' profiles."),
    "labels": _option(list[str] | None, "GLOB", "Files of labels, by the source's id."),
    "map": _option(list[str] | None, "FIELD=COLUMN", "Such as text=body or reposts.root=@file."),
    "recipe": _option(str | None, "FILE.yaml", "A saved mapping."),
    "encoding": _option(
        list[str] | None, "[GLOB=]NAME", "If not UTF-8: gb18030 for GBK, utf-16, …"
    ),
    "timezone": _option(str | None, "ZONE", "Of times without an offset: Asia/Shanghai, +08:00."),
    "dates": _option(
        Literal["day-first", "month-first", "year-first"] | None,
        "ORDER",
        "day-first, month-first or year-first.",
    ),
    "skip_broken": _option(bool, None, "Go on without unreadable rows.", "--skip-broken"),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, which it gets together as its parameter `reading`."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(reading={name: given.pop(name) for name in _OPTIONS}, **given)

    own = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if name == "skip_broken" else None,
            annotation=annotation,
        )
        for name, annotation in _OPTIONS.items()
    ]
    parameters = [*(parameter for parameter in own if parameter.name != "reading"), *added]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def source(data: Path | None, reading: Reading, **fixed: Any) -> "Source":
    from rumorray.corpus.readers.source import Source

    mapping = pairs(reading["map"], "--map takes FIELD=COLUMN", may_be_empty=True)
    given: dict[str, Any] = {**reading, "map": mapping, **fixed}
    return Source(data, **given)
