"""SetKernelSVM and MIGraph against their formulas, written out pair by pair."""

import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from mil import BagScaler, MIGraph, SetKernelSVM
from mil.datasets import load, make_bags
from mil.numerics import set_kernels

both = pytest.mark.parametrize("kind", [SetKernelSVM, MIGraph])
BAGS, Y = make_bags(36, bag_size=(1, 9), n_features=3, separation=2, random_state=0)
TRAIN, TRAIN_Y, NEW = BAGS[:28], Y[:28], BAGS[28:]


def slow_kernel(kind, gamma, rows):
    """The kernel between `rows` and the training bags."""
    X = np.vstack(TRAIN)
    unit = np.mean(np.sum((X[:, None] - X) ** 2, axis=2))

    def k(A, B):
        return np.exp(-gamma * np.sum((A[:, None] - B) ** 2, axis=2) / unit)

    def weights(bag):
        if kind is SetKernelSVM or len(bag) < 3:
            return np.ones(len(bag))
        distances = 1 - k(bag, bag)
        delta = np.mean([distances[pair] for pair in permutations(range(len(bag)), 2)])
        return 1 / np.sum(distances < delta, axis=1)

    def normalised(A, a, B, b):
        return a @ k(A, B) @ b / np.sqrt((a @ k(A, A) @ a) * (b @ k(B, B) @ b))

    columns = [(B, weights(B)) for B in TRAIN]
    return np.array(
        [[normalised(A, a, *B) for B in columns] for A, a in ((A, weights(A)) for A in rows)]
    )


@both
@pytest.mark.parametrize("tile", [7, set_kernels.TILE])  # the small one cuts through bags
def test_agrees_with_an_svm_on_the_slow_kernel(kind, tile, monkeypatch):
    monkeypatch.setattr(set_kernels, "TILE", tile)
    model = kind(C=10, gamma=2, instance_scaling=None, class_weight={0: 1, 1: 3})
    svm = SVC(C=10, kernel="precomputed", class_weight={0: 1, 1: 3}, tol=1e-8)
    svm.fit(slow_kernel(kind, 2, TRAIN), TRAIN_Y)
    np.testing.assert_allclose(
        model.fit(TRAIN, TRAIN_Y).decision_function(NEW),
        svm.decision_function(slow_kernel(kind, 2, NEW)),
        atol=1e-4,
    )


@both
def test_the_search_agrees_with_grid_search(kind):
    model = kind(instance_scaling=None, random_state=0).fit(TRAIN, TRAIN_Y)
    splits = model._inner_splits(TRAIN_Y)
    for g, gamma in enumerate(model.gamma):
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": model.C}, cv=splits)
        search.fit(slow_kernel(kind, gamma, TRAIN), TRAIN_Y)
        expected = search.cv_results_["mean_test_score"] * len(TRAIN)
        np.testing.assert_allclose(model._search.scores[:, g], expected)


def test_links_worked_by_hand():
    # Three close instances and a far one: the mean kernel is just under a half.
    links = set_kernels.count_links(np.array([[0.0], [0.1], [0.2], [9.0]]), np.ones(1))
    assert links.tolist() == [[3, 3, 3, 1]]
    assert set_kernels.count_links(np.eye(7) * 0.3, np.ones(1)).tolist() == [[1] * 7]
    assert set_kernels.count_links(np.ones((1, 2)), np.ones(1)).tolist() == [[1]]


@both
def test_the_unit_of_the_features_does_not_matter(kind):
    def decisions(factor):
        model = kind(instance_scaling=None, random_state=0)
        model.fit([bag * factor for bag in TRAIN], TRAIN_Y)
        return model.decision_function([bag * factor for bag in NEW])

    np.testing.assert_allclose(decisions(1e6), decisions(1e-6), atol=1e-4)


@both
def test_weighting_a_rare_class_raises_its_recall(kind):
    bags, y = make_bags(700, bag_size=4, n_features=3, separation=2, random_state=0)
    train = np.r_[np.flatnonzero(y[:400] == 0), np.flatnonzero(y[:400] == 1)[:25]]

    def recall(class_weight):
        model = kind(C=3, gamma=2, class_weight=class_weight)
        model.fit([bags[i] for i in train], y[train])
        return recall_score(y[400:], model.predict(bags[400:]))

    assert recall("balanced") > recall(None) + 0.15


@both
def test_the_instances_kernel_is_never_held_whole(kind):
    rng = np.random.default_rng(0)
    bags = [rng.normal(label, size=(1500, 2)) for label in (0, 3)]
    kind(C=1, gamma=1).fit(TRAIN, TRAIN_Y)  # compiling takes memory too
    tracemalloc.start()
    kind(C=1, gamma=1).fit(bags, [0, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500**2 / 2


@both
def test_musk1(kind):
    data, model = load("musk1"), make_pipeline(BagScaler(), kind(random_state=0))
    cv = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(model, data.bags, data.y, cv=cv).mean() >= 0.84
