import tracemalloc

import numpy as np
import pytest
from bag_strategies import labelled_bags
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mil._checks import check_bags
from mil.numerics import distances, pairs
from mil.numerics.distances import Points, among_instances, gaussian, squared_distances_within


@pytest.fixture
def tiny_tiles(monkeypatch):
    for module in (distances, pairs):
        monkeypatch.setattr(module, "TILE_ROWS", 5)
    monkeypatch.setattr(distances, "TILE_COLUMNS", 3)
    monkeypatch.setattr(distances, "_SQUARE_TILE", 4)


@given(labelled_bags(), st.sampled_from([0, 1e4, 1e9]), st.sampled_from([np.float32, np.float64]))
def test_least_distances_equal_cdist_far_from_the_origin(tiny_tiles, data, offset, dtype):
    bags = [(bag + offset * (-1) ** i).astype(dtype) for i, bag in enumerate(data[0])]
    packed = check_bags(bags, keep_float32=True)
    T = packed.stacked[::2]
    expected = [cdist(bag, T, "sqeuclidean").min(axis=0) for bag in bags]
    found = Points(T).to_bags(packed.stacked, packed.owners)
    np.testing.assert_allclose(found, expected, rtol=1e-8 if dtype is np.float64 else 2e-3)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-6])
def test_distances_near_zero_keep_their_digits(gap):
    X = 100 * np.random.default_rng(0).standard_normal((30, 3000))
    X[15:] = X[:15] + gap
    expected = cdist(X, X, "sqeuclidean")
    np.testing.assert_allclose(Points(X).to_rows(X), expected, rtol=1e-9)
    np.testing.assert_allclose(squared_distances_within(X), expected, rtol=1e-9)


@given(labelled_bags(max_size=70), st.integers(1, 4), st.sampled_from([0, 1e8]))
def test_closest_pairs_equal_a_sorted_list(tiny_tiles, data, n_pairs, offset):
    packed = check_bags([bag + offset for bag in data[0]])
    found = pairs.closest_pairs(packed.stacked, packed.offsets, n_pairs)
    for bag, start, ours in zip(packed.arrays, packed.offsets, found, strict=False):
        j, k = np.triu_indices(len(bag), 1)
        order = np.argsort(cdist(bag, bag, "sqeuclidean")[j, k], kind="stable")[:n_pairs]
        np.testing.assert_array_equal(ours[: len(order)] - start, np.c_[j, k][order])
        assert (ours[len(order) :] == -1).all()


def test_no_matrix_of_instances_by_instances_is_held():
    X = np.random.default_rng(0).standard_normal((6000, 4))
    owners, offsets = np.zeros(len(X), int), np.array([0, len(X)])
    for _ in range(2):  # the first round may compile
        tracemalloc.start()
        pairs.closest_pairs(X, offsets)
        Points(X).to_bags(X, owners)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 20


@given(labelled_bags(), st.sampled_from([0, 1e9]), st.integers(1, 3), st.integers(0, 4))
def test_distances_among_instances_equal_cdist(tiny_tiles, data, offset, stride, n_neighbors):
    packed = check_bags([bag + offset * (-1) ** i for i, bag in enumerate(data[0])])
    X, owners = packed.stacked, packed.owners
    rows, classes = np.arange(0, len(X), stride), owners % 3
    is_neighbour = np.array([[True, False, False], [True, False, True], [False, False, False]])
    least, nearest = among_instances(
        X, owners, rows, classes, is_neighbour, n_neighbors, lambda f, items: list(map(f, items))
    )
    squared = cdist(X, X, "sqeuclidean")
    np.testing.assert_allclose(least, -packed.maximum(-squared[:, rows]), rtol=1e-8)
    squared[~is_neighbour[np.ix_(classes, classes)] | np.eye(len(X), dtype=bool)] = np.inf
    padded = np.pad(squared[rows], ((0, 0), (0, 4)), constant_values=np.inf)
    np.testing.assert_allclose(nearest, np.sort(padded)[:, :n_neighbors], rtol=1e-8)


def test_the_gaussian_is_numpys_to_the_last_digits():
    squared = np.r_[0, np.geomspace(1e-20, 300, 9999)].reshape(100, 100).T
    np.testing.assert_allclose(gaussian(squared, 1.0), np.exp(-squared), rtol=1e-15)
    far = gaussian(np.array([301, 1e308, np.inf]), 4.0)
    np.testing.assert_allclose(far, np.exp(-300), rtol=1e-15)


@pytest.mark.parametrize("largest", [9, 700, 5000])  # the last is too much for single precision
def test_distances_among_whole_numbers_are_exact(largest):
    X = 1e6 + np.random.default_rng(0).integers(-largest, largest, (40, 12))
    rows, kinds = np.arange(40), (np.zeros(40, int), np.ones((1, 1), bool))
    least, _ = among_instances(X, rows, rows, *kinds, 0, lambda f, items: list(map(f, items)))
    np.testing.assert_array_equal(least, cdist(X, X, "sqeuclidean"))
