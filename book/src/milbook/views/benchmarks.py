"""Tables and figures of the chapters on the benchmarks, on AutoMIL and on speed."""

import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook.views.style import (
    GREY,
    INK,
    NEGATIVE,
    PALE,
    POSITIVE,
    SEQUENTIAL,
    legend_below,
    panels,
    picture,
)
from milbook.views.table import Table, number, title

# How a number is printed: a format such as ".1f", or a function such as `significant`.
Format = str | Callable[[Any], Any]


def table(
    frame: pd.DataFrame, caption: str, usual: Format = ".1f", of: Mapping[Any, Format] | None = None
) -> Table:
    """A DataFrame whose columns hold numbers, text or ready cells, and may be (group, name).

    Numbers are printed in the `usual` format, but for that `of` some columns.
    """

    def cell(value: Any, form: Format) -> Any:
        if not isinstance(value, int | float):
            return value
        return form(value) if callable(form) else number(value, form)

    def name(label: Any) -> str:
        return ", ".join(map(title, label)) if isinstance(label, tuple) else title(label)

    body = {
        name(label): {title(c): cell(value, (of or {}).get(c, usual)) for c, value in row.items()}
        for label, row in frame.to_dict("index").items()
    }
    text = [column for column in frame if isinstance(frame[column].iloc[0], str)]
    return Table(caption, body, " and ".join(filter(None, frame.index.names)).capitalize(), text)


def _name_rows(ax: Any, names: Any) -> None:
    """Label the rows from the top down. A long name of a variant takes two lines."""
    labels = [textwrap.fill(name, 30) for name in names]
    ax.set_yticks(range(len(labels)), labels, size=8.5, linespacing=0.95)
    ax.set_ylim(len(labels) - 0.5, -0.5)


@picture
def heat_map(
    values: pd.DataFrame, label: str, limits: tuple[float, float], spec: str | None = None
) -> Figure:
    """A frame as colours. With a `spec` each value is printed too, each column's best in bold."""
    figure, (ax,) = panels(1, 1, 1.6 + 0.3 * len(values))
    image = ax.imshow(values, cmap=SEQUENTIAL, vmin=limits[0], vmax=limits[1], aspect="auto")
    for (i, j), value in np.ndenumerate(values.to_numpy()):
        if spec:
            colour = "white" if image.norm(value) > 0.72 else "black"
            look = {"color": colour, "weight": "bold" if value == values.max().iloc[j] else None}
            ax.text(j, i, number(value, spec), ha="center", va="center", size=8.5, **look)
    ax.set_xticks(range(values.shape[1]), values, rotation=45, ha="right", rotation_mode="anchor")
    _name_rows(ax, values.index)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    figure.colorbar(image, ax=ax, label=label, shrink=0.6, location="top", aspect=30, pad=0.01)
    return figure


@picture
def recordings(positives: Mapping[str, Any]) -> Figure:
    """For each species, the positions in the file of the recordings that hold it."""
    figure, (ax,) = panels(1, 1, 1 + 0.2 * len(positives))
    ax.eventplot(list(positives.values()), color=INK, linewidths=0.8, linelengths=0.8)
    _name_rows(ax, positives)
    ax.set(xlabel="Recording, in the order of the file")
    return figure


@picture
def grouped_and_random(aucs: pd.DataFrame) -> Figure:
    """Each model's AUC on `random` and on `grouped` splits, from a frame by (source, model)."""
    sources = aucs.index.unique(0)
    order = aucs.grouped.groupby(level=1).mean().sort_values(ascending=False).index
    figure, axes = panels(1, len(sources), 1.3 + 0.3 * len(order), phone_columns=2, sharey=True)
    for ax, source in zip(axes, sources, strict=True):
        rows, lines = aucs.loc[source].reindex(order), range(len(order))
        ax.hlines(lines, rows.random, rows.grouped, color=PALE, lw=3)
        ax.plot(rows.random, lines, "o", color=GREY, mfc="white", label="Random splits")
        ax.plot(rows.grouped, lines, "D", color=POSITIVE, markersize=4.5, label="Grouped splits")
        ax.set(title=source, xlabel="AUC, %")
    _name_rows(axes[0], order)
    legend_below(figure, axes)
    return figure


@picture
def leaderboard(rows: pd.DataFrame) -> Figure:
    """Each model's `mean` and `half_width` in the given order, marked by its `kind`."""
    looks = {"Published method": (INK, "o"), "Control": (NEGATIVE, "s"), "Added": (GREY, "X")}
    figure, (ax,) = panels(1, 1, 1.3 + 0.27 * len(rows))
    for line, (_, row) in enumerate(rows.iterrows()):
        colour, marker = looks.get(row.kind, (POSITIVE, "D"))
        ax.hlines(line, row["mean"] - row.half_width, row["mean"] + row.half_width, PALE, lw=3)
        ax.plot(row["mean"], line, marker, color=colour, label=row.kind)
    _name_rows(ax, rows.index)
    ax.set(xlabel="Mean accuracy, %")
    ax.grid(axis="x")
    legend_below(figure, [ax])
    return figure


@picture
def gains(by_size: pd.DataFrame) -> Figure:
    """What each of three choices (the columns) adds, against the size of the test fold."""
    figure, (ax,) = panels(1, 1, 3.2)
    for chosen, colour, marker in zip(by_size, (NEGATIVE, GREY, POSITIVE), "osD", strict=True):
        ax.plot(by_size[chosen], color=colour, marker=marker, label=chosen)
    ax.set(xlabel="Bags in a test fold", ylabel="Gain, percentage points")
    ax.set(ylim=(0, None), xticks=by_size.index)
    legend_below(figure, [ax])
    return figure
