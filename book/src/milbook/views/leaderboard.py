"""The tables and figures of the chapter on what a published number means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published
from milbook.catalogue import method_of
from milbook.groups import BINARY, MUSK
from milbook.results import Results
from milbook.views.style import GREY, INK, NEGATIVE, PALE, POSITIVE, legend_below, panels, picture
from milbook.views.table import Table, noted, number, title, with_interval

_LOOKS = ((NEGATIVE, "o"), (GREY, "s"), (POSITIVE, "D"))


def ladder(rungs: pd.DataFrame) -> Table:
    """Each rule's accuracy by set, and its mean with true and with shuffled labels."""
    body = {}
    for rung, rows in rungs.groupby("rung", sort=False):
        true = rows[~rows.shuffled].groupby("dataset", sort=False).accuracy.mean()
        body[rung] = {title(str(name)): number(value) for name, value in true.items()} | {
            "Mean": number(true.mean()),
            "Shuffled": number(rows[rows.shuffled].accuracy.mean()),
        }
    caption = "Accuracy in % of one network, from two runs of 10-fold cross-validation."
    return Table(caption, body, "Chosen on the test fold").labelled("ladder")


@picture
def gains(sizes: pd.DataFrame) -> Figure:
    """What each rule adds to the honest score, against the size of the test fold."""
    means = sizes.pivot_table("accuracy", "size", "rung", sort=False)
    figure, (ax,) = panels(1, 1, 3.2)
    for rung, (colour, marker) in zip(means.columns.drop("Honest"), _LOOKS, strict=True):
        ax.plot(means[rung] - means.Honest, color=colour, marker=marker, label=rung)
    ax.set(xlabel="Bags in a test fold", ylabel="Gain, points", ylim=(0, None), xticks=means.index)
    legend_below(figure, [ax])
    return figure


def _published(row: str, sets: tuple[str, ...]) -> float:
    """The mean of the figures in the two papers, or else of those in the survey."""
    for measure in ("accuracy", "accuracy in the survey"):
        mean = np.mean([published.value(method_of(row), s, measure=measure) for s in sets])
        if not np.isnan(mean):
            break
    return float(mean)


def _run(results: Results, years: Mapping[str, int]) -> dict[str, int]:
    rows = sorted(years, key=years.__getitem__)
    return {row: years[row] for row in rows if row in results.rows}


def _sets(results: Results) -> list[str]:
    return [name for name in BINARY if name in results.datasets]


def table(results: Results, years: Mapping[str, int], notes: Mapping[str, str]) -> Table:
    """Every method by year, beside the published means that we have."""
    body, sets = {}, _sets(results)
    for row, year in _run(results, years).items():
        ours = results.estimate(row, *sets)
        first_run = np.mean([np.r_[results.runs(row, name), np.nan][0] for name in sets])
        body[noted(row, notes[row]) if row in notes else row] = {
            "Year": str(year),
            ("All sets", "ours"): with_interval(ours.mean, ours.half_width()),
            ("All sets", "first run"): number(first_run),
            ("All sets", "published"): number(_published(row, tuple(sets))),
            ("MUSK", "ours"): number(results.mean(row, *MUSK)),
            ("MUSK", "published"): number(_published(row, MUSK)),
        }
    caption = (
        "Mean accuracy in %, with nested tuning and the 95% interval for new bags. Published "
        "figures are from the two papers' tables, or else from the survey of Carbonneau et al."
    )
    return Table(caption, body, "Method").labelled("leaderboard")


@picture
def by_year(results: Results, years: Mapping[str, int]) -> Figure:
    """Each method's mean and interval, the oldest first, with its published mean."""
    rows, sets = _run(results, years), _sets(results)
    figure, (ax,) = panels(1, 1, 1.3 + 0.24 * len(rows))
    for line, row in enumerate(rows):
        ours = results.estimate(row, *sets)
        ax.plot(ours.interval(), [line, line], color=PALE, lw=3)
        ax.plot(ours.mean, line, "o", color=INK, label="Ours")
        ax.plot(
            _published(row, tuple(sets)), line, "|", color=POSITIVE, ms=11, mew=2, label="Published"
        )
    ax.set_yticks(range(len(rows)), [f"{row}, {year}" for row, year in rows.items()])
    ax.set(xlabel="Mean accuracy, %", ylim=(len(rows) - 0.4, -0.6))
    legend_below(figure, [ax])
    return figure
