"""What each metric is called where a person reads it, and how its value is written."""

from typing import Any

TITLES = {
    "accuracy": "Accuracy at the decision",
    "accuracy_source": "Accuracy at the source",
    "accuracy_final": "Accuracy at the end",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "macro_f1": "Macro-F1",
    "auc": "AUC",
    "ece": "Calibration error (ECE)",
    "ece_source": "ECE at the source",
    "ece_final": "ECE at the end",
    "caught": "Rumors decided as rumors",
    "missed": "Rumors decided as benign",
    "false_alarms": "Benign cascades decided as rumors",
    "early_rate": "Early rate (ER)",
    "stability": "Stability (MS)",
    "decided": "Share decided",
    "decided_at_source": "Share decided at the source",
    "median_reposts_to_rumor": "Median reposts to a rumor decision",
    "median_minutes_to_rumor": "Median minutes to a rumor decision",
}


def figure_rows(figures: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Each metric's title, value and interval, or the reason that it has none."""
    return [(title, *written(figures, name)) for name, title in TITLES.items()]


BAND_HEADER = ("Triage at the end", "Cascades", "Accuracy")
STREAM_HEADER = ("If rumors are", "Precision of alerts", "Alerts per 1,000 cascades")


def band_rows(bands: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Rows under BAND_HEADER."""
    return [
        (band, f"{of['cascades']:,}", f"{of['accuracy']:.3f}" if of["cascades"] else "")
        for band, of in bands.items()
    ]


def stream_rows(figures: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The rows under STREAM_HEADER."""

    def cell(row: dict[str, Any], name: str, digits: int) -> str:
        if row[name] is None:
            return "none: there was no alert"
        return "{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(
            digits, row[name], *row["intervals"][name]
        )

    return [
        (f"{row['share']:.0%}", cell(row, "precision", 2), cell(row, "alerts_per_1000", 0))
        for row in figures["rare"]
    ]


def written(figures: dict[str, Any], name: str) -> tuple[str, str]:
    if figures[name] is None:
        return "none", figures["undefined"][name]
    digits = 0 if name.startswith("median") else 3
    low, high = (f"{bound:.{digits}f}" for bound in figures["intervals"][name])
    return f"{figures[name]:.{digits}f}", f"{low} to {high}"
