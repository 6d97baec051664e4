"""A direction in which a few instances of the positive bags lie apart, though none looks unusual.

Such witnesses widen the positive bags along that direction. So the two classes' covariances
give starts, and expectation-maximisation turns each towards the witnesses' mean.
"""

import numpy as np
from scipy import linalg
from scipy.special import expit, logit

from mil.numerics.witness import soft_maximum

N_STARTS, N_STEPS = 3, 8
# What the search assumes: the witnesses' share of a positive bag, and their score.
SHARE, SHIFT = 0.02, 3.0
SHARPNESS = SHIFT / 2
# As a share of the mean variance.
RIDGE = 1e-3
# With fewer instances for each feature, in either class, covariances differ by chance alone.
MIN_ROWS_A_FEATURE = 20


def has_enough_rows(sizes: np.ndarray, positive: np.ndarray, n_features: int) -> bool:
    """Whether two covariances can be compared. Centring a bag uses up one of its instances."""
    rows = np.bincount(positive, sizes - 1, minlength=2)
    return bool(rows.min() >= MIN_ROWS_A_FEATURE * n_features)


def _scatters(X: np.ndarray, weights: np.ndarray, folds: np.ndarray, n_folds: int) -> np.ndarray:
    """For each fold, the weighted sum of the outer products of the other folds' rows."""
    own = np.zeros((n_folds, X.shape[1], X.shape[1]))
    for fold in range(n_folds):
        rows = X[folds == fold]
        rows *= np.sqrt(weights[folds == fold], dtype=X.dtype)[:, None]
        own[fold] = rows.T @ rows
    return own.sum(axis=0) - own


def _refined(
    X: np.ndarray, weights: np.ndarray, starts: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Directions of shape (n_folds, n_features, n_starts), each with a noise variance of 1.

    `X` holds the positive bags' instances, and `weights` a column for each fold.
    """
    n_folds, _, n_starts = starts.shape
    weights = np.repeat(weights, n_starts, axis=1).astype(X.dtype)
    factors, directions = [linalg.cho_factor(matrix) for matrix in noise], starts
    for step in range(N_STEPS):
        scores = X @ np.hstack(list(directions), dtype=X.dtype)
        if not step:  # an eigenvector has no sign, and witnesses are its long tail
            scores *= np.sign(np.sum(weights * scores * scores * scores, axis=0))
        posterior = expit(SHIFT * scores + float(logit(SHARE) - SHIFT**2 / 2))
        means = np.split(X.T @ (weights * posterior), n_folds, axis=1)
        directions = np.array(list(map(linalg.cho_solve, factors, means)))
        variances = np.sum(directions * (noise @ directions), axis=1, keepdims=True)
        directions /= np.sqrt(np.where(variances > 0, variances, 1))
    return directions


def faint_directions(
    X: np.ndarray, offsets: np.ndarray, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Directions of shape (n_features, n_folds, n_problems), each learnt without its fold.

    `X` holds instances about their own bag's mean. Bags whose target is above 0 are positive.
    A direction is 0 where there is too little to learn it from.
    """
    sizes, n_features, n_folds = np.diff(offsets), X.shape[1], folds.max() + 1
    row_folds, row_weights = np.repeat(folds, sizes), np.repeat(weights, sizes)
    bag_weights = weights[:, None] * (folds[:, None] != np.arange(n_folds))
    scatters = _scatters(X, row_weights, row_folds, n_folds)
    directions = np.zeros((n_features, n_folds, targets.shape[1]))
    for problem, target in enumerate(targets.T):
        positive = target > 0
        counts = [sizes[bags] @ bag_weights[bags] for bags in (positive, ~positive)]
        if not (has_enough_rows(sizes, positive, n_features) and np.all(counts)):
            continue
        rows = np.repeat(positive, sizes)
        inside = X[rows]
        wider = _scatters(inside, row_weights[rows], row_folds[rows], n_folds)
        noise = (scatters - wider) / counts[1][:, None, None]
        ridge = RIDGE * np.trace(scatters.sum(axis=0)) / np.sum(counts) / n_features + 1e-12
        noise += ridge * np.eye(n_features)
        top = [max(n_features - N_STARTS, 0), n_features - 1]
        pairs = zip(wider, noise, strict=True)
        starts = np.array([linalg.eigh(a, b, subset_by_index=top)[1] for a, b in pairs])
        found = _refined(inside, np.repeat(bag_weights, sizes, axis=0)[rows], starts, noise)

        scores = SHARPNESS * (X @ np.hstack(list(found), dtype=X.dtype))
        pooled = soft_maximum(scores, offsets).reshape(len(sizes), n_folds, -1)
        for fold, shares in enumerate((bag_weights / bag_weights.sum(axis=0)).T):
            centred = pooled[:, fold] - shares @ pooled[:, fold]
            fit = (shares * target) @ centred / np.sqrt(shares @ centred**2 + 1e-12)
            directions[:, fold, problem] = found[fold, :, fit.argmax()]
    return directions
