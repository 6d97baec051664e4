"""Identical bags share a group, and no others do."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mil._copies import copy_groups


def test_agrees_with_comparing_sorted_rows():
    rng = np.random.default_rng(0)
    pool = [rng.normal(size=(size, 10)) for size in rng.integers(1, 4, 100)]
    bags = [rng.permutation(pool[i]) for i in rng.integers(100, size=300)]
    keys = pd.Series([str(sorted(bag.tolist())) for bag in bags])
    assert copy_groups(bags).tolist() == pd.factorize(keys)[0].tolist()


def test_the_form_of_a_bag_does_not_matter():
    bag = np.array([[0.0, 1], [2, 3]])
    forms = [bag, bag[::-1].astype(int), bag.astype(np.float32), bag.tolist()]
    forms += [sparse.csr_array(bag), np.asfortranarray(bag), np.where(bag == 0, -0.0, bag)]
    assert copy_groups([*forms, bag[:, ::-1], np.r_[bag, bag]]).tolist() == [0] * 7 + [1, 2]


def test_frames_with_gaps_and_text():
    bag = pd.DataFrame({"dose": [1.0, np.nan, 3], "ward": ["a", None, "b"]})
    bag["day"] = pd.to_datetime(["2020-01-01", None, "2020-01-03"])
    same = bag.iloc[::-1, ::-1].astype({"ward": "category", "dose": "Int64"})
    bags = [bag, bag.assign(ward=["b", None, "a"]), same, bag.fillna({"dose": 0})]
    assert copy_groups(bags).tolist() == [0, 1, 0, 2]


def test_a_copy_joins_two_groups():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 3, 2))
    assert copy_groups([a, b, b, c, d], ["x", "x", 7, 7, "z"]).tolist() == [0, 0, 0, 0, 1]
    with pytest.raises(ValueError, match="groups must have one value"):
        copy_groups([a, b], [1])


def test_one_copy_is_told_from_many_bags_that_are_equal_by_chance():
    rng = np.random.default_rng(0)
    bags = [rng.integers(2, size=(2, 3)) for _ in range(200)]
    long = rng.integers(6, size=(30, 3))
    assert copy_groups([*bags, long, long[::-1]]).tolist() == [*range(201), 200]
