"""The commands that run a server and feed one."""

import signal
import sys
import threading
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rumorray
from rumorray.cli import display, options
from rumorray.cli.reading import Reading, reads_data, source


def serve(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN...",
            help="Runs or registries, each perhaps as NAME=RUN. The first follows live cascades.",
        ),
    ],
    port: options.Port = 8000,
    host: Annotated[str, Option(help="Any but loopback needs RUMORRAY_TOKEN.")] = "127.0.0.1",
    store: Annotated[
        str | None,
        Option(metavar="URL", help="A SQLite file (rumorray.db unless given), or postgresql://…"),
    ] = None,
    replicas: Annotated[int, Option(help="Server processes.")] = 1,
    max_replicas: Annotated[int | None, Option(help="Add more under load, up to this.")] = None,
    claims: Annotated[
        Path | None, Option(metavar="STORE", help="Known claims to start with.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Of times without an offset.")
    ] = None,
    expire_days: Annotated[
        float | None, Option(help="Delete unreviewed cascades that are quiet for so long.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Host runs behind HTTP, with a page for reviewing what they flag."""
    server = rumorray.serve(
        runs,
        host=host,
        port=port,
        store=store,
        replicas=replicas,
        max_replicas=max_replicas,
        claims=claims,
        timezone=timezone,
        expire_days=expire_days,
    )
    with ExitStack() as running:
        with redirect_stdout(sys.stderr):
            url = running.enter_context(server)
        until_stopped(url, {}, json)


def until_stopped(url: str, more: display.Result, json: bool) -> None:
    if json:
        display.show_json(more | {"url": url}, indent=None)
    else:
        display.say(f"\nThe page is at {url}/ and the interface at {url}/docs. Ctrl-C stops it.")
    sys.stdout.flush()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has put in its own
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


@reads_data
def replay(
    reading: Reading,
    data: options.DataArgument = None,
    url: Annotated[str, Option(help="The server.")] = "http://127.0.0.1:8000",
    speed: Annotated[
        float | None, Option(help="60 plays a minute in a second. Without it, nothing waits.")
    ] = None,
    together: Annotated[bool, Option("--together", help="Start all cascades at once.")] = False,
    json: options.Json = False,
) -> None:
    """Stream a corpus to a server in time order, without its labels."""
    sent = rumorray.replay(source(data, reading), url, speed=speed, together=together)
    if json:
        return display.show_json(sent)
    counts = ", ".join(f"{count:,} {status}" for status, count in sent["statuses"].items())
    display.say(f"{sent['posts']:,} posts in {sent['seconds']:,.1f} s: {counts}.")
    for error in sent["errors"]:
        display.say(f"Rejected {error}")
    return None
