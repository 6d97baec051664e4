"""A warm start for the SVM solver after some labels have changed."""

import numpy as np

from mil.numerics._jit import compiled


@compiled
def relabel(
    K: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    C: float,
    beta: np.ndarray,
    residual: np.ndarray,
) -> None:
    """Make `beta` and `residual`, as in `smo.solve`, feasible for the `new` labels, in place.

    A label of 0 takes no part. A point that changes hands its multiplier to the most similar
    points with room for it, which moves the decision function least.
    """
    n = len(beta)
    for k in range(n):
        residual[k] += new[k] - old[k]
    for i in range(n):
        while new[i] != old[i] and beta[i] * old[i] > 0:
            # A point of the old label can grow towards C; one of the other can shrink to 0.
            j, room = -1, 0.0
            for k in range(n):
                spare = (C if new[k] == old[i] else 0.0) - beta[k] * old[i]
                if k != i and spare > 0 and (j < 0 or K[i, k] > K[i, j]):
                    j, room = k, spare
            if j < 0:  # only rounding error is left
                beta[i] = 0.0
                break
            step = old[i] * min(room, abs(beta[i]))
            beta[i] -= step
            if abs(step) == room:
                beta[j] = old[i] * C if new[j] == old[i] else 0.0
            else:
                beta[j] += step
            for k in range(n):
                residual[k] += step * (np.float64(K[i, k]) - np.float64(K[j, k]))
