"""The Diverse Density losses, and the L-BFGS that minimises them.

A concept is a target t and weights w, held as one vector `[t, w]`. An instance x matches it
with probability p = exp(-q), where q = sum(w² (x - t)²). A loss is minus the log density.

One evaluation takes microseconds, far less than a step of SciPy's optimisers, so the
optimiser is compiled too. It shares this file because Numba caches file by file.
"""

import math
from typing import NamedTuple

import numpy as np

from mil.numerics._jit import compiled, decay, uncounted
from mil.numerics._lanes import WIDTH, load, padded, store, total, zeros

NOISY_OR, REAL_VALUED = 0, 1
# (kind of loss, X, offsets, labels). Bag i is X[offsets[i]:offsets[i + 1]], with a label in [0, 1].
Problem = tuple[int, np.ndarray, np.ndarray, np.ndarray]

# Added to q, so that a negative instance on the target costs much, but not infinitely much.
FLOOR = 1e-12
# The real-valued loss rounds the corner of |label - p| over this width.
SMOOTHING = 0.01
# Beyond this q a probability is below 1e-13, and its term is skipped.
_FAR = 30.0
# An instance whose q moves the loss by less than this is left out of the gradient.
_NEGLIGIBLE = 1e-10
# Steps that L-BFGS remembers, and over which it judges its progress.
_MEMORY = 6
# Every step ends on a grid this fine. Otherwise the search amplifies rounding errors, and
# another processor finds other maxima. The grid omits 0, from which no weight could return.
_GRID = 2.0**-20
# An M-step need not be exact, since the next E-step changes its problem.
_M_STEP_TOL = 1e-3


class Layout(NamedTuple):
    """How M-steps hold the features: the dense ones first, and each about its median."""

    order: np.ndarray
    n_dense: int
    medians: np.ndarray  # in that order, and padded


class _Chosen(NamedTuple):
    """One instance of each bag, in the form of a `Layout`."""

    medians: np.ndarray
    n_positives: int
    means: np.ndarray  # the positive terms are quadratic, so two moments stand for them all
    scatters: np.ndarray
    n_negatives: int
    negatives: np.ndarray  # a padded row for each dense feature
    entries: np.ndarray  # the (negative, feature) of each sparse value that is not the median,
    values: np.ndarray  # and that value
    slopes: np.ndarray  # room to work in


@compiled
def _negative_terms(q: np.ndarray) -> float:
    """-sum(log(1 - p)). Each q is replaced by the derivative with respect to it."""
    product = 1.0
    for j in range(len(q)):
        p, miss = decay(min(q[j], _FAR))
        slope = q[j] = 0.0 if q[j] > _FAR else -p / miss
        product *= 1 - slope  # which is 1 / (1 - p); one logarithm serves all the terms
    if product < np.inf:
        return math.log(product)
    loss = 0.0
    for slope in q:
        loss += math.log1p(-slope)
    return loss


@compiled
def _positive_term(q: np.ndarray) -> float:
    """-log(1 - prod(1 - p)). Each q is replaced by the derivative with respect to it."""
    least = q[np.argmin(q)]
    largest_p = math.exp(-least)
    # The chance of a match is summed in units of the largest p, so it cannot underflow.
    some, none = 0.0, 1.0
    for j in range(len(q)):
        if q[j] - least > _FAR:
            q[j] = 0.0
            continue
        share = math.exp(least - q[j])
        miss = 1 - share * largest_p if q[j] > 1e-3 else -math.expm1(-q[j])
        some += none * share
        none *= miss
        q[j] = share / miss
    for j in range(len(q)):
        q[j] *= none / some
    return least - math.log(some)


@compiled
def _real_term(q: np.ndarray, label: float) -> float:
    """-log(1 - |label - max p|). Each q is replaced by the derivative with respect to it."""
    nearest = np.argmin(q)
    p = math.exp(-q[nearest])
    gap = math.sqrt((label - p) ** 2 + SMOOTHING**2)
    fit = 1.0 + SMOOTHING - gap
    q[:] = 0.0
    q[nearest] = p * (label - p) / (gap * fit)
    return -math.log(fit)


