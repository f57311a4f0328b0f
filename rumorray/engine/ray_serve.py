"""An ASGI application on Ray Serve's replicas."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import serve

from rumorray.errors import UserError
from rumorray.models.catalog import THREAD_TUNING

NAME = "rumorray"

# Requests that one replica has in hand, and that a proxy keeps back. More get a 503.
_IN_HAND, _KEPT_BACK = 64, 64
_BUSY = 4  # requests in hand at which another replica is wanted


def deployment(build: Callable[[], Any], replicas: int, most_replicas: int | None) -> Any:
    """Each replica calls `build`. The model is in the ingress: a second hop would cost more."""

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
def hosting(application: Any, host: str, port: int) -> Iterator[None]:
    """Serve the application for the block. Needs a Ray session whose Serve is not yet running."""
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    if serve.status().proxies:
        raise UserError(
            "Ray Serve already runs on this cluster. Deploy with `serve run`, or unset RAY_ADDRESS."
        )
    try:
        quiet = {"log_level": "WARNING", "enable_access_log": False}
        serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
        serve.run(application, name=NAME)
        yield
    finally:
        serve.shutdown()
