"""Each published figure against the whole spread of our implementation variants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook import published, stats
from milbook.claims.rules import MARGIN
from milbook.groups import method_of
from milbook.views.style import FAINT, INK, legend_below, marks, panels, picture
from milbook.views.table import Markup, Table, number, title, with_interval

# The values of compare's `tuning` that the grids of variants were run with.
TUNINGS = {"inner": "nested", "test": "tuned on test folds"}


def table(scores: pd.DataFrame, heading: str, *, paper: bool, largest_gap: bool = True) -> Table:
    """Variants, by the names that `against=` takes, below any figures of their method's `paper`."""
    body: dict[str, dict[str, Any]] = {}
    means = stats.means(scores)
    gaps = published.gaps(means)
    for row, line in means.iterrows():
        if paper:
            theirs = {title(s): number(published.value(method_of(row), s)) for s in line.index}
            body[f"{method_of(row)}, as published"] = theirs
        body[row] = {}
        for name, mean in line.dropna().items():
            cell = with_interval(mean, stats.on_rerun(scores, row, name).half_width())
            near = paper and abs(gaps.at[row, name]) <= MARGIN
            body[row][title(name)] = cell.bold() if near and isinstance(cell, Markup) else cell
        if paper and largest_gap:
            body[row]["Largest gap"] = number(gaps.loc[row].abs().max())
    interval = ", with the 95% confidence interval for a rerun" if scores.repeat.max() else ""
    bold = f" Bold figures lie within {MARGIN:g} points of the published one." if paper else ""
    return Table(f"{heading} Accuracy in %{interval}.{bold}".strip(), body, "Variant")


@picture
def strips(gaps: Mapping[tuple[str, str], pd.DataFrame]) -> Figure:
    """Each variant's distance from the published figure. The keys are (method, tuning)."""
    methods = list(dict.fromkeys(method for method, _ in gaps))
    figure, axes = panels(1, len(methods), 3.6, sharex=True, sharey=True)
    for ax, method in zip(axes, methods, strict=True):
        ax.axvspan(-MARGIN, MARGIN, color=FAINT, label=f"within {MARGIN:g} points")
        ax.axvline(0, color=INK, lw=0.8)
        for shift, (tuning, label) in zip((-0.17, 0.17), TUNINGS.items(), strict=True):
            values, colour = gaps[method, tuning], marks(method)["color"]
            lines = np.broadcast_to(np.arange(values.shape[1]) + shift, values.shape)
            fill = None if tuning == "inner" else "white"
            ax.plot(values.to_numpy(), lines, "o", color=colour, mfc=fill, ms=5, alpha=0.8)
            ax.plot([], [], "o", color=INK, mfc=fill, label=label)
        ax.set(title=method, xlabel="Ours minus published, points")
        ax.set_yticks(range(values.shape[1]), map(title, values.columns))
        ax.set_ylim(values.shape[1] - 0.5, -0.5)
    legend_below(figure, axes)
    return figure
