"""An ASGI application on Ray Serve's replicas."""

import logging
import os
import random
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from filelock import FileLock

from rumorray.engine.cluster import environment, ray_session, would_embed
from rumorray.errors import UserError
from rumorray.models.catalog import THREAD_TUNING

NAME = "rumorray"

# Requests that one replica has in hand, and that a proxy keeps back. More get a 503.
_IN_HAND, _KEPT_BACK = 64, 64
_BUSY = 4  # requests in hand at which another replica is wanted
# Not those that the system hands out, one of which a worker may take before Serve listens on it.
_SPARE_PORTS = range(20_000, 30_000)


def deployment(build: Callable[[], Any], replicas: int, most_replicas: int | None) -> Any:
    """Each replica calls `build`. The model is in the ingress: a second hop would cost more."""
    from ray import serve

    def application() -> Any:  # Serve tells a builder from an application by its being a function
        return build()

    scaling: dict[str, Any] = {"num_replicas": replicas}
    if most_replicas:
        limits = {"min_replicas": replicas, "max_replicas": most_replicas}
        pace = {"target_ongoing_requests": _BUSY, "upscale_delay_s": 10, "downscale_delay_s": 300}
        scaling = {"autoscaling_config": limits | pace}

    @serve.deployment(
        name="Replica",
        max_ongoing_requests=_IN_HAND,
        max_queued_requests=_KEPT_BACK,
        ray_actor_options={"num_cpus": 1, "runtime_env": {"env_vars": THREAD_TUNING}},
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        logging_config={"enable_access_log": False},
        **scaling,
    )
    @serve.ingress(application)
    class Replica:
        pass

    return Replica.bind()  # type: ignore[attr-defined]


@contextmanager
def hosting(
    build: Callable[[], Any], replicas: int, most_replicas: int | None, host: str, port: int
) -> Iterator[None]:
    """Serve what `build` makes, for the block.

    Serve's proxy costs more than scoring does. So a lone replica on an embedded Ray listens on
    the port itself, and the proxy, which cannot be left out, gets some other.
    """
    embedded = would_embed()
    direct = embedded and (most_replicas or replicas) == 1
    with (
        tempfile.TemporaryDirectory(prefix="rumorray-") as scratch,
        FileLock(f"{scratch}/lifeline") as lifeline,
        environment(_listening(port) if direct else {}),
        ray_session(most_replicas or replicas),
    ):
        from ray import serve

        logging.getLogger("ray.serve").setLevel(logging.ERROR)
        if serve.status().proxies:
            raise UserError(
                "Ray Serve already runs on this cluster. Use `serve deploy`, or unset RAY_ADDRESS."
            )
        try:
            serve.start(
                http_options={"host": host, "port": free_port(host, 0) if direct else port},
                logging_config={"log_level": "WARNING", "enable_access_log": False},
            )
            tied = partial(_tied_to, lifeline.lock_file, build) if embedded else build
            serve.run(deployment(tied, replicas, most_replicas), name=NAME)
            yield
        finally:
            serve.delete(NAME)  # lets the replicas finish what they have in hand
            if not embedded:
                serve.shutdown()


def free_port(host: str, port: int) -> int:
    """The port, or any free one for 0. Ray would try a taken one for minutes."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else random.sample(_SPARE_PORTS, 50):
        try:
            socket.create_server((host, candidate), family=family).close()
        except (OSError, OverflowError) as error:
            why = error
        else:
            return candidate
    raise UserError(
        f"Cannot listen on {host}, port {port} ({why}). Choose another --port or --host."
    )


def _tied_to(lifeline: str, build: Callable[[], Any]) -> Any:
    """End the replica when the command that holds the lock dies. Ray may leave it on its port."""

    def watch() -> None:
        FileLock(lifeline).acquire(poll_interval=0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return build()


def _listening(port: int) -> dict[str, str]:
    """Serve's direct ingress with a range of one port, which a new replica may take at once."""
    return {
        "RAY_SERVE_ENABLE_DIRECT_INGRESS": "1",
        "RAY_SERVE_DIRECT_INGRESS_MIN_HTTP_PORT": str(port),
        "RAY_SERVE_DIRECT_INGRESS_MAX_HTTP_PORT": str(port + 1),
        "RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S": "0",
        "RAY_SERVE_PORT_QUARANTINE_S": "0",
    }
