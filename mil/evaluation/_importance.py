"""Which features a fitted model relies on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from mil._checks import check_labels, check_same_order, list_bags
from mil._instance_table import stack, unstack
from mil._named import with_names
from mil._parameters import check_count
from mil.evaluation import _adapter
from mil.evaluation._statistics import auc


def _donor_rows(sizes: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """For each instance, a random row of the bag that its own bag was dealt."""
    starts = np.cumsum(sizes) - sizes
    dealt = zip(sizes, rng.permutation(len(sizes)), strict=True)
    return np.concatenate([starts[d] + np.resize(rng.permutation(sizes[d]), n) for n, d in dealt])


def _targets(model: Any, y: np.ndarray) -> np.ndarray:
    if not is_classifier(model):
        return y.astype(float)
    classes = pd.Index(np.sort(model.classes_))
    codes = classes.get_indexer(y)
    if codes.min() < 0:
        raise ValueError(
            f"Bag {codes.argmin()} has the label {y.tolist()[codes.argmin()]!r}, but the model's "
            f"classes are {classes.tolist()}."
        )
    if not np.ptp(codes):
        raise ValueError("All bags are of one class, which leaves no AUC to measure.")
    return codes


def permutation_importance(
    model: Any, bags: Any, y: Any, *, n_repeats: int = 5, random_state: Any = None
) -> pd.DataFrame:
    """How much worse a fitted model does when one feature is shuffled between the bags.

    Each bag takes the feature's values from one other bag, in a random order and repeated if
    they are too few. So a column that is the same throughout a bag stays so, gaps move with the
    values, and a category is one feature. Pass bags that the model has not seen.

    Parameters
    ----------
    model : fitted classifier or regressor of bags
    bags : sequence of arrays or DataFrames of shape (n_instances, n_features)
    y : array of shape (n_bags,)
    n_repeats : int, default=5
        Shuffles of each feature. Each costs one prediction of all the bags.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    DataFrame
        One row for each feature, the most important first. `importance` is the fall in AUC, in
        points, or the rise in mean squared error. `std` is its deviation between shuffles.

    Notes
    -----
    This describes the model, and not causes. Features that can stand in for one another may each
    seem unimportant. `std` leaves out the luck of which bags were passed.

    Examples
    --------
    >>> from mil import MILD
    >>> from mil.datasets import make_bags
    >>> from mil.evaluation import permutation_importance
    >>> bags, y = make_bags(80, n_features=2, random_state=0)
    >>> model = MILD(random_state=0).fit(bags[:40], y[:40])
    >>> permutation_importance(model, bags[40:], y[40:], random_state=0).index.tolist()
    [0, 1]
    """
    check_count("n_repeats", n_repeats, 2)
    check_same_order(bags, y=y)
    bags = [bag.toarray() if sparse.issparse(bag) else bag for bag in list_bags(bags)]
    table: Any
    table, sizes = stack(bags)
    names: list[Any] = list(getattr(table, "columns", range(table.shape[1])))
    as_frames = any(isinstance(bag, pd.DataFrame) for bag in bags)
    known_as = None if as_frames or isinstance(table, np.ndarray) else names
    table = table if as_frames else np.asarray(table)
    targets = _targets(model, check_labels(y, len(bags), sizes.sum()))

    def loss(instances: Any) -> float:
        parts = [with_names(bag, known_as) for bag in unstack(instances, sizes)]
        if not is_classifier(model):
            return float(np.mean((np.ravel(model.predict(parts)) - targets) ** 2))
        return -100 * auc(targets, _adapter.scores(model, parts))

    def shuffled(feature: int, rows: np.ndarray) -> Any:
        copy = table.copy()
        if as_frames:
            copy.isetitem(feature, table.iloc[rows, feature].set_axis(table.index))
        else:
            copy[:, feature] = table[rows, feature]
        return copy

    rng = check_random_state(random_state)
    deals = [_donor_rows(sizes, rng) for _ in range(n_repeats)]
    losses = np.array([[loss(shuffled(j, rows)) for rows in deals] for j in range(len(names))])
    losses -= loss(table.copy())
    columns = {"importance": losses.mean(axis=1), "std": losses.std(axis=1, ddof=1)}
    result = pd.DataFrame(columns, pd.Index(names, name="feature"))
    return result.sort_values("importance", ascending=False, kind="stable")
