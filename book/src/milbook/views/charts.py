"""Figures of accuracy."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mil import MILPIS
from mil._search import PAPER_GRID
from mil.datasets._benchmarks import COREL_CATEGORIES
from mil.elm import HIDDEN_GRID
from mil.evaluation._protocols import prepare
from mil.numerics.distances import squared_distances_within
from milbook import published
from milbook.catalogue import method_of
from milbook.groups import AS_PRINTED, NOISE_LEVELS, NOISE_SET, SELECTORS
from milbook.results import NOISE_LIMIT, Results
from milbook.views.scores import Names, present
from milbook.views.style import (
    FAINT,
    GREY,
    INK,
    NEGATIVE,
    PALE,
    POSITIVE,
    legend_below,
    log_axis,
    marks,
    panels,
    picture,
)
from milbook.views.table import title


@picture
def intervals(
    results: Results, rows: Names = None, datasets: Names = None, paper: str = ""
) -> Figure:
    """Our mean and interval for each row, with the published figure as a bar."""
    rows, datasets = present(results, rows, datasets)
    figure, axes = panels(1, len(datasets), 1.3 + 0.27 * len(rows), sharey=True)
    for ax, name in zip(axes, datasets, strict=False):
        for i, row in enumerate(rows):
            ax.errorbar(
                results.mean(row, name), i, xerr=results.half_width(row, name), **marks(row)
            )
            theirs = published.value(method_of(row), name, paper)
            ax.plot(theirs, i, "|", color=INK, ms=13, mew=1.6, label="published", zorder=3)
        ax.plot([], [], "o-", color=GREY, label="ours, with the 95% interval over repeats")
        ax.set(title=title(name), xlabel="Accuracy, %")
        ax.grid(axis="y")
    axes[0].set_yticks(range(len(rows)), rows)
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    legend_below(figure, axes)
    return figure


@picture
def blind_kernel(dataset: str) -> Figure:
    """The distances between embedded bags, against the range that the grid's kernels can see."""
    data = prepare(dataset)
    model = MILPIS(C=1, gamma=1).fit(data.bags, data.y)
    Z = model.transform(data.bags)
    figure, (ax,) = panels(1, 1, 2.8)
    ax.axvspan(1 / PAPER_GRID[-1], 1 / PAPER_GRID[0], color=FAINT, label="1/γ across the grid")
    for label, rows, look in (
        ("scaled to [0, 1]", model._scale_embedding(Z), {"color": POSITIVE}),
        ("as printed", Z, {"facecolor": "white", "edgecolor": POSITIVE, "hatch": "////"}),
    ):
        squared = squared_distances_within(rows)[np.triu_indices(len(Z), 1)]
        ax.hist(squared, np.logspace(-3.5, 9, 76), histtype="stepfilled", label=label, **look)
    log_axis(ax.xaxis)
    ax.set_xticks([1e-3, 1, 1e3, 1e6, 1e9], ["0.001", "1", "1,000", "a million", "a billion"])
    ax.set(xlabel="Squared distance between two embedded bags", ylabel="Pairs of bags")
    legend_below(figure, [ax])
    return figure


@picture
def confusion(results: Results, dataset: str, rows: Names = ("MILPIS",)) -> Figure:
    """Confusion matrices over COREL's categories."""
    rows, _ = present(results, rows, [dataset])
    many = len(rows) > 1
    figure, axes = panels(
        1 + many, 3 if many else 1, 5.8 if many else 4.6 if dataset == "corel10" else 7
    )
    for ax in axes[len(rows) :]:
        ax.set_axis_off()
    for position, (ax, row) in enumerate(zip(axes, rows, strict=False)):
        shares = results.confusion(row, dataset)
        names, size = COREL_CATEGORIES[: len(shares)], 6.5 if many else 8
        ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10)
        for i, j in np.argwhere(shares >= (10 if many else 3)):
            ink = "white" if shares[i, j] > 40 else INK
            ax.text(j, i, f"{shares[i, j]:.0f}", ha="center", va="center", color=ink, size=size)
        ax.set_xticks(range(len(names)), names, rotation=90, size=size)
        ax.set_yticks(range(len(names)), names if position % 3 == 0 else [], size=size)
        ax.set_title(row)
        ax.set_xlabel("Predicted category" if position + 3 >= len(rows) else "")
        ax.set_ylabel("True category" if position % 3 == 0 else "")
    return figure


