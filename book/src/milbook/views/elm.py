"""The tables and the figure in which variants of ELM-MIL stand beside its paper."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published, stats
from milbook.claims.rules import MARGIN
from milbook.views.style import (
    INK,
    NEGATIVE,
    POSITIVE,
    legend_below,
    log_axis,
    panels,
    picture,
)
from milbook.views.table import Markup, Table, noted, number, title, with_interval

PAPER = "The paper's ELM-MIL"


def under_paper(scores: pd.DataFrame, heading: str) -> Table:
    """Each variant's accuracy under the paper's, in bold where it comes near."""
    sets = scores.dataset.unique()
    theirs = {name: published.value("ELM-MIL", name) for name in sets}

    def cell(row: str, name: str) -> Markup | str:
        ours = stats.on_rerun(scores, row, name)
        text = with_interval(ours.mean, ours.half_width())
        near = abs(ours.mean - theirs[name]) <= MARGIN
        return text.bold() if near and isinstance(text, Markup) else text

    body: dict[str, dict] = {PAPER: {title(name): number(theirs[name]) for name in sets}}
    for row, means in stats.means(scores).iterrows():
        gap = (means - pd.Series(theirs)).abs().max()
        body[row] = {title(name): cell(row, name) for name in sets} | {"Largest gap": number(gap)}
    caption = (
        f"{heading} Accuracy in %, with the 95% confidence interval for a rerun. A bold figure "
        f"lies within {MARGIN:g} percentage points of the paper's."
    )
    return Table(caption, body, "Variant")


def one_point(measured: pd.DataFrame) -> Table:
    """Each variant's mean and standard deviation over runs, from its accuracy in each run."""

    def cell(mean: float, deviation: float) -> Markup:
        return noted(number(mean), f"s.d. {number(deviation)}", deviation=deviation)

    figures = published.figures().query("method == 'ELM-MIL'").set_index("dataset")
    sets = measured.dataset.unique()
    body = {PAPER: {title(s): cell(figures.value[s], figures.deviation[s]) for s in sets}}
    for row, name, runs in zip(measured.row, measured.dataset, measured.runs, strict=True):
        body.setdefault(row, {})[title(name)] = cell(np.mean(runs), np.std(runs, ddof=1))
    caption = (
        "ELM-MIL at the one grid point that is best over the test folds of all ten runs. Accuracy "
        "in %, with the standard deviation over the runs."
    )
    return Table(caption, body, "Variant")


@picture
def nodes(scores: pd.DataFrame, *, beside_paper: bool) -> Figure:
    """Accuracy against `n_hidden`. Each variant has a colour; test-fold tuning is dashed."""
    sets = scores.dataset.unique()
    figure, axes = panels(1, len(sets), 3.9, sharey=True)
    colours = dict(zip(scores.method.unique(), cycle((NEGATIVE, POSITIVE))))
    for ax, name in zip(axes, sets, strict=True):
        curves = scores[scores.dataset == name].groupby(["method", "tuning"], sort=False)
        for (row, tuning), curve in curves:
            points = {n: stats.on_rerun(part, row, name) for n, part in curve.groupby("n_hidden")}
            nested = tuning == "inner"
            ax.errorbar(
                list(points),
                [point.mean for point in points.values()],
                np.nan_to_num([point.half_width() for point in points.values()]),
                fmt="o-" if nested else "s--",
                color=colours[row],
                markerfacecolor=colours[row] if nested else "white",
                label=row if nested else "The same, with C tuned on the test folds",
            )
        if beside_paper:
            ax.axhline(published.value("ELM-MIL", name), color=INK, lw=1, label=PAPER)
        log_axis(ax.xaxis)
        ax.set(title=title(name), xlabel="Hidden nodes", xticks=scores.n_hidden.unique())
        ax.minorticks_off()
        ax.grid(axis="y")
    axes[0].set_ylabel("Accuracy, %")
    legend_below(figure, axes, 2)
    return figure
