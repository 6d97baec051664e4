"""The tables and figures of the audit of the benchmark sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook.groups import BIRDS
from milbook.results import Results
from milbook.views.style import GREY, INK, PALE, POSITIVE, legend_below, panels, picture
from milbook.views.table import Table, number, title

_UNITS = {"copies": " bags", "near copies": " bags", "shared instances": "%", "bag size": "% AUC"}


def findings(found: pd.DataFrame) -> Table:
    """Each flawed set's findings. The bird species share one row."""
    flawed = found[found.check != ""]
    names = flawed.dataset.map(lambda name: "Birds" if name in BIRDS else title(name))
    body = {}
    for name, rows in flawed.groupby(names, sort=False):
        parts = []
        for check, values in rows.groupby("check", sort=False).value:
            ends = dict.fromkeys(number(value, ".0f") for value in (values.min(), values.max()))
            species = f", for {len(values)} species" if name == "Birds" else ""
            parts.append(f"{check} ({' to '.join(ends)}{_UNITS.get(str(check), '%')}{species})")
        body[name] = {"Findings": "; ".join(parts)}
    caption = "The sets on which the audit finds something."
    return Table(caption, body, "Data set", text=["Findings"]).labelled("flaws")


def overlaps(pairs: pd.DataFrame) -> Table:
    """The identical bags of each pair of sets."""
    body = {
        f"{title(row['first'])} and {title(row['second'])}": {
            "Identical bags": number(row["bags"], ","),
            "Such as": "bags {} and {}".format(*row["example"]),
        }
        for row in pairs.to_dict("records")
    }
    return Table("Bags that two sets share. Positions count from 0.", body, "Sets")


@picture
def recordings(results: Results) -> Figure:
    """Which recordings hold each species, in the order of the file."""
    figure, (ax,) = panels(1, 1, 3.4)
    rows = {name: row for row, name in results.evaluations if name in BIRDS}
    for line, (name, row) in enumerate(rows.items()):
        folds = results.folds(row, name)
        bags, truth = (np.concatenate([fold[k] for fold in folds]) for k in ("test", "truth"))
        ax.vlines(bags[truth == 1], line - 0.4, line + 0.4, color=INK, lw=0.8)
    ax.set_yticks(range(len(rows)), [name.removeprefix("birds-").upper() for name in rows])
    ax.set(xlabel="Recording, in the order of the file", ylabel="Species")
    ax.invert_yaxis()
    return figure


@picture
def usual_and_sound(aucs: pd.DataFrame) -> Figure:
    """Each method's AUC on both kinds of split. `aucs` is indexed by (source, method)."""
    sources = list(aucs.index.unique(0))
    order = aucs.usual.groupby(level=1).mean().sort_values().index
    figure, axes = panels(1, len(sources), 1.3 + 0.23 * len(order), phone_columns=2, sharey=True)
    for ax, source in zip(axes, sources, strict=False):
        rows, lines = aucs.loc[source].reindex(order), range(len(order))
        ax.hlines(lines, rows.usual, rows.sound, color=PALE, lw=3)
        ax.plot(rows.usual, lines, "o", color=GREY, markerfacecolor="white", label="Usual splits")
        ax.plot(rows.sound, lines, "D", color=POSITIVE, markersize=4.5, label="Sound splits")
        ax.set_yticks(lines, order)
        ax.set(title=source, xlabel="AUC, %")
    legend_below(figure, axes)
    return figure
