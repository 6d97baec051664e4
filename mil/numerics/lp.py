"""The 1-norm SVM, min ‖w‖₁ + Σ cost·slack, solved exactly by a simplex method made for it.

The variables are the rows' residuals `y - Z @ w - b`, the weights and the intercept, numbered in
that order. Each has a cost that is linear on either side of zero, with the slopes `low` and
`high`. So one step can carry many variables through zero, as in Barrodale and Roberts's method
for least absolute deviations. Few features matter, so they join the tableau only once they could
lower the cost, and the basis is kept from one C to the next.

Every answer is checked against a bound from the dual. If rounding has spoilt it, as a tiny pivot
can, the method starts afresh, and if that fails too then HiGHS takes over.
"""

import numpy as np
from scipy.optimize import linprog

from mil.numerics._jit import compiled

_FEATURES_A_ROUND = 20
_TOLERANCE = 1e-8
_SMALLEST_PIVOT = 1e-11
_LARGEST_GAP = 1e-6
# With all weights zero, a whole class lies on its margin. Shifts of this size break such ties.
_SHIFT = 1e-9


@compiled
def _add_rows(out: np.ndarray, matrix: np.ndarray, rows: np.ndarray, shares: np.ndarray) -> None:
    """`out += shares @ matrix[rows]`, four rows to a pass over `out`."""
    whole = len(rows) - len(rows) % 4
    for k in range(0, whole, 4):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        s, t, u, v = shares[k], shares[k + 1], shares[k + 2], shares[k + 3]
        for i in range(len(out)):
            out[i] += s * matrix[a, i] + t * matrix[b, i] + u * matrix[c, i] + v * matrix[d, i]
    for k in range(whole, len(rows)):
        a, s = rows[k], shares[k]
        for i in range(len(out)):
            out[i] += s * matrix[a, i]


@compiled
def _simplex(
    tableau: np.ndarray,
    outside: np.ndarray,
    basis: np.ndarray,
    values: np.ndarray,
    sides: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    tol: float,
    prices: np.ndarray,
) -> bool:
    """Pivot along the steepest edge until no variable of `outside` can lower the cost, or fail.

    The variables of `basis` have `values`, whose signs are `sides`. They fall by `tableau[c]` for
    each unit that variable `outside[c]` rises from zero, which saves `prices[c]`.
    """
    n = len(basis)
    slopes, jumps, change, steps = np.empty(n), np.empty(n), np.zeros(n), np.empty(n)
    crossing, leaving = np.empty(n, np.int64), 0
    for i in range(n):
        slopes[i] = high[basis[i]] if sides[i] > 0 else low[basis[i]]
        jumps[i] = high[basis[i]] - low[basis[i]]
    for _ in range(20 * n + 100):
        entering, steepest, gain = -1, 0.0, 0.0
        for c in range(len(outside)):  # one pass ends the last pivot, and prices the next
            share, price, length = tableau[c, leaving], 0.0, 1.0
            for i in range(n):
                entry = tableau[c, i] = tableau[c, i] - share * change[i]
                price += entry * slopes[i]
                length += entry * entry
            prices[c], excess = price, max(price - high[outside[c]], low[outside[c]] - price)
            if excess > tol and excess * excess > steepest * length:
                entering, steepest, gain = c, excess * excess / length, excess
        if entering < 0:
            return True
        edge, new = tableau[entering], outside[entering]
        sign = 1.0 if prices[entering] > high[new] else -1.0
        for i in range(n):
            speed = sign * sides[i] * edge[i]
            can_leave = (speed > _SMALLEST_PIVOT) & (jumps[i] > 0)
            steps[i] = max(sides[i] * values[i], 0.0) / speed if can_leave else np.inf
        count = 0
        for i in range(n):
            steps[count], crossing[count] = steps[i], i
            count += steps[count] < np.inf
        if count == 0:
            break
        while True:  # variables pass through zero in turn, for as long as the cost still falls
            first, step = 0, steps[0]
            for k in range(count):
                if steps[k] < step:
                    first, step = k, steps[k]
            leaving, count = crossing[first], count - 1
            gain -= jumps[leaving] * abs(edge[leaving])
            if gain <= tol / 2 or count == 0:
                break
            steps[first], crossing[first] = steps[count], crossing[count]
            slopes[leaving] -= sides[leaving] * jumps[leaving]
            sides[leaving] = -sides[leaving]
        inverse = 1 / edge[leaving]
        for i in range(n):
            values[i] -= sign * step * edge[i]
            change[i], edge[i] = edge[i] * inverse, 0.0
        change[leaving], edge[leaving] = 1 - inverse, 1.0
        outside[entering], basis[leaving] = basis[leaving], new
        values[leaving], sides[leaving], jumps[leaving] = sign * step, sign, high[new] - low[new]
        slopes[leaving] = high[new] if sign > 0 else low[new]
    return False


@compiled
def _most_violated(totals: np.ndarray, found: np.ndarray) -> int:
    """Put the places of the largest `abs(totals)` above 1 into `found`, and count them."""
    count, least = 0, 1 + 10 * _TOLERANCE
    for j in range(len(totals)):
        if abs(totals[j]) > least:
            count = min(count + 1, len(found))
            k = count - 1
            while k > 0 and abs(totals[found[k - 1]]) < abs(totals[j]):
                found[k] = found[k - 1]
                k -= 1
            found[k] = j
            if count == len(found):
                least = abs(totals[found[-1]])
    return count


