import math

import numpy as np
import pytest
from bag_strategies import labelled_bags
from hypothesis import given
from scipy.spatial.distance import pdist
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from mil import MILPIS, BagScaler, closest_pairs
from mil._search import PAPER_GRID, Search
from mil.datasets import make_bags


def algorithm_1(bags):
    T = []
    for B in bags:
        d_min, t1, t2 = math.inf, B[0], B[0]
        for j in range(len(B) - 1):
            for k in range(j + 1, len(B)):
                d = math.sqrt(sum((B[j] - B[k]) ** 2))
                if d < d_min:
                    d_min, t1, t2 = d, B[j], B[k]
        T += [t1, t2]
    return np.array(T)


def equation_1(bags, T):
    return np.array([[min(math.dist(x, t) for x in B) for t in T] for B in bags])


@given(labelled_bags())
def test_selection_and_embedding_are_the_papers(data):
    bags, y = data
    model = MILPIS(C=1, gamma=1).fit(bags, y)
    np.testing.assert_array_equal(model.prototypes_, algorithm_1(bags))
    np.testing.assert_array_equal(
        [bags[i][j] for i, j in model.prototype_indices_], model.prototypes_
    )
    new = [bag[::2] + 0.3 for bag in bags]
    np.testing.assert_allclose(
        model.transform(bags + new), equation_1(bags + new, model.prototypes_)
    )


class ByMedian:
    def fit(self, Z):
        self.unit = np.median(pdist(Z))
        return self

    def transform(self, Z):
        return Z / self.unit


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [("range", MinMaxScaler()), ("standard", StandardScaler()), ("median", ByMedian())],
)
def test_decisions_are_those_of_the_plain_pipeline(scaling, scaler, n_classes):
    bags, y = make_bags(60, n_classes=n_classes, separation=3, random_state=0)
    model = MILPIS(C=4, gamma=1 / 64, embedding_scaling=scaling).fit(bags[:40], y[:40])
    Z = equation_1(bags, algorithm_1(bags[:40]))
    Z = scaler.fit(Z[:40]).transform(Z)
    plain = OneVsRestClassifier(SVC(C=4, gamma=1 / 64)).fit(Z[:40], y[:40])
    np.testing.assert_allclose(
        model.decision_function(bags[40:]), plain.decision_function(Z[40:]), atol=5e-3
    )


def test_the_search_is_gridsearchcvs_on_musk1(musk1):
    model = MILPIS(random_state=0).fit(musk1.bags, musk1.y)
    plain = GridSearchCV(
        SVC(),
        {"C": PAPER_GRID, "gamma": PAPER_GRID},
        cv=model._inner_splits(musk1.y),
        scoring=make_scorer(accuracy_score, normalize=False),
    ).fit(MinMaxScaler().fit_transform(model.transform(musk1.bags)), musk1.y)
    assert {"C": model.C_, "gamma": model.gamma_} == plain.best_params_
    gaps = model._search.scores - 2 * plain.cv_results_["mean_test_score"].reshape(11, 11)
    # At the two largest gammas the kernel is the identity, and decisions are rounding noise.
    assert np.abs(gaps[:, :-2]).max() <= 1


def test_ties_go_to_the_smallest_c_and_then_gamma():
    grid = {"C": np.array([1.0, 2, 4]), "gamma": np.array([1.0, 2, 4])}
    search = Search(grid, np.array([[0, 0, 0], [3, 5, 5], [5, 5, 5]]))
    assert search.best == {"C": 2, "gamma": 2}
    assert search.shortfall({"C": 2.0, "gamma": 1.0}) == 2


LINE = [[[0], [10], [11], [13]], [[5]], [[20], [27]], [[30], [31], [32]]]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [10, 11, 5, 5, 20, 27, 30, 31]),
        ({"n_pairs": 2}, [10, 11, 13, 5, 20, 27, 30, 31, 32]),
        ({"n_pairs": 10**9}, [10, 11, 13, 0, 5, 20, 27, 30, 31, 32]),
        ({"prototypes_from": "positive"}, [20, 27, 30, 31]),
        ({"two_instance_bags": "one"}, [10, 11, 5, 5, 27, 30, 31]),
        ({"instance_scaling": "range"}, [10, 11, 5, 5, 20, 27, 30, 31]),
    ],
)
def test_selection_by_hand(parameters, expected):
    assert MILPIS(**parameters).fit(LINE, [0, 0, 1, 1]).prototypes_.ravel().tolist() == expected


def test_positive_prototypes_need_two_classes():
    with pytest.raises(ValueError, match="needs two classes"):
        MILPIS(prototypes_from="positive").fit(LINE, [0, 1, 2, 2])


@pytest.mark.parametrize("method", ["standard", "range"])
def test_instance_scaling_is_bagscalers(method):
    bags, y = make_bags(30, random_state=0)
    scaled = BagScaler(method).fit_transform(bags)
    theirs = (StandardScaler() if method == "standard" else MinMaxScaler()).fit_transform(
        np.vstack(bags)
    )
    np.testing.assert_allclose(np.vstack(scaled), theirs, atol=1e-12)
    np.testing.assert_allclose(
        MILPIS(instance_scaling=method).fit_transform(bags, y), MILPIS().fit_transform(scaled, y)
    )


def test_class_weight_is_libsvms():
    bags, y = make_bags(60, positive_rate=0.2, separation=2, random_state=0)
    names = np.array(["common", "rare"])[y]
    for weight in ("balanced", {"rare": 5}):
        model = MILPIS(C=1, gamma=0.25, class_weight=weight).fit(bags, names)
        Z = MinMaxScaler().fit_transform(model.transform(bags))
        plain = SVC(C=1, gamma=0.25, class_weight=weight).fit(Z, names)
        np.testing.assert_allclose(
            model.decision_function(bags), plain.decision_function(Z), atol=5e-3
        )
    with pytest.raises(ValueError, match=r"class_weight names \['Rare'\]"):
        MILPIS(class_weight={"Rare": 5}).fit(bags, names)


@pytest.mark.parametrize("n_pairs", [1, 3])
def test_closest_pairs_agrees_with_sorting_all_pairs(n_pairs):
    bags = [np.random.default_rng(size).normal(size=(size, 3)) for size in (1, 2, 3, 9, 70)]
    for bag, found in zip(bags, closest_pairs(bags, n_pairs), strict=True):
        pairs = [(j, k) for j in range(len(bag)) for k in range(j + 1, len(bag))]
        pairs.sort(key=lambda pair, bag=bag: np.linalg.norm(bag[pair[0]] - bag[pair[1]]))
        assert found.tolist() == (list(dict.fromkeys(np.ravel(pairs[:n_pairs]))) or [0])
