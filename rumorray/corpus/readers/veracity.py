"""PHEME's veracity labels (Kochkina, Liakata and Zubiaga 2018), as two files aligned by line."""

import pyarrow as pa

from rumorray.corpus.findings import Findings
from rumorray.corpus.readers.files import Files
from rumorray.corpus.tables.posts import build_posts
from rumorray.errors import UserError

_IDS, _LABELS = "thread_id.txt", "thread_label.txt"
_CLASSES = {"0": "non-rumor", "1": "true", "2": "false", "3": "unverified"}


def recognises(files: Files) -> bool:
    return all(any(name.endswith(ending) for name in files) for ending in (_IDS, _LABELS))


def read(files: Files, names: list[str], findings: Findings) -> pa.Table:
    """The labels as posts. Their file's name is added to `names`."""
    found = [next(name for name in files if name.endswith(ending)) for ending in (_IDS, _LABELS)]
    ids, codes = (files[name].read_text("utf-8-sig", "replace").split() for name in found)
    if len(ids) != len(codes) or not set(codes) <= _CLASSES.keys():
        raise UserError(f"{found[1]} must have one of 0 to 3 for each line of {_IDS}.")
    names.append(found[1])
    findings.reading.rows += len(ids)
    return build_posts(
        len(ids),
        id=pa.array(ids, pa.string()),
        label=pa.array([_CLASSES[code] for code in codes], pa.string()),
        file=pa.array([len(names) - 1] * len(ids), pa.int32()),
        line=pa.array(range(1, len(ids) + 1), pa.int64()),
    )
