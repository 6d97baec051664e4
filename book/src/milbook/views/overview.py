"""The published figures against ours."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from milbook import published
from milbook.claims.rules import nearest_reading
from milbook.fresh import Fresh
from milbook.groups import BINARY, MUSK, SELECTORS, WITH_INTERCEPT
from milbook.results import Results
from milbook.views.style import (
    FAINT,
    GREY,
    INK,
    POSITIVE,
    legend_below,
    log_axis,
    marks,
    panels,
    picture,
)
from milbook.views.table import title

_NAMED = (*SELECTORS, "ELM-MIL")
# A point that is off by more than this has its data set written beside it.
_FAR = 7.5


def _dot(ax: Axes, row: str, theirs: float, ours: float) -> None:
    named = row in _NAMED
    look: dict[str, Any] = marks(row) | {"linestyle": "", "markersize": 6, "zorder": 2 + named}
    ax.plot(theirs, ours, label=row if named else "quoted baselines", **look)


def _accuracies(ax: Axes, results: Results, margin: float, protocol: str) -> None:
    ends = np.array([45, 100])
    band = f"within {margin:g} points"
    ax.fill_between(ends, ends - margin, ends + margin, color=FAINT, label=band)
    ax.plot(ends, ends, color=GREY, lw=0.8)
    figures = published.figures().query("measure == 'accuracy'")
    points = list(dict.fromkeys(zip(figures.method, figures.dataset, figures.value, strict=True)))
    # Each paper's own method is shown in its nearest reading, and MILIS with its intercept.
    nearest = {m: nearest_reading(results, m, protocol) for m in ("MILPIS", "ELM-MIL")}
    for row, name, theirs in sorted(points, key=lambda p: [*_NAMED, p[0]].index(p[0])):
        shown = WITH_INTERCEPT if row == "MILIS" else row
        ours = results.mean(nearest.get(row, shown) if name in BINARY else shown, name)
        _dot(ax, row, theirs, ours)
        if abs(ours - theirs) > _FAR and row in _NAMED:
            ax.annotate(
                title(name), (theirs, ours), (6, 0), textcoords="offset points",
                va="center", size=8, color=INK,
            )  # fmt: skip
    ax.set(title="Accuracy", xlabel="Published, %", ylabel="Ours, %", xlim=(50, 96), ylim=(48, 95))


def _times(ax: Axes, results: Results) -> None:
    ax.axline((1, 1), (10, 10), color=GREY, lw=0.8)
    for row, name in product(SELECTORS, MUSK):
        theirs = 60 * published.value(row, name, measure="minutes")
        _dot(ax, row, theirs, results.seconds(row, name))
    log_axis(ax.xaxis)
    log_axis(ax.yaxis)
    ax.set(title="Time on MUSK", xlabel="Published, seconds", ylabel="Ours, seconds")
    ax.set_xticks([1, 100, 10_000])
    ax.set(xlim=(0.03, 1e6), ylim=(0.03, 300))


@picture
def ours_against_theirs(results: Results, margin: float, protocol: str = "") -> Figure:
    """Accuracies on the left, and the times of the MILPIS paper's Table 3 on the right."""
    figure, (left, right) = panels(1, 2, 5, width_ratios=(5, 2))
    _accuracies(left, results, margin, protocol)
    _times(right, results)
    legend_below(figure, [left], 5)
    return figure


@picture
def headline(run: Fresh, margin: float) -> Figure:
    """Each paper's figures for its own method, and ours."""
    figure, axes = panels(1, 2, 2.2, phone_columns=2, sharey=True, sharex=True)
    lines = np.arange(len(BINARY))
    for ax, method in zip(axes, ("MILPIS", "ELM-MIL"), strict=True):
        theirs = np.array([published.value(method, name) for name in BINARY])
        ax.barh(lines, 2 * margin, 0.7, theirs - margin, color=FAINT)
        ax.plot(theirs, lines, "|", color=INK, markersize=12, label="Published")
        ax.plot([run.mean(method, s) for s in BINARY], lines, "o", color=POSITIVE, label="Ours")
        ax.set_yticks(lines, map(title, BINARY))
        ax.set(title=method, xlabel="Accuracy, %", xlim=(50, 95), ylim=(len(lines) - 0.5, -0.5))
    legend_below(figure, axes)
    return figure
