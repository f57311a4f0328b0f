"""The commands that run a server and feed one."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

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
    _run(server, lambda url: _show_address({"url": url}, json))


def serve_demo(out: Path | None, port: int, json: bool) -> None:
    from rumorray.workflows.demo import served_demo

    def show(result: display.Result) -> None:
        if not json:
            display.show_demo(result)
        _show_address(result, json)

    _run(served_demo(out, port), show)


def _show_address(server: display.Result, json: bool) -> None:
    if json:
        return display.show_json(server, indent=None)
    url = server["url"]
    return display.say(f"\nThe page is at {url}/ and the interface at {url}/docs. Ctrl-C stops it.")


def _run(server: AbstractContextManager[Any], show: Callable[[Any], None]) -> None:
    """Until Ctrl-C. Only `show` gets stdout, which Ray would also write to."""
    stdout = sys.stdout
    with redirect_stdout(sys.stderr), server as started:
        with redirect_stdout(stdout):
            show(started)
        stdout.flush()
        for stop in (signal.SIGINT, signal.SIGTERM):  # Ray has put in its own handlers
            signal.signal(stop, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            while True:  # a signal that one of Ray's threads takes would not end a single long wait
                time.sleep(0.2)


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
