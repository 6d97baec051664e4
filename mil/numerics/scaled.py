"""Scaled instances and their statistics, each in one pass over the data."""

import numpy as np

from mil.numerics._jit import compiled


@compiled
def scaled(X: np.ndarray, shift: np.ndarray, factor: np.ndarray, limit: float) -> np.ndarray:
    """`(X - shift) * factor`, held within ±`limit`, in the precision of `X`."""
    out = np.empty(X.shape, X.dtype)
    for i in range(len(X)):
        for f in range(X.shape[1]):
            out[i, f] = min(max((X[i, f] - shift[f]) * factor[f], -limit), limit)
    return out


@compiled
def scaled_statistics(
    X: np.ndarray, offsets: np.ndarray, shift: np.ndarray, factor: np.ndarray, limit: float
) -> np.ndarray:
    """Each bag's mean, maximum, minimum and deviation of `scaled`: (n_bags, 4, n_features)."""
    out = np.empty((len(offsets) - 1, 4, X.shape[1]))
    for bag in range(len(out)):
        start, size = offsets[bag], offsets[bag + 1] - offsets[bag]
        # Sums are taken about the first instance, so that a constant feature gets exactly 0.
        first = scaled(X[start : start + 1], shift, factor, limit)[0].astype(np.float64)
        high, low = first.copy(), first.copy()
        sums, squares = np.zeros(len(first)), np.zeros(len(first))
        for block in range(start, start + size, 64):
            for row in scaled(X[block : min(block + 64, start + size)], shift, factor, limit):
                for f in range(len(row)):
                    high[f], low[f] = max(high[f], row[f]), min(low[f], row[f])
                    sums[f] += row[f] - first[f]
                    squares[f] += (row[f] - first[f]) ** 2
        out[bag, 0], out[bag, 1], out[bag, 2] = first + sums / size, high, low
        out[bag, 3] = np.sqrt(np.maximum(squares / size - (sums / size) ** 2, 0))
    return out