@compiled
def _path(
    Z: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """From the residuals `values`, find `[w, b]` and a bound on the optimum for each of `costs`."""
    n, p = Z.shape
    room = min(n, p) + _FEATURES_A_ROUND + 2
    tableau, outside, prices = np.empty((room, n)), np.empty(room, np.int64), np.empty(room)
    low, high = np.empty(n + p + 1), np.empty(n + p + 1)
    basis, sides = np.empty(n, np.int64), np.empty(n)
    rows, shares, totals = np.empty(n, np.int64), np.empty(n), np.empty(p)
    found, places = np.empty(_FEATURES_A_ROUND, np.int64), np.empty(room, np.int64)
    for i in range(n):
        basis[i], sides[i], tableau[0, i] = i, y[i], 1.0
    low[:], high[:], outside[0], size = -1.0, 1.0, n + p, 1
    low[-1] = high[-1] = 0.0
    for c in range(len(costs)):
        tol = _TOLERANCE
        for i in range(n):
            low[i], high[i] = min(y[i], 0.0) * costs[c, i], max(y[i], 0.0) * costs[c, i]
            tol = min(tol, _TOLERANCE * costs[c, i])
        for _ in range(n + 100):
            if not _simplex(tableau, outside[:size], basis, values, sides, low, high, tol, prices):
                return
            # The dual's multipliers: the prices of rows on the margin, the slopes of the others.
            n_rows = n_margin = 0
            for k in range(size):
                i = outside[k]
                if i < n:
                    rows[n_rows], shares[n_rows] = i, min(max(prices[k], low[i]), high[i])
                    n_rows += 1
            for k in range(n):
                i = basis[k]
                if i < n and sides[k] == y[i]:
                    rows[n_rows], shares[n_rows] = i, y[i] * costs[c, i]
                    n_rows += 1
            totals[:] = 0.0
            _add_rows(totals, Z, rows[:n_rows], shares)
            dual, imbalance, largest = 0.0, 0.0, 1 + 10 * _TOLERANCE
            for k in range(n_rows):
                dual, imbalance = dual + abs(shares[k]), imbalance + shares[k]
            for j in basis:
                if n <= j < n + p:
                    largest, totals[j - n] = max(largest, abs(totals[j - n])), 0.0
            for k in range(size - 1, -1, -1):  # features without a weight make way for others
                if n <= outside[k] < n + p:
                    size -= 1
                    outside[k] = outside[size]
                    for i in range(n):
                        tableau[k, i] = tableau[size, i]
            for k in range(size):
                places[n_margin] = k
                n_margin += outside[k] < n
            n_found = _most_violated(totals, found)
            # A feature's line of the tableau, or the solution without shifts if none is wanted.
            for f in range(max(n_found, 1)):
                column, line = Z[:, found[f]] if n_found else y, tableau[size + f]
                for i in range(n):
                    line[i] = column[basis[i]] if basis[i] < n else 0.0
                for k in range(n_margin):
                    shares[k] = column[outside[places[k]]]
                _add_rows(line, tableau, places[:n_margin], shares)
                outside[size + f] = n + found[f]
            size += n_found
            if n_found == 0:
                for i in range(n):
                    if basis[i] >= n:
                        out[c, basis[i] - n] = tableau[size, i]
                bounds[c] = (dual - abs(imbalance * out[c, p])) / largest
                break


def _try_path(Z: np.ndarray, y: np.ndarray, costs: np.ndarray, out: np.ndarray) -> int:
    """Fill `out[c]` with `[w, b]` for `costs[c]`; return how many, from the first, are optimal."""
    shifted = y * (1 + _SHIFT * np.random.default_rng(len(costs)).random(len(y)))
    out[:], bounds = 0, np.full(len(costs), -np.inf)
    _path(Z, y, costs, shifted, out, bounds)
    used = np.flatnonzero(out[:, :-1].any(axis=0))
    slack = 1 - _TOLERANCE - y * (out[:, used] @ Z.take(used, axis=1).T + out[:, -1:])
    values = np.abs(out[:, used]).sum(axis=1) + (costs * np.maximum(slack, 0)).sum(axis=1)
    return int(np.cumprod(values * (1 - _LARGEST_GAP) <= bounds).sum())


def _by_highs(Z: np.ndarray, y: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """`[w, b]`, as the multipliers of the dual programme's constraints."""
    # The intercept absorbs any shift. This one conditions wide Gaussian features, which are
    # all near 1, and leaves narrow ones sparse.
    floor = Z.min(axis=0)
    signed = (Z - floor).T * y
    both, box = np.vstack([signed, -signed]), np.column_stack([np.zeros(len(y)), cost])
    for method in ("highs-ds", "highs-ipm"):
        result = linprog(-np.ones(len(y)), both, np.ones(len(both)), y[None], [0], box, method)
        if result.success:
            above, below = np.split(result.ineqlin.marginals, 2)
            return np.append(below - above, -result.eqlin.marginals[0] - (below - above) @ floor)
    raise RuntimeError(f"The 1-norm SVM was not solved ({result.message}). Try a smaller C.")


def l1_svm_path(
    Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve each row of `signs` for each of the rising `Cs`, with cost `C * weights`.

    Returns weights of shape (n_Cs, n_problems, n_features), and intercepts (n_Cs, n_problems).
    """
    Z, costs = np.ascontiguousarray(Z, float), np.outer(Cs, weights).astype(float)
    solutions = np.zeros((len(signs), len(Cs), Z.shape[1] + 1))
    for y, path in zip(np.ascontiguousarray(signs, float), solutions, strict=True):
        n_done = 0
        while n_done < len(Cs):  # after a failure, the path starts afresh from that C
            if not (n_solved := _try_path(Z, y, costs[n_done:], path[n_done:])):
                path[n_done], n_solved = _by_highs(Z, y, costs[n_done]), 1
            n_done += n_solved
    solutions = solutions.swapaxes(0, 1)
    return solutions[..., :-1], solutions[..., -1]
