"""Tables and figures of time: cross-validations, and growth with the data."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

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


@picture
def against_accuracy(results: Results) -> Figure:
    """Each method's mean accuracy on the binary sets against its time."""
    figure, (ax,) = panels(1, 1, 4.6)
    points = [
        (results.seconds(row, *BINARY), results.mean(row, *BINARY), row) for row in CLASSIFIERS
    ]
    points = sorted(point for point in points if np.isfinite(point[:2]).all())
    for seconds, accuracy, row in points:
        ax.plot(seconds, accuracy, **marks(row) | {"markersize": 8})
        # A label moves where a neighbour on the right would run into it, and again on the left.
        near = [s / seconds for s, a, _ in points if abs(a - accuracy) < 0.5]
        right, left = any(1 < r < 2.2 for r in near), any(1 / 1.6 < r < 1 for r in near)
        offset, align = ((0, 10), "center") if left else ((-7, 0), "right")
        ax.annotate(
            row, (seconds, accuracy), offset if right else (7, 0), textcoords="offset points",
            ha=align if right else "left", va="center", size=8.5,
        )  # fmt: skip
    log_axis(ax.xaxis)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.margins(x=0.16)
    ax.set(
        xlabel="Seconds for one 10-fold cross-validation of all five sets",
        ylabel="Mean accuracy, %",
    )
    ax.grid()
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
