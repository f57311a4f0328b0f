"""The text part and the propagation part, joined before one output layer."""

import torch
from torch import Tensor, nn

from rumorray.models.aggregation.inputs import BINS, LAYERS, Inputs, group_count
from rumorray.models.aggregation.settings import AggregationSettings
from rumorray.models.network import Classifier

_BINS_A_STEP = 5  # of the propagation part's BiRNN


class AggregationNetwork(Classifier):
    def __init__(self, settings: AggregationSettings, words: int, classes: int) -> None:
        super().__init__()
        self.parts = nn.ModuleDict()
        if (kind := settings.text_part) != "none":
            self.embedding = nn.EmbeddingBag(words, settings.size, mode="mean")
            nn.init.normal_(self.embedding.weight, std=0.05)
            shape = settings.size, group_count(settings)
            self.parts["text"] = _Cnn(*shape) if kind == "cnn" else _BiRnn(settings.size, 1)
        if (kind := settings.propagation_part) != "none":
            self.parts["growth"] = (
                _Cnn(LAYERS, BINS) if kind == "cnn" else _BiRnn(LAYERS, _BINS_A_STEP)
            )
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(sum(part.width for part in self.parts.values()), classes)  # type: ignore[misc]

    def logits(self, batch: Inputs) -> Tensor:
        inputs = {"growth": batch.growth}
        if "text" in self.parts:
            groups = self.dropout(self.embedding(batch.keywords, batch.starts))
            inputs["text"] = groups.unflatten(0, (len(batch.labels), -1)).transpose(1, 2)
        features = [part(inputs[name]) for name, part in self.parts.items()]
        logits: Tensor = self.output(torch.cat(features, dim=1))
        return logits


class _Cnn(nn.Sequential):
    """[cascades, rows, steps] to [cascades, width]. A first kernel spans all the rows."""

    def __init__(self, rows: int, steps: int) -> None:
        super().__init__(
            *(nn.Conv1d(rows, 8, 7, padding=3), nn.MaxPool1d(2, ceil_mode=True), nn.ReLU()),
            *(nn.Conv1d(8, 16, 3, padding=1), nn.MaxPool1d(2, ceil_mode=True), nn.ReLU()),
            nn.Flatten(),
        )
        self.width = 16 * -(-steps // 4)


class _BiRnn(nn.Module):
    """The same, as the last state of each direction. A step splices `span` columns of every row."""

    width = 64

    def __init__(self, rows: int, span: int) -> None:
        super().__init__()
        self.span = span
        self.gru = nn.GRU(rows * span, self.width // 2, batch_first=True, bidirectional=True)

    def forward(self, matrix: Tensor) -> Tensor:
        _, last = self.gru(matrix.unflatten(2, (-1, self.span)).transpose(1, 2).flatten(2))
        return torch.cat(last.unbind(), dim=1)
