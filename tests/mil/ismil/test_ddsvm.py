"""DD-SVM against the steps of Chen and Wang (2004), written out slowly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from mil import DDSVM
from mil.datasets import load, make_bags
from mil.numerics.concepts import em_dd, prune

BAGS, Y = make_bags(30, bag_size=(2, 5), n_features=3, random_state=0)


def fit(bags=BAGS, y=Y, **parameters):
    return DDSVM(C=4, gamma=0.25, random_state=0, **parameters).fit(bags, y)


def literal_prune(concepts, log_density, beta):
    M = [(i, *np.split(concepts[i], 2), value) for i, value in enumerate(log_density)]
    T = (max(log_density) + min(log_density)) / 2
    chosen = []
    while M:
        best, x, w, _ = max(M, key=lambda element: element[3])
        chosen.append(best)
        radius = beta * np.linalg.norm(x * abs(w))
        M = [
            (i, p, q, value)
            for i, p, q, value in M
            if not (i == best or value < T or np.linalg.norm(p * abs(q) - x * abs(w)) < radius)
        ]
    return chosen


@given(st.integers(0, 999), st.integers(1, 30), st.sampled_from([0, 0.05, 0.5, 2]))
def test_pruning_is_the_papers(seed, n, beta):
    rng = np.random.default_rng(seed)
    concepts = rng.integers(-1, 2, (n, 4)) * rng.normal(1, 0.03, (n, 4))
    log_density = -rng.integers(0, 9, n).astype(float)
    assert prune(concepts, log_density, beta).tolist() == literal_prune(concepts, log_density, beta)


def test_pruning_ignores_a_density_of_zero():
    concepts = np.array([[1.0, 1], [2, 1], [3, 1], [4, 1]])
    assert prune(concepts, np.array([-2, -np.inf, -1, -9]), 0.05).tolist() == [2, 0]


def test_the_whole_method_step_by_step():
    X = np.vstack(BAGS)
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    X, owners = (X - mean) / deviation, np.repeat(range(len(Y)), list(map(len, BAGS)))

    def squared(concept):
        q = np.square(concept[3:] * (X - concept[:3])).sum(axis=1)
        return [q[owners == bag] for bag in range(len(Y))]

    prototypes, origins = [], []
    for positive in (Y == 1, Y == 0):
        rows = np.flatnonzero(positive[owners])
        starts = [np.r_[X[row], 1, 1, 1][None] for row in rows]
        maxima = [em_dd(X, owners, positive, start, 10, 100, 0.01).concepts[0] for start in starts]
        misses = np.array([[np.log1p(-np.exp(-q)).sum() for q in squared(c)] for c in maxima])
        log_density = np.log(-np.expm1(misses[:, positive])).sum(1) + misses[:, ~positive].sum(1)
        for i in literal_prune(maxima, log_density, 0.05):
            prototypes.append(maxima[i])
            origins.append(X[rows[i]])
    Z = np.sqrt([[q.min() for q in squared(c)] for c in prototypes]).T
    scaled = (Z - Z.min(axis=0)) / np.ptp(Z, axis=0)
    expected = SVC(C=4, gamma=0.25).fit(scaled, Y).decision_function(scaled)

    model = fit(max_starts=None)
    np.testing.assert_allclose(model.transform(BAGS), Z, rtol=1e-6)
    np.testing.assert_allclose(model.decision_function(BAGS), expected, atol=5e-3)
    starts = np.array([BAGS[i][j] for i, j in model.prototype_indices_])
    np.testing.assert_allclose((starts - mean) / deviation, origins)


def test_prototypes_and_weights_are_in_the_users_units():
    bags = [np.c_[bag * [1, 1e3, 1e-3] + [1e5, 0, -4], np.full(len(bag), 7.0)] for bag in BAGS]
    model = fit(bags)
    pairs = list(zip(model.prototypes_, model.weights_, strict=True))
    direct = [[np.linalg.norm(w * (bag - t), axis=1).min() for t, w in pairs] for bag in bags]
    np.testing.assert_allclose(model.transform(bags), direct, rtol=1e-6)
    assert (model.prototypes_[:, 3] == 7).all() and not model.weights_[:, 3].any()


def test_the_first_prototype_is_the_planted_concept():
    rng = np.random.default_rng(0)
    bags, y = rng.uniform(0, 10, (60, 4, 4)), np.arange(60) % 2
    bags[y == 1, 0, :2] = rng.normal([3, 8], 0.1, (30, 2))
    model = fit(bags, y)
    np.testing.assert_allclose(model.prototypes_[0, :2], [3, 8], atol=0.1)
    assert model.weights_[0, :2].min() > 5 * model.weights_[0, 2:].max()


def test_caps():
    model = fit(max_starts=1)
    assert Y[model.prototype_indices_[:, 0]].tolist() == [1, 0]
    assert fit(max_prototypes=2).transform(BAGS).shape == (30, 2)
    np.testing.assert_array_equal(fit(max_starts=999).weights_, fit(max_starts=None).weights_)


def test_every_class_gives_prototypes_from_both_sides():
    bags, y = make_bags(30, n_classes=3, random_state=0)
    origins = y[fit(bags, y, max_starts=1).prototype_indices_[:, 0]]
    assert origins[::2].tolist() == [0, 1, 2]
    assert (origins[1::2] != [0, 1, 2]).all()


def test_threads_change_nothing():
    np.testing.assert_array_equal(fit(n_jobs=2).transform(BAGS), fit().transform(BAGS))


def test_rounding_errors_do_not_change_the_maxima():
    data = load("elephant")
    noise = 1 + 1e-15 * np.random.default_rng(0).standard_normal(230)
    first = fit(data.bags, data.y, max_starts=10)
    second = fit([bag * noise for bag in data.bags], data.y, max_starts=10)
    np.testing.assert_allclose(second.weights_, first.weights_, rtol=1e-9)


def test_warns_when_cut_short():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert fit(max_iter=1).n_iter_ == 1


@pytest.mark.filterwarnings("error")
def test_beats_chance_on_raw_musk1(musk1):
    model = DDSVM(random_state=0).fit(musk1.bags[::2], musk1.y[::2])
    assert model.score(musk1.bags[1::2], musk1.y[1::2]) > 0.7
