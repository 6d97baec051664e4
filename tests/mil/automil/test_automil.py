"""AutoMIL: its closed forms against real refits, and its promises on data with a known truth."""

from functools import cache

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from mil import AutoMILClassifier, AutoMILRegressor
from mil._packed import PackedBags
from mil.automil import _task
from mil.automil._blend import VIEWS
from mil.automil._combine import calibrate
from mil.automil._instances import Batch, prepare
from mil.automil._task import Task, draw_sample
from mil.datasets import make_bags
from mil.numerics.leave_out import fit_basis, ridge_path

ALL_BAGS, ALL_Y = make_bags(560, separation=2.5, positive_rate=0.3, random_state=0)
BAGS, Y, NEW, NEW_Y = ALL_BAGS[:60], ALL_Y[:60], ALL_BAGS[60:], ALL_Y[60:]


@cache
def fitted():
    return AutoMILClassifier(random_state=0).fit(BAGS, Y)


def task_of(y, groups=None):
    groups = np.arange(len(y)) if groups is None else groups
    return Task(2.0 * y[:, None] - 1, y, np.ones(len(y)), groups)


@pytest.mark.parametrize("n_centres", [40, 12])
@pytest.mark.parametrize("sizes", [[1] * 40, [1, 1, 2, 2, 3, 4, 4, 23]], ids=["alone", "groups"])
def test_closed_form_equals_refitting_without_each_group(n_centres, sizes):
    rng = np.random.default_rng(0)
    X, as_new, targets = (
        rng.normal(size=(40, 6)),
        rng.normal(size=(40, 6)),
        rng.normal(size=(40, 2)),
    )
    weights, penalties = rng.uniform(0.2, 3, 40), np.array([0.01, 5])
    groups, centres = rng.permutation(np.repeat(range(len(sizes)), sizes)), np.arange(n_centres)
    kernel = lambda rows: rows @ X[centres].T  # noqa: E731
    basis = fit_basis(kernel(X), centres, weights)
    features = basis.features(kernel(X)), basis.features(kernel(as_new))
    coefs, held_out = ridge_path(*features, basis.spectrum, targets, weights, groups, penalties)
    for i, penalty in enumerate(penalties):
        whole = Ridge(penalty).fit(X, targets, weights)
        np.testing.assert_allclose(features[1] @ coefs[i], whole.predict(as_new), atol=1e-8)
        for out in groups == np.unique(groups)[:, None]:
            refit = Ridge(penalty).fit(X[~out], targets[~out], weights[~out])
            np.testing.assert_allclose(held_out[i, out], refit.predict(as_new[out]), atol=1e-8)


def test_nearest_distances_equal_a_slow_version(monkeypatch):
    monkeypatch.setattr("mil.automil._kernel_views._PENALTIES", np.array([0.1]))
    groups = np.arange(20) // 2
    bags, task = PackedBags(BAGS[:20]), task_of(Y[:20], groups)
    training = prepare(bags, task, np.random.default_rng(0))
    space, view = training.sample.space, VIEWS["nearest distances"]()
    held_out = view.fit(view.describe(Batch(bags, space)), training)

    Z = np.array([cdist(space.range(bag), space.landmarks.T).min(axis=0) for bag in BAGS[:20]])
    squared = cdist(Z, Z, "sqeuclidean")
    gamma = 0.5 / np.median(squared[squared > 0])
    K = np.exp(-gamma * squared)
    for i, group in enumerate(groups):
        rest, foreign = groups != group, training.landmark_groups != group
        assert not Z[groups == group][:, ~foreign].min(axis=0).any()  # they are its own
        # Ridge regression with a free intercept, as one linear system.
        system = np.ones((19, 19))
        system[:18, :18] = K[rest][:, rest] + 0.1 * (1 - K.mean()) * np.eye(18)
        system[18, 18] = 0
        solution = np.linalg.solve(system, np.r_[task.targets[rest, 0], 0])
        row = np.square(Z[rest] - Z[i])[:, foreign].mean(axis=1) * Z.shape[1]
        assert held_out[i, 0] == pytest.approx(np.r_[np.exp(-gamma * row), 1] @ solution, abs=1e-6)


@pytest.mark.parametrize("name", ["pooled forest", "instance forest", "linear witness"])
def test_a_groups_labels_do_not_reach_its_own_description(name, monkeypatch):
    groups, bags = np.arange(30) // 3, PackedBags(BAGS[:30])
    monkeypatch.setattr(Task, "folds", lambda task, n, rng: rng.permutation(10)[groups] % n)
    monkeypatch.setattr(VIEWS[name], "n_rounds", 1)
    described = []
    for flip in (False, True):
        targets = Y[:30] + 5.0 * flip * (groups == 0)
        task = Task(targets[:, None], None, np.ones(30), groups)
        training, view = prepare(bags, task, np.random.default_rng(0)), VIEWS[name]()
        view.learn(training, np.random.default_rng(0))
        described.append(view.describe(Batch(bags, training.sample.space, np.arange(30))))
    np.testing.assert_array_equal(described[0][:3], described[1][:3])
    assert not np.allclose(*described)


