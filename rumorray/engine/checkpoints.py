"""Where a network's checkpoints are kept while it trains."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rumorray.corpus.corpus import checksum_of
from rumorray.storage.cache import cache_path
from rumorray.storage.digests import digest
from rumorray.storage.places import Place, Remote, remove

if TYPE_CHECKING:
    from rumorray.models.network import NetworkTask


@contextmanager
def checkpoints_of(task: "NetworkTask", kept_in: Place | None) -> Iterator[Place]:
    """In `kept_in`, the folder where the same task finds them again. Else one for the block."""
    if kept_in:
        yield kept_in / digest(checksum_of(task.train), task.settings.model_dump_json())
    else:
        with shared_scratch() as folder:
            yield folder


@contextmanager
def shared_scratch() -> Iterator[Place]:
    """A folder that every node can reach, for the block."""
    folder = cache_path("checkpoints", uuid.uuid4().hex)
    try:
        yield folder
    finally:
        remove(folder)


def run_storage(folder: Place) -> dict[str, Any]:
    """A folder as Ray's RunConfig takes it. Ray goes on from whatever checkpoint it finds there."""
    if isinstance(parent := folder.parent, Remote):
        where = {"storage_path": parent.key, "storage_filesystem": parent.filesystem}
        return where | {"name": folder.name}
    return {"storage_path": str(parent), "name": folder.name}
