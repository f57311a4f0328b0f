"""Every metric with its 95% interval, or with the reason that it has no value."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.stats import binomtest

from rumorray.metrics.definitions import METRICS, UndefinedError, ece
from rumorray.metrics.outcomes import Outcomes

_RESAMPLES = 1000
# A large test set has narrow intervals, and fewer resamples place them well enough.
_FEWEST_RESAMPLES, _RESAMPLED_ROWS = 100, 5_000_000


def summarize(outcomes: Outcomes) -> dict[str, Any]:
    """Shares get Wilson's interval; the other metrics a percentile bootstrap over cascades."""
    count = len(outcomes.labels)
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
            wilson = binomtest(int(result.sum()), len(result)).proportion_ci(method="wilson")
            intervals[name] = [float(wilson.low), float(wilson.high)]
        else:
            resampled[metric] = [result]

    rng = np.random.default_rng(0)
    for _ in range(np.clip(_RESAMPLED_ROWS // count, _FEWEST_RESAMPLES, _RESAMPLES)):
        sample = outcomes.take(rng.integers(count, size=count))
        for metric, results in resampled.items():
            with suppress(UndefinedError):
                results.append(float(metric(sample)))
    for metric, results in resampled.items():
        # Resampling inflates a calibration error, so its interval is moved back by that bias.
        bias = np.median(results) - results[0] if metric is ece else 0
        bounds = np.quantile(results, [0.025, 0.975]) - bias
        intervals[metric.__name__] = bounds.clip(min=0).tolist()
    return {"cascades": count, **values, "intervals": intervals, "undefined": undefined}
