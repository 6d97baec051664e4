"""The two baselines that describe a bag as a whole, against slow and obvious versions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from mil import BagPooler, MInD
from mil.datasets import make_bags

BAGS, Y = make_bags(50, bag_size=(1, 7), separation=3, random_state=0)


def test_each_statistic_is_numpys(monkeypatch):
    monkeypatch.setattr("mil._packed.BATCH_VALUES", 60)
    names = ["median", "sum", "std", "min", "max", "mean"]
    bags = [bag + 1e6 for bag in BAGS]
    expected = [np.concatenate([getattr(np, name)(bag, axis=0) for name in names]) for bag in bags]
    np.testing.assert_allclose(BagPooler(names).fit_transform(bags), expected, rtol=1e-7)


def test_a_constant_feature_has_no_deviation():
    assert not BagPooler("std").fit_transform([np.full((n, 1), 0.1) for n in range(1, 30)]).any()


def test_columns_are_named():
    bags = [pd.DataFrame({"a": [0, 4], "b": [1, 1]})]
    pooled = BagPooler(["mean", "max"]).set_output(transform="pandas").fit_transform(bags)
    assert pooled.iloc[0].to_dict() == {"mean_a": 2, "mean_b": 1, "max_a": 4, "max_b": 1}


@pytest.mark.parametrize("statistics", [[], ["mean", "mean"], ["mode"], None, [["mean"]]])
def test_bad_statistics(statistics):
    with pytest.raises(ValueError, match="statistics must"):
        BagPooler(statistics).fit(BAGS)


def test_pooled_forest_learns():
    model = make_pipeline(BagPooler(), ExtraTreesClassifier(30, random_state=0))
    assert cross_val_score(model, BAGS, Y, cv=2).mean() > 0.7  # chance is 0.5


def test_mind_equals_its_definition():
    scaler = StandardScaler().fit(np.vstack(BAGS[:35]))
    scaled = [scaler.transform(bag) for bag in BAGS]
    Z = np.array(
        [[cdist(a, b, "sqeuclidean").min(axis=1).mean() for b in scaled[:35]] for a in scaled]
    )
    Z -= Z[:35].mean(axis=0)
    Z /= np.sqrt(np.mean(np.sum(Z[:35] ** 2, axis=1)))
    svm = LinearSVC(C=4, dual=False, tol=1e-12).fit(Z[:35], Y[:35])
    model = MInD(C=4).fit(BAGS[:35], Y[:35])
    np.testing.assert_allclose(
        model.decision_function(BAGS[35:]), svm.decision_function(Z[35:]), atol=1e-5
    )
