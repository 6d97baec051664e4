"""A linear score under which the best instances of a bag predict its label."""

import numpy as np
from scipy import linalg

from mil.numerics._jit import compiled
from mil.numerics.distances import squared_norms

# An instance that scores one deviation higher counts exp(SHARPNESS) times as much.
SHARPNESS = 3.0
N_STEPS = 6
# The ridge penalty, as a share of the mean eigenvalue.
PENALTY = 0.3


def _exponentials(scores: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top = np.maximum.reduceat(scores, offsets[:-1])
    below = scores - np.repeat(top, np.diff(offsets), axis=0)
    return np.exp(np.maximum(below, -40)), top  # floored, as subnormal numbers are slow


def soft_maximum(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """log(mean(exp(scores))) over the rows `offsets[i]:offsets[i + 1]` of each bag."""
    powers, top = _exponentials(scores, offsets)
    return top + np.log(np.add.reduceat(powers, offsets[:-1]) / np.diff(offsets)[:, None])


@compiled
def _weighted_means(X: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    means = np.zeros((weights.shape[1], len(offsets) - 1, X.shape[1]), X.dtype)
    for bag in range(len(offsets) - 1):
        totals = weights[offsets[bag] : offsets[bag + 1]].sum(axis=0)
        for i in range(offsets[bag], offsets[bag + 1]):
            for k in range(len(totals)):
                share, mean = weights[i, k] / totals[k], means[k, bag]
                for f in range(len(mean)):
                    mean[f] += share * X[i, f]
    return means


def _attended(X: np.ndarray, scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each column of scores, each bag's mean instance, weighted by their softmax."""
    return _weighted_means(X, _exponentials(SHARPNESS * scores, offsets)[0], offsets)


def _ridge(Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares, roots = weights / weights.sum(), np.sqrt(weights)
    Z = (Z - (shares @ Z).astype(Z.dtype)) * roots.astype(Z.dtype)[:, None]
    y = ((y - shares @ y) * roots).astype(Z.dtype)
    wide = len(Z) < Z.shape[1]
    gram = (Z @ Z.T if wide else Z.T @ Z).astype(float)
    gram[np.diag_indices_from(gram)] += PENALTY * np.trace(gram) / len(gram) + 1e-9
    factor = linalg.cho_factor(gram, check_finite=False)
    solution = linalg.cho_solve(factor, y if wide else y @ Z, check_finite=False)
    return solution.astype(Z.dtype) @ Z if wide else solution


def _deviations(scores: np.ndarray) -> np.ndarray:
    """Of scores whose mean is 0. A deviation of 0 is given as 1."""
    deviations = np.sqrt(squared_norms(scores.T) / len(scores))
    return np.where(deviations > 0, deviations, 1)


def witness_directions(
    X: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """Directions of shape (n_features, n_folds, n_problems), whose scores have a deviation of 1.

    `X` holds centred instances. For each fold, `weights` has a row of bag weights, and `columns`
    a mask of the features that it may use. Each step pools every bag with attention on its high
    scores, fits a ridge regression to the pooled bags, and adds that direction to the last. The
    first step attends to the most unusual instances.
    """
    norms = squared_norms(X)[:, None]
    unusual = [_attended(X, norms / (norms.std() or 1), offsets)[0]] * len(weights)
    directions = np.zeros((X.shape[1], len(weights), targets.shape[1]), X.dtype)
    for problem, target in enumerate(targets.T):
        direction, scores = directions[..., problem], np.zeros((len(X), len(weights)), X.dtype)
        for step in range(N_STEPS):
            fitted = np.zeros_like(direction)
            for fold, pooled in enumerate(_attended(X, scores, offsets) if step else unusual):
                used, usable = weights[fold] > 0, columns[fold]
                if usable.any():
                    line = _ridge(pooled[used][:, usable], target[used], weights[fold, used])
                    fitted[usable, fold] = line / (np.abs(line).max() or 1)
            change = X @ fitted
            size = _deviations(change)
            direction += fitted / size
            scores += change / size
            size = _deviations(scores)
            direction /= size
            scores /= size
    return directions
