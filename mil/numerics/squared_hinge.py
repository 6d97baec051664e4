"""The linear SVM with squared hinge loss and no intercept, by Newton's method.

It minimises ½‖w‖² + Σ cost·max(0, 1 - y·w·z)², written in the rows' terms, w = Z.T @ beta,
so that one Gram matrix serves every class and every C.
"""

import numpy as np
from scipy.linalg import lapack

_MAX_STEPS = 100


def hinge_loss(margins: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Σ cost·max(0, 1 - margin)² over the last axis."""
    return np.square(np.maximum(1 - margins, 0)) @ cost


def _newton_point(
    gram: np.ndarray, y: np.ndarray, cost: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """The optimum if exactly the `active` rows had a loss: a ridge regression on them."""
    beta = np.zeros(len(y))
    if len(active):
        system = gram.take(active, axis=0).take(active, axis=1)
        system.flat[:: len(active) + 1] += 0.5 / cost[active]
        _, solution, failed = lapack.dposv(system.T, y[active])
        beta[active] = np.linalg.lstsq(system, y[active])[0] if failed else solution
    return beta


def squared_hinge(
    gram: np.ndarray, y: np.ndarray, cost: np.ndarray, beta: np.ndarray
) -> np.ndarray:
    """The optimal `beta`, found from the one given."""
    f = gram @ beta
    objective = beta @ f / 2 + hinge_loss(y * f, cost)
    for _ in range(_MAX_STEPS):
        active = y * f < 1
        target = _newton_point(gram, y, cost, np.flatnonzero(active))
        f_target = gram @ target
        if np.array_equal(y * f_target < 1, active):
            return target
        for step in 0.5 ** np.arange(30):
            trial, f_trial = beta + step * (target - beta), f + step * (f_target - f)
            value = trial @ f_trial / 2 + hinge_loss(y * f_trial, cost)
            if value < objective:
                break
        else:
            break  # only rounding is left
        beta, f, objective = trial, f_trial, value
    return beta


def squared_hinge_path(
    Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> np.ndarray:
    """Weights of shape (n_Cs, n_problems, n_features), each C started from the one before."""
    Z = np.asarray(Z, dtype=float)
    gram = Z @ Z.T
    betas = np.empty((len(Cs), *signs.shape))
    for p, y in enumerate(signs):
        beta = np.zeros(len(y))
        for c, C in enumerate(Cs):
            betas[c, p] = beta = squared_hinge(gram, y, C * weights, beta)
    return betas @ Z
