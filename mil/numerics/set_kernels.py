"""Kernels between bags: weighted sums of a Gaussian kernel over all pairs of their instances.

The instances' kernel is never held whole. It is made a tile at a time, and each tile's
distances serve every gamma.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mil.numerics.distances import Points, gaussian

TILE = 384


class WeightedBags(NamedTuple):
    """Stacked instances, each one's bag (rising from 0), and one row of weights per gamma."""

    X: np.ndarray
    owners: np.ndarray
    weights: np.ndarray


def _tiles(
    X: np.ndarray, T: np.ndarray, *, upper: bool = False
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Rows, columns and squared distances of each tile; if `upper`, none below the diagonal."""
    for first in range(0, len(T), TILE):
        columns = slice(first, first + TILE)
        points = Points(T[columns])
        for start in range(0, first + 1 if upper else len(X), TILE):
            rows = slice(start, start + TILE)
            yield rows, columns, points.to_rows(X[rows])


def _runs(owners: np.ndarray) -> tuple[np.ndarray, slice]:
    """Where each bag starts within a tile's side, and which bags those are."""
    return np.flatnonzero(np.diff(owners, prepend=-1)), slice(owners[0], owners[-1] + 1)


def set_kernels(A: WeightedBags, B: WeightedBags, gammas: np.ndarray) -> np.ndarray:
    """The sums of `w_a w_b exp(-gamma |a - b|²)`, of shape (n_gammas, A's bags, B's bags)."""
    sums = np.zeros((len(gammas), A.owners[-1] + 1, B.owners[-1] + 1))
    for rows, columns, squared in _tiles(A.X, B.X, upper=A is B):
        row_starts, row_bags = _runs(A.owners[rows])
        column_starts, column_bags = _runs(B.owners[columns])
        for g, gamma in enumerate(gammas):
            k = gaussian(squared, gamma)
            k *= B.weights[g, columns]
            k = np.add.reduceat(k, column_starts, axis=1) * A.weights[g, rows, None]
            k = np.add.reduceat(k, row_starts, axis=0)
            sums[g, row_bags, column_bags] += k
            if A is B and rows != columns:
                sums[g, column_bags, row_bags] += k.T
    return sums


def unit_weights(X: np.ndarray, weights: np.ndarray, gammas: np.ndarray) -> np.ndarray:
    """One bag's weights, rescaled so that its kernel with itself is 1."""
    bag = WeightedBags(X, np.zeros(len(X), int), weights)
    return weights / np.sqrt(set_kernels(bag, bag, gammas)[:, 0])


def count_links(X: np.ndarray, gammas: np.ndarray) -> np.ndarray:
    """How many instances of one bag each is linked to, itself included, for each gamma.

    Two instances are linked if their kernel is above the mean over the bag's pairs.
    """

    def kernels() -> Iterator[tuple[int, slice, np.ndarray]]:
        for rows, columns, squared in _tiles(X, X):
            for g, gamma in enumerate(gammas):
                k = gaussian(squared, gamma)
                if rows == columns:
                    np.fill_diagonal(k, 0)
                yield g, rows, k

    means, links = np.zeros(len(gammas)), np.ones((len(gammas), len(X)))
    for g, _, k in kernels():
        means[g] += k.sum() / max(len(X) * (len(X) - 1), 1)
    for g, rows, k in kernels():
        # The margin keeps rounding from linking some of a bag's equally distant pairs.
        links[g, rows] += np.count_nonzero(k > means[g] * (1 + 1e-9), axis=1)
    return links
