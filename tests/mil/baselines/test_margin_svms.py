"""mi-SVM and MI-SVM against plain loops around scikit-learn's SVC and a general solver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from mil import BagMarginSVM, InstanceMarginSVM
from mil.datasets import make_bags
from mil.numerics.relabel import relabel
from mil.numerics.smo import solve

BAGS, Y = make_bags(40, bag_size=(2, 7), n_features=4, separation=3, random_state=0)


def slow_instance_margin(bags, y, svm):
    labels = [np.full(len(bag), label) for bag, label in zip(bags, y, strict=True)]
    for n_iter in range(1, 51):
        before = np.concatenate(labels)
        svm.fit(np.vstack(bags), before)
        for i in np.flatnonzero(y):
            scores = svm.decision_function(bags[i])
            labels[i] = (scores > 0).astype(int)
            if not labels[i].any():
                labels[i][scores.argmax()] = 1
        if np.array_equal(before, np.concatenate(labels)):
            return n_iter
    raise AssertionError("no convergence")


def bag_slack_svm(points, owners, signs, C, gamma):
    """The primal problem, with one slack a bag, by SciPy's general solver. Returns f."""
    n, m = len(points), len(signs)
    values, vectors = np.linalg.eigh(np.exp(-gamma * cdist(points, points, "sqeuclidean")))
    roots = np.sqrt(values.clip(1e-12))
    # The unknowns are the weights in the kernel's feature space, the intercept and the slacks.
    margins = np.c_[signs[owners, None] * np.c_[vectors * roots, np.ones(n)], np.eye(m)[owners]]
    found = minimize(
        lambda v: (v[:n] @ v[:n] / 2 + C * v[-m:].sum(), np.r_[v[:n], 0, np.full(m, C)]),
        np.r_[np.zeros(n + 1), np.ones(m)],
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * (n + 1) + [(0, None)] * m,
        constraints=LinearConstraint(margins, 1),
        options={"ftol": 1e-11, "maxiter": 500},
    ).x
    coef = vectors @ (found[:n] / roots)
    return lambda X: np.exp(-gamma * cdist(X, points, "sqeuclidean")) @ coef + found[n]


def slow_bag_margin(bags, y, C, gamma):
    points = [bag.mean(axis=0)[None] if label else bag for bag, label in zip(bags, y, strict=True)]
    for n_iter in range(1, 51):
        before = np.vstack(points)
        owners = np.repeat(np.arange(len(y)), list(map(len, points)))
        f = bag_slack_svm(before, owners, 2.0 * y - 1, C, gamma)
        for i in np.flatnonzero(y):
            points[i] = bags[i][[f(bags[i]).argmax()]]
        if np.array_equal(before, np.vstack(points)):
            return f, n_iter
    raise AssertionError("no convergence")


both = pytest.mark.parametrize("kind", [InstanceMarginSVM, BagMarginSVM])


def mean_squared_distance(bags):
    return cdist(np.vstack(bags), np.vstack(bags), "sqeuclidean").mean()


@pytest.mark.parametrize(("C", "gamma"), [(1, 0.5), (10, 0.5), (1, 2)])
@pytest.mark.parametrize("real", [False, True])
def test_mi_svm_on_instances_equals_a_loop_around_svc(C, gamma, real, musk1):
    bags, y = (musk1.bags, musk1.y) if real else (BAGS, Y)
    svm = SVC(C=C, gamma=gamma / mean_squared_distance(bags), tol=1e-6)
    n_iter = slow_instance_margin(bags, y, svm)
    model = InstanceMarginSVM(C=C, gamma=gamma).fit(bags, y)
    expected = svm.decision_function(np.vstack(bags))
    np.testing.assert_allclose(np.concatenate(model.explain(bags)), expected, atol=1e-3)
    assert model.n_iter_ == n_iter


@pytest.mark.parametrize(("C", "gamma"), [(1, 0.5), (10, 0.5), (1, 2), (100, 8)])
@pytest.mark.parametrize("real", [False, True])
def test_mi_svm_on_bags_equals_a_loop_around_a_general_solver(C, gamma, real, musk1):
    bags, y = (musk1.bags[2::4], musk1.y[2::4]) if real else (BAGS[:21], Y[:21])
    f, n_iter = slow_bag_margin(bags, y, C, gamma / mean_squared_distance(bags))
    model = BagMarginSVM(C=C, gamma=gamma).fit(bags, y)
    np.testing.assert_allclose(np.concatenate(model.explain(bags)), f(np.vstack(bags)), atol=1e-3)
    assert model.n_iter_ == n_iter


def test_a_bag_pays_once_however_often_its_instances_repeat():
    once, repeated = (
        BagMarginSVM(C=1, gamma=0.5).fit([np.tile(bag, (n, 1)) for bag in BAGS], Y) for n in (1, 5)
    )
    np.testing.assert_allclose(
        repeated.decision_function(BAGS), once.decision_function(BAGS), atol=1e-3
    )


@both
def test_search_scores_are_those_of_separate_fits(kind):
    model = kind(C=[1, 10], gamma=[0.5, 8], random_state=0).fit(BAGS, Y)
    expected = np.zeros((2, 2))
    for train, held in model._inner_splits(Y):
        bags = [BAGS[i] for i in train]
        ratio = mean_squared_distance(bags) / mean_squared_distance(BAGS)
        for c, g in np.ndindex(2, 2):
            alone = kind(C=model.C[c], gamma=model.gamma[g] * ratio).fit(bags, Y[train])
            expected[c, g] += (alone.predict([BAGS[i] for i in held]) == Y[held]).sum()
    np.testing.assert_array_equal(model._search.scores, expected)


@given(st.integers(0, 1000), st.sampled_from([0.1, 1.0, 100.0]))
def test_the_warm_start_is_feasible(seed, C):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(15, 2))
    K = np.exp(-cdist(X, X, "sqeuclidean")).astype(np.float32)
    old, new = (rng.permutation(np.r_[1.0, -1, rng.integers(-1, 2, 13)]) for _ in range(2))
    beta, residual = np.zeros(15), old.copy()
    solve(K, old, C * np.abs(old), beta, residual)
    relabel(K, old, new, C, beta, residual)
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    assert (beta * new >= 0).all() and (np.abs(beta) <= C * np.abs(new)).all()
    np.testing.assert_allclose(residual, new - K @ beta, atol=1e-9)


@both
def test_units_and_origin_do_not_matter(kind):
    moved = [bag * 1e6 + 1e12 for bag in BAGS]
    first, second = (kind(C=1, gamma=2).fit(b, Y).decision_function(b) for b in (BAGS, moved))
    np.testing.assert_allclose(first, second, atol=1e-3)


@both
def test_warns_when_cut_short(kind):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert kind(C=1, gamma=2, max_iter=1).fit(BAGS, Y).n_iter_ == 1


@both
def test_refuses_a_kernel_that_cannot_fit(kind):
    with pytest.raises(MemoryError, match="2,000,000 instances"):
        kind().fit([np.zeros((10**6, 1))] * 2, [0, 1])


@both
@pytest.mark.filterwarnings("error")
def test_beats_chance_on_raw_musk1(kind, musk1):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(kind(random_state=0), musk1.bags, musk1.y, cv=folds).mean() > 0.7
