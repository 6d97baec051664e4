"""BP-MIP against gradient descent on finite differences."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score

from mil import BPMIPClassifier, BPMIPRegressor
from mil.datasets import make_bags
from mil.numerics.backprop import _squash, train_epoch

BAGS, Y = make_bags(30, bag_size=(1, 8), n_features=3, separation=4, random_state=0)


def unpack(weights):
    return weights[:12].reshape(3, 4), weights[12:16], weights[16:]


def output(weights, bag):
    W, b, v = unpack(weights)
    return expit(expit(bag @ W + b) @ v[:-1] + v[-1]).max()


def class_error(value, label):
    return 0.0 if (value >= 0.5) == label else (value - 0.5) ** 2 / 2


def squared_error(value, label):
    return (value - label) ** 2 / 2


@pytest.mark.parametrize(
    ("model", "error", "targets"),
    [
        (BPMIPClassifier(margin=0), class_error, Y),
        (BPMIPClassifier(), squared_error, Y),
        (BPMIPRegressor(), squared_error, 0.1 + 0.8 * Y),
    ],
)
@pytest.mark.parametrize("n_bags", [1, 31])
def test_an_epoch_follows_finite_differences(model, error, targets, n_bags):
    rng = np.random.default_rng(0)
    start = rng.normal(size=21).astype(np.float32)
    order = rng.permutation(30)
    wrong = next(i for i in order if error(output(start, BAGS[i]), targets[i]))
    order = np.r_[wrong, order][:n_bags]
    slow, total = start.astype(float), 0.0
    for i in order:
        total += error(output(slow, BAGS[i]), targets[i])
        up, down = (
            np.array([error(output(slow + h, BAGS[i]), targets[i]) for h in step * np.eye(21)])
            for step in (1e-6, -1e-6)
        )
        slow -= 2.0 * (up - down) / 2e-6

    fast, ((low, high),) = start.copy(), model._intervals(Y)
    X, offsets = np.vstack(BAGS, dtype=np.float32), np.cumsum([0, *map(len, BAGS)])
    assert train_epoch(X, offsets, order, low, high, 2.0, *unpack(fast)) == pytest.approx(
        total, 1e-3
    )
    assert np.abs(slow - start).max() > 1e-3
    np.testing.assert_allclose(fast - start, slow - start, rtol=1e-3, atol=1e-5)


def test_the_fast_sigmoid():
    z = np.r_[np.linspace(-40, 40, 10001), -np.inf, np.inf].astype(np.float32)
    expected = expit(z)
    _squash(z)
    np.testing.assert_allclose(z, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_search_scores_are_those_of_separate_fits():
    fixed = {"instance_scaling": None, "random_state": 0}
    y = np.arange(30.0) % 2  # both folds then have the same range of labels
    model = BPMIPRegressor(n_hidden=[2, 5], n_epochs=[20, 60], **fixed).fit(BAGS, y)
    for h, e in np.ndindex(2, 2):
        alone = BPMIPRegressor(n_hidden=model.n_hidden[h], n_epochs=model.n_epochs[e], **fixed)
        predicted = cross_val_predict(alone, BAGS, y, cv=model._inner_splits(y))
        assert model._search.scores[h, e] == pytest.approx(-np.sum((predicted - y) ** 2), 1e-5)


@pytest.mark.filterwarnings("error")
def test_labels_of_any_range():
    y = np.array([bag[:, 0].max() for bag in BAGS])
    small, large = (
        BPMIPRegressor(n_hidden=20, n_epochs=500, random_state=0).fit(BAGS, labels).predict(BAGS)
        for labels in (y, 1e6 * y - 1e9)
    )
    np.testing.assert_allclose((large + 1e9) / 1e6, small, atol=1e-3)
    assert np.mean((small - y) ** 2) < 0.2 * y.var()
    constant = BPMIPRegressor(n_hidden=2, n_epochs=5, random_state=0).fit(BAGS, np.full(30, 7.0))
    np.testing.assert_array_equal(constant.predict(BAGS), 7)


def test_stops_once_every_bag_is_right():
    bags, y = [[[-1.0]], [[1.0]]], [0, 1]
    model = BPMIPClassifier(n_hidden=5, n_epochs=5000, learning_rate=10, margin=0, random_state=0)
    model.fit(bags, y)
    assert model.n_iter_ < 5000 and model.score(bags, y) == 1


def test_warns_when_it_learns_nothing():
    with pytest.warns(ConvergenceWarning, match="change learning_rate"):
        BPMIPRegressor(n_hidden=20, n_epochs=10, learning_rate=1e4, random_state=0).fit(BAGS, Y)


@pytest.mark.filterwarnings("error")
def test_beats_chance_on_raw_musk1(musk1):
    model, folds = BPMIPClassifier(random_state=0), StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(model, musk1.bags, musk1.y, cv=folds).mean() > 0.7


def test_beats_a_constant_on_lennard_jones(load_fetched):
    data, folds = load_fetched("lj-80.166.1"), KFold(3, shuffle=True, random_state=0)
    predicted = cross_val_predict(BPMIPRegressor(random_state=0), data.bags, data.y, cv=folds)
    assert np.mean((predicted - data.y) ** 2) < 0.8 * data.y.var()
