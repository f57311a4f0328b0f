"""CED: a CNN and a GRU that are trained from the credible detection point on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import logsigmoid

from rumorray.models.idmo.batch import CascadeBatch
from rumorray.models.idmo.detector import CnnGru
from rumorray.models.idmo.network import CnnGruNetwork
from rumorray.models.idmo.objectives import true_margin
from rumorray.models.idmo.settings import CnnGruSettings
from rumorray.settings import Space
from rumorray.text.vectors import Vectors


class CedSettings(CnnGruSettings):
    alpha: float = Field(0.975, gt=0.5, lt=1)
    """α: the credible detection point is where some class's probability first passes this."""
    weights: tuple[PositiveFloat, NonNegativeFloat] = (1, 0.01)
    """The weights of the log loss from that point on, and of falling back under α after it."""

    def space(self) -> Space:
        return super().space() | {"alpha": [0.875, 0.95, 0.975]}


class _Ced(CnnGruNetwork):
    """The paper's third loss, the log of that point's place, has no gradient and is left out."""

    objective_names = ("prediction", "stability")

    def __init__(self, settings: CedSettings, vectors: Vectors, classes: int) -> None:
        super().__init__(settings, vectors, classes, attention=False)
        self.bar = float(np.log(settings.alpha))

    def losses(self, logits: Tensor, batch: CascadeBatch, weights: Tensor) -> Tensor:
        points, log_true = batch.points, logsigmoid(true_margin(logits, batch))
        credible = (logits.detach().log_softmax(dim=1).amax(dim=1) >= self.bar).float()
        # A cascade that never passes α has its point at its end.
        at_end = batch.read == batch.reposts[points.owners]
        after = ((points.sum_before(credible) + credible > 0) | at_end).float()
        shares = (after / points.sum(after)[points.owners])[:, None]
        return points.sum(shares * torch.stack([-log_true, (self.bar - log_true).relu()], dim=1))


class Ced(CnnGru[CedSettings]):
    """Baseline: a CNN and a GRU with a credible detection point (Song et al. 2021)."""

    settings_type = CedSettings

    def builder(self) -> Callable[[], CnnGruNetwork]:
        return partial(_Ced, self.settings, self.encoder.vectors, self.classes)

    def weighting(self) -> dict[str, Any]:
        return {"weights": self.settings.weights}
