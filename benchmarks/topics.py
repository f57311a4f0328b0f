"""How often two-step's second step names the topic, on Weibo21's given split and nine topics."""

import argparse
import json

import numpy as np

import rumorray
from rumorray.engine.local import LocalBackend
from rumorray.models.two_step.detector import TwoStep, TwoStepSettings

_UNDETERMINED = "无法确定"  # which Weibo21's paper leaves out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weibo21")
    corpus = rumorray.read(parser.parse_args().weibo21)
    about = corpus.read(["topic", "split"])
    topics, parts = np.asarray(about["topic"]), np.asarray(about["split"])
    detector = TwoStep(TwoStepSettings(), classes=2, seed=0)
    nine = topics != _UNDETERMINED
    detector.learn_topics(corpus.select(nine & (parts == "train")), LocalBackend())
    result = {"corpus": corpus.identity()}
    for part in ("validation", "test"):
        chosen = nine & (parts == part)
        named = [one["topic"] for one in detector.extras(corpus.select(chosen).read(["text"]))]
        result[part] = {"posts": len(named), "accuracy": round(np.mean(topics[chosen] == named), 4)}
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
