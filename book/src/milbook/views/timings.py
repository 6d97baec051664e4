"""Tables and figures of time: cross-validations, and growth with the data."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published
from milbook.catalogue import BINARY, CLASSIFIERS, MUSK, SELECTORS
from milbook.measure.complexity import PREDICTED
from milbook.results import Results
from milbook.views.scores import Names, cap_note
from milbook.views.style import (
    INK,
    legend_below,
    log_axis,
    marks,
    panels,
    picture,
)
from milbook.views.table import Table, noted, number, significant, title

_PHASES = ("select", "embed", "search", "classify", "predict")
_CAPTION = "Seconds for one 10-fold cross-validation on one thread"
_AXES = {"m": "Bags, m", "n": "Instances per bag, n"}


def beside_paper(results: Results) -> Table:
    """Our times on MUSK beside the paper's Table 3."""
    body = {
        row: {
            (title(name), source): significant(seconds)
            for name in MUSK
            for source, seconds in (
                ("ours", results.seconds(row, name)),
                ("paper", 60 * published.value(row, name, measure="minutes")),
            )
        }
        for row in SELECTORS
    }
    return Table(
        f"{_CAPTION}; the paper's are from its own code and machine.{cap_note(SELECTORS)}",
        body,
        "Method",
    )


def phases(results: Results, dataset: str) -> Table:
    """Where each selector's time goes."""
    body = {
        row: {p: number(results.seconds(row, dataset, phase=p), ".2f") for p in (*_PHASES, "total")}
        for row in SELECTORS
    }
    return Table(f"{_CAPTION}, on {title(dataset)}, by phase.{cap_note(SELECTORS)}", body, "Method")


def selection(results: Results) -> Table:
    """The time of each method's selection alone."""
    body = {
        row: {
            title(name): significant(1000 * results.selection_seconds(row, name)) for name in BINARY
        }
        for row in SELECTORS
    }
    caption = (
        "Milliseconds of selection in one 10-fold cross-validation on one thread. MILES has no "
        "separate step: as in the paper, its distances between instances count, and its linear "
        "programme does not. MILIS's swaps do not count either."
    )
    return Table(caption + cap_note(SELECTORS), body, "Method")


def relative(results: Results, rows: Names, datasets: Names) -> Table:
    """Times, each also as a multiple of the first row's."""
    assert rows and datasets
    body = {
        row: {
            title(name): noted(
                significant(results.seconds(row, name)),
                f"{significant(results.seconds(row, name) / results.seconds(rows[0], name))}×",
            )
            for name in datasets
        }
        for row in rows
        if np.isfinite(results.seconds(row, *datasets))
    }
    return Table(f"{_CAPTION}, and as a multiple of {rows[0]}'s.", body, "Method")


@picture
def dots(results: Results, rows: Names, datasets: Names) -> Figure:
    """Times on a logarithmic axis, one panel a data set."""
    assert rows and datasets
    figure, axes = panels(1, len(datasets), 2.4, sharey=True, sharex=True)
    for ax, name in zip(axes, datasets, strict=True):
        for i, row in enumerate(rows):
            seconds = results.seconds(row, name)
            ax.plot(seconds, i, **marks(row) | {"markersize": 7})
            ax.annotate(
                significant(seconds),
                (seconds, i),
                (0, 6),
                textcoords="offset points",
                ha="center",
                size=8,
            )
        log_axis(ax.xaxis)
        ax.set(title=title(name), xlabel="Seconds for 10 folds", ylim=(len(rows) - 0.5, -0.8))
        ax.margins(x=0.15)
        ax.grid(axis="y")
    axes[0].set_yticks(range(len(rows)), rows)
    return figure


def against_accuracy(results: Results) -> Figure:
    """Each method's mean accuracy on the binary sets, beside its time."""
    rows = {row: (results.mean(row, *BINARY), results.seconds(row, *BINARY)) for row in CLASSIFIERS}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["score", "seconds"]).dropna()
    return score_and_time(table, "Mean accuracy, %", "Seconds")


@picture
def score_and_time(table: pd.DataFrame, score: str, time: str) -> Figure:
    """Each method's `score` beside its `seconds`, the best first. The arguments name the axes."""
    table = table.sort_values("score", ascending=False)
    figure, axes = panels(1, 2, 1 + 0.25 * len(table), phone_columns=2, sharey=True)
    for i, (method, row) in enumerate(table.iterrows()):
        axes[0].plot(row.score, i, **marks(method))
        axes[1].plot(row.seconds, i, **marks(method))
    axes[0].set_yticks(range(len(table)), table.index)
    axes[0].set(xlabel=score, ylim=(len(table) - 0.4, -0.6))
    axes[1].set(xlabel=time)
    log_axis(axes[1].xaxis)
    for ax in axes:
        ax.grid(axis="y")
    return figure


def exponent(results: Results, method: str, axis: str, phase: str = "select") -> float:
    """The measured exponent of a phase's time."""
    return results.exponent(method, axis, phase)


def embedding_share(results: Results) -> float:
    """MILPIS's time to embed over its time to select, at the most bags measured."""
    embed, select = (results.ladder("MILPIS", "m", phase)[1][-1] for phase in ("embed", "select"))
    return float(embed / select)


def exponents(results: Results) -> Table:
    """Measured exponents beside those of the paper's Table 1."""
    body = {
        method: {
            (f"Exponent of {axis}", kind): value
            for axis, power in predicted.items()
            for kind, value in (
                ("measured", number(exponent(results, method, axis))),
                ("Table 1", power),
            )
        }
        for method, predicted in PREDICTED.items()
    }
    return Table("How the time of selection grows: slopes on log-log axes.", body, "Method")


def _growth(results: Results, lines: dict[str, tuple[str, str, dict]]) -> Figure:
    figure, axes = panels(1, 2, 3.6, sharey=True)
    for ax, (axis, label) in zip(axes, _AXES.items(), strict=True):
        for name, (method, phase, look) in lines.items():
            ax.plot(*results.ladder(method, axis, phase), label=name, **marks(method) | look)
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
        low, high = ax.get_xlim()
        ax.set_xticks([tick for tick in 25 * 2 ** np.arange(7) if low <= tick <= high])
        ax.set_xlabel(label)
        ax.grid()
    axes[0].set_ylabel("Seconds")
    legend_below(figure, axes)
    return figure


@picture
def selection_growth(results: Results) -> Figure:
    """The time of each method's selection."""
    return _growth(results, {method: (method, "select", {}) for method in PREDICTED})


@picture
def embedding_growth(results: Results) -> Figure:
    """MILPIS's selection against its embedding."""
    return _growth(
        results,
        {
            "MILPIS: selection": ("MILPIS", "select", {}),
            "MILPIS: embedding": ("MILPIS", "embed", {"color": INK, "linestyle": ":"}),
        },
    )
