"""The single-instance wrapper against its classifier, fitted directly."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from mil import SingleInstanceClassifier
from mil.datasets import make_bags

BAGS, Y = make_bags(60, bag_size=(2, 6), n_features=3, separation=4, random_state=0)
X, LABELS = np.vstack(BAGS), np.repeat(Y, [len(bag) for bag in BAGS])


class PredictsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.model_ = np.unique(y), GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.parametrize(
    ("kind", "score"),
    [
        (LogisticRegression, lambda model, bag: model.decision_function(bag)),
        (GaussianNB, lambda model, bag: 2 * model.predict_proba(bag)[:, 1] - 1),
        (PredictsOnly, lambda model, bag: 2 * model.predict(bag) - 1),
    ],
)
def test_a_bag_scores_as_its_best_instance(kind, score):
    direct, model = kind().fit(X, LABELS), SingleInstanceClassifier(classifier=kind()).fit(BAGS, Y)
    expected = [score(direct, bag).max() for bag in BAGS]
    np.testing.assert_allclose(model.decision_function(BAGS), expected, atol=1e-12)
    assert model.predict(BAGS).tolist() == [direct.predict(bag).max() for bag in BAGS]
    assert not hasattr(model.classifier, "classes_") and not hasattr(model, "max_depth_")


def test_one_tree_scores_every_depth():
    bags = [bag[:, :1] for bag in BAGS]  # no ties between features for the tree to break at random
    model = SingleInstanceClassifier(random_state=0).fit(bags, Y)
    assert model.estimators_[0].criterion == "entropy"
    for depth, score in zip(model.max_depth, model._search.scores, strict=True):
        alone = SingleInstanceClassifier(max_depth=depth)
        assert score == (cross_val_predict(alone, bags, Y, cv=model._inner_splits(Y)) == Y).sum()


def test_a_nested_classifier_is_seeded_and_cannot_write_to_the_bags():
    classifier = make_pipeline(StandardScaler(copy=False), ExtraTreeClassifier(max_depth=3))
    bag = X.copy()
    first, second = (
        SingleInstanceClassifier(classifier=classifier, random_state=0).fit(BAGS, Y).explain([bag])
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(bag, X)


@pytest.mark.parametrize("classifier", [LinearRegression(), GaussianNB])
def test_refuses_what_is_no_classifier(classifier):
    with pytest.raises(TypeError, match="scikit-learn classifier"):
        SingleInstanceClassifier(classifier=classifier).fit(BAGS, Y)


def test_beats_chance_on_raw_musk1(musk1):
    model = SingleInstanceClassifier(random_state=0)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(model, musk1.bags, musk1.y, cv=folds).mean() > 0.6


def test_a_value_beyond_single_precision_is_named_in_fit_and_compared_later():
    bags, y = [[[0.0], [1.0]], [[0.5]], [[7.0], [8.0]], [[9.0]]], [0, 0, 1, 1]
    with pytest.raises(ValueError, match="Feature 0 has values too large for a tree"):
        SingleInstanceClassifier().fit([*bags, [[1e60]]], [*y, 1])
    model = SingleInstanceClassifier(max_depth=1).fit(bags, y)
    assert model.predict([[[1e60]], [[-1e60]]]).tolist() == [1, 0]
