"""The linear SVM with squared hinge loss and no intercept, by Newton's method.

It minimises ½‖w‖² + Σ cost·max(0, 1 - y·w·z)², written in the rows' terms, w = Z.T @ beta,
so that one Gram matrix serves every class and every C. If only the active rows had a loss, the
optimum would be a ridge regression on them. Newton's method moves there, and looks again.
"""

import numpy as np
from scipy.linalg import lapack

from mil.numerics._jit import compiled

_MAX_STEPS = 100
# A ridge below this share of the Gram matrix's trace would be lost in its rounding.
_LEAST_RIDGE = 1e-15
# The classes share an inverse only where its ridge is above this share, and it is accurate.
_SAFE_RIDGE = 1e-10


def hinge_loss(margins: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Σ cost·max(0, 1 - margin)² over the last axis."""
    return np.square(np.maximum(1 - margins, 0)) @ cost


@compiled
def _solve_part(
    matrix: np.ndarray, ridge: np.ndarray, right: np.ndarray, rows: np.ndarray, product: np.ndarray
) -> np.ndarray:
    """Solve `(matrix + diag(ridge)) x = right` within `rows`, and set `product = matrix @ x`."""
    n = len(rows)
    system, x, solution = np.empty((n, n)), np.empty(n), np.zeros(len(right))
    for a in range(n):
        row = matrix[rows[a]]
        for b in range(a + 1):  # the factorisation reads one triangle
            system[a, b] = row[rows[b]]
        system[a, a] += ridge[rows[a]]
    lower = np.linalg.cholesky(system)
    for a in range(n):
        rest = right[rows[a]]
        for b in range(a):
            rest -= lower[a, b] * x[b]
        x[a] = rest / lower[a, a]
    product[:] = 0.0
    for a in range(n - 1, -1, -1):
        share = solution[rows[a]] = x[a] / lower[a, a]
        for b in range(a):
            x[b] -= lower[a, b] * share
        row = matrix[rows[a]]
        for i in range(len(product)):
            product[i] += share * row[i]
    return solution


@compiled
def _newton(
    gram: np.ndarray,
    ridge: np.ndarray,
    y: np.ndarray,
    f: np.ndarray,
    inverse: np.ndarray,
    everyone: np.ndarray,
) -> np.ndarray:
    """The optimal `beta`. The outputs `f` come as a guess, and leave as the optimum's.

    `inverse` is that of `gram + diag(ridge)`, or empty, and `everyone` is `inverse @ y`. Where
    most rows are active, it is quicker to take the others out of that regression on all rows.
    """
    n = len(y)
    beta, f_target, rows, objective = np.zeros(n), np.empty(n), np.empty(n, np.uint64), np.inf
    for _ in range(_MAX_STEPS):
        n_active, last = 0, n
        for i in range(n):
            if y[i] * f[i] < 1:
                rows[n_active], n_active = i, n_active + 1
            else:
                rows[last - 1], last = i, last - 1
        if len(inverse) and 2 * n_active > n:
            target = np.empty(n)
            misses = _solve_part(inverse, np.zeros(n), everyone, rows[n_active:], target)
            for i in range(n):
                target[i] = everyone[i] - target[i] if y[i] * f[i] < 1 else 0.0
                f_target[i] = y[i] - ridge[i] * target[i] - misses[i]
        else:
            target = _solve_part(gram, ridge, y, rows[:n_active], f_target)
        n_changed, step = 0, 1.0
        for i in range(n):
            n_changed += (y[i] * f_target[i] < 1) != (y[i] * f[i] < 1)
        for _ in range(30):
            value = 0.0
            for i in range(n):
                output = f[i] + step * (f_target[i] - f[i])
                value += (beta[i] + step * (target[i] - beta[i])) * output
                value += max(1 - y[i] * output, 0.0) ** 2 / ridge[i]
            if value < objective or n_changed == 0:
                break
            step /= 2
        else:
            break  # only rounding is left
        objective = value
        for i in range(n):
            beta[i] += step * (target[i] - beta[i])
            f[i] += step * (f_target[i] - f[i])
        if n_changed == 0:
            break
    return beta


def squared_hinge_path(
    Z: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    Cs: np.ndarray,
    guess: np.ndarray | None = None,
) -> np.ndarray:
    """Weights of shape (n_Cs, n_problems, n_features), each C started from the one before.

    The first starts from `guess`, the decision values of a similar problem, if there is one.
    """
    Z, signs = np.asarray(Z, dtype=float), np.ascontiguousarray(signs, float)
    gram, none = Z @ Z.T, np.empty((0, 0))
    outputs = np.zeros(signs.shape) if guess is None else np.array(guess, float, order="C")
    betas, trace = np.zeros((len(Cs), *signs.shape)), np.trace(gram)
    for C, beta in zip(Cs, betas, strict=True):
        ridge, inverse = np.maximum(0.5 / (C * weights), _LEAST_RIDGE * trace), none
        shared = len(signs) > 2 and ridge.min() > _SAFE_RIDGE * trace
        if shared and np.mean(signs * outputs < 1) > 0.6:
            system = gram.copy()
            system.flat[:: len(Z) + 1] += ridge
            factor = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
            beta[:] = lapack.dpotrs(factor, signs.T, lower=True)[0].T
            if (signs * beta > 0).all():  # every row has a loss in every problem
                continue
            inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
            inverse += np.triu(inverse, 1).T
        for p, y in enumerate(signs):
            beta[p] = _newton(gram, ridge, y, outputs[p], inverse, beta[p])
    return (betas.reshape(-1, len(Z)) @ Z).reshape(len(Cs), len(signs), -1)


@compiled
def swap_features(
    candidates: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    chosen: np.ndarray,
    coef: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    margins: np.ndarray,
) -> bool:
    """One round of MILIS's swaps, made in `chosen` and `margins`. Returns whether there were any.

    Feature `k` is `candidates[chosen[k]]`, one of `candidates[offsets[k]:offsets[k + 1]]`. If row
    `sources[k]` has a loss, the feature becomes whichever gives the least loss under `coef`.
    """
    n_problems, n = margins.shape
    swapped = False
    for k in range(len(sources)):
        has_loss = False
        for p in range(n_problems):
            has_loss |= margins[p, sources[k]] < 1
        if not has_loss:
            continue
        old, best, least, present = chosen[k], 0, np.inf, 0.0
        for j in range(offsets[k], offsets[k + 1]):
            loss = 0.0
            for p in range(n_problems):
                weight = coef[p, k]
                for i in range(n):
                    change = weight * signs[p, i] * (candidates[j, i] - candidates[old, i])
                    slack = 1 - margins[p, i] - change
                    loss += weights[i] * slack * (slack if slack > 0 else 0.0)
            if loss < least:
                best, least = j, loss
            if j == old:
                present = loss
        if least < present * (1 - 1e-9):
            chosen[k], swapped = best, True
            for p in range(n_problems):
                weight = coef[p, k]
                for i in range(n):
                    change = weight * signs[p, i] * (candidates[best, i] - candidates[old, i])
                    margins[p, i] += change
    return swapped
