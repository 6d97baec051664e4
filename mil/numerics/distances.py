"""Squared Euclidean distances as blocked matrix products.

|x - t|² = |x|² + |t|² - 2 x·t runs at the speed of BLAS, but cancels when the distance is
small beside the norms. So the points are centred first, and the few distances that are
still small are recomputed from the differences.
"""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from mil.numerics._jit import compiled, decay

# A tile of products, which stays in the processor's cache while it is reduced.
TILE_ROWS, TILE_COLUMNS = 768, 1024
_SQUARE_TILE = 320


def cancellation_threshold(dtype: np.dtype) -> float:
    """The share of the squared norms below which the product form has lost too many digits."""
    return 1e-3 if dtype == np.float32 else 1e-6


def squared_norms(X: np.ndarray) -> np.ndarray:
    """Each row's squared length."""
    return np.einsum("ij,ij->i", X, X)


@compiled
def _direct(x: np.ndarray, t: np.ndarray) -> float:
    total = 0.0
    for f in range(len(x)):
        difference = np.float64(x[f]) - np.float64(t[f])
        total += difference * difference
    return total


@compiled
def _reduce_tile(
    products: np.ndarray,
    X: np.ndarray,
    x_norms: np.ndarray,
    owners: np.ndarray,
    T: np.ndarray,
    t_norms: np.ndarray,
    share: float,
    out: np.ndarray,
    first: int,
) -> None:
    """Lower `out[bag, first + k]` to the bag's least distance to `T[k]` within this tile."""
    n_rows, n_columns = products.shape
    least = np.empty(n_columns, products.dtype)
    start = 0
    while start < n_rows:
        stop = start
        least[:] = np.inf
        while stop < n_rows and owners[stop] == owners[start]:
            row, norm = products[stop], x_norms[stop]
            for k in range(n_columns):
                value = row[k] + norm
                least[k] = value if value < least[k] else least[k]
            stop += 1
        n_small = 0
        for k in range(n_columns):
            least[k] += t_norms[k]
            n_small += least[k] <= share * t_norms[k]
        for k in range(n_columns if n_small else 0):
            if least[k] <= share * t_norms[k]:
                least[k] = np.inf
                for i in range(start, stop):
                    if products[i, k] + x_norms[i] + t_norms[k] <= 2 * share * t_norms[k]:
                        least[k] = min(least[k], _direct(X[i], T[k]))
        target = out[owners[start], first : first + n_columns]
        for k in range(n_columns):
            target[k] = least[k] if least[k] < target[k] else target[k]
        start = stop


