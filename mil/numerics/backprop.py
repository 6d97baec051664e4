"""Online back-propagation through each bag's best instance, in float32.

The network has one layer of sigmoid units, with weights `W` (a column a unit) and biases `b`,
and one sigmoid output, whose weights are `v[:-1]` and whose bias is `v[-1]`.
"""

import numpy as np

from mil.numerics._jit import compiled

# Instances to a matrix product. With a few, BLAS spends its time copying the weights.
_BLOCK = 48


@compiled
def _squash(z: np.ndarray) -> None:
    """The sigmoid in place, to within 1e-5. Unlike a call to exp, this vectorises."""
    one, limit = np.float32(1), np.float32(16)
    for k in range(len(z)):
        t = z[k] if z[k] < limit else limit
        t = (t if t > -limit else -limit) * np.float32(-1 / 32)
        e = np.float32(1 / 24) + t * (np.float32(1 / 120) + t * np.float32(1 / 720))
        e = one + t * (one + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * e)))
        for _ in range(5):  # exp(-z) is exp(-z / 32) squared five times
            e *= e
        z[k] = one / (one + e)


@compiled
def _present(
    hidden: np.ndarray,
    low: float,
    high: float,
    rate: float,
    b: np.ndarray,
    v: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, float]:
    """Return one bag's winner and error, given `hidden`, its instances times `W`.

    Updates `b` and `v`. `W` is then owed minus the outer product of the winner and `steps`.
    """
    size, n_hidden = hidden.shape
    for i in range(size):
        for h in range(n_hidden):
            hidden[i, h] += b[h]
    _squash(hidden.reshape(size * n_hidden))
    winner, best = 0, -np.inf
    for i in range(size):
        logit = v[n_hidden]
        for h in range(n_hidden):
            logit += hidden[i, h] * v[h]
        if logit > best:
            winner, best = i, logit
    output = 1 / (1 + np.exp(-best))
    miss = output - min(max(output, low), high)
    step = np.float32(rate * miss * output * (1 - output))
    for h in range(n_hidden if miss else 0):
        unit = hidden[winner, h]
        steps[h] = step * v[h] * unit * (np.float32(1) - unit)
        b[h] -= steps[h]
        v[h] -= step * unit
    v[n_hidden] -= step
    return winner, miss * miss / 2


@compiled
def _catch_up(X: np.ndarray, hidden: np.ndarray, winners: np.ndarray, steps: np.ndarray) -> None:
    """Correct `hidden`, which is `X @ W`, for the updates that `W` is still owed."""
    for u in range(len(winners)):
        for i in range(len(X)):
            overlap = np.float32(0)
            for f in range(X.shape[1]):
                overlap += X[i, f] * winners[u, f]
            for h in range(hidden.shape[1]):
                hidden[i, h] -= overlap * steps[u, h]


@compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Many times faster than Numba's assignment to a slice."""
    for k in range(len(source)):
        target[k] = source[k]


@compiled
def train_epoch(
    X: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    rate: float,
    W: np.ndarray,
    b: np.ndarray,
    v: np.ndarray,
) -> float:
    """Present the bags in `order`, updating the weights after each; return the summed error.

    Bag `i`'s error is half the squared distance of its output from `[low[i], high[i]]`. Small
    bags share a matrix product, but each sees all the updates before it.
    """
    n_features, n_hidden = W.shape
    most = _BLOCK
    for bag in order:
        most = max(most, _BLOCK + offsets[bag + 1] - offsets[bag])
    block, hidden = np.empty((most, n_features), np.float32), np.empty((most, n_hidden), np.float32)
    winners = np.empty((_BLOCK, n_features), np.float32)
    steps, owed = np.empty((_BLOCK, n_hidden), np.float32), np.empty_like(W)
    total, stop = 0.0, 0
    while stop < len(order):
        start, n_rows = stop, 0
        while stop < len(order) and n_rows < _BLOCK:
            instances = X[offsets[order[stop]] : offsets[order[stop] + 1]]
            _copy(instances.ravel(), block[n_rows:].ravel())
            stop, n_rows = stop + 1, n_rows + len(instances)
        np.dot(block[:n_rows], W, hidden[:n_rows])
        last, n_owed = 0, 0
        for bag in order[start:stop]:
            first, last = last, last + offsets[bag + 1] - offsets[bag]
            own = hidden[first:last]
            _catch_up(block[first:last], own, winners[:n_owed], steps)
            winner, error = _present(own, low[bag], high[bag], rate, b, v, steps[n_owed])
            if error > 0:
                _copy(block[first + winner], winners[n_owed])
                total, n_owed = total + error, n_owed + 1
        if n_owed:
            np.dot(winners[:n_owed].T, steps[:n_owed], owed)
            weights, changes = W.ravel(), owed.ravel()
            for k in range(len(weights)):
                weights[k] -= changes[k]
    return total
