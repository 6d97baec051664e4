"""The figures of the chapter on explanations and shortcuts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from milbook.views.style import INK, NEGATIVE, POSITIVE, legend_below, panels, picture
from milbook.views.table import number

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


@picture
def digits(model: Any, bags: Sequence[np.ndarray], y: np.ndarray) -> Figure:
    """Bags of digit images, each image with its score and each bag's top image framed."""
    figure, axes = panels(len(bags), len(bags[0]), 1.02 * len(bags), phone_columns=len(bags[0]))
    rows = axes.reshape(len(bags), -1), bags, model.explain(bags), model.predict(bags), y
    for row, bag, scores, predicted, label in zip(*rows, strict=True):
        called, colour, _ = _CLASSES[predicted]
        for j, (ax, image, score) in enumerate(zip(row, bag, scores, strict=True)):
            top = j == scores.argmax()
            ax.imshow(image.reshape(8, 8), cmap="gray_r")
            ax.set(xticks=[], yticks=[])
            ax.set_xlabel(number(score, "+.1f"), size=8.5, labelpad=2, weight=700 if top else 400)
            ax.spines[:].set(visible=top, color=colour, lw=2.5)
        verdict = f"is {_CLASSES[label][0]}\ncalled {called}"
        row[0].set_ylabel(verdict, rotation=0, ha="right", va="center", size=8.5)
    return figure
