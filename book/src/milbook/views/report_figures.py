"""The figures of the report on a reader's own data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

from mil.datasets import Dataset
from milbook.views.style import GREY, INK, PALE, POSITIVE, legend_below, panels, picture

_COLOURS = (INK, "#009E73", "#CC79A7", POSITIVE, "#0072B2", "#56B4E9", "#E69F00")
_DASHES = ("-", "--", "-.", ":")


def _short(text: Any) -> str:
    return str(text) if len(str(text)) <= 24 else f"{str(text)[:23]}…"


@picture
def sizes(data: Dataset, regression: bool) -> Figure:
    """The sizes and labels of the bags."""
    figure, (left, right) = panels(1, 2, 2.7)
    lengths = list(map(len, data.bags))
    left.hist(lengths, min(np.ptp(lengths) + 1, 20), color=GREY, ec="white")
    left.set(xlabel="Instances in a bag", ylabel="Bags")
    if regression:
        right.hist(data.y, 20, color=GREY, ec="white")
        right.set(xlabel="Label", ylabel="Bags")
    else:
        classes, n_bags = np.unique(np.asarray(data.y), return_counts=True)
        right.barh(range(len(classes)), n_bags, color=GREY)
        right.set_yticks(range(len(classes)), map(_short, classes))
        right.set(xlabel="Bags", ylabel="Label")
    return figure


def _look(position: int) -> dict[str, str]:
    colour, dashes = _COLOURS[position % len(_COLOURS)], _DASHES[position % len(_DASHES)]
    return {"color": colour, "linestyle": dashes}


def _mean_roc(ax: Any, rows: pd.DataFrame, label: Any, column: str, /, **look: Any) -> None:
    """The mean of the folds' curves, since each fold's model has its own scale of scores."""
    grid, curves = np.linspace(0, 1, 201), []
    folds = [fold for _, fold in rows.groupby(["repeat", "fold"])]
    for fold in [fold for fold in folds if (fold.truth == label).nunique() == 2] or [rows]:
        false, true, _ = metrics.roc_curve(fold.truth == label, fold[column])
        curves.append(np.interp(grid, false, true))
    ax.plot(100 * np.r_[0, grid], 100 * np.r_[0, np.mean(curves, axis=0)], **look)


def _calibration(ax: Any, rows: pd.DataFrame, label: Any, **look: Any) -> None:
    n_bins = int(np.clip(rows.bag.nunique() // 15, 2, 10))
    share, mean = calibration_curve(
        rows.truth == label, rows[f"probability_{label}"], n_bins=n_bins, strategy="quantile"
    )
    ax.plot(100 * mean, 100 * share, marker="o", markersize=4, clip_on=False, **look)


@picture
def curves(held_out: pd.DataFrame, methods: Sequence[str], positive: Any) -> Figure:
    """ROC and calibration curves, or predicted against true values. The best method is first."""
    best = held_out[held_out.method == methods[0]]
    figure, (left, right) = panels(1, 2, 4.0)
    if not held_out.columns.str.startswith("score").any():
        left.axline((best.truth.mean(),) * 2, slope=1, color=PALE, zorder=0)
        left.plot(best.truth, best.predicted, ".", color=INK, alpha=0.6)
        left.set(xlabel="True label", ylabel="Predicted label", title=methods[0])
        right.hist(best.predicted - best.truth, 20, color=GREY, ec="white")
        right.set(xlabel="Predicted minus true", ylabel="Bags", title="Its errors")
        return figure
    if "score" in held_out:
        positive = np.unique(best.truth)[1] if positive is None else positive
        lines = [(m, held_out[held_out.method == m], positive, "score") for m in methods]
        left.set_title(f"Finding class {_short(positive)}")
    else:
        labels = np.unique(best.truth)
        lines = [(f"Class {_short(label)}", best, label, f"score_{label}") for label in labels]
        left.set_title(f"Finding each class with {methods[0]}")
    for position, (name, rows, label, column) in enumerate(lines):
        _mean_roc(left, rows, label, column, label=name, clip_on=False, **_look(position))
        _calibration(right, rows, label, **_look(position))
    right.set_title("Do the probabilities come true?")
    left.set(xlabel="False alarms among the other bags, %", ylabel="Bags of the class found, %")
    right.set(xlabel="Predicted probability, %", ylabel="Bags of that class, %")
    for ax in (left, right):
        ax.plot([0, 100], [0, 100], color=PALE, zorder=0)
        ax.set(xlim=(0, 100), ylim=(0, 100))
    legend_below(figure, [left], columns=3)
    return figure


@picture
def importance(table: pd.DataFrame, n_bags: int, method: str, regression: bool) -> Figure:
    """The features that a model relies on most, with the deviation between shuffles."""
    top = table.head(12)
    figure, (ax,) = panels(1, 1, 1.2 + 0.24 * len(top))
    ax.barh(range(len(top)), top.importance, xerr=top["std"], color=GREY, ecolor=INK)
    ax.set_yticks(range(len(top)), map(_short, top.index))
    ax.invert_yaxis()
    loss = "Rise in squared error" if regression else "Fall in AUC, points"
    ax.set(xlabel=loss, ylabel="Shuffled feature", title=f"{method}, {n_bags:,} unseen bags")
    return figure


@picture
def evidence(
    data: Dataset,
    values: list[np.ndarray],
    coordinates: Sequence[str],
    method: str,
    by_file: bool = True,
) -> Figure:
    """The instances of the bags with the most and least evidence; a map if they have positions.

    With `by_file`, a column "file" says which of a bag's files an instance came from.
    """
    ranked = np.argsort([-scores.max() for scores in values], kind="stable")
    info = data.instance_info or []
    has_map = bool(info) and all(set(coordinates) <= set(rows) for rows in info)
    n_each = 2 if has_map else 4
    chosen = list(dict.fromkeys([*ranked[:n_each], *ranked[-n_each:]]))
    label = f"Instance's score, by {method}"
    if not has_map:
        figure, (ax,) = panels(1, 1, 3.0)
        for line, i in enumerate(chosen):
            ax.plot(values[i], np.full(len(values[i]), line), "|", color=GREY, markersize=9)
            ax.plot(values[i].max(), line, "o", color=POSITIVE)
        ax.set_yticks(range(len(chosen)), [_short(data.bag_ids[i]) for i in chosen])
        ax.set(xlabel=label, ylabel="Bag", ylim=(len(chosen) - 0.5, -0.5))
        return figure
    figure, axes = panels(2, 2, 6.0) if len(chosen) == 4 else panels(1, len(chosen), 3.6)
    shown = np.concatenate([values[i] for i in chosen])
    for ax, i in zip(axes, chosen, strict=True):
        order = np.argsort(values[i])  # so that the strongest lie on top
        title = f"Bag {_short(data.bag_ids[i])}"
        if by_file and "file" in info[i] and not info[i]["file"].is_unique:
            # each of a bag's files has its own coordinates
            source = info[i]["file"].to_numpy()[order]
            order, title = order[source == source[-1]], f"{title}, file {_short(source[-1])}"
        x, y = (
            pd.to_numeric(info[i][name], errors="coerce").to_numpy(float) for name in coordinates
        )
        dots = ax.scatter(
            x[order], y[order], np.clip(27_000 / len(order), 1, 80), values[i][order],
            marker="s", linewidths=0, vmin=shown.min(), vmax=shown.max(),
        )  # fmt: skip
        ax.set(title=title, aspect="equal", adjustable="datalim")
        ax.set(xlabel=_short(coordinates[0]), ylabel=_short(coordinates[1]))
        ax.invert_yaxis()  # as in an image
    figure.colorbar(dots, ax=axes, label=label, shrink=0.7)
    return figure
