"""Tables and pictures of data: the benchmark sets, molecules and digits."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import distance_transform_edt

from mil.datasets import COREL_CATEGORIES, load
from mil.datasets._generators import binding_energy
from milbook.views.style import (
    GREY,
    INK,
    PALE,
    legend_below,
    log_axis,
    marks,
    panels,
    picture,
)
from milbook.views.table import Table, significant, title


def summary(names: Sequence[str]) -> Table:
    """The size and scale of some benchmark sets."""
    body = {}
    for name in names:
        data = load(name)
        assert data.y is not None
        X, sizes, counts = np.vstack(data.bags), list(map(len, data.bags)), np.bincount(data.y)
        varies = X.max(axis=0) > X.min(axis=0)
        body[title(name)] = {
            "Bags": f"{len(sizes):,}",
            "Classes": f"{counts[1]} +, {counts[0]} −" if len(counts) == 2 else len(counts),
            "Instances": f"{len(X):,}",
            "Bag size": f"{min(sizes)} to {max(sizes):,}",
            "Features": X.shape[1],
            "Constant features": np.count_nonzero(~varies),
            "Typical s.d.": significant(float(np.median(X.std(axis=0)[varies]))),
        }
    return Table(
        "The bundled sets. The last two columns count the features that never vary, and give the "
        "median standard deviation of the others.",
        body,
        "Data set",
    )


@picture
def bag_sizes(names: Sequence[str]) -> Figure:
    """How large the bags are."""
    figure, axes = panels(1, len(names), 2.2, sharex=True)
    for ax, name in zip(axes, names, strict=True):
        ax.hist(list(map(len, load(name).bags)), 2.0 ** np.arange(12), color=GREY, ec="white")
        log_axis(ax.xaxis)
        ax.set(title=title(name), xlabel="Bag size", xticks=[1, 30, 1000])
    axes[0].set_ylabel("Bags")
    return figure


@picture
def corel_regions() -> Figure:
    """The mean number of regions in each COREL category."""
    sizes = np.reshape(list(map(len, load("corel20").bags)), (len(COREL_CATEGORIES), -1))
    figure, (ax,) = panels(1, 1, 2.8)
    ax.bar(COREL_CATEGORIES, sizes.mean(axis=1), color=GREY)
    ax.tick_params(axis="x", rotation=90)
    ax.set_ylabel("Mean regions in an image")
    return figure


@picture
def rays() -> Figure:
    """A sketch of how MUSK measures a shape: two made-up outlines, crossed by the same rays."""
    figure, axes = panels(1, 2, 2.8, phone_columns=2)
    around, angles = np.linspace(0, 2 * np.pi, 200), np.arange(8) * np.pi / 4
    for number, (ax, side_chain) in enumerate(zip(axes, angles[[1, 7]], strict=True), 1):

        def outline(angle: np.ndarray, side_chain: float = side_chain) -> np.ndarray:
            bulge = 0.8 * np.exp(14 * (np.cos(angle - side_chain) - 1))
            return (1 + 0.15 * np.cos(2 * angle) + bulge) * np.array([np.cos(angle), np.sin(angle)])

        ax.fill(*outline(around), color=PALE, ec=GREY)
        for ray, end in enumerate(outline(angles).T, 1):
            ax.plot([0, end[0]], [0, end[1]], color=INK, lw=1, marker="o", ms=4, markevery=[1])
            ax.text(*end * (1 + 0.25 / np.linalg.norm(end)), str(ray), ha="center", va="center")
        ax.set(title=f"Shape {number}", aspect="equal", xlim=(-1.8, 1.8), ylim=(-1.7, 1.7))
        ax.set_axis_off()
    return figure


@picture
def shapes(bag: np.ndarray, n_rays: int = 30) -> Figure:
    """The first features of each shape of one MUSK molecule."""
    figure, (ax,) = panels(1, 1, 3.2)
    for number, (shape, marker) in enumerate(zip(bag, cycle("os^vD")), 1):
        ax.plot(
            np.arange(1, n_rays + 1),
            shape[:n_rays],
            marker=marker,
            mfc="none",
            lw=0.8,
            label=f"shape {number}",
        )
    ax.set(xlabel="Ray", ylabel="Hundredths of an ångström")
    legend_below(figure, [ax], 4)
    return figure


@picture
def regions(photograph: np.ndarray, region: np.ndarray, colours: np.ndarray) -> Figure:
    """A photograph, beside its regions in their mean colours; `region` numbers the blocks."""
    figure, (left, right) = panels(1, 2, 2.9)
    left.imshow(photograph)
    right.imshow(colours[region])
    for number in range(len(colours)):
        depth = distance_transform_edt(np.pad(region == number, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        badge = {"boxstyle": "circle", "fc": "white", "ec": INK}
        right.text(column, row, str(number), color=INK, ha="center", va="center", bbox=badge)
    left.set(title="The bag", xticks=[], yticks=[], frame_on=False)
    right.set(title="Its instances", xticks=[], yticks=[], frame_on=False)
    return figure


@picture
def molecules(y: np.ndarray, predicted: np.ndarray) -> Figure:
    """The Lennard-Jones curve of one feature, and a regressor's predictions."""
    figure, (curve, fit) = panels(1, 2, 3.1)
    extent = np.linspace(-3, 0.24, 300)
    curve.plot(extent, binding_energy(extent, np.array(0.0), np.array(1.75)), color=INK)
    curve.set(title="One feature", xlabel="Extent beyond the ideal, Å", ylabel="Binding strength")
    fit.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    fit.plot(y, predicted, linestyle="", **marks("ELM-MIL"))
    fit.set(title="Generated molecules", xlabel="True label", ylabel="Predicted label")
    return figure
