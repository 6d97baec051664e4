"""Iterated discrimination against a literal version of each step."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.model_selection import StratifiedKFold, cross_val_score

from mil import APR
from mil.datasets import make_bags
from mil.numerics.boxes import discriminate, expand, grow


def size(points):
    return np.ptp(points, axis=0).sum()


def slow_grow(bags):
    low = np.min([bag.max(axis=0) for bag in bags], axis=0)
    high = np.max([bag.min(axis=0) for bag in bags], axis=0)
    pairs = [(i, x) for i, bag in enumerate(bags) for x in bag]
    chosen = dict([min(pairs, key=lambda pair: np.sum((pair[1] - (low + high) / 2) ** 2))])
    while len(chosen) < len(bags):
        free = [pair for pair in pairs if pair[0] not in chosen]
        chosen.update([min(free, key=lambda pair: size([*chosen.values(), pair[1]]))])
        before = np.inf
        while size(list(chosen.values())) < before:
            before = size(list(chosen.values()))
            for i in chosen:
                others = [x for j, x in chosen.items() if j != i]
                sizes = [size([*others, x]) for x in bags[i]]
                if min(sizes) < size(list(chosen.values())):
                    chosen[i] = bags[i][np.argmin(sizes)]
    return np.array([np.min(list(chosen.values()), 0), np.max(list(chosen.values()), 0)])


def slow_discriminate(negatives, box, margin):
    left, selected = list(np.abs(negatives - np.clip(negatives, *box))), []
    while True:
        free = [f for f in range(box.shape[1]) if f not in selected]
        left = [out for out in left if out[free].any()]
        if not left:
            return sorted(selected)
        credits = [
            [f for f in free if out[f] >= margin] or [free[out[free].argmax()]] for out in left
        ]
        selected.append(np.bincount(np.concatenate(credits)).argmax())
        left = [out for out, own in zip(left, credits, strict=True) if selected[-1] not in own]


def slow_upper_bound(values, low, high, tau, epsilon):
    values = values[(low <= values) & (values <= high)]
    sigma = (high - low) / (2 * norm.ppf((1 + tau) / 2))

    def excess(bound):
        return norm.sf(bound, values, sigma).mean() - epsilon / 2

    return brentq(excess, high, high + 20 * sigma) if sigma and excess(high) > 0 else high


def slow_expand(X, box, tau, epsilon):
    sides = list(zip(X.T, *box, strict=True))
    return [
        [-slow_upper_bound(-x, -high, -low, tau, epsilon) for x, low, high in sides],
        [slow_upper_bound(x, low, high, tau, epsilon) for x, low, high in sides],
    ]


@given(st.integers(0, 1000), st.integers(1, 8), st.sampled_from([2, 5, 1000]))
def test_each_step_equals_its_slow_version(seed, n_bags, n_values):
    rng = np.random.default_rng(seed)  # whole numbers make ties exact, and common
    bags = [1.0 * rng.integers(n_values, size=(rng.integers(1, 5), 4)) for _ in range(n_bags)]
    X, negatives = np.vstack(bags), 1.0 * rng.integers(-1, n_values + 1, size=(12, 4))
    box = grow(X, np.cumsum([0, *map(len, bags)]), 1e-9)
    np.testing.assert_array_equal(box, slow_grow(bags))
    margin = n_values // 3 + 1
    assert discriminate(negatives, box, margin).tolist() == slow_discriminate(
        negatives, box, margin
    )
    epsilon = 10 ** rng.uniform(-8, -0.1)
    expected = slow_expand(X, box, 0.99, epsilon)
    np.testing.assert_allclose(expand(X, box, 0.99, epsilon), expected, atol=1e-6 * n_values)


def test_the_whole_method_on_part_of_musk1(musk1):
    bags, y = musk1.bags[::2], musk1.y[::2]
    positive = [bags[i] for i in np.flatnonzero(y)]
    negatives = np.vstack([bags[i] for i in np.flatnonzero(y == 0)])
    margin = np.sqrt(np.vstack(bags).var(axis=0).mean())
    features, kept = None, np.arange(166)
    while not np.array_equal(features, kept):
        features = kept
        box = slow_grow([bag[:, features] for bag in positive])
        kept = features[slow_discriminate(negatives[:, features], box, margin)]
    low, high = slow_expand(np.vstack(positive)[:, features], box, 0.999, 0.01)

    model = APR(margin=1, tau=0.999, epsilon=0.01).fit(bags, y)
    assert np.isfinite(model.bounds_[0, :, 0]).sum() == len(features) < 166
    np.testing.assert_allclose(model.bounds_[0, features].T, [low, high], atol=1e-6)
    inside = [((low <= b[:, features]) & (b[:, features] <= high)).all(1).any() for b in musk1.bags]
    np.testing.assert_array_equal(model.predict(musk1.bags), inside)


def test_restart_escapes_the_shared_background():
    bags, y = make_bags(100, bag_size=5, n_features=3, separation=6, random_state=0)
    published, restarted = (
        APR(restart=restart, random_state=0).fit(bags[:50], y[:50]).score(bags[50:], y[50:])
        for restart in (False, True)
    )
    assert published < 0.7 < 0.85 < restarted


@pytest.mark.parametrize("name", ["musk1", "musk2"])
def test_restart_changes_nothing_on_musk(name, load_fetched):
    data = load_fetched(name)
    first, second = (APR(restart=r, random_state=0).fit(data.bags, data.y) for r in (False, True))
    np.testing.assert_array_equal(first.bounds_, second.bounds_)


def test_a_side_of_no_width_holds_its_instances():
    model = APR(margin=1, tau=0.99, epsilon=0.01).fit([[[0.0]], [[1.0], [0.0]], [[1.0]]], [0, 1, 1])
    assert model.predict([[[1.0]], [[1.001]]]).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["tau", "epsilon"])
def test_shares_must_be_below_one(name, musk1):
    with pytest.raises(ValueError, match=name):
        APR(**{name: [0.5, 1]}).fit(musk1.bags, musk1.y)


def test_beats_chance_on_raw_musk1(musk1):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(APR(random_state=0), musk1.bags, musk1.y, cv=folds).mean() > 0.7
