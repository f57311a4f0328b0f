"""The cache of whatever is slow to work out again."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from platformdirs import user_cache_path

from rumorray.storage.locks import exclusively
from rumorray.storage.places import Place, absolute
from rumorray.storage.publishing import is_vacant, publish

CACHE_VARIABLE = "RUMORRAY_CACHE"
# Raise this when a reader or a preparing step changes what it writes.
CACHE_VERSION = 4

P = ParamSpec("P")
Result = TypeVar("Result")


def cache_path(kind: str, key: str) -> Place:
    """Where the cache keeps an entry, whether or not it is there yet."""
    return _root() / f"v{CACHE_VERSION}" / kind / key


def with_this_cache(work: Callable[P, Result]) -> Callable[P, Result]:
    """The same work, using this process's cache in whichever process it is done."""
    root = str(_root())

    def elsewhere(*arguments: P.args, **options: P.kwargs) -> Result:
        os.environ[CACHE_VARIABLE] = root
        return work(*arguments, **options)

    return elsewhere


def cached(entry: Place, build: Callable[[Path], object]) -> Place:
    """Fill a cache entry unless it is there. Of two processes, one builds and the other waits."""
    if is_vacant(entry):
        with exclusively(entry, entry.parent / f"{entry.name}.lock"):
            if is_vacant(entry):
                with publish(entry) as staging:
                    build(staging)
    return entry


def _root() -> Place:
    return absolute(os.environ.get(CACHE_VARIABLE) or user_cache_path("rumorray"))
