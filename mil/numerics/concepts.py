"""Many Diverse Density concepts at once: starts, weighted distances, EM-DD and pruning.

A matrix of concepts has one `[target, weights]` a row, as in `diverse_density`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mil.numerics._jit import compiled, decay
from mil.numerics._lanes import padded
from mil.numerics.distances import cancellation_threshold
from mil.numerics.diverse_density import FLOOR, Layout, m_steps

# Concepts that share a matrix product, and the least rows and values in one tile of it.
BLOCK, _TILE_ROWS, _TILE_VALUES = 128, 256, 2**16
# From this many features, and instances to a bag, it pays to screen in single precision.
_SCREEN_FEATURES, _SCREEN_SIZE = 32, 16
# A feature is sparse if at most this share of the instances differ from its median.
_SPARSE = 0.06


class Maxima(NamedTuple):
    """Where each search ended."""

    concepts: np.ndarray
    losses: np.ndarray
    n_iter: np.ndarray
    converged: np.ndarray


def varying_features(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which features vary, and `X` without the others, which no search can use."""
    varies = X.max(axis=0) > X.min(axis=0)
    return varies, X if varies.all() else np.ascontiguousarray(X[:, varies])


def with_all_features(concepts: np.ndarray, varies: np.ndarray) -> np.ndarray:
    """Put the constant features back, with a target and a weight of zero."""
    full = np.zeros((len(concepts), 2 * len(varies)))
    full[:, np.tile(varies, 2)] = concepts
    return full


