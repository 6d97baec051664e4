"""The figures of a comparison."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mil.evaluation._statistics import LEVEL

_COLUMNS = 3


class _ShownFigure(Figure):
    """Shows itself in a notebook, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=140, metadata={"Software": None})
        return buffer.getvalue()


def intervals(summary: pd.DataFrame, label: str) -> Figure:
    """Means and intervals, with one panel per data set and one line per method."""
    datasets, methods = (list(summary.index.unique(level)) for level in ("dataset", "method"))
    n_columns, n_rows = min(len(datasets), _COLUMNS), -(-len(datasets) // _COLUMNS)
    size = (2.4 + 1.7 * n_columns, n_rows * (1.1 + 0.28 * len(methods)))
    figure = _ShownFigure(figsize=size, layout="constrained")
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    for ax, dataset in zip(axes, datasets, strict=False):
        for method, (mean, low, high) in summary.xs(dataset).iterrows():
            line = methods.index(method)
            ax.plot([low, high], [line, line], color="#707070")
            ax.plot(mean, line, "o", color="#0072B2")
        # Names are the user's text, and may hold dollar signs.
        ax.set_title(dataset, parse_math=False)
        ax.set_yticks(range(len(methods)), methods, parse_math=False)
        ax.set(xlabel=label, ylim=(len(methods) - 0.5, -0.5))
        ax.spines[["top", "right"]].set_visible(False)
    for ax in axes[len(datasets) :]:
        ax.set_axis_off()
    return figure


def critical_difference(ranks: pd.DataFrame) -> Figure:
    """Demšar's diagram: methods on an axis of mean ranks, and a bar under those not told apart."""
    n_methods, values = len(ranks), ranks["rank"].to_numpy()
    critical, friedman = ranks["critical"].iloc[0], ranks["friedman"].iloc[0]
    # Nemenyi's test follows only if Friedman's has found a difference.
    reach = np.inf if friedman >= LEVEL else critical if n_methods > 2 else 0
    last = np.searchsorted(values, values + reach) - 1
    bars = [(i, j) for i, j in enumerate(last) if j > i and (i == 0 or j > last[i - 1])]
    top, half = 0.6 + 0.4 * len(bars), -(-n_methods // 2)
    figure = _ShownFigure(figsize=(7, 1.1 + 0.27 * (top + half)), layout="constrained")
    ax = figure.subplots()
    for level, (i, j) in enumerate(bars):
        ax.plot(values[[i, j]], [0.5 + 0.4 * level] * 2, color="#0072B2", linewidth=3, zorder=3)
    for i, (name, rank) in enumerate(zip(ranks.index, values, strict=True)):
        left = i < half
        edge, height = (1, top + i) if left else (n_methods, top + n_methods - 1 - i)
        ax.plot([rank, rank, edge], [0, height, height], color="#707070", lw=1, clip_on=False)
        ax.annotate(
            f"{name} ({rank:.2f})", (edge, height), (-4 if left else 4, 0),
            textcoords="offset points", ha="right" if left else "left", va="center",
            parse_math=False,
        )  # fmt: skip
    ax.set(xlim=(1, n_methods), ylim=(top + half - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, n_methods + 1, -(-n_methods // 12)))
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    test = (
        f"critical difference {critical:.2f}" if n_methods > 2 else f"sign test, p = {friedman:.2g}"
    )
    ax.set_title(f"Mean rank ({test})", fontsize="medium")
    return figure
