"""The reader of RumourEval 2019 (Gorrell et al. 2019): threads from Twitter and Reddit.

The key files give each thread's veracity and part. Stance labels are not read, and nor is
`context`, which can tell the outcome.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from rumorray.corpus.findings import Findings
from rumorray.corpus.readers.files import Files, load_json, with_inner_archives
from rumorray.corpus.record import batched, check_record
from rumorray.errors import UserError

LAYOUT = "RumourEval 2019, as its key files and threads"

_KEYS = {"train-key.json": "train", "dev-key.json": "validation", "final-eval-key.json": "test"}
_VERACITY = "subtaskbenglish"
_TREE = "structure.json"
_GONE = ("[deleted]", "[removed]")


def recognises(files: Files) -> bool:
    return any(name.rpartition("/")[2] in _KEYS for name in files)


def read(files: Files, findings: Findings) -> Iterator[pa.Table]:
    with ExitStack() as stack:
        if not any(name.endswith(_TREE) for name in files):  # as published: zips in an archive
            files = with_inner_archives(files, stack)
        yield from batched(_records(files, findings))


def _records(files: Files, findings: Findings) -> Iterator[dict[str, Any]]:
    keyed: dict[str, dict[str, str]] = {}
    threads: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in files:
        path = PurePosixPath(name)
        if path.name in _KEYS:
            labels = _load(files, name).get(_VERACITY, {})
            keyed |= {post: {"label": labels[post], "split": _KEYS[path.name]} for post in labels}
        elif path.parent.name in ("source-tweet", "replies") and path.suffix == ".json":
            threads[str(path.parent.parent)][path.parent.name].append(name)
    absent = keyed.keys() - {PurePosixPath(folder).name for folder in threads}
    findings.reading.rows += len(threads) + len(absent)
    for post in sorted(absent):
        findings.reject(post, None, "a key file labels this thread, but it has no folder.")
    for folder, names in threads.items():
        try:
            record = _thread(files, folder, names)
            yield check_record(record | keyed.get(record["id"], {}), UTC, findings.repairs)
        except UserError as error:
            findings.reject(folder, None, str(error))


def _thread(files: Files, folder: str, names: dict[str, list[str]]) -> dict[str, Any]:
    if len(names["source-tweet"]) != 1:
        raise UserError("a thread needs one file in source-tweet.")
    tree = f"{folder}/{_TREE}"
    parents = dict(_parents(_load(files, tree) if tree in files else {}, None))
    replies = [
        _post(_load(files, name)) | {"id": reply, "parent": parents.get(reply), "kind": "comment"}
        for name in names["replies"]
        for reply in [PurePosixPath(name).stem]
    ]
    raw, path = _load(files, names["source-tweet"][0]), PurePosixPath(folder)
    event = None if "data" in raw else path.parent.name  # Reddit's threads are in no event
    return _post(raw) | {"id": path.name, "event": event, "reposts": replies}


def _load(files: Files, name: str) -> dict[str, Any]:
    try:
        content: dict[str, Any] = load_json(files[name], dict)
    except UserError as error:
        raise UserError(f"{PurePosixPath(name).name}: {error}") from None
    return content


def _parents(tree: Any, parent: str | None) -> Iterator[tuple[str, str | None]]:
    for post, below in tree.items() if isinstance(tree, dict) else ():
        yield post, parent
        yield from _parents(below, post)


def _post(raw: dict[str, Any]) -> dict[str, Any]:
    if "data" in raw:
        post = raw["data"]["children"][0]["data"] if raw.get("kind") == "Listing" else raw["data"]
        kept = {key: value for key, value in post.items() if value not in _GONE}
        text = "\n".join(filter(None, map(kept.get, ("title", "selftext", "body"))))
        author = {"id": kept.get("author"), "name": kept.get("author")}
        return {"text": text or None, "time": kept.get("created_utc"), "author": author}
    user = raw.get("user") or {}
    author = {
        "id": user.get("id"),
        "name": user.get("screen_name"),
        "followers": user.get("followers_count"),
        "following": user.get("friends_count"),
        "posts": user.get("statuses_count"),
        "verified": user.get("verified"),
        "likes": user.get("favourites_count"),
    }
    return {"text": raw.get("text"), "time": raw.get("created_at"), "author": author}
