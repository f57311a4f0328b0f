"""Downloading a public corpus, checking it, and importing it."""

import shutil
import string
import sys
import tempfile
import urllib.request
from contextlib import ExitStack
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from rumorray import __version__, limits
from rumorray.corpus.corpus import Corpus
from rumorray.corpus.importing import import_data
from rumorray.corpus.public import Public, find_public
from rumorray.corpus.readers.files import is_archive, unpacked, with_inner_archives
from rumorray.errors import UserError
from rumorray.storage.places import Location, place
from rumorray.storage.publishing import require_vacant

_SILENCE_SECONDS = 60
_PIECE_BYTES = 1 << 16


def get_data(
    name: str,
    out: Location | None = None,
    *,
    mirror: str | None = None,
    progress: bool = True,
) -> Corpus:
    """Fetch a public corpus into `out`, by default a folder of its name.

    `mirror` is another address for its archive. The content must be the same.
    """
    public, target = find_public(name), place(out or name)
    require_vacant(target)
    url = mirror or public.url
    if progress:
        print(f"{public.about}\nTerms: {public.terms}\nFrom {url}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        served = urlsplit(url).path.rpartition("/")[2]
        archive = Path(scratch, served if is_archive(served) else public.archive)
        _download(url, archive, progress)
        _keep_data(public, archive, url, Path(scratch, name))
        return import_data(Path(scratch, name), target)


def _download(url: str, path: Path, progress: bool) -> None:
    if urlsplit(url).scheme not in ("http", "https"):
        raise UserError(f"{url} is no web address. For a file of your own, use `data import`.")
    request = urllib.request.Request(
        quote(url, safe=string.punctuation), headers={"User-Agent": f"rumorray/{__version__}"}
    )
    columns = (*Progress.get_default_columns(), DownloadColumn())
    try:
        with (
            urllib.request.urlopen(request, timeout=_SILENCE_SECONDS) as response,
            Progress(*columns, console=Console(stderr=True), disable=not progress) as bar,
            path.open("wb") as file,
        ):
            task = bar.add_task("Downloading", total=response.length)
            while piece := response.read(_PIECE_BYTES):
                bar.advance(task, file.write(piece))
                limits.UNPACKED.check(file.tell(), "The download")
            if response.length:
                raise HTTPException(f"it ended {response.length:,} bytes early")
    except (OSError, ValueError, HTTPException) as error:
        raise UserError(
            f"Cannot download {url} ({error}). Try again, name another address with --from, or "
            "fetch it yourself and use `data import`."
        ) from None


def _keep_data(public: Public, archive: Path, url: str, folder: Path) -> None:
    with ExitStack() as stack:
        files = public.data_among(
            with_inner_archives(stack.enter_context(unpacked(archive)), stack)
        )
        if (found := public.checksum_of(files)) != public.checksum:
            raise UserError(
                f"{url} does not hold the published corpus: its {len(files):,} data files have the "
                f"checksum {found}, not {public.checksum}. Nothing was kept. To use it all the "
                "same, fetch it yourself and use `data import`."
            )
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, folder / name)