def test_folds_keep_groups_whole_and_spread_a_rare_class():
    groups, y = np.arange(60) // 2, (np.arange(60) >= 54).astype(int)
    folds = task_of(y, groups).folds(3, np.random.default_rng(0))
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert np.bincount(folds).tolist() == [20, 20, 20]
    assert np.bincount(folds[y == 1]).tolist() == [2, 2, 2]


def test_the_average_equals_a_slow_version():
    model, signs = fitted(), 2.0 * Y - 1
    outputs = np.column_stack(list(model.view_outputs_.values()))
    losses = np.array([np.mean(np.maximum(0, 1 - signs * view) ** 2) for view in outputs.T])
    merit = np.exp(-0.5 * np.sqrt(60) * (losses - losses.min()) / (losses.min() + 1e-3))
    stacked = lsq_linear(outputs - signs.mean(), signs - signs.mean(), (0, np.inf), "bvls").x
    weights = (merit / merit.sum() + stacked) / 2
    np.testing.assert_allclose(list(model.view_weights_.values()), weights, atol=1e-8)

    # The log-odds of held-out and new bags lie on one rising line in the weighted sum.
    line = np.polyfit(
        model._blend.held_out_sum[:, 0], np.diff(np.log(model.held_out_proba_))[:, 0], 1
    )
    new = model._blend.view_outputs(PackedBags(NEW[:9]))[..., 0]
    summed = signs.mean() + weights @ (new - signs.mean())
    assert line[0] > 0
    np.testing.assert_allclose(model.decision_function(NEW[:9]), np.polyval(line, summed))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_calibration_recovers_a_logistic_model(n_classes):
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(6000, n_classes))
    codes = np.argmax(1.5 * outputs + np.arange(n_classes) + rng.gumbel(size=outputs.shape), axis=1)
    outputs = np.diff(outputs) if n_classes == 2 else outputs
    slope, intercepts = calibrate(outputs, Task(outputs, codes, np.ones(6000), np.arange(6000)))
    assert slope == pytest.approx(1.5, abs=0.1)
    if n_classes == 2:
        plain = LogisticRegression(C=1e9).fit(outputs, codes)
        np.testing.assert_allclose([[slope], intercepts], [*plain.coef_, plain.intercept_], 0.01)
    else:
        np.testing.assert_allclose(np.diff(intercepts), 1, atol=0.15)


def test_probabilities_beat_a_constant_and_have_the_right_mean():
    shares = fitted().predict_proba(NEW)[:, 1]
    np.testing.assert_allclose(shares, expit(fitted().decision_function(NEW)))
    assert shares.mean() == pytest.approx(NEW_Y.mean(), abs=0.08)
    assert np.mean((shares - NEW_Y) ** 2) < 0.7 * NEW_Y.var()


def test_groups_expose_a_label_that_only_the_group_predicts():
    rng = np.random.default_rng(0)
    groups = np.arange(120) // 4
    offsets, y = 3 * rng.normal(size=(30, 10)), groups % 2
    bags = [offsets[group] + rng.normal(size=(4, 10)) for group in groups]
    blind, told = (AutoMILClassifier(random_state=0).fit(bags, y, g) for g in (None, groups))
    assert np.mean((blind.held_out_proba_[:, 1] - y) ** 2) < 0.02
    assert np.mean((told.held_out_proba_[:, 1] - y) ** 2) > 0.17  # a constant scores 0.25


def test_units_and_threads_change_nothing():
    factors = 2.0 ** np.array([-40, 0, 3, 20, 60])
    model = AutoMILClassifier(n_jobs=2, random_state=0).fit([bag * factors for bag in BAGS], Y)
    outputs = model.decision_function([bag * factors for bag in NEW[:20]])
    np.testing.assert_allclose(outputs, fitted().decision_function(NEW[:20]), atol=1e-6)


def test_class_weight_multiplies_the_odds():
    for class_weight, odds in [({1: 4}, 4), ("balanced", np.sum(Y == 0) / np.sum(Y == 1))]:
        model = AutoMILClassifier(class_weight=class_weight, random_state=0).fit(BAGS, Y)
        expected = fitted().decision_function(NEW[:5]) + np.log(odds)
        np.testing.assert_allclose(model.decision_function(NEW[:5]), expected)


def test_a_bag_of_weight_zero_is_left_out():
    bags, y = [*BAGS, 1e6 * NEW[0], NEW[1]], np.r_[Y, 1, 0]
    model = AutoMILClassifier(random_state=0).fit(bags, y, sample_weight=np.r_[[7] * 60, 0, 0])
    np.testing.assert_allclose(model.predict_proba(NEW[:5]), fitted().predict_proba(NEW[:5]))
    np.testing.assert_allclose(model.held_out_proba_[-1:], model.predict_proba(NEW[1:2]))


