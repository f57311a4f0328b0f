"""The main job on the synthetic sample, which needs no download."""

import os
import tempfile
from pathlib import Path
from typing import Any

from rumorray.corpus.synthetic import sample
from rumorray.workflows.train import train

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
    out: str | os.PathLike[str] | None = None, *, local: bool = False, progress: bool = True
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