@compiled
def evaluate(concept: np.ndarray, problem: Problem, gradient: np.ndarray) -> float:
    """Return a concept's loss, and fill in its gradient."""
    kind, X, offsets, labels = problem
    n = X.shape[1]
    t, w = concept[:n], concept[n : 2 * n]
    first, second = np.zeros(n), np.zeros(n)
    slopes = np.empty(len(X))
    loss = 0.0
    for bag in range(len(labels)):
        start, stop = offsets[bag], offsets[bag + 1]
        for j in range(start, stop):
            x, q = X[j], 0.0
            for k in range(n):
                gap = w[k] * (x[k] - t[k])
                q += gap * gap
            slopes[j] = q + FLOOR
        if kind == REAL_VALUED:
            loss += _real_term(slopes[start:stop], labels[bag])
        elif labels[bag] > 0:
            loss += _positive_term(slopes[start:stop])
        else:
            loss += _negative_terms(slopes[start:stop])
        for j in range(start, stop):
            x, slope = X[j], slopes[j]
            if abs(slope) > _NEGLIGIBLE:
                for k in range(n):
                    gap = x[k] - t[k]
                    first[k] += slope * gap
                    second[k] += slope * gap * gap
    for k in range(n):
        gradient[k] = -2 * w[k] * w[k] * first[k]
        gradient[n + k] = 2 * w[k] * second[k]
    return loss


