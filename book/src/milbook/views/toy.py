"""A two-dimensional example small enough to see, and the ways of drawing it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from mil.datasets import make_bags
from milbook.views.style import (
    DIVERGING,
    INK,
    NEGATIVE,
    PALE,
    POSITIVE,
    legend_below,
    panels,
    picture,
)

LOOKS: dict[int, dict[str, Any]] = {
    1: {"color": POSITIVE, "marker": "o", "label": "in a positive bag"},
    0: {"color": NEGATIVE, "marker": "s", "label": "in a negative bag"},
}
# Pale enough for both classes' markers to show on it.
LIGHT = LinearSegmentedColormap.from_list("light", ["white", "#7FC8A9"])


@dataclass
class Toy:
    """Bags in the plane, positive ones first, with the truth that a learner never sees."""

    bags: list[np.ndarray]
    y: np.ndarray
    witnesses: list[np.ndarray]

    @classmethod
    def make(cls, seed: int, n_bags: int = 12, **options: Any) -> "Toy":
        """The book's running example; `options` go to `make_bags`."""
        settings = {"bag_size": (4, 5), "witness_rate": 0.45, "separation": 4.0, **options}
        bags, y, truth = make_bags(
            n_bags, n_features=2, return_instance_labels=True, random_state=seed, **settings
        )
        order = np.argsort(-y, kind="stable")
        return cls([bags[i] for i in order], y[order], [truth[i] == 1 for i in order])

    def count_witnesses(self, indices: np.ndarray) -> int:
        """How many of these (bag, instance) pairs are witnesses."""
        return sum(int(self.witnesses[i][j]) for i, j in indices)

    def frame(self, ax: Axes, title: str = "") -> None:
        """Give an axes the plane's limits."""
        X = np.vstack(self.bags)
        low, high = X.min(axis=0) - 0.6, X.max(axis=0) + 0.6
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), title=title, aspect="equal")
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)

    def draw(
        self, ax: Axes, title: str = "", only: Sequence[int] | None = None, size: float = 4.5
    ) -> None:
        """Instances in their bags' colours."""
        for i in range(len(self.bags)) if only is None else only:
            ax.plot(*self.bags[i].T, linestyle="", markersize=size, **LOOKS[self.y[i]])
        self.frame(ax, title)

    def shade(
        self, ax: Axes, score: Callable[[np.ndarray], np.ndarray], centre: float = 0.0
    ) -> None:
        """Colour a framed plane by a function of points, with a line where it equals `centre`."""
        across, up = np.meshgrid(np.linspace(*ax.get_xlim(), 90), np.linspace(*ax.get_ylim(), 90))
        shade(ax, across, up, score(np.c_[across.ravel(), up.ravel()]) - centre)


def shade(ax: Axes, across: np.ndarray, up: np.ndarray, values: np.ndarray) -> None:
    """Orange where the values are positive, blue where negative, and a line between."""
    values = values.reshape(across.shape)
    values = np.where(
        values > 0, values / max(values.max(), 1e-300), values / max(-values.min(), 1e-300)
    )
    ax.contourf(across, up, values, np.linspace(-1.001, 1.001, 21), cmap=DIVERGING, zorder=0)
    if values.min() < 0 < values.max():
        ax.contour(across, up, values, [0], colors=INK, linewidths=1)


def ring(ax: Axes, points: np.ndarray, label: str) -> None:
    """Circle some points."""
    ax.plot(*points.T, "o", ms=10, mfc="none", mec=INK, mew=1, label=label)


def finish(figure: Figure) -> Figure:
    """Name the plane's axes, and add the legend."""
    for ax in figure.axes:
        if ax.axison and not ax.get_xlabel():
            ax.set_xlabel("Feature 1")
            ax.set_ylabel("Feature 2")
            ax.label_outer()
    legend_below(figure, figure.axes)
    return figure


