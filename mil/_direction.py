"""Which of two classes holds the witnesses, found from the bags where the names do not tell."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from mil._packed import PackedBags, fit_scaling
from mil._warn import held_back, warn
from mil.numerics.distances import Points

# For each class, the most bags that `witness_lead` reads, and the most instances that it tries.
_MOST_BAGS, _MOST_CANDIDATES = 100, 1000
_MOST_VALUES_A_BAG = 2**16


def fit_in_better_direction(
    model: Any, fit: Callable[[int], None], bags: PackedBags, codes: np.ndarray
) -> None:
    """Call `fit` with each class's code as the positive one, and leave `model` with the better fit.

    Training fits alone often tie, as when both are perfect, so `witness_lead` is added to their
    difference. It decides alone for a method that treats both classes alike. The classes go in
    the order of their first bags, so that their names decide nothing.
    """
    first, second = int(codes[0]), 1 - int(codes[0])
    lead = witness_lead(bags, codes == first)
    if model._treats_classes_alike():
        fit(first if lead >= 0 else second)
        return
    unfitted, fits = dict(vars(model)), {}
    for positive, sign in ((first, 1), (second, -1)):
        model.__dict__ = dict(unfitted)
        with held_back() as warnings:
            fit(positive)
        lead += sign * model._training_fit(bags, codes == positive)
        fits[positive] = vars(model), warnings
    model.__dict__, warnings = fits[first if lead >= 0 else second]
    for message, category in warnings:
        warn(message, category)


def witness_lead(bags: PackedBags, is_positive: np.ndarray) -> float:
    """How much better the assumption of witnesses suits one class of two than the other.

    A witness is an instance that the bags of its class come near, and the others do not. Each
    class gets the best AUC that the distance to one of its instances has, on standardised
    features. Exchanging the classes changes only the result's sign.
    """
    return _best_witness(bags, is_positive) - _best_witness(bags, ~is_positive)


def _some(n_items: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n_items)[:most])


def _best_witness(bags: PackedBags, is_positive: np.ndarray) -> float:
    own, others = (np.flatnonzero(mask) for mask in (is_positive, ~is_positive))
    own, others = own[_some(len(own), _MOST_BAGS)], others[_some(len(others), _MOST_BAGS)]
    most_rows = max(_MOST_VALUES_A_BAG // bags.n_features, 20)
    drawn = bags.take(np.r_[own, others]).arrays
    sample = PackedBags([bag[_some(len(bag), most_rows)] for bag in drawn])
    X = np.nan_to_num(sample.stacked)
    X = fit_scaling([X], "standard")(X)
    rows = _some(sample.offsets[len(own)], _MOST_CANDIDATES)
    distances = Points(X[rows]).to_bags(X, sample.owners)
    # An instance lies in its own bag, which is no evidence either way.
    distances[sample.owners[rows], np.arange(len(rows))] = np.median(distances, axis=0)
    ranks = rankdata(distances, axis=0)
    gaps = ranks[len(own) :].mean(axis=0) - ranks[: len(own)].mean(axis=0)
    return float(0.5 + gaps.max() / len(sample))
