"""Files and folders that appear whole or not at all.

Each is made on this machine. On a disk it is then renamed into its place. S3 has no renaming, so
there a mark stands in the folder until the last file has arrived, and its manifest comes last.
"""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rumorray.errors import UserError
from rumorray.storage.locks import confirm_locks, exclusively
from rumorray.storage.places import Place, Remote, is_within, names_in, remove, transfer

_UNFINISHED = ".rumorray-unfinished"
_NEXT_TO_NO_ROOM = 1 << 20  # bytes


@contextmanager
def publish(target: Place, replace: bool = False) -> Iterator[Path]:
    """Yield a staging folder, which becomes `target` if the block ends well and is removed if not.

    A target that holds anything is refused, before the block and after it, unless `replace`.
    """
    target, mark = target.resolve(), uuid.uuid4().hex[:8]
    if not replace:
        require_vacant(target)
    if is_within(Path.cwd(), target):
        raise UserError(
            f"{target} is the working folder, which cannot be replaced. Name a new one."
        )
    staging = _beside(target) / f"{target.name}.partial-{mark}"
    spare = f"{target.name}-{mark}"
    try:
        with needing_room(staging.parent):
            staging.mkdir(parents=True)
            yield staging
        if isinstance(target, Path):
            placed = _rename(staging, target, target.parent / spare, replace)
        else:
            placed = _upload(staging, target, target.parent / spare, replace)
        if not placed:
            raise UserError(
                f"Something else wrote {target} meanwhile. The result is beside it: {spare}."
            )
    finally:
        remove(staging)


@contextmanager
def publish_file(target: Place, replace: bool = False) -> Iterator[Path]:
    """As `publish`, for one file."""
    if target.exists() and not (replace and target.is_file()):
        raise UserError(f"{target} already exists. Choose another --out, or pass --overwrite.")
    staging = _beside(target) / f".{target.name}.partial-{uuid.uuid4().hex[:8]}"
    staging.parent.mkdir(parents=True, exist_ok=True)
    try:
        with needing_room(staging.parent):
            yield staging
        if isinstance(target, Path):
            staging.replace(target)
        else:
            confirm_locks()
            transfer([(staging, target)])
    finally:
        staging.unlink(missing_ok=True)


def replace_text(target: Place, text: str) -> None:
    """Write a file in one step, over any that is there."""
    with publish_file(target, replace=True) as staging:
        staging.write_text(text, "utf-8")


def discard_partial(target: Place) -> None:
    """Remove what a killed process left beside a target. The caller holds the target's lock."""
    for name in names_in(target.parent) if isinstance(target, Path) else ():
        if name.startswith(f"{target.name}.partial-"):
            remove(target.parent / name)


def require_vacant(target: Place, remedy: str = "Choose another --out.") -> None:
    if not is_vacant(target):
        raise UserError(f"{target} already exists. {remedy}")


def is_vacant(target: Place) -> bool:
    """Whether a place is absent, an empty folder, or an upload that has not ended."""
    names = names_in(target)
    if _UNFINISHED not in names:
        return not (names or target.is_file())
    with suppress(FileNotFoundError):  # it has just ended
        if spare := (target / _UNFINISHED).read_bytes().decode():
            raise UserError(
                f"{target} is being replaced, or that was interrupted. The whole of the new one "
                f"is at {spare}. If no command is running, move that to {target}."
            )
        return True
    return False


@contextmanager
def needing_room(folder: Place) -> Iterator[None]:
    """Tell a full disk for what it is. Each library has its own obscure error for one."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        on_disk = isinstance(folder, Path) and folder.is_dir()
        if on_disk and shutil.disk_usage(str(folder)).free < _NEXT_TO_NO_ROOM:
            raise UserError(f"The disk of {folder} is full. Make room, and try again.") from None
        if "No space left on device" in str(error):
            where = f"{folder}, the cache or {tempfile.gettempdir()}"
            raise UserError(f"The disk of {where} is full. Make room, and try again.") from None
        raise


def _beside(target: Place) -> Path:
    return target.parent if isinstance(target, Path) else Path(tempfile.gettempdir())


def _rename(staging: Path, target: Path, spare: Path, replace: bool) -> bool:
    replaced = spare.with_name(f"{spare.name}-replaced")
    if replace and target.exists():
        target.rename(replaced)
    if not is_vacant(target):
        staging.rename(spare)
        return False
    staging.replace(target)
    remove(replaced)
    return True


def _upload(staging: Path, target: Remote, spare: Remote, replace: bool) -> bool:
    with exclusively(target):
        if taken := not is_vacant(target):
            _fill(staging, spare)  # so that one whole copy exists at every moment
        if taken and not replace:
            return False
        _fill(staging, target, note=str(spare) if taken else "")
        remove(spare)
    return True


def _fill(staging: Path, target: Remote, note: str = "") -> None:
    def is_manifest(name: str) -> bool:
        return name.endswith(".json") and "/" not in name

    earlier = [name for name in names_in(target) if name != _UNFINISHED]
    confirm_locks()
    (target / _UNFINISHED).write_bytes(note.encode())
    for name in sorted(earlier, key=is_manifest, reverse=True):
        (target / name).unlink() if (target / name).is_file() else remove(target / name)
    paths = (path for path in staging.rglob("*") if path.is_file())
    names = sorted(path.relative_to(staging).as_posix() for path in paths)
    transfer((staging / name, target / name) for name in names if not is_manifest(name))
    confirm_locks()
    for name in filter(is_manifest, names):
        transfer([(staging / name, target / name)])
    (target / _UNFINISHED).unlink()
