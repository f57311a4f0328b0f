"""What a detector's alerts would be worth in a stream, where rumors are rare."""

from typing import Any

SHARES = (0.01, 0.1)


def in_a_stream(figures: dict[str, Any]) -> list[dict[str, Any]]:
    """For each share of rumors, the precision of rumor decisions and their number per 1,000.

    The bounds take the rates of caught rumors and of false alarms at their own bounds, so that a
    test part without one false alarm does not promise a precision of 1.
    """
    if None in (figures["caught"], figures["false_alarms"]):
        return []
    rows = []
    for share in SHARES:
        true, false = (
            [weight * rate for rate in (figures[name], *figures["intervals"][name])]
            for name, weight in (("caught", share), ("false_alarms", 1 - share))
        )
        pairs = ((true[0], false[0]), (true[1], false[2]), (true[2], false[1]))
        precision = [right / (right + wrong) if right + wrong else None for right, wrong in pairs]
        alerts = [1000 * (right + wrong) for right, wrong in zip(true, false, strict=True)]
        rows.append(
            {
                "share": share,
                "precision": precision[0],
                "alerts_per_1000": alerts[0],
                "intervals": {"precision": precision[1:], "alerts_per_1000": alerts[1:]},
            }
        )
    return rows
