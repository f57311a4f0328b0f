"""A batch of sources, and the shape of a network that classifies them."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from torch import Tensor, from_numpy

from rumorray.corpus.schema import column
from rumorray.models.network import Batch, Classifier
from rumorray.ragged import Ints, sizes_of


@dataclass(frozen=True)
class TokenBatch(Batch):
    ids: Tensor  # [posts, tokens, ids of a token], padded to the batch's longest post
    mask: Tensor  # [posts, tokens]: False for padding


def collate(ids_a_token: int, encoded: pa.Table, labels: Ints) -> TokenBatch:
    tokens = column(encoded, "tokens")
    sizes = sizes_of(tokens) // ids_a_token
    mask = np.arange(sizes.max()) < sizes[:, None]
    ids = np.zeros((*mask.shape, ids_a_token), np.int64)
    ids[mask] = np.asarray(tokens.flatten()).reshape(-1, ids_a_token)
    return TokenBatch(from_numpy(labels), from_numpy(ids), from_numpy(mask))


def lengths(encoded: pa.Table) -> Ints:
    return sizes_of(column(encoded, "tokens"))


class SourceNetwork(Classifier):
    """Padding must not change its logits."""

    @abstractmethod
    def embed(self, ids: Tensor) -> Tensor:
        """[posts, tokens, ids of a token] to [posts, tokens, width]."""

    @abstractmethod
    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        """Logits [posts, classes]."""

    def logits(self, batch: TokenBatch) -> Tensor:
        return self.classify(self.embed(batch.ids), batch.mask)