@picture
def noise(results: Results, rows: Names = None, dataset: str = NOISE_SET) -> Figure:
    """Accuracy against the share of training labels that were flipped."""
    curves = {row: results.noise_curve(row, dataset) for row in rows or (*SELECTORS, AS_PRINTED)}
    curves = {row: curve for row, curve in curves.items() if np.isfinite(curve).all()}
    n_rows = max(-(-len(curves) // 3), 1)
    figure, axes = panels(n_rows, 3, 0.6 + 1.9 * n_rows, sharex=True, sharey=True)
    for ax, (row, curve) in zip(axes, curves.items(), strict=False):
        ax.axvline(NOISE_LIMIT, color=GREY, lw=0.8, linestyle=":")
        ax.plot(NOISE_LEVELS, np.transpose(list(curves.values())), color=PALE, lw=1)
        ax.plot(NOISE_LEVELS, curve, markersize=4, **marks(row))
        ax.set_title(row)
    for ax in axes[len(curves) :]:
        ax.set_axis_off()
    figure.supxlabel("Training labels flipped, %", size=9.5)
    figure.supylabel("Accuracy on clean test bags, %", size=9.5)
    return figure


def _series(results: Results, lines: dict[str, dict[int, str]], xlabel: str) -> tuple[Figure, list]:
    """One panel a data set; `lines` maps each line's name to its rows by position."""
    rows = [row for line in lines.values() for row in line.values()]
    datasets = present(results, rows, None)[1]
    datasets = [
        name for name in datasets if any((row, name) in results.evaluations for row in rows)
    ]
    figure, axes = panels(1, len(datasets), 3.2)
    for ax, name in zip(axes, datasets, strict=False):
        for label, line in lines.items():
            means = [results.mean(row, name) for row in line.values()]
            widths = [results.half_width(row, name) for row in line.values()]
            look = marks(next(iter(line.values())))
            look |= {"markerfacecolor": "white", "linestyle": "--"} if ax.containers else {}
            ax.errorbar(list(line), means, widths, capsize=3, label=label, **look)
        ax.set(title=title(name), xlabel=xlabel, ylabel="Accuracy, %", xticks=list(line))
        ax.grid(axis="y")
    return figure, list(zip(axes, datasets, strict=False))


@picture
def pairs(results: Results) -> Figure:
    """Accuracy against the number of pairs taken from each bag."""
    lines = {"MILPIS": {k: f"MILPIS, K = {k}" for k in (1, 2, 3)}}
    return _series(results, lines, "Pairs from each bag, K")[0]


@picture
def nodes(results: Results) -> Figure:
    """ELM-MIL's accuracy against its number of hidden nodes."""
    lines = {
        "nearest reading, C tuned on test folds": "ELM-MIL, nearest reading, {} nodes",
        "first reading, nested": "ELM-MIL, {} nodes",
    }
    figure, drawn = _series(
        results,
        {label: {n: row.format(n) for n in HIDDEN_GRID} for label, row in lines.items()},
        "Hidden nodes",
    )
    for ax, name in drawn:
        ax.axhline(published.value("ELM-MIL", name), color=INK, lw=1, label="the paper's Table 1")
        log_axis(ax.xaxis)
        ax.set_xticks(HIDDEN_GRID)
    legend_below(figure, figure.axes, 3)
    return figure


@picture
def witness_rates(summary: pd.DataFrame) -> Figure:
    """Accuracy on generated bags, from the summary of a comparison with one set for each rate."""
    figure, (ax,) = panels(1, 1, 3.8)
    means = summary["mean"].unstack("method", sort=False)
    colours = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", INK, GREY)
    for (row, line), colour, marker in zip(means.items(), cycle(colours), cycle("os^DPX")):
        ax.plot(line.index, line, color=colour, marker=marker, label=row)
    ax.set(xlabel="Witnesses in a positive bag", ylabel="Accuracy, %")
    ax.grid(axis="y")
    legend_below(figure, [ax], 3)
    return figure
