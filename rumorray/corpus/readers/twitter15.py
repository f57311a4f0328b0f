"""The reader of Twitter15 and Twitter16 (Ma, Gao and Wong 2017): a file of edges for each tree.

Reposts have no text and no profile. The source's time is the one that its id encodes.
"""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray import limits
from rumorray.corpus.findings import Findings
from rumorray.corpus.readers.files import Files
from rumorray.corpus.record import check_record
from rumorray.corpus.schema import CASCADE, TIME, build_reposts, with_reposts
from rumorray.errors import UserError
from rumorray.ragged import nest

LAYOUT = "Twitter15/16, as label.txt, source_tweets.txt and tree"

_TEXTS = "source_tweets.txt"
# A retweet bears its source's id, so only user, tweet and delay together name a node.
_NODE = r"\['(?P<{0}user>[^']*)', '(?P<{0}tweet>[^']*)', '(?P<{0}minutes>-?\d+\.?\d*(?:e-?\d+)?)'\]"
_EDGE = f"^{_NODE.format('parent_')}->{_NODE.format('')}$"
_FIRST_ID_MS, _ID_TIME_SHIFT = 1_288_834_974_657, 22


def recognises(files: Files) -> bool:
    return bool(_folders(files))


def read(files: Files, findings: Findings) -> Iterator[pa.Table]:
    for folder in _folders(files):
        texts = dict(line.partition("\t")[::2] for line in _lines(files[folder + _TEXTS]) if line)
        unlabelled = {name for name in files if name.startswith(f"{folder}tree/")}
        cascades = []
        for number, line in enumerate(_lines(files[f"{folder}label.txt"]), 1):
            if line:
                findings.reading.rows += 1
                label, _, tweet = line.partition(":")
                tree = f"{folder}tree/{tweet}.txt"
                unlabelled.discard(tree)
                try:
                    cascades.append(_cascade(tweet, label, texts, files.get(tree), findings))
                except UserError as error:
                    findings.reject(f"{folder}label.txt", number, str(error))
        for tree in sorted(unlabelled):
            findings.reading.rows += 1
            findings.reject(tree, None, "label.txt has no line for this tree.")
        if cascades:
            yield pa.concat_tables(cascades).combine_chunks()


def _folders(files: Files) -> list[str]:
    folders = (name.removesuffix(_TEXTS) for name in files if name.endswith(_TEXTS))
    return [folder for folder in folders if f"{folder}label.txt" in files]


def _lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").split("\n")]
    except UnicodeError:
        raise UserError(f"{path.name} is not UTF-8. Fetch the corpus again.") from None


def _cascade(
    tweet: str, label: str, texts: dict[str, str], tree: Path | None, findings: Findings
) -> pa.Table:
    if not tweet.isdecimal() or tweet not in texts or tree is None:
        raise UserError(f"a line is LABEL:ID, of a tweet that is in {_TEXTS} and has a tree.")
    edges = pc.extract_regex(pa.array(filter(None, _lines(tree)), pa.string()), _EDGE)
    findings.repairs["non-reposts dropped"] += edges.null_count
    edges = edges.drop_null()
    limits.REPOSTS.check(len(edges) - 1, "the cascade")
    is_top = pc.equal(edges.field("parent_user"), "ROOT")  # not always the first line
    if not is_top.true_count:
        raise UserError(f"tree/{tweet}.txt has no edge from ROOT.")
    top, below = edges.filter(is_top)[0].as_py(), edges.filter(pc.invert(is_top))

    posted = (int(tweet) >> _ID_TIME_SHIFT) + _FIRST_ID_MS
    record = {"id": tweet, "text": texts[tweet], "time": posted, "label": label}
    source = check_record(record | {"author": {"id": top["user"]}}, UTC, findings.repairs)
    parts = below.flatten()
    parents, ids = (pc.binary_join_element_wise(*node, ":") for node in (parts[:3], parts[3:]))
    of_source = pc.equal(parents, f"{top['user']}:{top['tweet']}:{top['minutes']}")
    delays = np.rint(np.asarray(below.field("minutes").cast(pa.float64())) * 60) * 1000
    reposts = build_reposts(
        id=ids,
        parent=pc.if_else(of_source, None, parents),
        time=pa.array(posted + delays.astype(np.int64)).cast(TIME),
        author_id=below.field("user"),
    )
    return with_reposts(
        pa.Table.from_pylist([source], CASCADE), nest(reposts, np.array([len(reposts)]))
    )
