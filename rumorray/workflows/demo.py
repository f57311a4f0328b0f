"""The main job on the synthetic sample, which needs no download."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rumorray.corpus.synthetic import sample, synthesize
from rumorray.engine.cluster import ray_session
from rumorray.engine.ray_serve import free_port
from rumorray.errors import UserError
from rumorray.scoring.known.store import Claims
from rumorray.storage.places import Location
from rumorray.workflows.train import train

_SPEED = 60  # a minute of the cascades passes in a second
_DOUBTS = ["真的假的？", "", "求证", "已经辟谣了", "[吃惊]", "假的吧"]
_THANKS = ["great news", "", "thanks for sharing", "👍", "finally", "good to know"]
NEW_POSTS: list[dict[str, Any]] = [
    {
        "text": "紧急扩散！内部消息，超市的牛奶千万别碰，告诉家人！",
        "reposts": [{"text": text} for text in _DOUBTS],
    },
    {
        "text": "Officials confirm the new bridge opens today. Full statement: https://example.com",
        "reposts": [{"text": text} for text in _THANKS],
    },
]


def demo(
    out: Location | None = None, *, local: bool = False, progress: bool = True
) -> dict[str, Any]:
    """Train IDMO-SA on two Ray workers, and score two new posts. The run is kept only in `out`.

    Gives the run's metrics, with those posts' predictions under `predictions`.
    """
    with tempfile.TemporaryDirectory(prefix="rumorray-") as scratch:
        run = train(
            "idmo-sa",
            sample(),
            out or Path(scratch, "run"),
            workers=1 if local else 2,
            local=local,
            settings={"epochs": 8},
            progress=progress,
        )
        scored = zip(NEW_POSTS, run.predict(NEW_POSTS), strict=True)
        predictions = [{"text": post["text"], **prediction} for post, prediction in scored]
        return run.metrics | {"predictions": predictions}


@contextmanager
def served_demo(out: Path | None, port: int) -> Iterator[dict[str, Any]]:
    """The demo, and then a server into which new synthetic cascades play. Adds its `url`."""
    from rumorray.workflows.replay import replay
    from rumorray.workflows.serve import serve

    port = free_port("127.0.0.1", port)
    with tempfile.TemporaryDirectory(prefix="rumorray-") as name, ray_session(workers=2):
        scratch = Path(name)
        result = demo(out or scratch / "idmo-sa")
        # It follows the cascades, as it has the most to show for its scores.
        train("anytime", sample(), scratch / "anytime", local=True)
        arriving = synthesize(scratch / "new", 12_000, seed=1)
        claim = next(one["text"] for one in arriving if one["label"] == "rumor")
        Claims(scratch / "claims").add(claim, "false", "An invented denial of an invented claim.")

        def play(url: str) -> None:
            with suppress(UserError):  # the server has been stopped
                replay(arriving, url, speed=_SPEED, together=True, progress=False)

        runs = [str(scratch / "anytime"), f"idmo-sa={out or scratch / 'idmo-sa'}"]
        with serve(runs, port=port, store=scratch / "demo.db", claims=scratch / "claims") as url:
            threading.Thread(target=play, args=[url], daemon=True).start()
            yield result | {"url": url}
