"""Reaching Ray: the cluster that RAY_ADDRESS names, or an embedded one that stays silent."""

import logging
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from rumorray.errors import UserError

# Left alone, Ray finds its address by opening a route to a public one, listens on every
# interface, and reports usage. cluster/local.sh sets the same.
SILENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_AUTH_MODE": "token",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}

# Ray reads its token once in a process, so every embedded Ray of this one shares it.
_TOKEN = secrets.token_hex(32)

# An embedded Ray's daemons die with a killed driver. Their workers would train on for a minute.
_SHORT_LIVED = {"RAY_gcs_rpc_server_reconnect_timeout_s": "5"}

_TUNING = {
    # Ray makes its workers so nice that any other busy program starves them.
    "RAY_worker_niceness": "0",
    # Reporting a checkpoint waits for the controller's next poll, by default two seconds away.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    # A sweep keeps its own records. Tune would also take Ctrl-C for a request to finish early.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # A replica's handlers never block, so they need no thread of their own.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "30",  # on a busy machine it needs more than five
}


@contextmanager
def ray_session(workers: int = 1) -> Iterator[None]:
    """Be connected to Ray for the block. A connection that the caller made is left as it is."""
    with environment(_TUNING):
        if would_embed():
            with _embedded(workers):
                yield
        elif _is_connected():
            yield
        else:
            with _attached(os.environ["RAY_ADDRESS"]):
                yield


def would_embed() -> bool:
    """Whether a session that began now would start a Ray of its own."""
    return not _is_connected() and os.environ.get("RAY_ADDRESS", "") in ("", "local")


def cores() -> int:
    """The cores that this process may use, within a container's quota and its own affinity."""
    from ray._private.utils import get_num_cpus

    quota = int(get_num_cpus(override_docker_cpu_warning=True))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else quota
    return max(1, min(quota, allowed))


def _is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def _embedded(workers: int) -> Iterator[None]:
    # Not TMPDIR, which may be too long for the paths of Ray's sockets.
    parent = os.environ.get("RAY_TMPDIR") or ("/tmp" if os.name == "posix" else None)
    with (
        environment(SILENT | _SHORT_LIVED | {"RAY_AUTH_TOKEN": _TOKEN}),
        tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True) as state,
    ):
        import ray
        from ray._private import ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported before SILENT was set
        # Even with usage statistics off, Ray asks three clouds' metadata servers where it runs,
        # unless this file is in the home folder. So its daemons get a home of their own.
        Path(state, "ray_bootstrap_config.yaml").write_text("{}")
        home = str(Path.home())
        try:
            with environment({"HOME": state}):
                ray.init(
                    address="local",
                    num_cpus=max(cores(), workers),
                    include_dashboard=False,
                    runtime_env={"env_vars": {"HOME": home}},
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _temp_dir=state,
                )
            yield
        finally:
            ray.shutdown()


@contextmanager
def _attached(address: str) -> Iterator[None]:
    import ray
    from ray._private import ray_constants, services

    try:
        found = services.get_ray_address_from_environment(address, None)
        server = urlsplit(found if "://" in found else f"//{found}")
        # Ray would go on trying a dead address for many minutes.
        with socket.create_connection((server.hostname, server.port or 6379), timeout=10) as link:
            if link.getpeername()[0].removeprefix("::ffff:") == "127.0.0.1":
                # Or Ray swaps in the machine's address, where a loopback cluster does not listen.
                ray_constants.ENABLE_RAY_CLUSTER = False
        ray.init(logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(
            f"Cannot join the cluster at RAY_ADDRESS={address} ({error}). Give the head's "
            "HOST:PORT, or unset RAY_ADDRESS to use an embedded Ray."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
