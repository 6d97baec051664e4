"""The three steps of iterated discrimination: grow a box, pick its features, and expand it."""

import math

import numpy as np
from scipy.special import ndtri

from mil.numerics._jit import compiled


@compiled
def _growth(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """How much the sum of a box's sides must grow to take in `x`."""
    total = 0.0
    for f in range(len(x)):
        below, above = low[f] - x[f], x[f] - high[f]
        outside = below if below > above else above
        total += outside if outside > 0 else 0.0
    return total


@compiled
def _widen(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, new_low: np.ndarray, new_high: np.ndarray
) -> None:
    for f in range(len(x)):
        new_low[f] = x[f] if x[f] < low[f] else low[f]
        new_high[f] = x[f] if x[f] > high[f] else high[f]


@compiled
def _grow(
    X: np.ndarray, offsets: np.ndarray, owners: np.ndarray, seed: int, tie: float
) -> np.ndarray:
    n_bags, n_features = len(offsets) - 1, X.shape[1]
    chosen, covered = np.full(n_bags, seed), np.zeros(n_bags, np.bool_)
    covered[owners[seed]] = True
    low, high = X[seed].copy(), X[seed].copy()
    # Row k bounds the instances chosen[k:], so leaving one out costs no pass over the others.
    later_low = np.full((n_bags + 1, n_features), np.inf)
    later_high = np.full((n_bags + 1, n_features), -np.inf)
    rest_low, rest_high = np.empty(n_features), np.empty(n_features)
    for n in range(1, n_bags):
        least = np.inf
        for i in range(len(X)):
            if not covered[owners[i]]:
                growth = _growth(X[i], low, high)
                if growth < least - tie:
                    chosen[n], least = i, growth
        covered[owners[chosen[n]]] = True
        changed = True
        while changed:
            changed = False
            for k in range(n, 0, -1):
                x = X[chosen[k]]
                _widen(x, later_low[k + 1], later_high[k + 1], later_low[k], later_high[k])
            low[:], high[:] = np.inf, -np.inf
            for k in range(n + 1):
                for f in range(n_features):
                    rest_low[f] = min(low[f], later_low[k + 1, f])
                    rest_high[f] = max(high[f], later_high[k + 1, f])
                bag, least = owners[chosen[k]], _growth(X[chosen[k]], rest_low, rest_high)
                for i in range(offsets[bag], offsets[bag + 1] if least > 0 else 0):
                    growth = _growth(X[i], rest_low, rest_high)
                    if growth < least - tie:
                        chosen[k], least, changed = i, growth, True
                _widen(X[chosen[k]], low, high, low, high)
    return chosen


def grow(
    X: np.ndarray, offsets: np.ndarray, tie: float, away: np.ndarray | None = None
) -> np.ndarray:
    """A small box around one instance of each bag, by greedy growth with backfitting.

    Returns rows of lower and upper bounds. Sizes within `tie` are equal, and the first wins.
    Growth starts nearest to the middle of the minimax box, or else farthest from `away`.
    """
    X, starts = np.ascontiguousarray(X), offsets[:-1]
    if away is None:
        low = np.maximum.reduceat(X, starts).min(axis=0)
        high = np.minimum.reduceat(X, starts).max(axis=0)
        distances = np.linalg.norm(X - (low + high) / 2, axis=1)
    else:
        distances = -np.linalg.norm(X - away, axis=1)
    seed = int(np.argmax(distances <= distances.min() + tie))
    owners = np.repeat(np.arange(len(starts)), np.diff(offsets))
    chosen = X[_grow(X, offsets, owners, seed, tie)]
    return np.array([chosen.min(axis=0), chosen.max(axis=0)])


def count_inside(X: np.ndarray, box: np.ndarray) -> int:
    """How many rows of `X` lie in the box."""
    return int(((box[0] <= X) & (box[1] >= X)).all(axis=1).sum())


def discriminate(negatives: np.ndarray, box: np.ndarray, margin: float) -> np.ndarray:
    """Features, picked greedily, that keep out every negative instance that the box keeps out."""
    outside = np.maximum(box[0] - negatives, negatives - box[1])
    rows, farthest = np.arange(len(outside)), outside.argmax(axis=1)
    # An instance leaves with the first feature that it credits, so its credits never change.
    credits = outside >= margin
    credits[rows, farthest] = outside[rows, farthest] > 0
    counts, left = credits.sum(axis=0), np.ones(len(rows), bool)
    selected = np.zeros(len(counts), bool)
    while counts.any():
        feature = counts.argmax()
        selected[feature] = True
        gone = left & credits[:, feature]
        counts -= credits[gone].sum(axis=0)
        left &= ~gone
    return np.flatnonzero(selected)


@compiled
def _reach(depths: np.ndarray, tail: float) -> float:
    """The least t >= 0 past which unit Gaussians at `-depths` have at most `tail` of their mass."""
    t = 0.0
    for step in range(50):
        mass, density = 0.0, 0.0
        for depth in depths:
            mass += math.erfc((t + depth) / math.sqrt(2)) / 2
            density += math.exp(-((t + depth) ** 2) / 2) / math.sqrt(2 * math.pi)
        excess = math.log(mass / (tail * len(depths)))
        if abs(excess) < 1e-9 or (step == 0 and excess < 0):
            break
        t += min(excess * mass / density, 2.0)  # Newton's step on the logarithm, nearly a parabola
    return t


def expand(X: np.ndarray, box: np.ndarray, tau: float, epsilon: float) -> np.ndarray:
    """Move each bound out until a density estimate from `X` has `epsilon / 2` beyond it."""
    wider = box.copy()
    for f in np.flatnonzero(box[1] > box[0]):
        low, high = box[:, f]
        sigma = (high - low) / (-2 * ndtri((1 - tau) / 2))
        values = X[(X[:, f] >= low) & (X[:, f] <= high), f]
        wider[0, f] -= sigma * _reach((values - low) / sigma, epsilon / 2)
        wider[1, f] += sigma * _reach((high - values) / sigma, epsilon / 2)
    return wider
