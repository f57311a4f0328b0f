"""Teaching a two-step run more topics, without training it again."""

import json
import shutil
from typing import Any

from rumorray.corpus.readers import Data, read
from rumorray.engine.local import LocalBackend
from rumorray.errors import UserError
from rumorray.models.two_step.detector import TwoStep, require_topics
from rumorray.runs.folder import load
from rumorray.storage.places import Location, fetched, is_within, place
from rumorray.storage.publishing import publish, require_vacant


def learn_topics(run: Location, data: Data, out: Location) -> dict[str, Any]:
    """Copy a run to `out`, with the data's posts added to its topic step. Its verdicts stay.

    Gives how well the run named those posts' topics before it had seen them.
    """
    earlier, folder = load(run), place(out)
    detector = earlier.scorer.detector
    if not isinstance(detector, TwoStep):
        raise UserError(
            f"Only two-step has topics, and {earlier.folder} is a run of {earlier.scorer.model}."
        )
    if is_within(folder, earlier.folder):
        raise UserError(f"--out {folder} lies in the run itself. Choose another.")
    require_vacant(folder)
    corpus = require_topics(read(data))
    lesson = {"corpus": corpus.identity(), **(earlier.scorer.topic_accuracy(corpus) or {})}
    detector.learn_topics(corpus, LocalBackend())
    metrics = earlier.metrics
    metrics["topics_learnt"] = [*metrics.get("topics_learnt", []), lesson]
    with publish(folder) as staging, fetched(earlier.folder) as original:
        shutil.copytree(original, staging, dirs_exist_ok=True)
        detector.save(staging / "detector")
        (staging / "metrics.json").write_text(
            json.dumps(metrics, indent=1, ensure_ascii=False), "utf-8"
        )
    return lesson | {"topics": detector.topics.names, "run": str(folder)}
