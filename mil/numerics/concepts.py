"""Many Diverse Density concepts at once: starts, weighted distances, EM-DD and pruning.

A matrix of concepts has one `[target, weights]` a row, as in `diverse_density`.
"""

from typing import NamedTuple

import numpy as np

from mil.numerics._jit import compiled
from mil.numerics.distances import cancellation_threshold
from mil.numerics.diverse_density import FLOOR, NOISY_OR, evaluate, m_step

# Concepts that share a matrix product, and the instances in one tile of it.
BLOCK, _TILE_ROWS = 128, 512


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
def _reduce_tile(
    products: np.ndarray,
    constants: np.ndarray,
    share: float,
    X: np.ndarray,
    owners: np.ndarray,
    first: int,
    concepts: np.ndarray,
    least: np.ndarray,
    rows: np.ndarray,
) -> None:
    n = X.shape[1]
    for j in range(first, first + len(products)):
        bag = owners[j]
        for c in range(len(concepts)):
            q = products[j - first, c] + constants[c]
            if q <= share * constants[c]:  # too many digits have cancelled
                q = 0.0
                for k in range(n):
                    q += (concepts[c, n + k] * (X[j, k] - concepts[c, k])) ** 2
            if q < least[bag, c]:
                least[bag, c], rows[bag, c] = q, j


def nearest(
    X: np.ndarray, owners: np.ndarray, concepts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's least q for each concept, and the row that has it, both (n_bags, n_concepts).

    q is the product `[x², x] @ [w², -2 w² t]` plus a constant, about the targets' centre.
    `owners` gives the bag of each row of `X`, rising from 0 without gaps.
    """
    n = X.shape[1]
    centre = concepts[:, :n].mean(axis=0)
    targets, squares = concepts[:, :n] - centre, concepts[:, n:] ** 2
    factors = np.hstack([squares, -2 * squares * targets])
    constants = (squares * targets**2).sum(axis=1)
    least = np.full((owners[-1] + 1, len(concepts)), np.inf)
    rows = np.zeros(least.shape, np.int64)
    tile = np.empty((min(len(X), _TILE_ROWS), 2 * n))
    for first in range(0, len(X), _TILE_ROWS):
        powers = tile[: len(X) - first]
        np.subtract(X[first : first + _TILE_ROWS], centre, out=powers[:, n:])
        np.square(powers[:, n:], out=powers[:, :n])
        _reduce_tile(
            powers @ factors.T,
            constants,
            cancellation_threshold(X.dtype),
            X,
            owners,
            first,
            concepts,
            least,
            rows,
        )
    return least, rows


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
    rows = nearest(X, owners, moving)[1].T
    for _ in range(max_iter):
        for concept, chosen in zip(moving, rows, strict=True):
            m_step(concept, X, chosen[positive], chosen[~positive], max_steps)
        q, rows = nearest(X, owners, moving)
        new = q[positive].sum(axis=0) - np.log(-np.expm1(-q[~positive] - FLOOR)).sum(axis=0)
        gain = losses[active] - new
        n_iter[active] += 1
        best[active[gain > 0]], losses[active[gain > 0]] = moving[gain > 0], new[gain > 0]
        going = gain > tol * np.maximum(new, 1)
        active, moving, rows = active[going], moving[going], rows.T[going]
        if not len(active):
            break
    return Maxima(best, losses, n_iter, ~np.isin(np.arange(len(starts)), active))


def join(parts: list[Maxima]) -> Maxima:
    """The searches of several blocks as one."""
    return Maxima(*map(np.concatenate, zip(*parts, strict=True)))


def log_densities(
    X: np.ndarray, offsets: np.ndarray, positive: np.ndarray, concepts: np.ndarray
) -> np.ndarray:
    """Each concept's log Diverse Density under the noisy-or model."""
    labels, unused = positive.astype(float), np.empty(concepts.shape[1])
    return -np.array([evaluate(NOISY_OR, c, X, offsets, labels, unused) for c in concepts])


def prune(concepts: np.ndarray, log_density: np.ndarray, beta: float) -> np.ndarray:
    """The positions of the distinct concepts of high density, best first: DD-SVM's prototypes."""
    left = np.argsort(-log_density, kind="stable")
    left = left[np.isfinite(log_density[left])]
    left = left[log_density[left] >= (log_density[left[0]] + log_density[left[-1]]) / 2]
    targets, weights = np.hsplit(concepts, 2)
    points, kept = targets * np.abs(weights), []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        gaps = np.linalg.norm(points[left] - points[best], axis=1)
        left = left[gaps >= beta * np.linalg.norm(points[best])]
    return np.array(kept)
