"""Turning logits into probabilities that hold at every length of prefix."""

import numpy as np
from pydantic import BaseModel
from scipy.special import log_softmax, logit, softmax

from rumorray.errors import UserError
from rumorray.ragged import Floats, Ints
from rumorray.scoring.trace import Traces

MIN_PER_CLASS = 10


class Calibration(BaseModel):
    """softmax(exp(scale) · logits + bias), where scale and bias move linearly in log length.

    Each is stored at the source and at `longest` reposts, and stays put beyond.
    """

    log_scale: tuple[float, float]
    bias: tuple[list[float], list[float]]
    longest: int

    @classmethod
    def fit(cls, traces: Traces, labels: Ints) -> "Calibration | None":
        """Maximum likelihood on validation, or None if a class has too few cascades there."""
        from scipy.optimize import minimize

        classes = traces.logits.shape[2]
        counts = np.bincount(labels, minlength=classes)
        if counts.min() < MIN_PER_CLASS:
            return None
        # Platt's soft targets: n right answers out of n are no ground for certainty.
        doubt = (1 / (counts + 2))[labels, None]
        targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
        # A detector that reads no reposts has one probability, whatever their number.
        read = traces.read * traces.moved.any()
        distinct = np.diff(read, axis=1, prepend=-1) > 0
        weights = distinct / distinct.sum(axis=1, keepdims=True)  # each cascade counts once

        def unpack(values: Floats) -> "Calibration":
            first, last = values[2:].reshape(2, classes).tolist()
            return cls(log_scale=tuple(values[:2]), bias=(first, last), longest=int(read.max()))

        def loss(values: Floats) -> float:
            logs = log_softmax(unpack(values).adjust(traces.logits, read), axis=2)
            # A weak prior settles what the data leaves open, such as a shift of all biases.
            return float(0.1 * values @ values - np.einsum("nc,nck,nk->", weights, logs, targets))

        return unpack(minimize(loss, np.zeros(2 + 2 * classes), method="L-BFGS-B").x)

    def adjust(self, logits: Floats, read: Ints) -> Floats:
        along = np.log1p(np.minimum(read, self.longest)) / np.log1p(max(self.longest, 1))
        ends = np.stack([1 - along, along], axis=-1)
        adjusted: Floats = np.exp(ends @ self.log_scale)[..., None] * logits + ends @ self.bias
        return adjusted


def probabilities(calibration: Calibration | None, logits: Floats, read: Ints) -> Floats:
    """Class probabilities [..., classes] of logits that were taken after `read` [...] reposts."""
    result: Floats = softmax(calibration.adjust(logits, read) if calibration else logits, axis=-1)
    return result


def at_share(probabilities: Floats, learnt: float, stated: float) -> Floats:
    """By Bayes' rule, the probabilities [cascades, classes] where rumors have another share."""
    if not 0 < stated < 1:
        raise UserError("The share of rumors lies between 0 and 1, as in --rumor-share 0.01.")
    moved = probabilities.copy()
    moved[:, 1:] *= np.exp(logit(stated) - logit(learnt))
    return np.asarray(moved / moved.sum(axis=1, keepdims=True))
