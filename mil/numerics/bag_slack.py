"""The dual of an SVM whose points share one slack in each bag, as MI-SVM's do.

The method and the variables are those of `smo`. The difference is the constraint: the sizes of
one bag's multipliers *sum* to at most C. So a bag at that limit can still move its multipliers
among its own points.
"""

import numpy as np

from mil.numerics._jit import compiled

_MAX_STEPS = 10_000_000
_FAR = 1e30


@compiled
def solve_bags(
    K: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    signs: np.ndarray,
    C: float,
    tolerance: float,
    beta: np.ndarray,
    residual: np.ndarray,
) -> float:
    """Improve a feasible `beta` and its `residual` in place, and return the intercept.

    Bag `b` is the rows `starts[b]:stops[b]`, and has the label `signs[b]`. Rows outside all
    bags take no part. The kernel's diagonal must be 1.
    """
    n_bags = len(signs)
    room = np.array([C - np.abs(beta[starts[b] : stops[b]]).sum() for b in range(n_bags)])
    none = 1e-12 * C  # room that rounding has left
    upper, lower = 0.0, 0.0
    for _ in range(_MAX_STEPS):
        # The worst violation is between two bags that have room for it, or else within one bag.
        lower, upper, across, within, widest = -_FAR, _FAR, 0, 0, 0.0
        for b in range(n_bags):
            top, bottom = -_FAR, _FAR
            for k in range(starts[b], stops[b]):
                if (signs[b] > 0 or beta[k] < 0) and residual[k] > top:
                    top = residual[k]
                if (signs[b] < 0 or beta[k] > 0) and residual[k] < bottom:
                    bottom = residual[k]
            if (signs[b] < 0 or room[b] > none) and top > lower:
                lower, across = top, b
            if signs[b] > 0 or room[b] > none:
                upper = min(upper, bottom)
            if top - bottom > widest:
                widest, within = top - bottom, b
        if max(lower - upper, widest) < tolerance:
            break
        own = across if lower - upper >= widest else within
        i, top = 0, -_FAR
        for k in range(starts[own], stops[own]):
            if (signs[own] > 0 or beta[k] < 0) and residual[k] > top:
                i, top = k, residual[k]

        j, other, best, row_i = 0, 0, -1.0, K[i]
        may_leave = signs[own] < 0 or room[own] > none
        for b in range(n_bags):
            if b == own or (may_leave and (signs[b] > 0 or room[b] > none)):
                for k in range(starts[b], stops[b]):
                    gap = top - residual[k]
                    if gap > 0 and (signs[b] < 0 or beta[k] > 0):
                        curvature = max(2.0 - 2.0 * row_i[k], 1e-12)
                        if gap * gap > best * curvature:
                            j, other, best = k, b, gap * gap / curvature

        step = (top - residual[j]) / max(2.0 - 2.0 * row_i[j], 1e-12)
        if signs[own] < 0:
            step = min(step, -beta[i])
        elif other != own:
            step = min(step, room[own])
        if signs[other] > 0:
            step = min(step, beta[j])
        elif other != own:
            step = min(step, room[other])
        beta[i] += step
        beta[j] -= step
        if other != own:
            room[own] -= signs[own] * step
            room[other] += signs[other] * step
        row_j = K[j]
        for k in range(len(residual)):
            residual[k] -= step * (np.float64(row_i[k]) - np.float64(row_j[k]))
    return (lower + upper) / 2
