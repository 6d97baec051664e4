"""The table and the figure of Raff and Holt's tests."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from milbook.views.style import INK, NEGATIVE, POSITIVE, legend_below, panels, picture
from milbook.views.table import Table, noted, number

_CLASSES = (("negative", NEGATIVE, "o"), ("positive", POSITIVE, "^"))


@picture
def instances(bags: Sequence[np.ndarray], y: np.ndarray) -> Figure:
    """Each instance by the mean and the spread of its features, marked with its bag's class."""
    X, labels = np.vstack(bags), np.repeat(y, list(map(len, bags)))
    figure, (ax,) = panels(1, 1, 3)
    for label, (name, colour, marker) in enumerate(_CLASSES):
        own = X[labels == label]
        look = {"color": colour, "alpha": 0.6, "ms": 4, "label": f"in a {name} bag"}
        ax.plot(own.mean(axis=1), own.std(axis=1), marker, **look)
    ax.text(-10, 0.45, "poison", ha="center")
    ax.text(-1.2, 1, "background", ha="right", va="center")
    ax.text(-2.4, 3, "witnesses", ha="right", va="center")
    ax.set(xlabel="Mean of the features", ylabel="Their standard deviation", xlim=(-11.5, 3))
    legend_below(figure, [ax])
    return figure


@picture
def poisoning(decisions: Mapping[str, np.ndarray], y: np.ndarray) -> Figure:
    """Each model's decisions for the same bags: one row without the poison, and one with it."""
    figure, axes = panels(1, len(decisions), 3.2)
    for ax, (method, pair) in zip(axes, decisions.items(), strict=True):
        ax.axhline(0, color=INK, lw=0.8, linestyle=":")
        for label, (name, colour, marker) in enumerate(_CLASSES):
            ax.plot(pair[:, y == label], marker=marker, color=colour, alpha=0.3, lw=0.8, ms=4)
            ax.plot([], [], marker=marker, color=colour, label=f"a {name} bag")
        ax.set_xticks([0, 1], ["no poison", "poison added"])
        ax.set(title=method, ylabel="Decision value", xlim=(-0.3, 1.3))
    legend_below(figure, axes)
    return figure


def table(means: pd.DataFrame) -> Table:
    """Test AUC with training AUC beside it, from their means by (method, test)."""
    body: dict[str, dict[str, object]] = {}
    for (method, test), row in means.iterrows():
        note = f"{row.training_auc:.0f}{', fails' if row.fails else ''}"
        body.setdefault(method, {})[test] = noted(
            number(row.auc, ".0f"), note, training=row.training_auc
        )
    caption = "AUC on the test bags, in %, and in small type on the training bags. Chance is 50."
    return Table(caption, body, "Method")
