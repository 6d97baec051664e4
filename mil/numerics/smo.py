"""The SVM dual by sequential minimal optimisation, warm-started along a path of C.

The variables are the signed multipliers `beta = y * alpha`, which sum to zero, and the
residuals `y - K @ beta`. Pair selection is second-order and the tolerance is LIBSVM's.
Kernels are float32, as in LIBSVM's cache.
"""

import numpy as np

from mil.numerics._jit import compiled

TOLERANCE = 1e-3
_MAX_STEPS = 10_000_000
_FAR = 1e30


@compiled
def _argmax(bits: np.ndarray) -> int:
    """The first largest of float32 values given as their bits; only integers vectorise here."""
    best = np.int32(-(2**31))
    for k in range(len(bits)):
        best = max(best, np.int32(bits[k] ^ ((bits[k] >> 31) & 0x7FFFFFFF)))
    best = np.int32(best ^ ((best >> 31) & 0x7FFFFFFF))
    first = np.int32(len(bits))
    for k in range(len(bits)):
        first = min(first, np.int32(k) if bits[k] == best else np.int32(len(bits)))
    return int(first)


@compiled
def solve(
    K: np.ndarray, y: np.ndarray, cost: np.ndarray, beta: np.ndarray, residual: np.ndarray
) -> float:
    """Improve a feasible `beta` and its `residual` in place, and return the intercept.

    `cost` is each row's C. A row of cost 0 takes no part.
    """
    n = len(y)
    high, low = np.where(y > 0, cost, 0.0), np.where(y > 0, 0.0, -cost)
    diagonal = np.diag(K).copy()
    # Adding these hides the multipliers that cannot rise, or cannot fall.
    no_rise, no_fall = np.where(beta < high, 0.0, _FAR), np.where(beta > low, 0.0, _FAR)
    values = (residual - no_rise).astype(np.float32)
    bits = values.view(np.int32)
    for _ in range(_MAX_STEPS):
        i = _argmax(bits)
        top, row_i, own = residual[i] - no_rise[i], K[i], diagonal[i]
        violations = 0
        for k in range(n):
            gap = top - residual[k] - no_fall[k]
            violations += gap >= TOLERANCE
            gain = np.float32(gap if gap > 0 else 0.0)
            curvature = own + diagonal[k] - np.float32(2) * row_i[k]
            values[k] = gain * gain / (curvature if curvature > 1e-12 else np.float32(1e-12))
        if violations == 0:
            break
        j = _argmax(bits)
        row_j = K[j]
        curvature = max(np.float64(own) + diagonal[j] - 2.0 * row_i[j], 1e-12)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min((top - residual[j]) / curvature, room_i, room_j)
        beta[i] = high[i] if step == room_i else beta[i] + step
        beta[j] = low[j] if step == room_j else beta[j] - step
        for k in (i, j):
            no_rise[k] = 0.0 if beta[k] < high[k] else _FAR
            no_fall[k] = 0.0 if beta[k] > low[k] else _FAR
        for k in range(n):
            residual[k] -= step * (np.float64(row_i[k]) - np.float64(row_j[k]))
            values[k] = residual[k] - no_rise[k]
    return _intercept(residual, no_rise, no_fall)


@compiled
def _intercept(residual: np.ndarray, no_rise: np.ndarray, no_fall: np.ndarray) -> float:
    """LIBSVM's rule: the free multipliers' mean residual, else the middle of what is optimal."""
    total, n_free, lower, upper = 0.0, 0, -_FAR, _FAR
    for k in range(len(residual)):
        if no_rise[k] == 0 and no_fall[k] == 0:
            total += residual[k]
            n_free += 1
        lower = max(lower, residual[k] - no_rise[k])
        upper = min(upper, residual[k] + no_fall[k])
    return total / n_free if n_free else (lower + upper) / 2


@compiled
def svm_path(
    K: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve each row of `signs` for each of the rising `Cs`, on one kernel matrix.

    Returns multipliers of shape (n_Cs, n_problems, n), and intercepts (n_Cs, n_problems).
    """
    n_problems, n = signs.shape
    betas = np.empty((len(Cs), n_problems, n))
    intercepts = np.empty((len(Cs), n_problems))
    for p in range(n_problems):
        y = signs[p]
        beta, residual = np.zeros(n), y.copy()
        n_bound, n_support, intercept = 0, 0, 0.0
        for c in range(len(Cs)):
            # Once no multiplier touches its bound, a larger C changes nothing.
            if c == 0 or n_bound > 0:
                cost = Cs[c] * weights
                if 2 * n_bound > n_support:  # most will follow the bound up
                    ratio = Cs[c] / Cs[c - 1]
                    for k in range(n):
                        bound = abs(beta[k]) >= Cs[c - 1] * weights[k]
                        beta[k] = y[k] * cost[k] if bound else beta[k] * ratio
                        residual[k] = y[k] - ratio * (y[k] - residual[k])
                intercept = solve(K, y, cost, beta, residual)
                n_bound, n_support = 0, 0
                for k in range(n):
                    n_support += beta[k] != 0
                    n_bound += beta[k] != 0 and abs(beta[k]) >= cost[k]
            for k in range(n):
                betas[c, p, k] = beta[k]
            intercepts[c, p] = intercept
    return betas, intercepts
