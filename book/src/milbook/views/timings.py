"""Tables and figures of time. `times` is what `Chapter.times` returns: a row for each trial."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published
from milbook.views.scores import cap_note
from milbook.views.style import INK, legend_below, log_axis, marks, panels, picture
from milbook.views.table import MISSING, Table, framed, noted, significant, title

_PHASES = ("select", "embed", "search", "classify", "predict", "total")
_CAPTION = "Seconds for one cross-validation on one thread"


def seconds(times: pd.DataFrame, phase: str = "total") -> pd.DataFrame:
    """Each method's median time on each data set, in the order in which they were run."""
    medians = times.groupby(["method", "dataset"])[phase].median().unstack()
    return medians.reindex(index=times.method.unique(), columns=times.dataset.unique())


def totals(times: pd.DataFrame, heading: str = "", *, paper: str | None = None) -> Table:
    """The times, beside any that the source `paper` gives."""
    ours = seconds(times)
    theirs = {
        (row, name): significant(60 * figure.value)
        for row in ours.index
        for name in ours.columns
        if paper and (figure := published.find(row, name, paper, "minutes")) is not None
    }
    body: dict[str, dict] = {row: {} for row in ours.index}
    for row, line in ours.iterrows():
        for name, value in line.items():
            body[row][(title(name), "ours") if theirs else title(name)] = significant(value)
            if theirs:
                body[row][title(name), "paper"] = theirs.get((row, name), MISSING)
    source = " The paper's minutes, from its own code and machine, are converted." if theirs else ""
    return Table(f"{heading} {_CAPTION}.{source}{cap_note(body)}".strip(), body, "Method")


def relative(times: pd.DataFrame, over: str | None = None) -> Table:
    """The times, each also as a multiple of the time of `over`, by default the first method."""
    medians = seconds(times)
    over = over or medians.index[0]
    body = {
        row: {
            title(name): noted(
                significant(value), f"{significant(value / medians.at[over, name])}×"
            )
            for name, value in line.dropna().items()
        }
        for row, line in medians.iterrows()
    }
    caption = f"{_CAPTION}, and as a multiple of the time of {over}.{cap_note(body)}"
    return Table(caption, body, "Method")


def phases(times: pd.DataFrame, dataset: str) -> Table:
    """Where each method's time goes on one data set."""
    on_set = times[times.dataset == dataset].groupby("method", sort=False)
    medians = on_set[[phase for phase in _PHASES if phase in times]].median()
    caption = f"{_CAPTION}, on {title(dataset)}, by phase.{cap_note(medians.index)}"
    return framed(medians, caption, ".2f")


@picture
def dots(times: pd.DataFrame) -> Figure:
    """The times on a logarithmic axis, with a panel for each data set."""
    medians = seconds(times)
    figure, axes = panels(1, medians.shape[1], 1 + 0.3 * len(medians), sharey=True, sharex=True)
    for ax, (name, column) in zip(axes, medians.items(), strict=True):
        for i, (row, value) in enumerate(column.items()):
            ax.plot(value, i, **marks(row) | {"markersize": 7})
            label = significant(value)
            ax.annotate(label, (value, i), (0, 6), textcoords="offset points", ha="center", size=8)
        log_axis(ax.xaxis)
        ax.set(title=title(name), xlabel="Seconds", ylim=(len(medians) - 0.5, -0.8))
        ax.grid(axis="y")
    axes[0].set_xlim(np.nanmin(medians) / 4, np.nanmax(medians) * 4)
    axes[0].set_yticks(range(len(medians)), medians.index)
    return figure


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


@picture
def growth(measured: pd.DataFrame, *, embedding: bool = False) -> Figure:
    """The time of selection, and of any `embedding`, against the bags' number and their size."""
    figure, axes = panels(1, 2, 3.6, sharey=True)
    labels = {"m": ("Bags, m", "n"), "n": ("Instances per bag, n", "m")}
    for ax, (axis, (label, fixed)) in zip(axes, labels.items(), strict=True):
        rows = measured[measured.axis == axis]
        for method, line in rows.groupby("method", sort=False):
            name = f"{method}'s selection" if embedding else method
            ax.plot(line[axis], line["select"], label=name, **marks(method))
            if embedding:
                look = marks(method) | {"color": INK, "linestyle": ":"}
                ax.plot(line[axis], line["embed"], label=f"{method}'s embedding", **look)
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
        ax.set(title=f"{fixed} = {rows[fixed].iloc[0]}", xlabel=label, xticks=rows[axis].unique())
        ax.grid()
    axes[0].set_ylabel("Seconds")
    legend_below(figure, axes)
    return figure
