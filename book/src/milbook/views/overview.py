"""The published figures against ours. `means` has a row for each method and a column a data set."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published
from milbook.claims.rules import MARGIN
from milbook.groups import SELECTORS, method_of
from milbook.views.style import FAINT, GREY, INK, legend_below, marks, panels, picture
from milbook.views.table import title

_NAMED = (*SELECTORS, "ELM-MIL")
# A point that is off by more than this has its data set written beside it.
_FAR = 7.5


@picture
def ours_against_theirs(means: pd.DataFrame) -> Figure:
    """Each of our means against every accuracy that the papers give for its method."""
    figure, (ax,) = panels(1, 1, 5.2)
    ends = np.array([45, 100])
    ax.fill_between(ends, ends - MARGIN, ends + MARGIN, color=FAINT)
    ax.plot(ends, ends, color=GREY, lw=0.8)
    figures = published.figures().query("measure == 'accuracy'")
    for row, line in means.iterrows():
        theirs = figures[figures.method == method_of(row)].set_index("dataset").value
        ours, named = line.reindex(theirs.index), method_of(row) in _NAMED
        look: dict[str, Any] = marks(row) | {"linestyle": "", "markersize": 6, "zorder": 2 + named}
        ax.plot(theirs, ours, label=row if named else "older methods", **look)
        for name, x, y in zip(theirs.index, theirs, ours, strict=True):
            if named and abs(y - x) > _FAR:
                place: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
                ax.annotate(title(name), (x, y), (6, 0), size=8, color=INK, **place)
    ax.set(xlabel="Published accuracy, %", ylabel="Our accuracy, %", xlim=(50, 96), ylim=(48, 95))
    legend_below(figure, [ax], 3)
    return figure


@picture
def headline(means: pd.DataFrame) -> Figure:
    """Each paper's figures for its own method, and ours for its default and for any variant."""
    figure, axes = panels(1, 2, 2.9, phone_columns=2, sharey=True, sharex=True)
    for ax, method in zip(axes, ("MILPIS", "ELM-MIL"), strict=True):
        rows = means[means.index.map(method_of) == method].dropna(axis=1)
        lines = means.columns.get_indexer(rows.columns)
        theirs = np.array([published.value(method, name) for name in rows.columns])
        ax.barh(lines, 2 * MARGIN, 0.7, theirs - MARGIN, color=FAINT)
        ax.plot(theirs, lines, "|", color=INK, markersize=12, label="Published")
        for row, ours in rows.iterrows():
            label = f"Our {method}" if row == method else f"Best-matching variant of {method}"
            shift = 0 if len(rows) == 1 else -0.15 if row == method else 0.15
            look = marks(row) | {"marker": "o", "linestyle": ""}
            ax.plot(ours, lines + shift, label=label, **look)
        ax.set_yticks(range(means.shape[1]), map(title, means.columns))
        ax.set(title=method, xlabel="Accuracy, %", xlim=(50, 95), ylim=(means.shape[1] - 0.5, -0.5))
    legend_below(figure, axes, 4)
    return figure
