"""A registry: copies of promoted runs, and one small file that says which is current."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from rumorray.errors import UserError
from rumorray.storage.formats import read_manifest
from rumorray.storage.locks import exclusively
from rumorray.storage.places import Place, fetched, names_in
from rumorray.storage.publishing import publish, replace_text

FORMAT_VERSION = 1
MANIFEST = "registry.json"
_LOCK, _VERSIONS = "registry.lock", "versions"


class Version(BaseModel):
    number: int
    model: str
    promoted: datetime
    origin: str
    check: dict[str, Any] | None  # how it compared with the run that was current then


class RegistryManifest(BaseModel):
    """What registry.json holds. Replacing that file is the one step that changes a registry."""

    format_version: int = FORMAT_VERSION
    versions: list[Version] = []
    served: list[int] = []  # the current version last, after those that a rollback returns to


@dataclass(frozen=True)
class Registry:
    folder: Place

    def exists(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    def read(self) -> RegistryManifest:
        if not self.exists():
            raise UserError(f"{self.folder} is not a registry. `rumorray promote` makes one.")
        return read_manifest(self.folder / MANIFEST, RegistryManifest, FORMAT_VERSION)

    def current(self) -> Place:
        return self.run_of(self.read().served[-1])

    def run_of(self, number: int) -> Place:
        return self.folder / _VERSIONS / str(number)

    @contextmanager
    def changing(self) -> Iterator[RegistryManifest]:
        """The manifest, which is stored if the block ends well. Others wait; readers never do."""
        held = {name for name in names_in(self.folder) if not name.startswith(".")}
        if held - {_LOCK, _VERSIONS} and not self.exists():
            raise UserError(f"{self.folder} holds something else. Choose another --registry.")
        with exclusively(self.folder, self.folder / _LOCK):
            manifest = self.read() if self.exists() else RegistryManifest()
            yield manifest
            replace_text(self.folder / MANIFEST, manifest.model_dump_json(indent=1))

    def add(self, run: Place, model: str, check: dict[str, Any] | None) -> Version:
        """Copy a run in, under a number that no earlier or interrupted promotion has used."""
        used = names_in(self.folder / _VERSIONS)
        listed = [version.number for version in self.read().versions] if self.exists() else []
        number = 1 + max([0, *listed, *map(int, filter(str.isdecimal, used))])
        with publish(self.run_of(number)) as staging, fetched(run) as original:
            shutil.copytree(original, staging, dirs_exist_ok=True)
        now = datetime.now(UTC).replace(microsecond=0)
        return Version(number=number, model=model, promoted=now, origin=str(run), check=check)
