"""Each flaw is found with the right bags, and clean data get no finding."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import comb

from mil.datasets import make_bags
from mil.evaluation import audit
from mil.evaluation._audit.labels import runs_test
from milbook.measure.audit import CLEAN, false_alarms

RNG = np.random.default_rng(0)
BAGS = [RNG.normal(size=(size, 4)) for size in RNG.integers(3, 9, 60)]
Y = RNG.permutation(np.arange(60) % 2)


def with_column(values):
    return [np.c_[bag, np.broadcast_to(v, len(bag))] for bag, v in zip(BAGS, values, strict=True)]


def row_numbers():
    sizes = [len(bag) for bag in BAGS]
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])


def text_leak():
    return [pd.DataFrame(b).assign(ward=["east", "west"][y]) for b, y in zip(BAGS, Y, strict=True)]


FLAWS = [
    ("copies", ([*BAGS[:59], BAGS[7][::-1]], Y), [7, 59]),
    ("near copies", ([*BAGS[:59], BAGS[7].round(3)], Y), [7, 59]),
    (
        "shared instances",
        ([np.r_[b, BAGS[0][:1]] for b in BAGS[1:21]] + BAGS[21:], Y[1:]),
        range(20),
    ),
    ("padding", ([np.r_[bag, np.zeros((9 - len(bag), 4))] for bag in BAGS], Y), range(60)),
    ("padding", ([np.resize(bag, (9, 4)) for bag in BAGS], Y), range(60)),
    ("padding", ([np.r_[bag, np.full((3 - len(bag) % 3, 4), -99)] for bag in BAGS], Y), range(60)),
    ("single instances", ([bag[:1] for bag in BAGS], Y), range(60)),
    ("numbering", (with_column(row_numbers()), Y), range(60)),
    ("numbering", (with_column(np.arange(60) // 2), Y), range(60)),
    ("label in a feature", (with_column(7 - 3.5 * Y), Y), range(60)),
    ("label in a feature", (with_column(np.where(Y, np.nan, RNG.random(60))), Y), range(60)),
    ("label in a feature", (text_leak(), Y), range(60)),
    ("bag size", ([bag[: 2 + y] for bag, y in zip(BAGS, Y, strict=True)], Y), range(60)),
    ("neighbours", (BAGS, np.arange(60) // 6 % 2), range(60)),
    ("few bags", (BAGS, np.isin(np.arange(60), [3, 20, 41]).astype(int)), [3, 20, 41]),
    ("few bags", (BAGS, np.arange(60) % 2, np.arange(60) % 6), range(60)),
]


@pytest.mark.parametrize(("check", "data", "bags"), FLAWS, ids=[flaw[0] for flaw in FLAWS])
def test_a_flaw_is_found_and_no_other(check, data, bags):
    found = audit(data)
    assert found.check.tolist() == [check]
    assert found.bags.item() == list(bags)


def test_sorted_files_and_true_witnesses_are_clean():
    assert audit((BAGS, np.sort(Y))).empty
    assert audit((BAGS, np.linspace(0, 1, 60) + 0.1 * RNG.random(60))).empty
    assert audit(make_bags(80, separation=10, random_state=0)).empty


def test_clean_data_seldom_get_a_finding_and_their_copies_do():
    rows = pd.DataFrame(false_alarms(2))
    assert rows.alarms.sum() <= 1
    assert rows.copies_found.sum() >= rows.runs.sum() - 3


def test_long_sentences_that_recur_are_found_among_stock_phrases():
    bags, y = CLEAN["Stock phrases"](np.random.default_rng(0))
    quoting = [np.r_[bag, bags[i - 1][:3]] for i, bag in enumerate(bags)]
    assert audit((quoting, y)).check.tolist() == ["shared instances"]


def test_the_runs_test_by_hand():
    # Of the orders of three and three, two have two runs, and four have three.
    assert runs_test(3, 3, 3) == pytest.approx(6 / comb(6, 3))