class Points:
    """Points that many others will be measured against, prepared once."""

    def __init__(self, T: np.ndarray) -> None:
        self.T = np.ascontiguousarray(T)
        self.centre = T.mean(axis=0, dtype=float).astype(T.dtype)
        self.doubled = self.T - self.centre
        self.norms = squared_norms(self.doubled)
        self.doubled *= -2

    def to_bags(
        self, X: np.ndarray, owners: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """The least squared distance from each bag (a row) to each point (a column).

        `owners` gives the bag of each row of `X`, rising from 0 without gaps.
        """
        dtype = self.T.dtype
        if X.dtype != dtype and dtype == np.float32:
            return Points(self.T.astype(X.dtype)).to_bags(X, owners, out)
        X = np.ascontiguousarray(X, dtype)
        if out is None:
            out = np.empty((owners[-1] + 1, len(self.T)), dtype)
        out.fill(np.inf)
        tile = np.empty(min(len(X), TILE_ROWS) * min(len(self.T), TILE_COLUMNS), dtype)
        for start in range(0, len(X), TILE_ROWS):
            rows = slice(start, start + TILE_ROWS)
            centred = X[rows] - self.centre
            norms = squared_norms(centred)
            for first in range(0, len(self.T), TILE_COLUMNS):
                part = slice(first, first + TILE_COLUMNS)
                doubled = self.doubled[part]
                products = tile[: len(centred) * len(doubled)].reshape(len(centred), -1)
                np.matmul(centred, doubled.T, out=products)
                _reduce_tile(
                    products, X[rows], norms, owners[rows],
                    self.T[part], self.norms[part], cancellation_threshold(dtype), out, first,
                )  # fmt: skip
        return out

    def to_rows(self, X: np.ndarray) -> np.ndarray:
        """The squared distance from each row of `X` to each point."""
        return self.to_bags(X, np.arange(len(X)))


def squared_distances(X: np.ndarray, T: np.ndarray) -> np.ndarray:
    """The squared distance from each row of `X` to each row of `T`."""
    return Points(T).to_rows(X)


@compiled
def _gram_to_distances(gram: np.ndarray, X: np.ndarray, share: float) -> None:
    norms = np.diag(gram).copy()
    for i in range(len(gram)):
        for j in range(len(gram)):
            total = norms[i] + norms[j]
            value = total - 2 * gram[i, j]
            gram[i, j] = _direct(X[i], X[j]) if value <= share * total else value


def squared_distances_within(X: np.ndarray) -> np.ndarray:
    """The squared distances between all rows of `X`, at half the cost of the general case."""
    X = np.ascontiguousarray(X)
    centre = X.mean(axis=0, dtype=float).astype(X.dtype)
    gram = np.zeros((len(X), len(X)), X.dtype)
    width = 2048  # a centred copy of all the columns could be the largest array of a fit
    for first in range(0, X.shape[1], width):
        centred = X[:, first : first + width] - centre[first : first + width]
        gram += centred @ centred.T
    _gram_to_distances(gram, X, cancellation_threshold(X.dtype))
    return gram


@compiled
def _keep_nearest(nearest: np.ndarray, i: int, value: float) -> float:
    """Put `value` in place of the last of the rising `nearest[i]`; return the new last one."""
    k = nearest.shape[1] - 1
    while k > 0 and nearest[i, k - 1] > value:
        nearest[i, k] = nearest[i, k - 1]
        k -= 1
    nearest[i, k] = value
    return nearest[i, -1]


@compiled
def _reduce_both_ways(
    products: np.ndarray,
    top: int,
    left: int,
    X: np.ndarray,
    order: np.ndarray,
    norms: np.ndarray,
    owners: np.ndarray,
    classes: np.ndarray,
    are_neighbours: np.ndarray,
    share: float,
    least: np.ndarray,
    nearest: np.ndarray,
    reach: np.ndarray,
) -> None:
    """Lower `least` and `nearest` by a tile on or above the diagonal, and by its mirror image.

    `reach` is each instance's distance to its furthest neighbour so far.
    """
    width, near = products.shape[1], np.empty(products.shape[1], np.bool_)
    their_norms, their_reach, their_bags = norms[left:], reach[left:], owners[left:]
    for i in range(top, top + len(products)):
        row, norm, own_reach, n_small = products[i - top], norms[i], reach[i], 0
        for k in range(width):
            row[k] = norm + their_norms[k] - 2 * row[k]
            n_small += row[k] <= share * (norm + their_norms[k])
        for k in range(width if n_small else 0):
            if row[k] <= share * (norm + their_norms[k]):
                row[k] = _direct(X[order[i]], X[order[left + k]])
        mirror = least[owners[i], left : left + width]
        for k in range(len(mirror)):
            mirror[k] = row[k] if row[k] < mirror[k] else mirror[k]
        bag, smallest = their_bags[0], row[0]
        for k in range(width):
            if their_bags[k] != bag:
                least[bag, i] = min(least[bag, i], smallest)
                bag, smallest = their_bags[k], row[k]
            smallest = row[k] if row[k] < smallest else smallest
        least[bag, i] = min(least[bag, i], smallest)
        if nearest.shape[1] == 0:
            continue
        takes, gives = are_neighbours[0, classes[i], left:], are_neighbours[1, classes[i], left:]
        for k in range(width):
            near[k] = takes[k] & (row[k] < own_reach) | gives[k] & (row[k] < their_reach[k])
        for k in range(np.uint64(max(i + 1 - left, 0)), np.uint64(width)):
            if near[k]:
                if takes[k] and row[k] < own_reach:
                    own_reach = reach[i] = _keep_nearest(nearest, i, row[k])
                if gives[k] and row[k] < their_reach[k]:
                    their_reach[k] = _keep_nearest(nearest, left + np.int64(k), row[k])


def _centred(X: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`X[order]` about a centre; in single precision, which is faster, if that loses nothing.

    It loses nothing for whole numbers, such as counts, whose squared distances stay below 2**24.
    """
    centre, centred = X.mean(axis=0, dtype=float).astype(X.dtype), X[order]
    blocks = (X[first : first + TILE_ROWS] for first in range(0, len(X), TILE_ROWS))
    is_whole = all(np.array_equal(block, np.rint(block)) for block in blocks)
    centred -= centre.round() if is_whole else centre
    is_exact = is_whole and squared_norms(centred).max() < 2**22
    return centred.astype(np.float32, copy=False) if is_exact else centred


def among_instances(
    X: np.ndarray,
    owners: np.ndarray,
    rows: np.ndarray,
    classes: np.ndarray,
    is_neighbour: np.ndarray,
    n_neighbors: int,
    run: Callable[[Callable[[int], None], range], Any],
) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances from `X[rows]` to every bag, and to their nearest other instances.

    The shapes are (n_bags, n_rows) and (n_rows, n_neighbors), and each pair is measured once. An
    instance of class `a` has neighbours of class `b` if `is_neighbour[a, b]`, and those that it
    lacks are infinitely far. `run` maps a function over a range, on threads if it likes.
    """
    order = np.concatenate([rows, np.delete(np.arange(len(X)), rows)])
    owners, classes, lock = owners[order], classes[order], Lock()
    are_neighbours = np.stack([is_neighbour, is_neighbour.T]).take(classes, axis=2)
    centred = _centred(X, order)
    norms = squared_norms(centred)
    least = np.full((owners.max() + 1, len(rows)), np.inf, X.dtype)
    nearest, reach = np.full((len(rows), n_neighbors), np.inf), np.zeros(len(X))
    reach[: len(rows)] = np.inf

    def measure_strip(top: int) -> None:
        strip = centred[top : min(top + _SQUARE_TILE, len(rows))]
        for left in range(top, len(X), _SQUARE_TILE):
            products = strip @ centred[left : left + _SQUARE_TILE].T
            with lock:
                _reduce_both_ways(
                    products, top, left, X, order, norms, owners, classes, are_neighbours,
                    cancellation_threshold(X.dtype), least, nearest, reach,
                )  # fmt: skip

    run(measure_strip, range(0, len(rows), _SQUARE_TILE))
    return least, nearest


def positive_median(values: np.ndarray) -> float:
    """The median of the positive values, or 1 if there are none: a safe unit of length."""
    positive = values[values > 0]
    return float(np.median(positive, overwrite_input=True)) if positive.size else 1.0


@compiled
def _floored_exp(values: np.ndarray) -> None:
    for k in range(len(values)):
        values[k] = decay(300.0 if values[k] < -300 else -values[k])[0]


def gaussian(squared: np.ndarray, gamma: float, dtype: type | None = None) -> np.ndarray:
    """exp(-gamma * squared), floored far below any tolerance, as subnormal numbers are slow."""
    with np.errstate(over="ignore"):
        exponent = np.multiply(squared, -gamma, out=np.empty(squared.shape, dtype or squared.dtype))
    if exponent.dtype == np.float32:  # NumPy's exp uses vector instructions only for these
        return np.exp(np.maximum(exponent, -50, out=exponent), out=exponent)
    _floored_exp(exponent.reshape(-1))
    return exponent
