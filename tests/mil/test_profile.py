"""A column that is wholly unlike its training data is named, and no other."""

import warnings

import numpy as np
import pandas as pd
import pytest

from mil import AutoMILClassifier
from mil._profile import Profile

pytestmark = pytest.mark.filterwarnings("error")


def slides(n_bags, seed):
    rng = np.random.default_rng(seed)
    return [
        pd.DataFrame({
            "area": rng.normal(10, 1, 5), "hue": rng.normal(size=5), "age": rng.uniform(20, 80),
            "count": rng.poisson(0.1, 5), "stain": rng.choice(["HE", "IHC"], 5),
            "seldom": rng.choice([np.nan, np.nan, 1.5]),
        })
        for _ in range(n_bags)
    ]  # fmt: skip


OLD, NEW = slides(60, 0), slides(30, 1)


@pytest.mark.parametrize(
    ("column", "change", "n_bags", "said"),
    [
        ("area", lambda x: 1000 * x, 1, "may be in other units"),
        ("area", lambda x: x / 1000, 1, "may be in other units"),
        ("area", lambda x: 2.54 * x, 30, "may be in other units"),
        ("hue", lambda x: x / 10, 30, "may be in other units"),
        ("age", lambda x: 12 * x, 30, "may be in other units"),
        ("area", lambda x: np.nan, 1, "is empty"),
        ("stain", lambda x: None, 1, "is empty"),
        ("seldom", lambda x: np.nan, 30, "is empty"),
        ("stain", lambda x: x.str.lower(), 1, "has only new categories"),
    ],
)
def test_a_changed_column_is_named_alone(column, change, n_bags, said):
    new = [bag.assign(**{column: change(bag[column])}) for bag in NEW[:n_bags]]
    with pytest.warns(UserWarning, match=f"Column '{column}' {said}") as caught:
        Profile(OLD).warn_if_unlike(new)
    assert str(caught[0].message).count("Column") == 1


def test_bags_from_the_same_source_pass_alone_and_together():
    profile, wild = Profile(OLD), NEW[0].assign(area=1e9, stain="DAB")
    with warnings.catch_warnings(record=True, action="always") as caught:
        for bags in (NEW, [wild, *NEW], *([bag] for bag in NEW)):
            profile.warn_if_unlike(bags)
    assert not caught


def test_automil_checks_arrays_too():
    bags = [bag[["area", "hue"]].to_numpy() for bag in OLD[:20]]
    model = AutoMILClassifier(random_state=0).fit(iter(bags), np.arange(20) % 2)
    with pytest.warns(UserWarning, match="Column 1 may be in other units"):
        model.predict(bag * [1, 1000] for bag in bags)
