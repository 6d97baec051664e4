"""MILD, MILES and MILIS against slow, obvious versions."""

import numpy as np
import pytest
from bag_strategies import labelled_bags
from hypothesis import given, settings
from hypothesis import strategies as st
from pyMILES.embedding import embed_all_bags
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from mil import MILD, MILES, MILIS
from mil._search import PAPER_GRID
from mil.datasets import make_bags
from mil.numerics.lp import l1_svm_path
from mil.numerics.squared_hinge import squared_hinge_path
from milbook.measure.peers import cold_optimum
from milbook.measure.witnesses import hits, planted_bags


def least(bags, T):
    return np.array([cdist(bag, T, "sqeuclidean").min(axis=0) for bag in bags])


@given(labelled_bags(), st.sampled_from([2, 3]))
def test_mild_picks_the_best_separating_instances(data, n_classes):
    bags, y = data[0], np.arange(len(data[0])) % n_classes
    expected = []
    for i in np.flatnonzero((y == 1) | (n_classes > 2)):
        own = y == y[i]
        ratings = [max(np.sum((d <= cut) == own) for cut in d[own]) for d in least(bags, bags[i]).T]
        expected.append([i, np.argmax(ratings)])
    assert MILD(C=1, gamma=1).fit(bags, y).prototype_indices_.tolist() == expected


@settings(max_examples=15)
@given(labelled_bags(), st.sampled_from(PAPER_GRID))
def test_the_warm_lp_reaches_the_cold_optimum(data, gamma):
    bags, y = data
    Z = np.exp(-gamma * least(bags, np.vstack(bags)) / 10)
    signs, weights = 2.0 * y - 1, np.linspace(0.5, 2, len(y))
    coefs, intercepts = l1_svm_path(Z, signs[None], weights, np.array(PAPER_GRID))
    for C, w, b in zip(PAPER_GRID, coefs[:, 0], intercepts[:, 0], strict=True):
        value = np.abs(w).sum() + C * weights @ np.maximum(1 - signs * (Z @ w + b), 0)
        assert value == pytest.approx(cold_optimum(Z, signs, C * weights), rel=1e-4)


def test_miles_is_optimal_and_sparse_on_musk1(musk1):
    model = MILES(C=4, gamma=1).fit(musk1.bags, musk1.y)
    signs, squared = 2.0 * musk1.y - 1, least(musk1.bags, np.vstack(musk1.bags))
    slack = np.maximum(1 - signs * model.decision_function(musk1.bags), 0)
    Z = np.exp(-squared / np.median(squared[squared > 0]))
    value = np.abs(model._head.coef).sum() + 4 * slack.sum()
    assert value == pytest.approx(cold_optimum(Z, signs, np.full(len(Z), 4.0)), rel=1e-6)
    assert len(model.prototypes_) < len(musk1.bags)


def test_miles_embeds_as_pymiles_does(musk1):
    bags, y = musk1.bags[::3], musk1.y[::3]
    model = MILES(gamma=4, classifier=DummyClassifier()).fit(bags, y)
    theirs = embed_all_bags(np.vstack(bags), bags, sigma=np.sqrt(model.scale_ / 4))
    np.testing.assert_allclose(model.transform(bags), theirs.T, rtol=1e-9)


def test_miles_inner_folds_see_only_their_own_instances(monkeypatch):
    bags, y = make_bags(20, bag_size=3, random_state=0)
    shapes, path = [], MILES._path
    monkeypatch.setattr(
        MILES, "_path", lambda s, Z, *rest: shapes.append(Z.shape) or path(s, Z, *rest)
    )
    MILES(gamma=1).fit(bags, y)
    assert shapes == [(10, 30), (10, 30), (20, 60)]


def test_miles_finds_the_witness():
    train, test = planted_bags(0)
    right, found = hits(MILES(random_state=0).fit(*train[:2]), test)
    assert right.mean() > 0.9
    assert np.mean(found) >= 0.9


@given(st.integers(0, 2**32 - 1))
def test_the_squared_hinge_solution_has_no_gradient(seed):
    rng = np.random.default_rng(seed)
    Z, signs, weights = (
        rng.uniform(size=(25, 8)),
        rng.choice([-1.0, 1], (1, 25)),
        rng.uniform(1, 2, 25),
    )
    path = squared_hinge_path(Z, signs, weights, np.array(PAPER_GRID))
    for C, w in zip(PAPER_GRID, path[:, 0], strict=True):

        def objective(w, C=C):
            return w @ w / 2 + C * weights @ np.maximum(1 - signs[0] * (Z @ w), 0) ** 2

        assert np.abs(approx_fprime(w, objective)).max() < 1e-5 * max(C, 1)


def slow_milis(bags, y, C, gamma, rounds, fit_intercept):
    X, signs = np.vstack(bags), 2 * y - 1
    squared = least(bags, X)
    gamma /= np.median(squared[squared > 0])
    negatives = np.vstack([bag for bag, label in zip(bags, y, strict=True) if not label])
    chosen = []
    for bag, label in zip(bags, y, strict=True):
        nearest = np.sort(cdist(bag, negatives, "sqeuclidean"))[:, 1 - label :][:, :10]
        density = logsumexp(-gamma * nearest, axis=1)
        chosen.append(density.argmin() if label else density.argmax())

    def embed(choice):
        return np.exp(-gamma * least(bags, [bag[j] for bag, j in zip(bags, choice, strict=True)]))

    def losses(choice):
        return np.maximum(1 - signs * svm.decision_function(embed(choice)), 0) ** 2

    svm = LinearSVC(C=C, fit_intercept=fit_intercept, tol=1e-10, max_iter=10**6)
    for _ in range(rounds):
        svm.fit(embed(chosen), y)
        for k, bag in enumerate(bags):
            if losses(chosen)[k] == 0:
                continue
            for j in range(len(bag)):
                trial = [*chosen[:k], j, *chosen[k + 1 :]]
                if losses(trial).sum() < losses(chosen).sum():
                    chosen = trial
    return chosen, svm.fit(embed(chosen), y).decision_function(embed(chosen))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_iter", [0, 30])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_milis_equals_the_slow_version(seed, max_iter, fit_intercept):
    bags, y = make_bags(16, bag_size=(2, 5), n_features=3, separation=2, random_state=seed)
    model = MILIS(C=4, gamma=1, max_iter=max_iter, fit_intercept=fit_intercept).fit(bags, y)
    chosen, decisions = slow_milis(bags, y, 4, 1, model.n_iter_, fit_intercept)
    assert model.prototype_indices_[:, 1].tolist() == chosen
    np.testing.assert_allclose(model.decision_function(bags), decisions, atol=1e-4)
    assert (chosen != slow_milis(bags, y, 4, 1, 0, fit_intercept)[0]) == (max_iter > 0)


def test_milis_warns_when_cut_short():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        MILIS(C=4, gamma=1, max_iter=1).fit(*make_bags(40, separation=2, random_state=0))
