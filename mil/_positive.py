"""Which class is the positive one, whose bags hold the instances to look for."""

from numbers import Number
from typing import Any

import numpy as np

# Words whose meaning is plain in any field, as (negative, positive).
_PLAIN_PAIRS = {
    ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("-", "+"), ("-ve", "+ve"),
    ("negative", "positive"), ("neg", "pos"), ("absent", "present"),
}  # fmt: skip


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
