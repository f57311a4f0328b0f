"""Every metric with its 95% interval, or with the reason that it has no value."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import ndtri

from rumorray.metrics.definitions import METRICS, UndefinedError
from rumorray.metrics.outcomes import Outcomes
from rumorray.metrics.rare import in_a_stream
from rumorray.ragged import Ints, offsets_of, spans

_RESAMPLES = 1000
# A large test set has narrow intervals, and fewer resamples place them well enough.
_FEWEST_RESAMPLES, _RESAMPLED_ROWS = 100, 5_000_000


def summarize(outcomes: Outcomes, cascades: Ints | None = None) -> dict[str, Any]:
    """Shares get Wilson's interval; the other metrics a percentile bootstrap over cascades.

    Where several seeds tested one cascade, `cascades` numbers them from 0, and each counts once
    towards the intervals: testing it again brings no new evidence.
    """
    cascades = np.arange(len(outcomes.labels)) if cascades is None else cascades
    repeats, by_cascade = np.bincount(cascades), np.argsort(cascades, kind="stable")
    count, starts = len(repeats), offsets_of(repeats)
    values: dict[str, float | None] = {}
    intervals, undefined, resampled = {}, {}, {}
    for metric in METRICS:
        name = metric.__name__
        try:
            result = metric(outcomes)
        except UndefinedError as reason:
            values[name], undefined[name] = None, str(reason)
            continue
        values[name] = float(np.mean(result))
        if isinstance(result, np.ndarray):
            intervals[name] = _wilson(float(result.mean()), len(result) * count / len(cascades))
        else:
            resampled[metric] = [result]

    rng = np.random.default_rng(0)
    for _ in range(np.clip(_RESAMPLED_ROWS // len(cascades), _FEWEST_RESAMPLES, _RESAMPLES)):
        drawn = rng.integers(count, size=count)
        sample = outcomes.take(by_cascade[spans(starts[drawn], repeats[drawn])])
        for metric, results in resampled.items():
            with suppress(UndefinedError):
                results.append(float(metric(sample)))
    for metric, results in resampled.items():
        # Resampling inflates a calibration error, so its interval is moved back by that bias.
        bias = np.median(results) - results[0] if metric.__name__.startswith("ece") else 0
        bounds = np.quantile(results, [0.025, 0.975]) - bias
        intervals[metric.__name__] = bounds.clip(min=0).tolist()
    figures = {"cascades": count, **values, "intervals": intervals, "undefined": undefined}
    return figures | {"rare": in_a_stream(figures)}


def _wilson(share: float, trials: float) -> list[float]:
    """SciPy's takes whole numbers of trials only."""
    weight = ndtri(0.975) ** 2 / trials
    spread = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    bounds = (share + weight / 2 + np.array([-spread, spread])) / (1 + weight)
    return [float(min(max(bounds[0], 0), share)), float(max(min(bounds[1], 1), share))]
