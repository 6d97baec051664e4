import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import Ridge

from mil import BagScaler, ELMMILClassifier, ELMMILRegressor, elm
from mil._checks import check_bags
from mil._search import PAPER_GRID
from mil.datasets import make_bags, make_lennard_jones
from mil.numerics.ridge import ridge_path
from milbook import variants

RAW, Y = make_bags(40, separation=3, random_state=0)
BAGS = BagScaler().fit_transform(RAW)


def slow_elm(model, bags, targets, new, C, n_hidden):
    """The paper's four steps, on the model's own random draws."""
    layer, beta = model._draw(check_bags(BAGS), n_hidden)

    def h(X):
        if model.activation == "sigmoid":
            return expit(X @ layer.a.T + layer.b)
        return np.exp(-layer.b * cdist(X, layer.a, "sqeuclidean"))

    for _ in range(model.n_passes):
        H = h(np.array([bag[np.argmax(h(bag) @ beta)] for bag in bags]))
        beta = np.linalg.inv(np.eye(n_hidden) / C + H.T @ H) @ H.T @ targets
    return np.array([np.max(h(bag) @ beta) for bag in new])


@pytest.mark.parametrize("activation", ["sigmoid", "gaussian"])
@pytest.mark.parametrize("n_passes", [1, 3])
def test_search_and_fit_equal_the_slow_version(activation, n_passes):
    Cs, sizes = (0.25, 4, 64), (5, 60)
    model = ELMMILClassifier(
        C=Cs, n_hidden=sizes, activation=activation, n_passes=n_passes, random_state=0
    )
    model.fit(RAW, Y)
    scores = np.zeros((3, 2))
    for train, held in model._inner_splits(Y):
        for c, s in np.ndindex(3, 2):
            outputs = slow_elm(model, [BAGS[i] for i in train], Y[train], BAGS, Cs[c], sizes[s])
            scores[c, s] += np.sum(((outputs > 0.5) == Y)[held])
    np.testing.assert_array_equal(model._search.scores, scores)
    expected = slow_elm(model, BAGS, Y, BAGS, model.C_, model.n_hidden_) - 0.5
    np.testing.assert_allclose(model.decision_function(RAW), expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_one_factorisation_serves_every_c(shape):
    rng = np.random.default_rng(0)
    H, targets = rng.uniform(size=shape), rng.standard_normal((shape[0], 2))
    path = ridge_path(H, targets, np.array(PAPER_GRID))
    for c, C in enumerate(PAPER_GRID):
        expected = Ridge(alpha=1 / C, fit_intercept=False).fit(H, targets).coef_.T
        np.testing.assert_allclose(path[:, c], expected, atol=1e-9)


def test_streaming_changes_nothing(monkeypatch):
    model = ELMMILClassifier(n_hidden=(10, 20), n_passes=2, random_state=0)
    expected = model.fit(RAW, Y).decision_function(RAW)
    monkeypatch.setattr(elm, "_VALUES_AT_ONCE", 500)
    np.testing.assert_allclose(model.fit(RAW, Y).decision_function(RAW), expected, atol=1e-9)


def test_the_regressor_follows_the_labels_units():
    bags, y = make_lennard_jones(60, random_state=0)
    model = ELMMILRegressor(random_state=0)
    expected = 1000 * model.fit(bags, y).predict(bags) - 5
    np.testing.assert_allclose(model.fit(bags, 1000 * y - 5).predict(bags), expected, atol=1e-6)


def test_readings_differ_only_where_they_say():
    def decide(kind, bags):
        return kind(C=4, n_hidden=20, random_state=0).fit(bags, Y).decision_function(bags)

    single = [bag[:1] for bag in RAW]
    for kind in (variants.RandomWinner, variants.WinnerByLabel, variants.WinnerAtTestTime):
        np.testing.assert_allclose(decide(kind, single), decide(ELMMILClassifier, single))
        assert not np.allclose(decide(kind, RAW), decide(ELMMILClassifier, RAW))
    plain = decide(ELMMILClassifier, RAW)
    assert (decide(variants.WinnerAtTestTime, RAW) <= plain + 1e-12).all()
    best = max(np.mean((plain > cut) == Y) for cut in plain)
    assert np.mean((decide(variants.FittedThreshold, RAW) > 0) == Y) == best