@uncounted
def _loss_of_m_step(
    concept: np.ndarray, chosen: _Chosen, gradient: np.ndarray, ceiling: float
) -> float:
    """The loss with one instance per bag, for a concept in the form of a `Layout`.

    It stops, without a gradient, as soon as the loss has reached `ceiling`.
    """
    medians, n_positives, means, scatters, n_negatives, negatives, entries, values, slopes = chosen
    n, (n_dense, width) = len(means), negatives.shape
    t, w, products, squares = concept[:n], concept[n:], gradient[:n], zeros()
    for k in range(0, n, WIDTH):
        gap, weight = load(means, k) - load(t, k), load(w, k)
        squares += weight * weight * (float(n_positives) * gap * gap + load(scatters, k))
    loss, squares = total(squares), zeros()
    if loss >= ceiling:
        return loss
    for k in range(0, n, WIDTH):
        product = load(w, k) * (load(t, k) - load(medians, k))
        if k < n_dense:
            store(products, k, product)
        else:  # sparse features count as their medians, and are mended below
            squares += product * product
            store(gradient, k, zeros())
        store(gradient, n + k, zeros())
    shared = total(squares) + FLOOR
    for j in range(0, width, 2 * WIDTH):
        left = right = left_odd = right_odd = zeros()
        for pair in range(n_dense // 2):  # four sums, so that none waits for another
            k, at = 2 * pair, 2 * pair * width + j
            a = load(negatives, at) * w[k] - products[k]
            b = load(negatives, at + WIDTH) * w[k] - products[k]
            left, right = left + a * a, right + b * b
            a = load(negatives, at + width) * w[k + 1] - products[k + 1]
            b = load(negatives, at + width + WIDTH) * w[k + 1] - products[k + 1]
            left_odd, right_odd = left_odd + a * a, right_odd + b * b
        store(slopes, j, left + left_odd + shared)
        store(slopes, j + WIDTH, right + right_odd + shared)
    for e in range(len(values)):
        j, k = entries[e, 0], entries[e, 1]
        change = w[k] * w[k] * values[e] * (values[e] + 2 * (medians[k] - t[k]))
        slopes[j] = max(slopes[j] + change, FLOOR)
    slopes[n_negatives:] = np.inf
    loss, pulls = loss + _negative_terms(slopes), zeros()
    if loss >= ceiling:
        return loss

    # The gradient first holds each feature's two moments, with the slopes as weights.
    for j in range(0, width, WIDTH):
        pulls += load(slopes, j)
    for pair in range(n_dense // 2 - 1, -1, -1):  # the last rows are still in the cache
        k = 2 * pair
        first = second = first_odd = second_odd = zeros()
        for j in range(0, n_negatives, WIDTH):
            a, b = load(negatives, k * width + j), load(negatives, (k + 1) * width + j)
            pull, pull_odd = load(slopes, j) * a, load(slopes, j) * b
            first, second = first + pull, second + pull * a
            first_odd, second_odd = first_odd + pull_odd, second_odd + pull_odd * b
        gradient[k], gradient[k + 1] = total(first), total(first_odd)
        gradient[n + k], gradient[n + k + 1] = total(second), total(second_odd)
    for e in range(len(values)):
        j, k = entries[e, 0], entries[e, 1]
        gradient[k] += slopes[j] * values[e]
        gradient[np.uint64(n) + k] += slopes[j] * values[e] * values[e]
    for k in range(0, n, WIDTH):
        gap, weight = load(medians, k) - load(t, k), load(w, k)
        first = total(pulls) * gap + load(gradient, k)
        second = (first + load(gradient, k)) * gap + load(gradient, n + k)
        gap = load(means, k) - load(t, k)
        own = float(n_positives) * gap * gap + load(scatters, k)
        store(gradient, k, -2.0 * weight * weight * (first + float(n_positives) * gap))
        store(gradient, n + k, 2.0 * weight * (second + own))
    return loss


@compiled
def _gather(X: np.ndarray, positive: np.ndarray, negative: np.ndarray, layout: Layout) -> _Chosen:
    (order, n_dense, medians), n, n_negatives = layout, X.shape[1], len(negative)
    means, scatters = np.zeros(padded(n)), np.zeros(padded(n))
    for d, k in enumerate(order):
        origin, gaps, squares = X[positive[0], k], 0.0, 0.0
        for j in range(len(positive)):
            gap = X[positive[j], k] - origin
            gaps, squares = gaps + gap, squares + gap * gap
        means[d], scatters[d] = origin + gaps / len(positive), squares - gaps * gaps / len(positive)
    width, room = 2 * padded((n_negatives + 1) // 2), n_negatives * (n - n_dense)
    negatives, count = np.zeros((n_dense + n_dense % 2, width)), 0
    entries, values = np.empty((room, 2), np.uint64), np.empty(room)
    for row in range(n_dense):
        k, median = order[row], medians[row]
        for j in range(n_negatives):
            negatives[row, j] = X[negative[j], k] - median
    for j in range(n_negatives):
        for d in range(np.uint64(n_dense), np.uint64(n)):
            value = X[negative[j], order[d]] - medians[d]
            if value != 0:
                entries[count, 0], entries[count, 1], values[count] = j, d, value
                count += 1
    return _Chosen(
        medians, len(positive), means, scatters, n_negatives, negatives,
        entries[:count], values[:count], np.empty(width),
    )  # fmt: skip


@uncounted
def _loss(
    concept: np.ndarray,
    problem: Problem | None,
    chosen: _Chosen | None,
    gradient: np.ndarray,
    ceiling: float,
) -> float:
    """Numba drops the branch whose argument is None, so each method compiles only its own loss."""
    if chosen is not None:
        loss = _loss_of_m_step(concept, chosen, gradient, ceiling)
    if problem is not None:
        loss = evaluate(concept, problem, gradient)
    return loss


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    products = zeros()
    for k in range(0, len(a), WIDTH):
        products += load(a, k) * load(b, k)
    return total(products)


@compiled
def _direction(
    memory: np.ndarray, products: np.ndarray, shares: np.ndarray, n_done: int, out: np.ndarray
) -> float:
    """The two-loop recursion of L-BFGS. It returns the slope along the direction, `out`.

    `memory` holds a ring of past steps, a ring of the gradient's changes, and the gradient. The
    recursion runs on their `products` with each other, and finds each one's share of `out`.
    """
    n, m, new, size = len(out), _MEMORY, (n_done - 1) % _MEMORY, len(products)
    along, n_past = products[-1], min(n_done, m)  # each row's product with the direction so far
    for i in range(0, 2 * m, 3):
        first = second = third = zeros()
        for k in range(0, n, WIDTH):
            g, at = load(memory, 2 * m * n + k), i * n + k
            first += g * load(memory, at)
            second += g * load(memory, at + n)
            third += g * load(memory, at + 2 * n)
        along[i], along[i + 1], along[i + 2] = -total(first), -total(second), -total(third)
    for i in range(2 * m):
        if i != new and i != m + new:  # the last change is the difference of two gradients
            products[i, m + new] = products[m + new, i] = -along[i] - products[i, 2 * m]
        products[i, 2 * m], shares[i] = -along[i], 0.0
    along[2 * m] = -products[2 * m, 2 * m]
    for age in range(n_past):
        i = new - age + (m if age > new else 0)
        shares[m + i] = share = along[i] * (-1 / products[m + i, i])
        for k in range(0, size, WIDTH):
            store(along, k, load(along, k) + share * load(products, (m + i) * size + k))
    unit = 1 / math.sqrt(products[2 * m, 2 * m])  # the first step has unit length
    scale = products[m + new, new] / products[m + new, m + new] if n_done else unit
    for age in range(n_past - 1, -1, -1):
        i = new - age + (m if age > new else 0)
        shares[i] = share = -shares[m + i] / scale - along[m + i] * (1 / products[m + i, i])
        for k in range(0, size, WIDTH):
            store(along, k, load(along, k) + share * load(products, i * size + k))
    for k in range(0, n, WIDTH):
        first, second = zeros(), zeros() - load(memory, 2 * m * n + k)
        for i in range(m):
            first += shares[i] * load(memory, i * n + k)
            second += shares[m + i] * load(memory, (m + i) * n + k)
        store(out, k, (first + second) * scale)
    return along[2 * m] * scale


@compiled
def minimise(
    concept: np.ndarray,
    problem: Problem | None,
    max_iter: int,
    tol: float,
    chosen: _Chosen | None = None,
) -> tuple[float, int, bool]:
    """Move `concept` downhill by L-BFGS; return its loss, the steps taken and whether it converged.

    The loss is that of the `problem`, or else that of the `chosen` instances. The search has
    converged once the last six steps together gain less than `tol * max(loss, 1)`, or no step on
    the grid meets the weak Wolfe conditions. Features should be of unit scale.
    """
    n, width, m, size = len(concept), padded(len(concept)), _MEMORY, padded(2 * _MEMORY + 2)
    memory, products, shares = np.zeros((2 * m + 1, width)), np.zeros((size, size)), np.zeros(size)
    gradient, direction, point = memory[-1], np.zeros(width), np.zeros(width)
    trial, trial_gradient, losses = np.zeros(width), np.zeros(width), np.full(m, np.inf)
    for k in range(n):
        point[k] = concept[k]
    n_steps, loss = 0, _loss(point, problem, chosen, gradient, np.inf)
    products[2 * m, 2 * m], converged = _dot(gradient, gradient), False
    while n_steps < max_iter and not converged:
        if products[2 * m, 2 * m] < 1e-20:
            converged = True
            break
        slope = _direction(memory, products, shares, n_steps, direction)
        low, high, length, trial_loss = 0.0, np.inf, 1.0, loss
        for _ in range(40):
            for k in range(n):
                trial[k] = (np.floor((point[k] + length * direction[k]) / _GRID) + 0.5) * _GRID
            ceiling = loss + 1e-4 * length * slope
            trial_loss = _loss(trial, problem, chosen, trial_gradient, ceiling)
            if not trial_loss < ceiling:
                high = length
            elif _dot(trial_gradient, direction) < 0.9 * slope:
                low = length
            else:
                break
            length = 2 * low if high == np.inf else (low + high) / 2
        else:
            converged = True
            break
        i, n_steps = n_steps % m, n_steps + 1
        curvature = change = steepness = zeros()
        for k in range(0, width, WIDTH):
            g = load(trial_gradient, k)
            s, y = load(trial, k) - load(point, k), g - load(gradient, k)
            store(memory, i * width + k, s)
            store(memory, (m + i) * width + k, y)
            store(gradient, k, g)
            store(point, k, load(trial, k))
            curvature, change, steepness = curvature + s * y, change + y * y, steepness + g * g
        products[m + i, i], products[m + i, m + i] = total(curvature), total(change)
        products[2 * m, 2 * m], losses[i], loss = total(steepness), loss, trial_loss
        converged = total(curvature) <= 0 or losses[n_steps % m] - loss <= tol * max(loss, 1.0)
    for k in range(n):
        concept[k] = point[k]
    return loss, n_steps, converged


@compiled
def m_steps(
    concepts: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    n_positives: int,
    layout: Layout,
    max_iter: int,
) -> None:
    """Fit each concept, in place, to its column of `rows` of `X`; the first are positive."""
    n, width = X.shape[1], padded(X.shape[1])
    for c in range(len(concepts)):
        own = rows[:, c].astype(np.uint64)  # unsigned indices need no check of their sign
        chosen = _gather(X, own[:n_positives], own[n_positives:], layout)
        concept = np.zeros(2 * width)
        targets, weights = concepts[c, :n], concepts[c, n:]
        for d, k in enumerate(layout.order):
            concept[d], concept[width + d] = targets[k], weights[k]
        minimise(concept, None, max_iter, _M_STEP_TOL, chosen)
        for d, k in enumerate(layout.order):
            targets[k], weights[k] = concept[d], concept[width + d]