@picture
def gallery(toy: Toy, prototypes: np.ndarray | None = None) -> Figure:
    """One panel a bag; with `prototypes`, a model's `prototype_indices_`, those are circled."""
    figure, axes = panels(-(-len(toy.bags) // 4), 4, 5)
    for i, ax in enumerate(axes[: len(toy.bags)]):
        ax.plot(*np.vstack(toy.bags).T, ".", color=PALE, ms=3)
        toy.draw(ax, f"Bag {i + 1}: {'positive' if toy.y[i] else 'negative'}", [i])
        if prototypes is not None:
            ring(ax, toy.bags[i][prototypes[prototypes[:, 0] == i, 1]], "closest pair")
    return finish(figure)


@picture
def truth(toy: Toy) -> Figure:
    """What the learner is told, beside what is so."""
    figure, (told, hidden) = panels(1, 2, 3.4)
    toy.draw(told, "What the learner sees")
    X, witness = np.vstack(toy.bags), np.concatenate(toy.witnesses)
    hidden.plot(*X[~witness].T, ".", color="#999999", label="background")
    hidden.plot(*X[witness].T, "*", color=INK, ms=8, label="witness")
    toy.frame(hidden, "What is really there")
    return finish(figure)


@picture
def by_hand(bags: Sequence[np.ndarray], y: np.ndarray) -> Figure:
    """A few bags on squared paper, each instance marked with the number of its bag."""
    figure, (ax,) = panels(1, 1, 4)
    for number, (bag, label) in enumerate(zip(bags, y, strict=True), 1):
        ax.plot(*bag.T, linestyle="", ms=14, **LOOKS[label])
        for point in bag:
            ax.text(*point, str(number), color="white", weight="bold", ha="center", va="center")
    ax.xaxis.set_major_locator(MultipleLocator(1))
    ax.yaxis.set_major_locator(MultipleLocator(1))
    ax.margins(0.12)
    ax.grid()
    ax.set(box_aspect=1, title="Three bags", xlabel="Feature 1", ylabel="Feature 2")
    return finish(figure)


@picture
def summaries(y: np.ndarray, means: np.ndarray, least: np.ndarray) -> Figure:
    """Two ways to sum up a bag: its mean, and its least distance to one witness."""
    figure, (left, right) = panels(1, 2, 3.1)
    for label, look in LOOKS.items():
        name = look["label"].removeprefix("in ")
        left.plot(*means[y == label].T, linestyle="", ms=4.5, **look | {"label": name})
        bins, hatch = np.linspace(0, least.max(), 25), "" if label else "///"
        right.hist(least[y == label], bins, color=look["color"], hatch=hatch, ec="white")
    left.set(title="Each bag's mean", xlabel="Mean of feature 1", ylabel="Mean of feature 2")
    right.set(title="Each bag's distance to one witness", xlabel="Distance", ylabel="Bags")
    return finish(figure)


@picture
def landscape(toy: Toy, log_density: Callable[[np.ndarray], float], peaks: np.ndarray) -> Figure:
    """A log density over the plane, with its peaks circled."""
    figure, (ax,) = panels(1, 1, 3.8)
    toy.draw(ax)
    across, up = np.meshgrid(*(np.linspace(a, b, 40) for a, b in (ax.get_xlim(), ax.get_ylim())))
    values = np.apply_along_axis(log_density, 2, np.dstack([across, up]))
    levels = np.ceil(values.max()) + np.arange(-40, 1, 4)
    image = ax.contourf(across, up, values, levels, cmap=LIGHT, extend="min", zorder=0)
    ring(ax, peaks, "local maximum")
    ax.set(xlabel="Feature 1", ylabel="Feature 2")
    figure.colorbar(image, label="log DD").ax.set_xlabel(" ")
    return finish(figure)


@picture
def selections(toy: Toy, models: dict[str, Any]) -> Figure:
    """The prototypes that each fitted method chose."""
    figure, axes = panels(2, 3, 4.9)
    toy.draw(axes[0], "The training bags", size=3.5)
    for ax, (name, model) in zip(axes[1:], models.items(), strict=False):
        toy.draw(ax, f"{name}: {len(model.prototypes_)}", size=3.5)
        ring(ax, model.prototypes_, "prototype")
    return finish(figure)


@picture
def evidence(toy: Toy, models: Mapping[str, Any], seed: int) -> Figure:
    """Each method's decision on a bag of one instance, all over the plane."""
    figure, axes = panels(2, -(-len(models) // 2), 3.9)
    for ax, (method, unfitted) in zip(axes, models.items(), strict=False):
        model = clone(unfitted)
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(toy.bags, toy.y)
        toy.draw(ax, method, size=2.5)
        toy.shade(ax, partial(_alone, model))
    return finish(figure)


def _alone(model: Any, points: np.ndarray) -> np.ndarray:
    return model.decision_function(points[:, None])