def in_input_units(
    concepts: np.ndarray, shift: np.ndarray, factor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The targets and weights for `x`, of concepts that were found for `(x - shift) * factor`."""
    targets, weights = np.hsplit(concepts, 2)
    return targets / np.where(factor, factor, 1) + shift, np.abs(weights) * factor


def draw_starts(
    owners: np.ndarray, positive: np.ndarray, max_starts: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Rows of the positive bags, in order: all, or a random few spread evenly over those bags."""
    rows = rng.permutation(np.flatnonzero(positive[owners]))
    by_bag = np.argsort(owners[rows], kind="stable")
    bags, turn = owners[rows[by_bag]], np.empty_like(rows)
    turn[by_bag] = np.arange(len(rows)) - np.searchsorted(bags, bags)
    # The bags' order is drawn apart from the rows', or large bags would tend to come first.
    order = np.lexsort((rng.permutation(len(positive))[owners[rows]], turn))
    return np.sort(rows[order[:max_starts]])


def concepts_at(targets: np.ndarray, weight: float | None = None) -> np.ndarray:
    """Concepts with equal weights; by default those that make q the mean squared difference."""
    weight = max(targets.shape[1], 1) ** -0.5 if weight is None else weight
    return np.hstack([targets, np.full(targets.shape, weight)])


@compiled
def _powers(X: np.ndarray, centre: np.ndarray, out: np.ndarray) -> None:
    n = len(centre)
    for j in range(len(X)):
        squares, plain = out[j, :n], out[j, n:]
        for k in range(n):
            gap = X[j, k] - centre[k]
            squares[k], plain[k] = gap * gap, gap


@compiled
def _direct(X: np.ndarray, j: int, concepts: np.ndarray, c: int) -> float:
    n, q = np.uint64(X.shape[1]), 0.0
    for k in range(n):
        q += (concepts[c, n + k] * (X[j, k] - concepts[c, k])) ** 2
    return q


@compiled
def _complete(
    q: np.ndarray, constants: np.ndarray, share: float, X: np.ndarray, concepts: np.ndarray
) -> None:
    for j in range(len(X)):
        n_small = 0
        for c in range(len(concepts)):
            q[j, c] += constants[c]
            n_small += q[j, c] <= share * constants[c]
        for c in range(len(concepts) if n_small else 0):
            if q[j, c] <= share * constants[c]:  # too many digits have cancelled
                q[j, c] = _direct(X, j, concepts, c)


def _tiles(
    X: np.ndarray, concepts: np.ndarray, dtype: type = np.float64
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each run of instances: its first row, its q for each concept, and q's constant terms.

    q is the product `[x², x] @ [w², -2 w² t]` plus a constant, about the targets' centre. In
    single precision the constant is left out. Each tile overwrites the last.
    """
    n = X.shape[1]
    n_rows = min(len(X), max(_TILE_ROWS, _TILE_VALUES // (2 * n + len(concepts))))
    centre = concepts[:, :n].mean(axis=0)
    targets, squares = concepts[:, :n] - centre, concepts[:, n:] ** 2
    factors: np.ndarray = np.hstack([squares, -2 * squares * targets], dtype=dtype)
    constants = (squares * targets**2).sum(axis=1)
    powers, products = np.empty((n_rows, 2 * n), dtype), np.empty((n_rows, len(concepts)), dtype)
    for first in range(0, len(X), n_rows):
        rows = X[first : first + n_rows]
        _powers(rows, centre, powers)
        q = np.matmul(powers[: len(rows)], factors.T, out=products[: len(rows)])
        if dtype is np.float64:
            _complete(q, constants, cancellation_threshold(X.dtype), rows, concepts)
        yield first, q, constants


@compiled
def _keep_least(
    q: np.ndarray, first: int, owners: np.ndarray, least: np.ndarray, rows: np.ndarray
) -> None:
    for j in range(len(q)):
        own_least, own_rows = least[owners[first + j]], rows[owners[first + j]]
        for c in range(q.shape[1]):
            value, old, row = q[j, c], own_least[c], own_rows[c]
            own_least[c], own_rows[c] = min(old, value), row + (value < old) * (first + j - row)


@compiled
def _measure_least(
    rough: np.ndarray,
    first: int,
    owners: np.ndarray,
    least: np.ndarray,
    rows: np.ndarray,
    constants: np.ndarray,
    X: np.ndarray,
    concepts: np.ndarray,
) -> None:
    """Like `_keep_least`, but measure exactly each instance that rounding cannot rule out."""
    n_concepts, start = len(concepts), 0
    limits, share = np.empty(n_concepts, np.float32), (X.shape[1] + 4) * 2.0**-22
    while start < len(rough):
        bag, stop = owners[first + start], start
        limits[:] = np.inf
        while stop < len(rough) and owners[first + stop] == bag:
            for c in range(n_concepts):
                limits[c] = min(limits[c], rough[stop, c])
            stop += 1
        for c in range(n_concepts):  # the product's terms sum to at most 4 q + 5 constants in size
            q = min(limits[c] + constants[c], least[bag, c])
            limits[c] = q - constants[c] + share * (4 * abs(q) + 5 * constants[c]) + 1e-30
        for j in range(start, stop):
            n_near = np.int32(0)
            for c in range(n_concepts):
                n_near = np.int32(n_near + (not rough[j, c] > limits[c]))
            for c in range(n_concepts if n_near else 0):
                if not rough[j, c] > limits[c]:
                    q = _direct(X, first + j, concepts, c)
                    if q < least[bag, c]:
                        least[bag, c], rows[bag, c] = q, first + j
        start = stop


def nearest(
    X: np.ndarray, owners: np.ndarray, concepts: np.ndarray, screen: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's least q for each concept, and the row that has it, both (n_bags, n_concepts).

    `owners` gives the bag of each row of `X`, rising from 0 without gaps. `screen` gives the same
    answer, sooner if bags are large, for features that are far from overflowing a float32.
    """
    least = np.full((owners[-1] + 1, len(concepts)), np.inf)
    rows = np.zeros(least.shape, np.int64)
    for first, q, constants in _tiles(X, concepts, np.float32 if screen else np.float64):
        if screen:
            _measure_least(q, first, owners, least, rows, constants, X, concepts)
        else:
            _keep_least(q, first, owners, least, rows)
    return least, rows


@compiled
def _losses(q: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Each concept's loss, if every bag were only the instance that has this `q`."""
    losses, product = np.zeros(q.shape[1]), np.ones(q.shape[1])
    for bag in range(len(q)):
        if positive[bag]:
            for c in range(len(losses)):
                losses[c] += q[bag, c]
        else:
            for c in range(len(losses)):
                product[c] *= decay(min(q[bag, c] + FLOOR, 700.0))[1]
        if bag % 24 == 0 or bag == len(q) - 1:  # so few factors cannot underflow
            for c in range(len(losses)):
                losses[c], product[c] = losses[c] - np.log(product[c]), 1.0
    return losses


def lay_out(X: np.ndarray) -> Layout:
    """A layout for the rows of `X`. Any would be right, so a sample of them is enough."""
    sample = X[:: 1 + len(X) // 128]
    medians = np.sort(sample, axis=0)[len(sample) // 2]
    shares = (sample != medians).mean(axis=0)
    order, n = np.argsort(-shares, kind="stable"), X.shape[1]
    n_dense = min(padded(int(np.count_nonzero(shares > _SPARSE))), n)
    return Layout(order.astype(np.uint64), n_dense, np.pad(medians[order], (0, padded(n) - n)))


def em_dd(
    X: np.ndarray,
    owners: np.ndarray,
    positive: np.ndarray,
    starts: np.ndarray,
    max_iter: int,
    max_steps: int,
    tol: float,
) -> Maxima:
    """Run EM-DD from each start, for at most `max_iter` rounds of `max_steps` L-BFGS steps.

    The loss counts each bag's nearest instance only. A round can raise it, by bringing another
    negative instance near. A search ends, at its best round, with the first round that gains
    less than `tol * max(loss, 1)`.
    """
    best, moving = starts.copy(), starts.copy()
    losses, n_iter = np.full(len(starts), np.inf), np.zeros(len(starts), int)
    active = np.arange(len(starts))
    layout, by_side = lay_out(X), np.argsort(~positive, kind="stable")
    screen = X.shape[1] >= _SCREEN_FEATURES and len(X) >= _SCREEN_SIZE * len(positive)
    rows = nearest(X, owners, moving, screen)[1]
    for _ in range(max_iter):
        m_steps(moving, X, rows[by_side], int(positive.sum()), layout, max_steps)
        q, rows = nearest(X, owners, moving, screen)
        new = _losses(q, positive)
        gain = losses[active] - new
        n_iter[active] += 1
        best[active[gain > 0]], losses[active[gain > 0]] = moving[gain > 0], new[gain > 0]
        going = gain > tol * np.maximum(new, 1)
        active, moving, rows = active[going], moving[going], rows.compress(going, axis=1)
        if not len(active):
            break
    return Maxima(best, losses, n_iter, ~np.isin(np.arange(len(starts)), active))


def join(parts: list[Maxima]) -> Maxima:
    """The searches of several blocks as one."""
    return Maxima(*map(np.concatenate, zip(*parts, strict=True)))


@compiled
def _add_log_densities(
    q: np.ndarray, first: int, owners: np.ndarray, positive: np.ndarray, state: np.ndarray
) -> None:
    """Take in a tile. `state` is what `log_densities` describes, with one column per concept."""
    logs, product, least, some, none = state[0], state[1], state[2], state[3], state[4]
    for j in range(len(q)):
        bag, n_small = owners[first + j], 0
        is_positive = positive[bag]
        for c in range(len(logs)):
            value = q[j, c] + FLOOR
            miss = decay(min(value, 700.0))[1]
            if is_positive:
                ratio = decay(min(abs(value - least[c]), 700.0))[0]
                old, new = (ratio, 1.0) if value < least[c] else (1.0, ratio)
                some[c], least[c] = old * some[c] + new * none[c], min(least[c], value)
                none[c] = max(none[c] * miss, 1e-100)
            else:
                product[c] *= miss
        if is_positive and (first + j + 1 == len(owners) or owners[first + j + 1] != bag):
            for c in range(len(logs)):
                logs[c], product[c] = logs[c] - least[c], product[c] * some[c]
            least[:], some[:], none[:] = np.inf, 0.0, 1.0
        for c in range(len(logs)):
            n_small += not 1e-100 < product[c] < 1e100
        for c in range(len(logs) if n_small else 0):
            logs[c], product[c] = logs[c] + np.log(product[c]), 1.0


def log_densities(
    X: np.ndarray, owners: np.ndarray, positive: np.ndarray, concepts: np.ndarray
) -> np.ndarray:
    """Each concept's log Diverse Density under the noisy-or model.

    The density so far is `exp(logs) * product`, which saves most logarithms. Of the positive bag
    in hand, no instance has matched with chance `none`, and one has with `some * exp(-least)`.
    """
    state = np.repeat([[0], [1], [np.inf], [0], [1]], len(concepts), axis=1)
    for first, q, _ in _tiles(X, concepts):
        _add_log_densities(q, first, owners, positive, state)
    return state[0] + np.log(state[1])


@compiled
def _distinct(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Which points lie outside the radius of every earlier point that is itself kept."""
    kept = np.ones(len(points), np.bool_)
    for best in range(len(points)):
        for other in range(best + 1, len(points) if kept[best] else 0):
            squared = 0.0
            for k in range(points.shape[1]):
                squared += (points[other, k] - points[best, k]) ** 2
            kept[other] &= np.sqrt(squared) >= radii[best]
    return kept


def prune(concepts: np.ndarray, log_density: np.ndarray, beta: float) -> np.ndarray:
    """The positions of the distinct concepts of high density, best first: DD-SVM's prototypes."""
    left = np.argsort(-log_density, kind="stable")
    left = left[np.isfinite(log_density[left])]
    left = left[log_density[left] >= (log_density[left[0]] + log_density[left[-1]]) / 2]
    targets, weights = np.hsplit(concepts[left], 2)
    points = targets * np.abs(weights)
    return left[_distinct(points, beta * np.linalg.norm(points, axis=1))]
