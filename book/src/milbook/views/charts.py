"""Figures of accuracy, drawn from the scores that `compare` returns."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published, stats
from milbook.views.scores import cap_note
from milbook.views.style import (
    FAINT,
    GREY,
    INK,
    NEGATIVE,
    POSITIVE,
    legend_below,
    log_axis,
    marks,
    panels,
    picture,
)
from milbook.views.table import Table, title, with_interval


def _estimates(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Each method's `accuracy` and the `half_width` of its interval, by set and further columns."""
    rows = []
    for key, part in scores.groupby(["method", "dataset", *by], sort=False):
        estimate = stats.on_rerun(part, *key[:2])
        rows.append((*key, estimate.mean, estimate.half_width()))
    return pd.DataFrame(rows, columns=["method", "dataset", *by, "accuracy", "half_width"])


@picture
def intervals(scores: pd.DataFrame, *, paper: str | None = None) -> Figure:
    """Each method's mean and interval, with a bar for any figure that the source `paper` gives."""
    rows = list(scores.method.unique())
    by_set = _estimates(scores).groupby("dataset", sort=False)
    ours = "ours, with the 95% confidence interval for a rerun" if scores.repeat.max() else "ours"
    figure, axes = panels(1, len(by_set), 1.3 + 0.27 * len(rows), sharey=True)
    for ax, (name, part) in zip(axes, by_set, strict=True):
        ax.plot([], [], "o-", color=GREY, label=ours)
        for row in part.itertuples():
            place = rows.index(row.method)
            ax.errorbar(row.accuracy, place, xerr=row.half_width, **marks(row.method))
            theirs = None if paper is None else published.find(row.method, name, paper)
            if theirs is not None:
                ax.plot(theirs.value, place, "|", color=INK, ms=13, mew=1.6, label="published")
        ax.set(title=title(name), xlabel="Accuracy, %")
        ax.grid(axis="y")
    axes[0].set_yticks(range(len(rows)), rows)
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    legend_below(figure, axes)
    return figure


@picture
def curves(
    scores: pd.DataFrame, variable: str, label: str, *, paper: pd.DataFrame | None = None
) -> Figure:
    """Each method's mean and interval against a column of the scores, with a panel for each set.

    `paper` holds published points, in the columns dataset, `variable`, value, low and high.
    """
    estimates, methods = _estimates(scores, variable), list(scores.method.unique())
    values = np.unique(scores[variable])
    # The lines are shifted a little sideways, so that their intervals do not hide each other.
    step = min(0.1 * np.diff(values).min(), 0.03 * np.ptp(values)) if len(values) > 1 else 0.1
    shifts = step * (np.arange(len(methods)) - (len(methods) - 1) / 2)
    by_set = estimates.groupby("dataset", sort=False)
    figure, axes = panels(1, len(by_set), 4 if len(methods) > 2 else 3.4)
    for ax, (name, part) in zip(axes, by_set, strict=True):
        for method, line in part.groupby("method", sort=False):
            x, look = line[variable] + shifts[methods.index(method)], marks(method)
            low, high = line.accuracy - line.half_width, line.accuracy + line.half_width
            ax.vlines(x, low.clip(lower=0), high.clip(upper=100), look["color"], lw=1, alpha=0.45)
            ax.plot(x, line.accuracy, markersize=4.5, label=method, **look)
        for point in [] if paper is None else paper[paper.dataset == name].itertuples():
            x = getattr(point, variable) + shifts[0] - step
            ax.vlines(x, point.low, point.high, INK, lw=1)
            ax.plot(x, point.value, "_", color=INK, ms=10, mew=1.6, label="published")
        ax.set(title=title(name), xlabel=label, ylabel="Accuracy, %", xticks=values)
        ax.grid(axis="y")
    legend_below(figure, axes)
    return figure


def curve_values(scores: pd.DataFrame, variable: str, label: str) -> Table:
    """The numbers that `curves` draws, with a row for each value of the variable."""
    body: dict[str, dict] = {}
    for name, part in _estimates(scores, variable).groupby("dataset", sort=False):
        for row in part.itertuples():
            cell = with_interval(row.accuracy, row.half_width)
            body.setdefault(str(getattr(row, variable)), {})[title(name), row.method] = cell
    interval = ", with the 95% confidence interval for a rerun" if scores.repeat.max() else ""
    return Table(f"Accuracy in %{interval}.{cap_note(scores.method.unique())}", body, label)


@picture
def kernel_range(unscaled: np.ndarray, scaled: np.ndarray, gammas: Sequence[float]) -> Figure:
    """Squared distances between embedded bags, against the range that a grid's kernels can see."""
    figure, (ax,) = panels(1, 1, 2.8)
    ax.axvspan(1 / max(gammas), 1 / min(gammas), color=FAINT, label="1/γ across the grid")
    for label, squared, look in (
        ("scaled to [0, 1]", scaled, {"color": POSITIVE}),
        ("unscaled", unscaled, {"facecolor": "white", "edgecolor": POSITIVE, "hatch": "////"}),
    ):
        ax.hist(squared, np.logspace(-3.5, 9, 76), histtype="stepfilled", label=label, **look)
    log_axis(ax.xaxis)
    ax.set_xticks([1e-3, 1, 1e3, 1e6, 1e9], ["0.001", "1", "1,000", "a million", "a billion"])
    ax.set(xlabel="Squared distance between two embedded bags", ylabel="Pairs of bags")
    legend_below(figure, [ax])
    return figure


@picture
def confusion(matrices: Mapping[str, pd.DataFrame]) -> Figure:
    """One confusion matrix in per cent, or up to six of the same categories, by their titles."""
    many, names = len(matrices) > 1, list(next(iter(matrices.values())).index)
    figure, axes = panels(2, 3, 5.8) if many else panels(1, 1, 2.2 + 0.24 * len(names))
    size, least = (6.5, 10) if many else (8, 3)
    for ax in axes[len(matrices) :]:
        ax.set_axis_off()
    for position, (ax, (name, matrix)) in enumerate(zip(axes, matrices.items(), strict=False)):
        shares = matrix.to_numpy()
        ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10)
        for i, j in np.argwhere(shares >= least):
            ink = "white" if shares[i, j] > 40 else INK
            ax.text(j, i, f"{shares[i, j]:.0f}", ha="center", va="center", color=ink, size=size)
        ax.set_xticks(range(len(names)), names, rotation=90, size=size)
        ax.set_yticks(range(len(names)), names if position % 3 == 0 else [], size=size)
        ax.set_title(name)
        ax.set_xlabel("Predicted category" if position + 3 >= len(matrices) else "")
        ax.set_ylabel("True category" if position % 3 == 0 else "")
    return figure


@picture
def witness_rates(accuracy: pd.DataFrame) -> Figure:
    """Accuracy on generated bags, with a row for each method and a column for each count."""
    figure, (ax,) = panels(1, 1, 3.8)
    colours = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", INK, GREY)
    for (row, line), colour, marker in zip(accuracy.iterrows(), cycle(colours), cycle("os^DPX*")):
        ax.plot(line.index, line, color=colour, marker=marker, label=row)
    ax.set(xlabel="Witnesses in a positive bag", ylabel="Accuracy, %")
    ax.grid(axis="y")
    legend_below(figure, [ax], 3)
    return figure
