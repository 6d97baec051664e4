"""Pictures of ordinary machine learning: ridge regression, margins, penalties and validation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from milbook.views.style import (
    GREY,
    INK,
    NEGATIVE,
    PALE,
    POSITIVE,
    legend_below,
    panels,
    picture,
)
from milbook.views.toy import LOOKS, finish, ring, shade

_ROLES: dict[str, dict[str, Any]] = {
    "training": {"facecolor": PALE},
    "validation": {"facecolor": NEGATIVE},
    "test": {"facecolor": POSITIVE, "hatch": "///"},
}


@picture
def curves(
    x: np.ndarray, y: np.ndarray, line: np.ndarray, fits: Mapping[str, np.ndarray]
) -> Figure:
    """One panel for each fitted curve, which is given by its values along `line`."""
    figure, axes = panels(1, len(fits), 2.6, sharey=True)
    for ax, (name, fit) in zip(axes, fits.items(), strict=True):
        ax.plot(line, np.sin(line), "--", color=GREY, label="truth")
        ax.plot(line, fit, color=POSITIVE, label="fit")
        ax.plot(x, y, "o", color=INK, ms=4, label="examples")
        ax.set(title=name, xlabel="x", ylim=(-2.2, 2.2))
    axes[0].set_ylabel("y")
    legend_below(figure, axes)
    return figure


@picture
def margins(X: np.ndarray, signs: np.ndarray, svms: Mapping[str, Any]) -> Figure:
    """Each fitted SVM's boundary, the edges of its margin, and its support vectors."""
    figure, axes = panels(1, len(svms), 1 + 5.2 / len(svms))
    across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 0.5, X.max(axis=0) + 0.5, 90).T)
    for ax, (name, svm) in zip(axes, svms.items(), strict=True):
        values = svm.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
        shade(ax, across, up, values)
        if svm.kernel == "linear":
            ax.contour(across, up, values, [-1, 1], colors=INK, linestyles="--", linewidths=1)
            ring(ax, svm.support_vectors_, "support vector")
        for sign, label in ((1, "positive"), (-1, "negative")):
            ax.plot(*X[signs == sign].T, linestyle="", ms=4, **LOOKS[sign > 0] | {"label": label})
        ax.set(title=name, xticks=[], yticks=[], aspect="equal")
    return finish(figure)


@picture
def penalties(target: float, objectives: Mapping[str, Callable[..., np.ndarray]]) -> Figure:
    """Each `objective(w, a)` at `a = target`, and its best weight for every `a`."""
    figure, (curve, best) = panels(1, 2, 3.1)
    w, targets = np.linspace(-2.5, 2.5, 1001), np.linspace(-2.5, 2.5, 101)
    looks = ({"color": NEGATIVE, "linestyle": "--"}, {"color": POSITIVE})
    for (name, objective), look in zip(objectives.items(), looks, strict=True):
        values = objective(w, target)
        curve.plot(w, values, marker="o", markevery=[values.argmin()], label=name, **look)
        best.plot(targets, w[objective(w, targets[:, None]).argmin(axis=1)], **look)
    curve.set(title=f"The objective at a = {target}", xlabel="w", ylabel="Loss + penalty")
    curve.set(xlim=(-0.6, 1.1), ylim=(0, 1.3))
    best.set(title="The best weight", xlabel="a", ylabel="w")
    curve.grid()
    best.grid()
    legend_below(figure, [curve])
    return figure


def _bar(ax: Axes, row: float, name: str, parts: list[tuple[float, str]]) -> None:
    """One row of the diagram, from the widths and roles of its parts."""
    left = 0.0
    for width, role in parts:
        ax.barh(row, width, 0.8, left, edgecolor="white", linewidth=1.5, **_ROLES[role])
        left += width
    ax.text(-0.15, row, name, ha="right", va="center")


@picture
def nested(n_folds: int = 5) -> Figure:
    """A diagram of nested cross-validation, with the last outer fold opened up."""
    figure, (ax,) = panels(1, 1, 4.2)
    for fold in range(n_folds):
        roles = ["test" if part == fold else "training" for part in range(n_folds)]
        _bar(ax, fold, f"Fold {fold + 1}", [(1, role) for role in roles])
    top, half = n_folds + 1, (n_folds - 1) / 2
    _bar(ax, top, "1. Search", [(half, "training"), (half, "validation")])
    _bar(ax, top + 1, "", [(half, "validation"), (half, "training")])
    _bar(ax, top + 2.3, "2. Refit, test", [(2 * half, "training"), (1, "test")])
    ax.text(0, -0.7, "The outer loop", weight="bold")
    ax.text(0, top - 0.7, f"Inside fold {n_folds}", weight="bold")
    ax.text(n_folds - 0.5, top + 0.5, "not\nused", ha="center", va="center")
    ax.set(xlim=(-1.4, n_folds), ylim=(top + 2.9, -1.3))
    ax.set_axis_off()
    handles = [Patch(label=role, edgecolor="white", **look) for role, look in _ROLES.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure
