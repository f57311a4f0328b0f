"""The network of IDMO-SA: a CNN over posts, attention on the source, a GRU over the reposts."""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, logsigmoid, pad

from rumorray.models.idmo import objectives
from rumorray.models.idmo.batch import CascadeBatch, Groups, Texts
from rumorray.models.idmo.layers import RaggedGru, SpatialAttention, TextCnn
from rumorray.models.idmo.settings import CnnGruSettings, IdmoSettings
from rumorray.models.network import Network, Objectives
from rumorray.text.vectors import Vectors


class CnnGruNetwork(Network):
    def __init__(
        self, settings: CnnGruSettings, vectors: Vectors, classes: int, attention: bool
    ) -> None:
        super().__init__()
        self.settings = settings
        self.cnn = TextCnn(torch.tensor(vectors), settings.hidden, settings.kernel)
        self.attention = SpatialAttention() if attention else None
        self.dense = nn.Linear(settings.hidden, settings.hidden)  # equation 8
        self.gru = RaggedGru(settings.hidden)
        self.classifier = nn.Linear(2 * settings.hidden, classes)

    def forward(self, batch: CascadeBatch, weights: Tensor) -> Objectives:
        joined = self._join(batch)
        # One mask for each cascade: a fresh one at each step would itself look like instability.
        kept = dropout(joined.new_ones(len(batch.labels), joined.shape[1]), self.settings.dropout)
        logits = self.classifier(joined * kept[batch.points.owners])
        return Objectives(self.losses(logits.float(), batch, weights), joined)

    @abstractmethod
    def losses(self, logits: Tensor, batch: CascadeBatch, weights: Tensor) -> Tensor:
        """[cascades, objectives], from the logits [points, classes]."""

    def validation_loss(self, batch: CascadeBatch) -> Tensor:
        """Log loss along the trace, with points weighted about as the checkpoints are spaced."""
        margin = objectives.true_margin(self.classifier(self._join(batch)).float(), batch)
        density = 1 / batch.read.clamp(min=50)
        return -batch.points.sum(density * logsigmoid(margin)) / batch.points.sum(density)

    def read_sources(self, sources: Texts) -> tuple[Tensor, Tensor]:
        """Each source's features [posts, hidden], and the weight [tokens] of each of its words."""
        features = self.cnn(sources, pooled=False)
        weights = features.new_ones(len(features))
        if self.attention:
            weights = self.attention(features, sources.tokens)
        pooled = sources.tokens.max(features * weights[:, None])  # equation 10
        # The row of zeros is text -1, that of a source without words.
        return pad(self.dense(pooled).relu().float(), (0, 0, 0, 1))[sources.of_post], weights

    def read_groups(self, groups: Groups) -> Tensor:
        """The strongest of each feature among a group's reposts, [groups, hidden]."""
        features = self.dense(self.cnn(groups.texts, pooled=True)).relu().float()
        members = features.detach().index_select(0, groups.members)
        if not torch.is_grad_enabled():
            return groups.segments.max(members, empty=0)
        winners = groups.segments.starts[:, None] + groups.segments.max_and_place_(members)[1]
        # A group without words takes a row of zeros.
        worded = groups.segments.sum(torch.ones_like(groups.members))[:, None] > 0
        texts = torch.where(worded, pad(groups.members, (0, 1))[winners], len(features))
        return pad(features, (0, 0, 0, 1)).gather(0, texts)

    def classify(self, sources: Tensor, states: Tensor) -> Tensor:
        logits: Tensor = self.classifier(torch.cat([sources, states], dim=1))
        return logits

    def _join(self, batch: CascadeBatch) -> Tensor:
        """The source's features beside the GRU's state at every point, [points, 2 × hidden]."""
        sources, _ = self.read_sources(batch.sources)
        if self.training:
            sources = sources * (torch.rand_like(sources[:, :1]) >= self.settings.source_dropout)
        steps = self.read_groups(batch.steps)
        states = self.gru(steps, batch.points.sizes - 1, torch.zeros_like(sources))
        return torch.cat([sources[batch.points.owners], states], dim=1)


class IdmoNetwork(CnnGruNetwork):
    objective_names = objectives.NAMES

    settings: IdmoSettings

    def losses(self, logits: Tensor, batch: CascadeBatch, weights: Tensor) -> Tensor:
        return objectives.objectives(logits, batch, weights, self.settings)
