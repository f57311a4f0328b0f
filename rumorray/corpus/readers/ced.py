"""The reader of CED (Song et al. 2018): a file for each source, and one for its reposts.

The totals of reposts, comments and likes date from the crawl, so they are not read.
"""

from collections.abc import Iterator
from datetime import timedelta, timezone
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray import limits
from rumorray.corpus.findings import Findings
from rumorray.corpus.readers.files import Files, load_json
from rumorray.corpus.record import check_record
from rumorray.corpus.schema import CASCADE, TIME, build_reposts, with_reposts
from rumorray.errors import UserError
from rumorray.ragged import nest

LAYOUT = "CED, as original-microblog, rumor-repost and non-rumor-repost"

_SOURCES = "original-microblog"
_LABELS = {"rumor-repost": "rumor", "non-rumor-repost": "non-rumor"}
_BEIJING = timezone(timedelta(hours=8))
_REPOST_FIELDS = ("mid", "parent", "uid", "text", "date")
_RAW_REPOST = pa.struct([(name, pa.string()) for name in _REPOST_FIELDS])
_BATCH_CASCADES = 200


def recognises(files: Files) -> bool:
    return any(PurePosixPath(name).parent.name == _SOURCES for name in files)


def read(files: Files, findings: Findings) -> Iterator[pa.Table]:
    names: dict[str, list[str]] = {}
    for name in files:
        path = PurePosixPath(name)
        if path.suffix == ".json" and path.parent.name in (_SOURCES, *_LABELS):
            names.setdefault(path.stem, []).append(name)
    ids = sorted(names)
    findings.reading.rows += len(ids)
    for start in range(0, len(ids), _BATCH_CASCADES):
        sources, reposts = [], []
        for cascade_id in ids[start : start + _BATCH_CASCADES]:
            name = names[cascade_id][0]
            try:
                name, repost_name, label = _pair(names[cascade_id])
                source = _source(load_json(files[name], dict), cascade_id, label, findings)
                name = repost_name
                reposts.append(_raw_reposts(load_json(files[name], list), findings))
                sources.append(source)
            except UserError as error:
                findings.reject(name, None, str(error))
        if sources:
            sizes = np.array([len(part) for part in reposts])
            nested = nest(_reposts(pa.concat_arrays(reposts), findings), sizes)
            yield with_reposts(pa.Table.from_pylist(sources, CASCADE), nested)


def _pair(names: list[str]) -> tuple[str, str, str]:
    """A cascade's source file, its repost file, and the label that the latter's folder gives."""
    by_folder = {PurePosixPath(name).parent.name: name for name in names}
    source = by_folder.pop(_SOURCES, None)
    if source is None or len(by_folder) != 1 or len(names) != 2:
        raise UserError(
            f"a cascade needs one file in {_SOURCES} and one of the same name in "
            f"{' or '.join(_LABELS)}."
        )
    folder, reposts = by_folder.popitem()
    return source, reposts, _LABELS[folder]


def _source(raw: dict[str, Any], name: str, label: str, findings: Findings) -> dict[str, Any]:
    user = raw["user"] if isinstance(raw.get("user"), dict) else {}
    record: dict[str, Any] = {key: raw[key] for key in ("text", "time") if key in raw}
    record |= {"id": name, "label": label, "images": raw.get("pics")}
    record["author"] = {
        "id": name.rpartition("_")[2],  # files are named NUMBER_POST_AUTHOR
        "followers": user.get("followers"),
        "following": user.get("friends"),
        "posts": user.get("messages"),
        "verified": user.get("verified"),
    }
    return check_record(record, _BEIJING, findings.repairs)


def _raw_reposts(raw: list[Any], findings: Findings) -> pa.StructArray:
    limits.REPOSTS.check(len(raw), "the cascade")
    try:
        reposts = pa.array(raw, _RAW_REPOST).drop_null()
    except pa.ArrowException:
        # Ids saved as numbers, or stray values: rare enough to go field by field.
        objects = (repost for repost in raw if isinstance(repost, dict))
        mended = [{key: _as_text(post.get(key)) for key in _REPOST_FIELDS} for post in objects]
        reposts = pa.array(mended, _RAW_REPOST)
    if len(reposts) < len(raw):
        findings.repairs["non-reposts dropped"] += len(raw) - len(reposts)
    dates = reposts.field("date")
    if len(reposts) > 1 and not any(_local_times(some).drop_null() for some in (dates[:1], dates)):
        raise UserError("date: no repost has one of the form 2013-06-29 13:00:00.")
    limits.TEXT.check(pc.max(pc.utf8_length(reposts.field("text"))).as_py() or 0, "text: a repost")
    return reposts


def _local_times(dates: pa.Array) -> pa.Array:
    return pc.strptime(dates, "%Y-%m-%d %H:%M:%S", "ms", error_is_null=True)


def _as_text(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) else None


def _reposts(raw: pa.StructArray, findings: Findings) -> pa.StructArray:
    mid, parent, uid, text, date = raw.flatten()
    # A few dates have no year. Weibo printed them so in the year of the crawl, which is unknown.
    local = _local_times(date)
    if unreadable := local.null_count - date.null_count:
        findings.repairs["unreadable repost time left out"] += unreadable
    time = pc.subtract(local, pa.scalar(_BEIJING.utcoffset(None), pa.duration("ms"))).cast(TIME)
    mid, parent = (pc.if_else(pc.equal(ids, ""), None, ids) for ids in (mid, parent))
    return build_reposts(id=mid, parent=parent, time=time, text=text, author_id=uid)
