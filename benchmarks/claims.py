"""Known claims: what is raised among real rumors, denials and other posts, and how fast.

    python -m benchmarks.claims --fact-checks 较真网谣言.json --checked posts.csv --ced CED_Dataset

The fact-checks are JSON objects with `title`, `result` and `abstract`. Exits with 1 if one look-up
in a hundred, among 100,000 claims, takes over 10 ms.
"""

import argparse
import csv
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import rumorray
from rumorray.corpus.corpus import Corpus
from rumorray.corpus.schema import column, posted

STORED, MOST_MILLISECONDS = 100_000, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--fact-checks", "--checked", "--ced"):
        parser.add_argument(name, type=Path, required=True)
    arguments = parser.parse_args()
    checks = [
        one for one in json.loads(arguments.fact_checks.read_bytes()) if one["result"] == "假"
    ]
    with arguments.checked.open(encoding="utf-8", newline="") as file:
        checked = list(csv.DictReader(file))
    fakes = [post for post in checked if post["label"] == "fake"]
    real = [post["text"] for post in checked if post["label"] == "real"]
    ced = rumorray.read(arguments.ced)
    times = posted(ced.read(["time", "date"]))
    newest = times >= np.quantile(times, 0.8)
    old, new = (ced.select(part).read(["text", "label"]).to_pylist() for part in (~newest, newest))

    with tempfile.TemporaryDirectory() as scratch:
        # No denial is stored, since those are what is tested.
        headlines = store(Path(scratch, "headlines"), [one["title"] for one in checks])
        posts = store(Path(scratch, "posts"), [post["text"] for post in fakes])
        earlier = store(
            Path(scratch, "ced"), [one["text"] for one in old if one["label"] == "rumor"]
        )
        result = {
            "fact-checkers' headlines": {
                "the headline": outcome(headlines, [one["title"] for one in checks]),
                "the headline and its denial": outcome(
                    headlines, [f"{one['title']}？{one['abstract']}" for one in checks]
                ),
                "the denial": outcome(headlines, [one["abstract"] for one in checks]),
                "CHECKED's fake posts": outcome(headlines, [post["text"] for post in fakes]),
                "CHECKED's real posts": outcome(headlines, real),
            },
            "CHECKED's fake posts": {
                "Weibo's denials": outcome(posts, [post["analysis"] for post in fakes]),
                "CHECKED's real posts": outcome(posts, real),
            },
            "CED's older rumors": {
                f"newer {label}s": outcome(
                    earlier, [one["text"] for one in new if one["label"] == label]
                )
                for label in ("rumor", "non-rumor")
            },
        }
        speed = look_ups(Path(scratch, "large"), ced, [one["text"] for one in new])
    print(json.dumps(result | {"speed": speed}, indent=1, ensure_ascii=False))
    sys.exit(speed["p99_ms"] > MOST_MILLISECONDS)


def store(path: Path, texts: Sequence[str]) -> rumorray.Claims:
    table = path.with_suffix(".json")
    table.write_text(json.dumps([{"claim": text} for text in texts]))
    claims = rumorray.Claims(path)
    claims.add_table(table, verdict="false")
    return claims


def outcome(claims: rumorray.Claims, texts: Sequence[str]) -> dict[str, int]:
    found = claims.predict([{"text": text} for text in texts])
    raised = sum(one["triage"] == "warn" for one in found)
    quoting = sum(bool(one["matched_claim"] or one["denied_claim"]) for one in found)
    return {"posts": len(texts), "matched": quoting, "raised": raised}


def look_ups(path: Path, ced: Corpus, posts: Sequence[str]) -> dict[str, float]:
    """Real text stands in for so many claims: every source, and then long reposts."""
    reposts = column(ced.read(["reposts.text"]), "reposts").flatten().field("text").unique()
    texts = [*ced.counts("text"), *(text for text in reposts.to_pylist() if len(text) > 20)]
    began = time.perf_counter()
    claims = store(path, texts[: STORED + STORED // 8])  # some are too short, or the same
    built = time.perf_counter()
    claims.predict([{"text": posts[0]}])
    opened, each = time.perf_counter(), []
    for text in posts:
        start = time.perf_counter()
        claims.predict([{"text": text}])
        each.append(1000 * (time.perf_counter() - start))
    return {
        "claims": sum(1 for _ in claims),
        "seconds_to_add": round(built - began, 1),
        "seconds_to_open": round(opened - built, 2),
        "median_ms": round(float(np.median(each)), 2),
        "p99_ms": round(float(np.quantile(each, 0.99)), 2),
    }


if __name__ == "__main__":
    main()
