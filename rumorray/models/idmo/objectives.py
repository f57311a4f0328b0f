"""The three objectives, and the sliding interval in which two of them are taken."""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, one_hot

from rumorray.models.idmo.batch import CascadeBatch
from rumorray.models.idmo.settings import IdmoSettings
from rumorray.models.idmo.steps import Steps

NAMES = ("accuracy", "stability", "earliness")

# Brings earliness, a plain log-likelihood, to about the size of a focal loss.
_EARLINESS_SCALE = 0.2


def objectives(
    logits: Tensor, batch: CascadeBatch, weights: Tensor, settings: IdmoSettings
) -> Tensor:
    """Each cascade's three losses [cascades, 3], from the logits [points, classes]."""
    points = batch.points
    margin = true_margin(logits, batch)
    focal = focal_loss(margin, settings.gamma)
    with torch.no_grad():
        inside = _interval(margin, focal, batch, weights, settings)
        everywhere = 1 / points.sum(torch.ones_like(margin))[points.owners]
        # Until its true class passes α a cascade has no interval, and all of it counts.
        inside = torch.where(points.sum(inside)[points.owners] > 0, inside, everywhere)

    accuracy = points.sum(torch.lerp(inside, everywhere, settings.outside) * focal)  # equation 17
    probability = margin.sigmoid()
    deviation = probability - points.sum(inside * probability)[points.owners]
    stability = points.sum(inside * _instability(deviation, settings))
    return torch.stack([accuracy, stability, _earliness(margin, batch, settings)], dim=1)


def true_margin(logits: Tensor, batch: CascadeBatch) -> Tensor:
    """log(p / (1 − p)) [points], where p is the probability of the cascade's own class."""
    true = one_hot(batch.labels, logits.shape[1]).bool()[batch.points.owners]
    return (logits * true).sum(dim=1) - logits.masked_fill(true, -torch.inf).logsumexp(dim=1)


def focal_loss(margin: Tensor, gamma: float) -> Tensor:
    """−(1 − p)^γ log p (equation 16), in log space: the plain form has NaN gradients at γ < 1."""
    return -torch.exp(gamma * logsigmoid(-margin)) * logsigmoid(margin)


def _instability(deviation: Tensor, settings: IdmoSettings) -> Tensor:
    """Equation 18 less its constant 1, so that a flat trace costs nothing."""
    return torch.expm1((settings.epsilon * deviation) ** 2)


def _earliness(margin: Tensor, batch: CascadeBatch, settings: IdmoSettings) -> Tensor:
    """−log E[share of reposts left unread by a right decision], in place of equation 19.

    A soft stop rule decides rightly, decides wrongly or reads on at each point. A wrong decision
    ends the cascade with nothing saved. Without that, swinging between the classes would pay.
    """
    points, bar = batch.points, _logit(settings.alpha)
    choices = torch.stack([margin - bar, -margin - bar, torch.zeros_like(margin)], dim=1)
    right, _, read_on = choices.log_softmax(dim=1).unbind(dim=1)
    reposts = batch.reposts[points.owners] + settings.step  # so that the end still has worth
    unread = (reposts - batch.read) / reposts
    return -_EARLINESS_SCALE * points.logsumexp(points.sum_before(read_on) + right + unread.log())


def _interval(
    margin: Tensor, focal: Tensor, batch: CascadeBatch, weights: Tensor, settings: IdmoSettings
) -> Tensor:
    """Each point's share [points] of its cascade's interval; all 0 if α is never passed.

    The interval starts at β: of the points at or after the first crossing of α, the one whose
    interval has the least weighted loss (equation 21).
    """
    points, here = batch.points, torch.arange(len(margin), device=margin.device)
    width = min(Steps(settings.step).most_within(settings.interval), int(points.sizes.max()))
    ahead = here[:, None] + torch.arange(width, device=margin.device)  # [starts, width]
    within = ahead < len(margin)
    ahead = ahead.clamp(max=len(margin) - 1)
    within &= points.owners[ahead] == points.owners[:, None]
    within &= batch.read[ahead] <= batch.read[:, None] + settings.interval
    shares = within / within.sum(dim=1, keepdim=True)

    probability = margin.sigmoid()[ahead]
    deviation = probability - (shares * probability).sum(dim=1, keepdim=True)
    lateness = (batch.read + settings.step) / (batch.reposts[points.owners] + settings.step)
    cost = (
        weights[0] * (shares * focal[ahead]).sum(dim=1)
        + weights[1] * (shares * _instability(deviation, settings)).sum(dim=1)
        + weights[2] * _EARLINESS_SCALE * lateness.log()
    )
    crossing = (margin > _logit(settings.alpha)).float()
    allowed = points.sum_before(crossing) + crossing > 0
    cost = cost.masked_fill(~allowed, torch.inf)
    best = allowed & (-cost == points.max(-cost[:, None])[points.owners, 0])
    beta = best & (points.sum_before(best.float()) == 0)  # the earliest of equals
    return torch.zeros_like(margin).index_add(
        0, ahead.flatten(), (shares * beta[:, None]).flatten()
    )


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
