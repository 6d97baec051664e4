"""The saved model's probabilities and threshold."""

import numpy as np
import pandas as pd
import pytest
from report_runs import BAGS, IDS, Y, rows, run
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from mil.datasets import Dataset, make_bags
from mil.evaluation._methods import CLASSIFIERS
from milbook.own_data import calibration, fitted, methods, outcomes


def test_two_classes_get_the_logistic_regression_of_platts_targets():
    rng = np.random.default_rng(0)
    y = (rng.random(200) < 0.15).astype(int)
    scores = 50 + 7 * (rng.normal(size=200) + 2 * y)
    target = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / (200 - y.sum() + 2))
    slow = LogisticRegression(C=1e9, tol=1e-10, max_iter=1000)
    slow.fit(np.r_[scores, scores][:, None], np.arange(400) < 200, np.r_[target, 1 - target])
    shares = calibration.calibrate(scores, y)(scores)
    np.testing.assert_allclose(shares, slow.predict_proba(scores[:, None]), atol=1e-3)


def test_each_of_several_classes_averages_its_share():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 600, p=[0.7, 0.2, 0.1])
    scores = rng.normal(size=(600, 3)) + np.eye(3)[y]
    shares = calibration.calibrate(scores, y)(scores)
    np.testing.assert_allclose(shares.mean(axis=0), np.bincount(y) / 600, atol=0.002)


def test_scores_that_point_the_wrong_way_keep_their_order_and_say_nothing():
    scores = np.linspace(-1, 1, 40)
    shares = calibration.calibrate(scores, (scores < -0.5).astype(int))(scores)[:, 1]
    assert (np.diff(shares) > 0).all()
    np.testing.assert_allclose(shares, 0.25, atol=0.02)


def test_the_threshold_keeps_its_promise_on_new_bags():
    rng, found = np.random.default_rng(0), []
    truth = np.arange(87) < 29
    for _ in range(300):
        held = pd.DataFrame({"truth": truth, "score": rng.normal(size=87) + truth, "repeat": 0})
        found.append(np.mean(rng.normal(1, 1, 500) >= calibration.threshold_for(0.9, held, True)))
    assert 0.9 <= np.mean(found) <= 0.92


def test_a_folds_threshold_comes_from_the_other_folds():
    held = pd.DataFrame(
        {"truth": [0, 1] * 3, "score": [0, 9, 0, 8, 0, 1], "fold": [0, 0, 1, 1, 2, 2], "repeat": 0}
    )
    assert calibration.found_at(1, held, 1).tolist() == [False, True, False, True, False, False]


def test_copies_of_a_bag_in_one_group_do_not_narrow_an_interval():
    correct = pd.Series(np.arange(20) < 17)
    exact = binomtest(17, 20).proportion_ci()
    expected = pytest.approx([85, 100 * exact.low, 100 * exact.high])
    assert outcomes.share_with_interval(correct, pd.DataFrame({"bag": range(20)})) == expected
    copies = pd.DataFrame({"bag": range(100), "group": np.repeat(range(20), 5)})
    assert outcomes.share_with_interval(correct.repeat(5), copies) == expected


def test_a_threshold_moves_only_if_that_helps():
    truth = np.arange(60) % 5 == 0
    held = pd.DataFrame({"truth": truth, "fold": np.arange(60) % 3, "repeat": 0})
    low = held.assign(score=np.where(truth, -0.2, -0.4))
    assert calibration.worth_moving(low, True)
    assert calibration.threshold_for(None, low, True) == pytest.approx(-0.3)
    assert not calibration.worth_moving(held.assign(score=np.where(truth, 0.4, -0.1)), True)


@pytest.mark.parametrize("name", ["MILES", "MILPIS", "ELM-MIL", "MInD", "C4.5"])
def test_the_chosen_settings_give_the_same_model_without_a_search(name):
    data = Dataset(BAGS[:24], np.array(["normal", "cancer"])[Y[:24]], np.array(IDS[:24]))
    model = methods.fair(CLASSIFIERS[name](random_state=0), data.bags, "balanced")
    first = fitted.fit(model, data)
    if (settled := fitted.with_chosen_settings(first)) is None:
        assert getattr(first, "_search", None) is None
        return
    second = fitted.fit(settled, data)
    np.testing.assert_array_equal(second.predict(BAGS), first.predict(BAGS))
    assert fitted.with_chosen_settings(second) is None


@pytest.mark.parametrize("positive", [0, 1])
def test_a_rare_class_keeps_its_share_and_is_found_as_often_as_asked(positive, tmp_path, cache):
    bags, y = make_bags(900, n_features=3, separation=2, positive_rate=0.2, random_state=3)
    labels = y if positive else 1 - y
    rows(labels[:150], bags[:150], range(150)).to_csv(path := tmp_path / "t.csv", index=False)
    model = run("model", path=str(path), methods="MILD", pos_label=positive, sensitivity=0.7).model
    shares, called = model.predict_proba(bags[150:])[:, positive], model.predict(bags[150:])
    assert shares.mean() == pytest.approx(0.2, abs=0.05)
    assert np.mean(called[y[150:] == 1] == positive) == pytest.approx(0.7, abs=0.15)
    np.testing.assert_array_equal(called == positive, shares >= model.threshold)
