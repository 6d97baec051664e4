"""The steps of MILPIS and of ELM-MIL, drawn on the two-dimensional example."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.decomposition import PCA

from mil._checks import check_bags
from milbook.views.style import GREY, INK, SEQUENTIAL, panels, picture
from milbook.views.toy import LOOKS, Toy, finish, ring, shade

_NEAR = SEQUENTIAL.reversed()  # the strongest colour for the least distance


@picture
def embedding(toy: Toy, model: Any) -> Figure:
    """How the first bag is measured against the prototypes, and the matrix of all bags."""
    figure, (plane, matrix) = panels(1, 2, 3.3, width_ratios=(2, 3))
    bag, Z = toy.bags[0], model.transform(toy.bags)
    for prototype in model.prototypes_:
        nearest = bag[np.linalg.norm(bag - prototype, axis=1).argmin()]
        plane.plot(*np.c_[prototype, nearest], color=GREY, lw=0.7)
    plane.plot(*model.prototypes_.T, "o", ms=5, mfc="white", mec=INK, label="prototype")
    toy.draw(plane, "Bag 1 and the prototypes", [0], size=6)
    image = matrix.imshow(
        Z, cmap=_NEAR, extent=(0.5, Z.shape[1] + 0.5, len(Z) + 0.5, 0.5), aspect="auto"
    )
    matrix.axhline(toy.y.sum() + 0.5, color=INK, lw=1.5)
    matrix.set(title="The embedding", xlabel="Prototype", ylabel="Bag (positive ones above)")
    figure.colorbar(image, label="Least distance").ax.set_xlabel(" ")
    return finish(figure)


@picture
def real_embedding(Z: np.ndarray, y: np.ndarray) -> Figure:
    """The embedding of a real set, two prototypes per bag, with the positive bags first."""
    order = np.argsort(-y, kind="stable")
    columns = np.c_[2 * order, 2 * order + 1].ravel()
    figure, (ax,) = panels(1, 1, 3.8)
    image = ax.imshow(
        Z[np.ix_(order, columns)], cmap=_NEAR, extent=(0, len(columns), len(Z), 0), aspect="auto"
    )
    positive, negative = y.sum(), len(y) - y.sum()
    ax.axhline(positive, color=INK, lw=1.5)
    ax.axvline(2 * positive, color=INK, lw=1.5)
    middles = np.array([positive / 2, positive + negative / 2])
    ax.set_xticks(2 * middles, ["from musks", "from non-musks"])
    ax.set_yticks(middles, ["musks", "non-musks"], rotation=90, va="center")
    ax.set(xlabel="Prototypes", ylabel="Bags")
    figure.colorbar(image, label="Distance, scaled")
    return figure


@picture
def grid_scores(scores: np.ndarray, Cs: Sequence[float], gammas: Sequence[float]) -> Figure:
    """The validation score of each grid point, with a star on the first of the best."""
    figure, (ax,) = panels(1, 1, 3.6)
    up, across = np.log2(Cs), np.log2(gammas)
    image = ax.pcolormesh(across, up, scores, cmap=SEQUENTIAL, edgecolors="white", lw=0.5)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    ax.plot(across[column], up[row], "*", color=INK, ms=15, mec="white")
    ax.set(xlabel="log₂ γ", ylabel="log₂ C", xticks=across[::2], yticks=up[::2])
    figure.colorbar(image, label="Correctly classified bags")
    return figure


@picture
def boundary(toy: Toy, model: Any) -> Figure:
    """The SVM's boundary in a slice of the embedding, and what it means in the plane."""
    figure, (space, plane) = panels(1, 2, 3.5)
    Z = model._scale_embedding(model.transform(toy.bags))
    pca = PCA(2).fit(Z)
    flat = pca.transform(Z)
    across, up = np.meshgrid(*np.linspace(flat.min(axis=0) - 0.4, flat.max(axis=0) + 0.4, 90).T)
    shade(
        space,
        across,
        up,
        model._head.outputs(pca.inverse_transform(np.c_[across.ravel(), up.ravel()])),
    )
    for label, look in LOOKS.items():
        space.plot(*flat[toy.y == label].T, linestyle="", ms=7, **look)
    space.set(
        title="Bags, in the embedding",
        xlabel="First principal component",
        ylabel="Second principal component",
    )
    toy.draw(plane, "Instances, in the plane")
    toy.shade(plane, partial(_explained, model))
    plane.set(xlabel="Feature 1", ylabel="Feature 2")
    return finish(figure)


@picture
def hidden_nodes(toy: Toy, model: Any) -> Figure:
    """The first few hidden nodes of a fitted ELM."""
    figure, axes = panels(1, 4, 2.3, phone_columns=2)
    for node, ax in enumerate(axes):
        toy.draw(ax, f"Node {node + 1}", size=2.5)
        toy.shade(ax, lambda X, node=node: model._layer(model._scaling(X))[:, node], 0.5)  # type: ignore[misc]
    return finish(figure)


def _random_network(toy: Toy, model: Any) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """A fitted ELM's output under its first, random weights, and the winners' rows."""
    bags = check_bags(toy.bags)
    layer, weights = model._draw(bags, model.n_hidden_)

    def output(X: np.ndarray) -> np.ndarray:
        return layer(model._scaling(X)) @ weights

    return output, bags.argmax(output(bags.stacked))


def _refitted(toy: Toy, model: Any, **parameters: Any) -> Any:
    with warnings.catch_warnings():
        # An unlucky network gives every bag one class, which is what the picture shows.
        warnings.filterwarnings("ignore", ".* for all .* of its training bags")
        return clone(model).set_params(**parameters).fit(toy.bags, toy.y)


@picture
def winners(toy: Toy, model: Any, seeds: Sequence[int]) -> Figure:
    """The luckiest, middle and unluckiest of these draws: at random, and after each solve."""
    X, witness = np.vstack(toy.bags), np.concatenate(toy.witnesses)
    fits = [_refitted(toy, model, random_state=seed) for seed in seeds]
    fits.sort(key=lambda fit: -witness[_random_network(toy, fit)[1]].sum())
    figure, axes = panels(3, 3, 6.5, phone_columns=3)
    shown = (fits[0], fits[len(fits) // 2], fits[-1])
    for once, (random, first, last) in zip(shown, axes.reshape(-1, 3), strict=True):
        output, rows = _random_network(toy, once)
        toy.draw(random, f"{witness[rows].sum()} of {toy.y.sum()} witnesses", size=3)
        toy.shade(random, output, float(np.median(output(X))))
        ring(random, X[rows], "winner")
        often = _refitted(toy, once, n_passes=5)
        for ax, fitted, name in ((first, once, "One pass"), (last, often, "Five passes")):
            toy.draw(ax, name, size=3)
            toy.shade(ax, partial(_explained, fitted))
    return finish(figure)


def _explained(model: Any, points: np.ndarray) -> np.ndarray:
    return model.explain([points])[0]
