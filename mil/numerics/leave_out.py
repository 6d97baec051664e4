"""Kernel ridge regression, with each row's output as if its group had been left out.

One eigendecomposition turns the kernel into uncorrelated features. After that, every penalty
and every left-out group costs only a few products, and nothing is fitted again.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

# Eigenvalues below this share of the largest are rounding errors.
_RANK_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Basis:
    """Features `(K - mean) @ projection`, whose weighted products are `diag(spectrum)`."""

    mean: np.ndarray
    projection: np.ndarray
    spectrum: np.ndarray

    def features(self, K: np.ndarray) -> np.ndarray:
        """The features of these kernel rows, after a column of ones for the intercept."""
        out = np.ones((len(K), 1 + len(self.spectrum)))
        np.matmul(K, self.projection, out=out[:, 1:])
        out[:, 1:] -= self.mean @ self.projection
        return out


def _positive_part(matrix: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _RANK_TOLERANCE * size
    return values[kept], vectors[:, kept]


def fit_basis(K: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> Basis:
    """Diagonalise a kernel of shape (n_rows, n_centres); `centres` are rising row numbers.

    With fewer centres than rows, this is Nyström's approximation.
    """
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    mean, size = shares @ K, float(np.trace(K[centres]))
    centred = K - mean
    if len(centres) == len(K):
        centred -= (centred @ shares)[:, None]
        spectrum, vectors = _positive_part(roots * centred * roots.T, size)
        return Basis(mean, roots * vectors / np.sqrt(spectrum), spectrum)
    among = K[centres] + (_RANK_TOLERANCE * size or 1) * np.eye(len(centres))
    root = linalg.cholesky(among, check_finite=False)
    centred *= roots
    whitened = linalg.solve_triangular(root, centred.T, "T", overwrite_b=True, check_finite=False)
    spectrum, vectors = _positive_part(whitened @ whitened.T, size)
    return Basis(mean, linalg.solve_triangular(root, vectors, check_finite=False), spectrum)


def fit_linear_basis(X: np.ndarray, weights: np.ndarray) -> Basis:
    """The same for a linear kernel on few columns, which take the place of the kernel's."""
    mean = weights @ X / weights.sum()
    centred = (X - mean) * np.sqrt(weights)[:, None]
    spectrum, vectors = _positive_part(centred.T @ centred, float(np.sum(X * X)))
    return Basis(mean, vectors, spectrum)


def ridge_path(
    features: np.ndarray,
    as_new: np.ndarray,
    spectrum: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and held-out outputs, each with one leading axis for the penalties.

    The held-out output of a row is that of the model fitted on the `features` of all other
    groups, at the row's `as_new` features. Groups are numbered from 0 without gaps.
    """
    diagonal = np.c_[np.full(len(penalties), weights.sum()), spectrum + penalties[:, None]]
    inverse = 1 / diagonal
    moments = features.T @ (weights[:, None] * targets)
    coefs = inverse[:, :, None] * moments
    residuals, held = targets - features @ coefs, as_new @ coefs

    sizes = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    for size in np.unique(sizes):
        same_size = order[sizes[groups[order]] == size].reshape(-1, size)
        step = max(2**22 // (size * features.shape[1] * len(penalties)), 1)
        for rows in np.split(same_size, range(step, len(same_size), step)):
            own, new = features[rows], as_new[rows]
            weighted = (own * weights[rows][:, :, None]).mT
            if size == 1:
                leverage = inverse @ (own * weighted.mT)[:, 0].T
                pull = inverse @ (new * weighted.mT)[:, 0].T
                held[:, rows[:, 0]] -= (pull / (1 - leverage))[..., None] * residuals[:, rows[:, 0]]
            elif size < features.shape[1]:  # Woodbury's identity: solve in the group's rows
                spread = inverse[:, None, :, None] * weighted
                errors = np.linalg.solve(np.eye(size) - own @ spread, residuals[:, rows])
                held[:, rows] -= new @ (spread @ errors)
            else:
                rest = diagonal[:, None, :, None] * np.eye(features.shape[1]) - weighted @ own
                held[:, rows] = new @ np.linalg.solve(rest, moments - weighted @ targets[rows])
    return coefs, held
