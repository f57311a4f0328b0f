"""Charts as SVG. Names stay out of them: the page writes the legend, in the reader's fonts."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

# Okabe and Ito's colours, which people who are colour-blind tell apart; then the same, dashed.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_DASHES = ("solid", "dashed", "dotted")
_LEAST_SPAN = 0.05  # of the y axis, or one cascade would look like a swing
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888",
    "axes.grid": True,
    "grid.color": "#e8e8e8",
}


@dataclass(frozen=True)
class Line:
    name: str
    number: int  # picks its colour, so that a model has one colour throughout
    x: np.ndarray
    y: np.ndarray
    mark: tuple[float, float] | None = None  # a point to ring
    dots: bool = False  # whether its points stand apart

    @property
    def colour(self) -> str:
        return _COLOURS[self.number % len(_COLOURS)]

    @property
    def dash(self) -> str:
        return _DASHES[self.number // len(_COLOURS) % len(_DASHES)]


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    axes: tuple[str, str]
    lines: Sequence[Line]
    steps: bool = False  # whether x is a grid of ever larger steps, to be spread evenly
    square: bool = False  # whether both axes run from 0 to 1
    diagonal: bool = False
    rings: Sequence[tuple[float, float]] = ()

    def svg(self) -> Markup:
        # The salt keeps the ids of several charts on one page apart, and the same from run to run.
        with rc_context(_STYLE | {"svg.hashsalt": self.title}):  # type: ignore[arg-type]
            figure = Figure((4.4, 3))
            axes = figure.add_axes(
                (0.15, 0.16, 0.81, 0.8), xlabel=self.axes[0], ylabel=self.axes[1]
            )
            for line in self.lines:
                x = np.arange(len(line.x)) if self.steps else line.x
                marker = "o" if len(x) <= 30 and not self.square else ""
                if line.dots:
                    axes.plot(x, line.y, "o", color=line.colour, markersize=4.5, alpha=0.85)
                else:
                    axes.plot(x, line.y, color=line.colour, ls=line.dash, marker=marker, ms=3)
                if line.mark:
                    axes.plot(*line.mark, "o", color=line.colour, fillstyle="none", markersize=10)
                if self.steps:
                    axes.set_xticks(x, [tick(value) for value in line.x.tolist()], parse_math=False)
                elif np.issubdtype(x.dtype, np.integer):
                    axes.locator_params("x", integer=True)
            for ring in self.rings:
                axes.plot(*ring, "o", color="#333", fillstyle="none", markersize=9, mew=0.8)
            low, high = axes.get_ylim()
            if high - low < _LEAST_SPAN:
                axes.set_ylim((low + high - _LEAST_SPAN) / 2, (low + high + _LEAST_SPAN) / 2)
            if self.diagonal:
                axes.plot([0, 1], [0, 1], color="#aaa", ls=":", zorder=1)
            if self.square:
                axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            text = io.StringIO()
            unsaid = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=unsaid)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def tick(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
