"""Labels that are not what they seem are refused, and honest ones are not."""

import re

import numpy as np
import pandas as pd
import pytest

from mil._labels import check_labels

AMOUNTS = np.random.default_rng(0).uniform(4, 8, 40).round(2).tolist()
AGES = list(range(18, 90, 2))

REFUSED = [
    ([*AMOUNTS, -9999], "-9999 looks like a code"),
    ([*AMOUNTS, -9, -9], "-9 looks"),
    ([*AMOUNTS, -1, -1], "-1 looks"),
    ([*AGES, 999], "999 looks"),
    ([*AGES, 997, 998, 999], "999 looks"),
    ([*AGES, -1, -1], "-1 looks"),
    ([*(60 * np.array(AMOUNTS) - 200), 999, 999], "999 looks"),
    ([*np.exp(AMOUNTS), -9], "-9 looks"),
    (np.float32([*AMOUNTS, -999.9]), "-999.9 looks"),
    (pd.Series([0, 1, 99] * 3, dtype="Int64"), "99 looks"),
    ([-1, 1, -9] * 3, "-9 looks"),
    ([1, 2, 3, 4, 5, -9], "-9 looks"),
    (["0", "1", "-99"], "-99 looks"),
    (["ill", "well", "999"], "999 looks"),
    (["ill", "NA"], "'NA' looks"),
    (["ill", "well", ""], "'' looks"),
    (pd.Categorical(["ill", "well", "Unknown"]), "'Unknown' looks"),
    ([*AMOUNTS, "<4"], "'<4' is text"),
    (["10", "20", "40", "≥ 80"], "'≥ 80' is text"),
    (["1,5", "2,25", "<0,5"], "'<0,5' is text"),
    (["0.5", "310.25", "inf"], "'inf' is text"),
    ([*AMOUNTS, "BLQ"], "'BLQ' is text"),
    (["wren", "robin", "wren;robin"], "'wren;robin' looks like a set"),
    (["a, b", "b, c"], "'a, b' looks like a set"),
    (["1", "2", "1|2"], "'1|2' looks like a set"),
    (["['a']", "['b', 'a']"], "looks like a set"),
    (["haze", "road", "water", "haze road", "road water"], "'haze road' looks like a set"),
    ([{"a"}, {"a", "b"}], "{'a'} looks like a set"),
    ([["a"], ["a", "b"]], "['a'] looks like a set"),
    (["058", "0058", "731"], "'058' and '0058'"),
    (["1", "01", "X"], "'1' and '01'"),
]
HONEST = [
    [-1, 1],
    [-1, 0, 1] * 5,
    [*range(-1, 20)] * 2,
    [True, False],
    [4, 9],
    [0, 1, 2, 3, 9],
    [7, 42, 99] * 5,
    [*AGES, 99, 99],
    [*AMOUNTS, 1000, 1234.5, -50],
    [*AMOUNTS, 999.002],
    [*AMOUNTS, 999, 4000],
    [-9, -9, -4, 0, 3, 12],
    ["-", "+"],
    ["none", "mild", "severe"],
    ["present", "missing"],
    ["<=50K", ">50K"],
    ["<5", "5-10", ">10"],
    ["0", "1", "2", ">2"],
    [*map(str, range(1, 23)), "X", "Y"] * 3,
    ["250.1", "401.9", "V45"] * 5,
    ["3+3", "3+4", "4+3"],
    ["ER+/PR+", "ER+/PR-", "ER-/PR-"],
    ["carcinoma", "carcinoma, NOS", "carcinoma, ductal, NOS", "adenoma, NOS"],
    ["drug", "surgery", "drug + surgery"],
    ["ill", "not ill"],
    ["01", "02", "10"],
    pd.cut(AGES, [0, 30, 60, 90]),
]


@pytest.mark.parametrize(("labels", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refused_by_name(labels, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        check_labels(labels)


@pytest.mark.parametrize("labels", HONEST)
def test_honest_labels_pass(labels):
    assert check_labels(labels) is None


def test_skewed_counts_are_hardly_ever_refused():
    refused = 0
    for counts in np.random.default_rng(0).lognormal(2, 1.2, size=(2000, 40)).round():
        try:
            check_labels(counts)
        except ValueError:
            refused += 1
    assert refused <= 2