def test_heavy_bags_decide():
    y = np.r_[Y[:30], 1 - Y[30:]]
    for heavy_half, sign in [(np.arange(60) < 30, 1), (np.arange(60) >= 30, -1)]:
        model = AutoMILClassifier(random_state=0).fit(BAGS, y, sample_weight=0.01 + heavy_half)
        assert roc_auc_score(NEW_Y, sign * model.decision_function(NEW)) > 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": [1, 2]}, "one number for each of the 60 bags"),
        ({"sample_weight": ["a"] * 60}, "one number for each"),
        ({"sample_weight": -np.ones(60)}, "not negative"),
        ({"sample_weight": np.full(60, np.nan)}, "finite"),
        ({"sample_weight": Y}, "every bag of class 0"),
        ({"groups": np.zeros(60)}, "group"),
    ],
)
def test_bad_arguments_of_fit(arguments, message):
    with pytest.raises(ValueError, match=message):
        AutoMILClassifier().fit(BAGS, Y, **arguments)


@pytest.mark.filterwarnings("ignore:.*for all 60 of its training bags")
def test_a_class_that_lies_in_one_group_is_named():
    with pytest.warns(UserWarning, match="Class 1 has a single group") as caught:
        AutoMILClassifier(random_state=0).fit(BAGS, Y, np.where(Y, -1, np.arange(60)))
    assert caught[0].filename == __file__


def test_a_lone_witness_survives_the_sample(monkeypatch):
    monkeypatch.setattr(_task, "MAX_SAMPLE_VALUES", 100 * _task.MIN_COLUMNS)
    arrays = [np.random.default_rng(n).normal(size=(n, 3)) for n in (4, 500, 900, 30)]
    arrays[2][77] = 9
    bags = PackedBags(arrays)
    sample, ranks = draw_sample(bags, bags.fit_scaling("standard"), np.random.default_rng(0))
    assert sample.sizes.tolist() == [4, 33, 33, 30]
    assert ranks[sample.stacked[:, 0] == 9].tolist() in ([0], [1])


def test_more_bags_than_fit_in_the_sample_and_a_rare_class(monkeypatch):
    monkeypatch.setattr("mil.automil._instances.MAX_SAMPLE_BAGS", 60)
    monkeypatch.setattr("mil.automil._blend.BATCH_VALUES", 5000)
    monkeypatch.setattr("mil.automil._kernel_views._BLOCK_BAGS", 250)
    monkeypatch.setattr(Task, "n_columns", 40)
    bags, y = make_bags(900, positive_rate=0.03, random_state=0)
    model = AutoMILClassifier(random_state=0).fit(bags[:600], y[:600])
    assert model.score(bags[600:], y[600:]) > 0.99  # a constant scores 0.97


def test_rare_witnesses_are_found_under_an_offset_for_each_bag():
    rng = np.random.default_rng(0)
    y = (np.arange(90) % 3 == 0).astype(int)
    bags = rng.normal(size=(90, 200, 40)) + 0.5 * rng.normal(size=(90, 1, 40))
    bags[y == 1, :4] += 7 / np.sqrt(40)
    model = AutoMILClassifier(random_state=0).fit(bags[:60], y[:60])
    assert model.score(bags[60:], y[60:]) >= 0.9
    assert all(scores.argmax() < 4 for scores in model.explain(bags[60::3]))


@pytest.mark.parametrize("pool", [np.sum, np.mean, np.max])
def test_regression_and_its_intervals(pool):
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(size, 3)) for size in rng.integers(2, 10, 500)]
    y = np.array([pool(bag[:, 0] + np.abs(bag[:, 1])) for bag in bags])
    y = 1e9 + 1e3 * (y + 0.2 * y.std() * rng.normal(size=500))
    model = AutoMILRegressor(random_state=0).fit(bags[:150], y[:150])
    low, high = model.predict_interval(bags[150:], coverage=0.8).T
    assert model.score(bags[150:], y[150:]) > 0.75
    assert np.mean((low < y[150:]) & (y[150:] < high)) == pytest.approx(0.8, abs=0.08)


def test_an_interval_needs_enough_bags():
    y = np.arange(9.0)
    model = AutoMILRegressor(random_state=0).fit(BAGS[:9], y)
    width = np.diff(model.predict_interval(NEW[:1], coverage=0.9)).item()
    assert width == pytest.approx(2 * np.abs(model.held_out_predictions_ - y).max())
    with pytest.raises(ValueError, match=r"9 training bags support a coverage of at most 0\.9\."):
        model.predict_interval(NEW[:1], coverage=0.95)
    with pytest.raises(ValueError, match="coverage must"):
        model.predict_interval(NEW[:1], coverage=90)


def test_a_constant_label_is_predicted():
    assert AutoMILRegressor().fit(BAGS[:7], [0.1] * 7).predict(NEW[:2]).tolist() == [0.1, 0.1]


def test_a_view_that_has_learnt_nothing_has_no_weight():
    bags, y = make_bags(30, n_features=20, separation=3, random_state=1)
    model = AutoMILClassifier(random_state=0).fit(bags, y)
    says_nothing = np.ptp(model._blend.view_outputs(PackedBags(bags))[..., 0], axis=1) == 0
    assert says_nothing.any() and not says_nothing.all()
    np.testing.assert_array_equal(np.array([*model.view_weights_.values()]) == 0, says_nothing)
