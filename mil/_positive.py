"""Which class is the positive one, whose bags hold the instances to look for."""

from numbers import Number
from typing import Any

import numpy as np
from scipy.stats import rankdata

from mil._packed import PackedBags, fit_scaling
from mil.numerics.distances import Points

# Words whose meaning is plain in any field, as (negative, positive).
_PLAIN_PAIRS = {
    ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("-", "+"), ("-ve", "+ve"),
    ("negative", "positive"), ("neg", "pos"), ("absent", "present"),
}  # fmt: skip
# For each class, the most bags that `witness_lead` reads, and the most instances that it tries.
_MOST_BAGS, _MOST_CANDIDATES = 100, 1000
_MOST_VALUES_A_BAG = 2**16


def positive_class(classes: Any, pos_label: Any = None, allowed: str = "one of the classes") -> Any:
    """The label of the positive class, or None if the names do not tell.

    It is `pos_label`, if that is given. Otherwise, of exactly two classes, it is the larger
    number, also if written as text, True, or the second of a plain pair such as no and yes.
    `classes` may repeat. `allowed` describes them in the error for a wrong `pos_label`.
    """
    labels = np.unique(np.asarray(classes)).tolist()
    if pos_label is not None:
        if np.ndim(pos_label) or pos_label not in labels:
            raise ValueError(f"pos_label must be {allowed}, {labels}; got {pos_label!r}.")
        return labels[labels.index(pos_label)]
    if len(labels) == 2:
        for negative, positive in (labels, labels[::-1]):
            if _is_plain_pair(_meaning(negative), _meaning(positive)):
                return positive
    return None


def _meaning(label: Any) -> Any:
    """A label as a number if it is one, and otherwise as text in lower case."""
    if isinstance(label, Number | np.bool_):
        return label
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    try:
        return float(text)
    except ValueError:
        return text


def _is_plain_pair(negative: Any, positive: Any) -> bool:
    if isinstance(negative, str) or isinstance(positive, str):
        return (negative, positive) in _PLAIN_PAIRS
    return bool(negative < positive)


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
