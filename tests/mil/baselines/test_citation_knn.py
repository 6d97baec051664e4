"""Citation-kNN against a list of voters drawn up bag by bag."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score

from mil import CitationKNN, CitationKNNRegressor
from mil.datasets import make_bags


def voters(bags, new, n_references, n_citers):
    distances = [cdist(bag, new).min() for bag in bags]
    found = sorted(range(len(bags)), key=distances.__getitem__)[:n_references]
    for i, bag in enumerate(bags):
        others = sorted(cdist(bag, other).min() for j, other in enumerate(bags) if j != i)
        if distances[i] <= others[:n_citers][-1]:
            found.append(i)
    return found


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 12), st.sampled_from([4, 1000]))
def test_equals_the_slow_vote(seed, n_references, n_citers, n_values):
    rng = np.random.default_rng(seed)  # few values give many ties
    bags = [rng.integers(n_values, size=(rng.integers(1, 4), 3)) for _ in range(13)]
    bags, new, y, values = bags[:9], bags[9:], np.arange(9) % 2, rng.normal(50, 9, size=9)
    found = [voters(bags, bag, n_references, n_citers) for bag in new]
    sizes = {"n_references": n_references, "n_citers": n_citers}
    model = CitationKNN(**sizes).fit(bags, y)
    np.testing.assert_allclose(model.decision_function(new), [2 * y[v].mean() - 1 for v in found])
    assert model.predict(new).tolist() == [y[v].mean() > 0.5 for v in found]
    predicted = CitationKNNRegressor(**sizes).fit(bags, values).predict(new)
    np.testing.assert_allclose(predicted, [values[v].mean() for v in found])


def test_bags_that_span_several_tiles():
    bags, _ = make_bags(14, bag_size=(100, 200), n_features=3, random_state=0)
    model = CitationKNNRegressor(n_references=2, n_citers=3).fit(bags[:11], np.arange(11.0))
    expected = [np.mean(voters(bags[:11], bag, 2, 3)) for bag in bags[11:]]
    np.testing.assert_allclose(model.predict(bags[11:]), expected)


def test_search_scores_are_those_of_separate_fits(musk1):
    model = CitationKNN(n_references=[1, 5], n_citers=[2, 9], random_state=0)
    splits = model.fit(musk1.bags, musk1.y)._inner_splits(musk1.y)
    for r, c in np.ndindex(2, 2):
        alone = CitationKNN(n_references=model.n_references[r], n_citers=model.n_citers[c])
        right = cross_val_predict(alone, musk1.bags, musk1.y, cv=splits) == musk1.y
        assert model._search.scores[r, c] == right.sum()


def test_beats_chance_on_raw_musk1(musk1):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(CitationKNN(random_state=0), musk1.bags, musk1.y, cv=folds).mean() > 0.7


@pytest.mark.parametrize("name", ["lj-80.166.1", "lj-160.166.1"])
def test_beats_a_constant_on_lennard_jones(name, load_fetched):
    data, folds = load_fetched(name), KFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(CitationKNNRegressor(random_state=0), data.bags, data.y, cv=folds)
    assert np.mean((predicted - data.y) ** 2) < 0.8 * data.y.var()
