"""Starting the server: on an embedded Ray, or as an application for `serve run`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rumorray.engine.monitor import Monitor
from rumorray.engine.ray_serve import deployment, free_port, hosting
from rumorray.errors import UserError
from rumorray.serving.app import create_app
from rumorray.serving.guard import is_loopback
from rumorray.serving.replica import Replica
from rumorray.serving.settings import TOKEN_VARIABLE, ServerSettings
from rumorray.settings import as_several, describe_error
from rumorray.storage.places import Location, place

STORE_VARIABLE = "RUMORRAY_STORE"

_NAMED = re.compile(r"([\w.+-]+)=(.+)")


@contextmanager
def serve(
    runs: Location | Sequence[Location],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    progress: bool = True,
    **options: Any,
) -> Iterator[str]:
    """Host runs for the length of a `with` block, which gets the server's URL.

    Each of `runs` is RUN or NAME=RUN. The options are those of the command: store, claims,
    timezone, expire_days, replicas and max_replicas; and token.
    """
    settings = server_settings(runs, options, default_store="rumorray.db")
    if not (settings.token or is_loopback(host)):
        raise UserError(
            f"--host {host} lets other machines in, so it needs a token. Set {TOKEN_VARIABLE}, "
            "for instance to what `openssl rand -hex 24` prints."
        )
    port = free_port(host, port)
    with Monitor(progress) as monitor:
        monitor.announce("Trying the models and the store")
        Replica(settings).database.close()  # a replica's own refusal would be buried in Ray's logs
        monitor.announce("Starting Ray Serve")
    with hosting(
        partial(create_app, settings), settings.replicas, settings.max_replicas, host, port
    ):
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        yield f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}"


def application(arguments: Mapping[str, Any]) -> Any:
    """What `serve run` deploys. `runs` is a list, or one text with commas; the rest are options."""
    options = dict(arguments)
    runs = options.pop("runs", None)
    if not runs:
        raise UserError("Name what to host, as in runs=/models/registry.")
    settings = server_settings(runs.split(",") if isinstance(runs, str) else runs, options)
    return deployment(partial(create_app, settings), settings.replicas, settings.max_replicas)


def server_settings(
    runs: Location | Sequence[Location],
    options: Mapping[str, Any],
    default_store: str | None = None,
) -> ServerSettings:
    """The token and the store may come from the environment, where `ps` does not show them."""
    models: dict[str, str] = {}
    for run in map(str, as_several(runs)):
        named = None if Path(run).exists() else _NAMED.fullmatch(run)
        name, where = named.groups() if named else (place(run).resolve().name, run)
        if name in models:
            raise UserError(f"Two runs are named {name!r}. Write each as NAME=RUN.")
        models[name] = where
    usual = {"store": os.environ.get(STORE_VARIABLE) or default_store}
    usual["token"] = os.environ.get(TOKEN_VARIABLE) or None
    given = {name: value for name, value in options.items() if value is not None}
    if not (usual | given)["store"]:
        raise UserError(f"Name the store, with store=URL or in {STORE_VARIABLE}.")
    try:
        return ServerSettings.model_validate({"models": models} | usual | given)
    except ValidationError as error:
        raise UserError(f"Bad option: {describe_error(error.errors()[0])}.") from None
