"""The shared Transformer, and each task's own layers above it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, from_numpy, nn

from rumorray.models.layers import BiRnn, masked_max, masked_mean
from rumorray.models.mtl.layers import Transformer, positions
from rumorray.models.mtl.settings import MtlSettings
from rumorray.models.network import Objectives
from rumorray.models.sources.network import SourceNetwork, TokenBatch
from rumorray.models.sources.pieces import PieceReader
from rumorray.models.sources.terms import TermReader
from rumorray.ragged import Ints


@dataclass(frozen=True)
class MixedBatch(TokenBatch):
    """Posts of both tasks. The sentiment classes are numbered after the rumor task's."""

    rumor_rows: Tensor
    sentiment_rows: Tensor


def collate_mixed(
    collate: Callable[[pa.Table, Ints], Any], classes: int, encoded: pa.Table, labels: Ints
) -> MixedBatch:
    # A task without a post here reads the first one for no loss: every rank must run every layer.
    tasks = (np.flatnonzero(ours) for ours in (labels < classes, labels >= classes))
    rumors, sentiments = (from_numpy(rows if len(rows) else np.array([0])) for rows in tasks)
    batch = collate(encoded, labels)
    return MixedBatch(batch.labels, batch.ids, batch.mask, rumors, sentiments)


class MtlNetwork(SourceNetwork):
    def __init__(
        self,
        settings: MtlSettings,
        reader: TermReader | PieceReader,
        classes: int,
        sentiment_share: float,
    ) -> None:
        """`sentiment_share` is that task's share of the training posts, and 0 for a single task."""
        super().__init__()
        self.classes, self.shares = classes, (1 - sentiment_share, sentiment_share)
        dropout, recompute = settings.dropout, settings.recompute
        if isinstance(reader, PieceReader):
            width, heads = reader.config.hidden_size, reader.config.num_attention_heads
            self.shared: nn.Module = reader.encoder(dropout, recompute)
        else:
            width, heads = settings.width, settings.heads
            layers = Transformer(settings.shared, width, heads, dropout, recompute)
            self.shared = _FreshEncoder(reader.embedding(width, settings.word_dropout), layers)
        own = partial(
            Transformer, settings.layers - settings.shared, width, heads, dropout, recompute
        )
        self.rumor = _RumorHead(own(), width, settings, classes)
        self.objective_names = ("rumor",)
        if settings.multi_task:
            self.sentiment = _SentimentHead(own(), width)
            self.objective_names = ("rumor", "sentiment")

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.shared.embed(ids)  # type: ignore[operator]
        return embedded

    def classify(self, embedded: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.rumor(self.shared(embedded, mask), mask)
        return logits

    def forward(self, batch: TokenBatch, weights: Tensor) -> Objectives:
        if not isinstance(batch, MixedBatch):
            return super().forward(batch, weights)
        shared = self.shared(self.embed(batch.ids), batch.mask)
        losses = torch.zeros(len(shared), 2, device=shared.device)
        tasks = [
            (self.rumor, batch.rumor_rows, 0),
            (self.sentiment, batch.sentiment_rows, self.classes),
        ]
        for task, (head, rows, first_class) in enumerate(tasks):
            logits, labels = head(shared[rows], batch.mask[rows]), batch.labels[rows] - first_class
            ours = (labels >= 0) & (labels < logits.shape[1])
            # Divided by the task's share, the mean over all posts is the mean over its own.
            losses[rows, task] = self.loss(logits, labels * ours) * ours / self.shares[task]
        return Objectives(losses, shared)


class _FreshEncoder(nn.Module):
    def __init__(self, embedding: nn.Module, layers: Transformer) -> None:
        super().__init__()
        self.embed, self.layers = embedding, layers

    def forward(self, embedded: Tensor, mask: Tensor) -> Tensor:
        # At full size the positions would drown the words, whose vectors start small.
        states: Tensor = self.layers(embedded + 0.1 * positions(embedded), mask)
        return states


class _RumorHead(nn.Module):
    def __init__(self, own: Transformer, width: int, settings: MtlSettings, classes: int) -> None:
        super().__init__()
        size = settings.lstm_size
        self.own, self.norm = own, nn.LayerNorm(width)
        self.lstm = BiRnn(nn.LSTM, width, size, settings.lstm_layers, settings.dropout)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(4 * size, classes))

    def forward(self, shared: Tensor, mask: Tensor) -> Tensor:
        states = self.lstm(self.norm(self.own(shared, mask)), mask)
        pooled = torch.cat([masked_max(states, mask), masked_mean(states, mask)], dim=1)
        logits: Tensor = self.output(pooled)
        return logits


class _SentimentHead(nn.Module):
    def __init__(self, own: Transformer, width: int) -> None:
        super().__init__()
        self.own = own
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2))

    def forward(self, shared: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.output(masked_mean(self.own(shared, mask), mask))
        return logits
