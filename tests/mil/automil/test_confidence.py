"""AutoMIL's probabilities and intervals by hand, what is held out, faint witnesses and blocks."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mil import AutoMILClassifier, AutoMILRegressor
from mil.automil._combine import calibrate, held_out_blend, merit_weights, stacked_weights
from mil.automil._fold_views import FoldView
from mil.automil._task import Task
from mil.datasets import make_bags
from mil.numerics import faint, witness
from mil.numerics.scaled import scaled_statistics

pytestmark = pytest.mark.filterwarnings("ignore:.*of its training bags")

BAGS, Y = make_bags(60, separation=3, random_state=0)


def regression(targets, weights=None, groups=None):
    n = len(targets)
    weights = np.ones(n) if weights is None else np.divide(weights, np.mean(weights))
    return Task(np.c_[targets], None, weights, np.arange(n) if groups is None else np.array(groups))


def test_effective_size_and_loss_by_hand():
    task = regression([0, 0, 0, 0], [1, 1, 2, 4], [0, 0, 1, 2])
    assert task.effective_size() == pytest.approx(8**2 / (4 + 4 + 16))
    assert task.loss(np.c_[[1, 0, 0, 2]]) == pytest.approx((1 + 4 * 4) / 8)


def test_merit_counts_groups_and_not_bags():
    outputs = np.array([1.0, 2.0])[:, None, None] * np.ones((8, 1))
    found = merit_weights(outputs, regression(np.zeros(8), groups=np.arange(8) // 2))
    assert found[1] / found[0] == pytest.approx(np.exp(-0.5 * 2 * 3 / 1.001))


def test_a_fold_has_no_say_in_its_own_blend():
    rng = np.random.default_rng(0)
    outputs, targets, folds = rng.normal(size=(3, 20, 1)), rng.normal(size=20), np.arange(20) % 4
    first, second = (
        held_out_blend(outputs, regression(targets + shift * (folds == 0)), folds)
        for shift in (0, 5)
    )
    np.testing.assert_allclose(first[folds == 0], second[folds == 0])
    assert not np.allclose(first, second)


def test_calibration_on_separated_classes_by_hand():
    codes = np.arange(64) % 2
    signs = np.c_[2.0 * codes - 1]
    for groups, count in ((np.arange(64), 32), (np.arange(64) % 8, 4)):
        slope, (intercept,) = calibrate(signs, Task(signs, codes, np.ones(64), groups))
        # The loss is flat where Platt's target and the prior on the slope balance.
        excess = expit(slope) - (count + 1) / (count + 2)
        assert intercept == pytest.approx(0, abs=1e-5)
        assert 2 * count * slope * excess == pytest.approx(1 - np.log(slope), abs=1e-4)


@pytest.mark.parametrize(
    ("bags", "arguments", "worth"),
    [
        (BAGS[:8] * 3, {}, "8"),
        (BAGS[:24], {"groups": np.arange(24) // 4}, "6"),
        (BAGS[:24], {"sample_weight": [100] * 4 + [1] * 20}, r"4\.4"),
    ],
)
def test_copies_groups_and_weights_limit_the_coverage(bags, arguments, worth):
    model = AutoMILRegressor(random_state=0).fit(bags, [b[:, 0].max() for b in bags], **arguments)
    assert model.predict_interval(BAGS[:1], coverage=0.8).shape == (1, 2)
    with pytest.raises(ValueError, match=f"make them worth {worth},"):
        model.predict_interval(BAGS[:1], coverage=0.9)


def test_the_half_width_is_a_weighted_quantile_by_hand():
    model, weights = AutoMILRegressor(), np.array([3, 1, 1, 1])
    model._centre, model._unit = 0.0, 1.0
    model._finish(np.c_[[2.0, -1, 4, 3]], regression(np.zeros(4), weights), np.arange(4))
    assert model._errors.tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(model._coverages, np.array([1, 4, 5, 6]) / 6 * 3 / 4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["copies", "groups", "weights"])
def test_intervals_cover_what_they_promise(kind):
    covered = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        centres = rng.normal(size=(240, 1, 4))
        labels = centres[:, 0, 0] + rng.normal(size=240)
        units = {"copies": np.arange(80) % 40, "groups": np.arange(72) % 12}.get(
            kind, np.arange(40)
        )
        spread = 0.3 * rng.normal(size=(320, 5, 4))
        bags = centres[units] + (spread[units] if kind == "copies" else spread[: len(units)])
        extra = {"groups": {"groups": units}, "weights": {"sample_weight": [30] * 10 + [1] * 30}}
        model = AutoMILRegressor(random_state=0).fit(bags, labels[units], **extra.get(kind, {}))
        low, high = model.predict_interval(centres[40:] + spread[120:]).T
        covered.append(np.mean((low <= labels[40:]) & (labels[40:] <= high)))
    assert np.mean(covered) >= 0.85, np.mean(covered)


def test_no_view_finds_a_rare_class_in_shuffled_labels():
    gaps = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(100) < 10)
        model = AutoMILClassifier(random_state=0).fit(rng.normal(size=(100, 10, 100)), y)
        gaps.append([view[y].mean() - view[~y].mean() for view in model.view_outputs_.values()])
    assert np.mean(gaps, axis=0).max() < 0.05


def test_the_witness_search_uses_only_a_folds_own_columns():
    X, offsets = np.random.default_rng(0).normal(size=(60, 3)), np.arange(0, 61, 3)
    columns = np.array([[True, False, True], [True] * 3])
    found = witness.witness_directions(X, offsets, np.c_[Y[:20]], np.ones((2, 20)), columns)
    assert ((found[..., 0] != 0) == columns.T).all()


@pytest.mark.parametrize("noise", ["normal", "correlated", "heavy"])
def test_faint_witnesses_are_found(noise):
    rng, y = np.random.default_rng(0), np.arange(100) % 4 == 0
    bags = rng.normal(size=(100, 300, 48))
    if noise == "heavy":
        bags /= np.sqrt(rng.chisquare(3, (100, 300, 1)))
    bags[y, :9] += 4 / np.sqrt(48)
    bags += 0.3 * rng.normal(size=(100, 1, 48))
    if noise == "correlated":
        bags = bags @ (np.linalg.qr(rng.normal(size=(48, 48)))[0] / np.arange(1, 49) ** 0.7).T
    model = AutoMILClassifier(random_state=0).fit(bags[:60], y[:60])
    assert max(model.view_weights_, key=model.view_weights_.get) == "faint witness"
    assert roc_auc_score(y[60:], model.decision_function(bags[60:])) > 0.95
    assert np.mean([scores.argmax() < 9 for scores in model.explain(bags[60::4])]) >= 0.8


def test_a_faint_direction_has_not_seen_its_fold():
    rng, folds = np.random.default_rng(0), np.arange(30) % 3
    X, targets = rng.normal(size=(1500, 3)), np.c_[np.arange(30) % 2 - 0.5]
    first, second = (
        faint.faint_directions(X, np.arange(0, 1501, 50), t, np.ones(30), folds)
        for t in (targets, np.where(folds[:, None] == 0, -targets, targets))
    )
    np.testing.assert_allclose(first[:, 0], second[:, 0])
    assert not np.allclose(first[:, 1], second[:, 1])


def test_pooled_statistics_equal_numpys():
    X, shift, factor = (
        np.random.default_rng(0).normal(size=(150, 2)),
        np.ones(2),
        np.array([2, 0.0]),
    )
    found = scaled_statistics(X, np.array([0, 1, 150]), shift, factor, 3.0)
    for statistics, bag in zip(found, np.split(np.clip((X - 1) * factor, -3, 3), [1]), strict=True):
        expected = [f(bag, axis=0) for f in (np.mean, np.max, np.min, np.std)]
        np.testing.assert_allclose(statistics, expected, atol=1e-12)


def test_blocks_and_later_constants_change_no_prediction(monkeypatch):
    model = AutoMILClassifier(random_state=0).fit(BAGS, Y)
    new = [np.vstack(BAGS[:9]), BAGS[9]]
    outputs, scores = model._blend.view_outputs(model._check_new_bags(new)), model.explain(new)
    saved = pickle.dumps(model)
    constants = ["_kernel_views._GAMMA", "_instances._FARTHEST", "_fold_views._Forest.n_folds"]
    for name in [*constants, "_fold_views.PooledForest.n_rounds", "_fold_views.witness.SHARPNESS"]:
        monkeypatch.setattr(f"mil.automil.{name}", 1)
    model = pickle.loads(saved)
    model._blend.batch_rows = 20
    np.testing.assert_allclose(model._blend.view_outputs(model._check_new_bags(new)), outputs, 1e-5)
    np.testing.assert_allclose(np.hstack(model.explain(new)), np.hstack(scores), atol=1e-6)


def test_the_soft_maximum_by_hand():
    found = witness.soft_maximum(np.log([[1.0], [3], [5]]), np.array([0, 2, 3]))
    np.testing.assert_allclose(np.exp(found), [[2], [5]])


def test_stacking_and_a_views_line_are_weighted_regressions():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 30))
    task = regression(x + noise, rng.uniform(0.1, 3, 30))
    slope, intercept = np.polyfit(x, x + noise, 1, w=np.sqrt(task.weights))
    view = FoldView()
    view._fit_line(x[:, None, None], task)
    np.testing.assert_allclose(view.predict(x[:, None, None])[:, 0], slope * x + intercept)
    centred = x - task.mean(x) + task.mean(task.targets)
    assert stacked_weights(centred[None, :, None], task) == pytest.approx(slope)
