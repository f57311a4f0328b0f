"""Ragged inputs of the network: no padding, and each distinct text once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from torch import Tensor, from_numpy

from rumorray.corpus.schema import column
from rumorray.models.idmo.steps import Steps
from rumorray.models.network import Batch, Tensors
from rumorray.models.segments import Segments
from rumorray.ragged import Ints, offsets_of, owners_of, sizes_of, spans
from rumorray.text.vocabulary import unpack


@dataclass(frozen=True)
class Texts(Tensors):
    """The distinct texts among some posts, their tokens end to end."""

    words: Tensor  # [distinct words]: ids in the vocabulary
    windows: Tensor  # [tokens, kernel]: each tap's row in the CNN's table
    tokens: Segments  # a segment for each text
    of_post: Tensor  # [posts]: the text of each; -1 for a post without words

    @classmethod
    def of(cls, encoded: pa.BinaryArray, kernel: int) -> Self:
        coded = encoded.dictionary_encode()
        ids, sizes = unpack(coded.dictionary)
        of_post = np.where(sizes > 0, (sizes > 0).cumsum() - 1, -1)[coded.indices.to_numpy()]
        tokens, present = Segments.of(sizes[sizes > 0]), np.bincount(ids) > 0
        words = np.flatnonzero(present)

        # With a gap around each text, a window that overhangs sees the zero word, not a neighbour.
        reach = kernel // 2
        at = np.arange(len(ids)) + tokens.owners.numpy() * reach
        spaced = np.full(len(ids) + (len(tokens) + 1) * reach, len(words))
        spaced[at + reach] = (present.cumsum() - 1)[ids]
        windows = np.stack([spaced[at + tap] * kernel + tap for tap in range(kernel)], axis=1)
        return cls(from_numpy(words), from_numpy(windows), tokens, from_numpy(of_post))


@dataclass(frozen=True)
class Groups(Tensors):
    """Runs of reposts, each of which becomes one input of the GRU."""

    texts: Texts
    members: Tensor  # [reposts with words]: the text of each, group after group
    segments: Segments  # of the members

    @classmethod
    def of(cls, encoded: pa.BinaryArray, starts: Ints, stops: Ints, kernel: int) -> Self:
        texts = Texts.of(encoded, kernel)
        members = texts.of_post.numpy()[spans(starts, stops - starts)]
        sizes = np.bincount(owners_of(stops - starts)[members >= 0], minlength=len(starts))
        return cls(texts, from_numpy(members[members >= 0]), Segments.of(sizes))


@dataclass(frozen=True)
class CascadeBatch(Batch):
    """Whole cascades. Each has a point for its source, and one after each step."""

    sources: Texts
    steps: Groups  # cascade after cascade
    points: Segments  # a segment for each cascade
    read: Tensor  # [points]: reposts read there
    reposts: Tensor  # [cascades]


def collate(steps: Steps, kernel: int, encoded: pa.Table, labels: Ints) -> CascadeBatch:
    reposts = column(encoded, "reposts")
    sizes = sizes_of(reposts)
    points = Segments.of(steps.begun(sizes) + 1)
    cascade, step = points.owners.numpy(), points.places.numpy()
    read = np.minimum(steps.end(step), sizes[cascade])
    ends, stepped = offsets_of(sizes)[cascade] + read, np.flatnonzero(step)
    return CascadeBatch(
        labels=from_numpy(labels),
        sources=Texts.of(column(encoded, "source"), kernel),
        steps=Groups.of(reposts.flatten(), ends[stepped - 1], ends[stepped], kernel),
        points=points,
        read=from_numpy(read),
        reposts=from_numpy(sizes),
    )
