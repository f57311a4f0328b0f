"""`data import` against a bare parse of CED's files, and on tables of up to ten million posts.

    python -m benchmarks.importing CED_Dataset

Exits with 1 if a target is missed. It needs about 4 GiB of temporary files.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import rumorray
from benchmarks.cost import measure
from rumorray.corpus.schema import column
from rumorray.ragged import owners_of, sizes_of

MOST_TIMES_BARE, MOST_GIB, MOST_SLOWDOWN = 3, 4, 1.25
SIZES = (1_000_000, 3_000_000, 10_000_000)

_REPEATS, _BLOCK = 3, 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ced", type=Path, help="CED's unpacked folder")
    ced = parser.parse_args().ced
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        pairs = [(parse(ced), imported(ced, scratch)["seconds"]) for _ in range(_REPEATS)]
        bare, ours = np.min(pairs, axis=0).tolist()
        block = flat_posts(scratch)
        tables = [imported(write_table(block, size, scratch), scratch) for size in SIZES]
    slowdown = tables[-1]["seconds"] / SIZES[-1] / (tables[0]["seconds"] / SIZES[0])
    result = {
        "ced": {"json_loads": round(bare, 2), "import": ours, "ratio": round(ours / bare, 2)},
        "tables": tables,
        "seconds_a_post_largest_over_smallest": round(slowdown, 2),
    }
    print(json.dumps(result, indent=1))
    sys.exit(
        ours > MOST_TIMES_BARE * bare or tables[-1]["gib"] > MOST_GIB or slowdown > MOST_SLOWDOWN
    )


def parse(ced: Path) -> float:
    began = time.perf_counter()
    for path in ced.glob("*/[!.]*.json"):
        json.loads(path.read_bytes())
    return time.perf_counter() - began


def imported(data: Path, scratch: Path) -> dict[str, Any]:
    cost = measure("data", "import", data, "--out", scratch / "corpus")
    shutil.rmtree(scratch / "corpus")
    counts = cost.pop("result")
    return {"posts": counts["cascades"] + counts["reposts"], "rejected": counts["rejected"], **cost}


def flat_posts(scratch: Path) -> pa.Table:
    """A million synthetic posts, numbered from 0, each of which knows only its parent."""
    cascades = rumorray.synthesize(scratch / "synthetic", _BLOCK).read().combine_chunks()
    lists = column(cascades, "reposts")
    owner, reposts = owners_of(sizes_of(lists)), lists.flatten()
    # A synthetic repost's id is "r" and its place in its cascade.
    place = pc.utf8_slice_codeunits(reposts.field("parent"), 1).cast(pa.int64())
    above = pc.add(place, len(cascades) + lists.offsets.to_numpy()[owner])
    sources = cascades.flatten().select(["text", "time", "label", "author.id", "author.followers"])
    answers = pa.Table.from_struct_array(reposts).flatten().select(["text", "time", "author.id"])
    answers = answers.append_column("parent_id", pc.coalesce(above, pa.array(owner)))
    posts = pa.concat_tables([sources, answers], promote_options="default")
    return posts.append_column("id", [np.arange(_BLOCK)])


def write_table(block: pa.Table, posts: int, scratch: Path) -> Path:
    """The block again and again under new 19-digit ids, with every cascade spread over the file."""
    path, copies = scratch / "posts.csv", posts // _BLOCK
    order = np.random.default_rng(0).permutation(posts)
    with pyarrow.csv.CSVWriter(path, block.schema) as writer:
        for rows in np.split(order, copies):
            part, first_id = block.take(rows % _BLOCK), 10**18 + rows // _BLOCK * _BLOCK
            for name in ("id", "parent_id"):
                at = part.schema.get_field_index(name)
                part = part.set_column(at, name, pc.add(part[name], first_id))
            writer.write_table(part)
    return path


if __name__ == "__main__":
    main()
