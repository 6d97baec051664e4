"""The door: bags and labels are checked here, once, and every error names its remedy."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from scipy import sparse

from mil._packed import PackedBags
from mil._resources import require_memory

_EXPECTED = "Bags are a sequence of (n_instances, n_features) arrays."
_FLAT = (
    f"Got one flat matrix in place of bags. {_EXPECTED} Group the rows by bag, as "
    "mil.datasets.read_bags does for a table, or pass [matrix] if it is a single bag."
)
# Sums of squares must neither overflow nor vanish.
_LARGEST = 1e100
_FLOAT32_RANGE = (1e-9, 1e12)


def check_bags(X: Any, *, keep_float32: bool = False) -> PackedBags:
    """Check ragged input and pack it, as float64 unless float32 is both given and safe."""
    if isinstance(X, PackedBags):
        return X
    if sparse.issparse(X) or (getattr(X, "ndim", 0) == 2 and not _is_column_of_bags(X)):
        raise ValueError(_FLAT)
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        hint = " Pass its .bags." if hasattr(X, "bags") else ""
        raise TypeError(f"Got {type(X).__name__} in place of bags. {_EXPECTED}{hint}")
    given = list(np.asarray(X)[:, 0] if getattr(X, "ndim", 0) == 2 else X)
    if not given:
        raise ValueError(f"Got no bags. {_EXPECTED} Pass at least one.")
    arrays = [_as_array(bag, i) for i, bag in enumerate(given)]
    _check_shapes(arrays)
    bags = PackedBags(arrays, feature_names=_feature_names(given))
    largest = _largest_value(bags)
    single = keep_float32 and all(array.dtype == np.float32 for array in arrays)
    if single and _FLOAT32_RANGE[0] < largest < _FLOAT32_RANGE[1]:
        return PackedBags(arrays, np.float32, feature_names=bags.feature_names)
    return bags


def _is_column_of_bags(X: Any) -> bool:
    """Whether a 2-D container holds one whole bag a row, as MATLAB cell arrays do."""
    return X.shape[1] == 1 and len(X) > 0 and np.ndim(np.asarray(X)[0, 0]) == 2


def _as_array(bag: Any, i: int) -> np.ndarray:
    if type(bag) is np.ndarray and bag.dtype.kind in "fiub":
        return bag
    if sparse.issparse(bag):
        n_bytes = 8.0 * np.prod(bag.shape, dtype=float)
        require_memory(n_bytes, f"Bag {i}, made dense,", "Reduce the number of features first.")
        bag = bag.toarray()
    if np.ma.is_masked(bag):
        raise ValueError(f"Bag {i} has masked values. Fill them in, or drop those instances.")
    try:
        array = np.asarray(bag)
    except ValueError:
        raise ValueError(
            f"Bag {i} has instances of differing lengths. Give each the same features."
        ) from None
    if array.dtype.kind == "O" and not any(isinstance(value, str) for value in array.flat):
        try:
            array = array.astype(float)
        except (TypeError, ValueError):
            raise TypeError(
                f"Bag {i} holds missing values or objects that are not numbers. "
                "Fill in what is missing, and encode the rest as numbers."
            ) from None
    if array.dtype.kind not in "fiub":
        found = "text" if array.dtype.kind in "OUST" else f"{array.dtype} values"
        raise TypeError(
            f"Bag {i} holds {found}, but features must be real numbers. "
            "Drop ids and labels from the bag, and encode categories as numbers."
        )
    return array


def _check_shapes(arrays: list[np.ndarray]) -> None:
    if all(array.ndim == 1 and array.size for array in arrays):
        raise ValueError(_FLAT)
    for i, array in enumerate(arrays):
        if array.size == 0:
            raise ValueError(
                f"Bag {i} is empty (shape {array.shape}). A bag needs at least one instance "
                "and one feature: drop this bag and its label."
            )
        if array.ndim != 2:
            raise ValueError(
                f"Bag {i} has shape {array.shape}. {_EXPECTED} Use bag.reshape(1, -1) for a "
                "single instance, or bag.reshape(len(bag), -1) to flatten each instance."
            )
        if array.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"Bag {i} has {array.shape[1]} features, but bag 0 has {arrays[0].shape[1]}. "
                "Give all bags the same features, with one instance a row."
            )


def _feature_names(given: list[Any]) -> np.ndarray | None:
    """The column names of bags that are DataFrames, which must agree."""
    names = None
    for i, bag in enumerate(given):
        columns = list(getattr(bag, "columns", ()))
        if not columns or not all(isinstance(column, str) for column in columns):
            continue
        if names is not None and columns != names:
            raise ValueError(
                f"Bag {i} has other column names than the bags before it, or another order. "
                "Select the same columns in every bag."
            )
        names = columns
    return None if names is None else np.array(names, dtype=object)


def _largest_value(bags: PackedBags) -> float:
    largest = 0.0
    for span in bags.spans():
        arrays = bags.arrays[span]
        block = arrays[0] if len(arrays) == 1 else bags.span(span).stacked
        size = float(np.maximum(float(block.max()), -float(block.min())))
        if not size <= _LARGEST:
            for i, array in enumerate(arrays, span.start):
                _reject_bad_values(array, i)
        largest = max(largest, size)
    return largest


def _reject_bad_values(array: np.ndarray, i: int) -> None:
    for row, column in np.argwhere(~(np.abs(array, dtype=float) <= _LARGEST))[:1]:
        value, where = array[row, column], f"at instance {row}, feature {column}"
        if np.isfinite(value):
            raise ValueError(f"Bag {i} has {value:g} {where}: too large to square. Rescale it.")
        raise ValueError(
            f"Bag {i} has {'NaN' if np.isnan(value) else 'infinity'} {where}. "
            "Impute the value, or drop the instance."
        )


def _one_value_a_bag(y: Any, bags: PackedBags) -> np.ndarray:
    per_instance = (
        "but multiple-instance learning takes one label a bag. Reduce each bag's labels to "
        "one, usually their maximum."
    )
    if y is None:
        raise ValueError("fit needs y, one label a bag, but y is None.")
    try:
        labels = np.asarray(y.toarray() if sparse.issparse(y) else y)
    except ValueError:
        raise ValueError(f"y has one label an instance, {per_instance}") from None
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim == 0:
        raise TypeError(f"y must be a sequence with one label a bag; got {type(y).__name__}.")
    if labels.ndim != 1:
        raise ValueError(
            f"y is a label matrix of shape {labels.shape}, but each bag takes one label. Use "
            "y.argmax(axis=1) for one-hot rows, y.max(axis=1) for one label an instance, or "
            "fit one model a column."
        )
    nested = labels.dtype == object and any(np.ndim(label) for label in labels)
    if nested or len(labels) == bags.n_instances != len(bags):
        raise ValueError(f"y has one label an instance, {per_instance}")
    if len(labels) != len(bags):
        raise ValueError(f"Got {len(bags)} bags but {len(labels)} labels. Pass one label a bag.")
    # NumPy would turn a NaN among strings into the class "nan".
    for i in _missing(np.asarray(y, dtype=object).ravel() if labels.dtype.kind == "U" else labels):
        raise ValueError(f"Bag {i} has a missing or infinite label. Label the bag, or drop it.")
    return labels


def _missing(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "f":
        return np.flatnonzero(~np.isfinite(labels))
    if labels.dtype != object:
        return np.empty(0, int)
    import pandas as pd  # slow to import, and only objects need it

    return np.flatnonzero(pd.isna(labels))


def check_classes(y: Any, bags: PackedBags) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each bag's position among them."""
    labels = _one_value_a_bag(y, bags)
    if labels.dtype.kind == "f":
        for i in np.flatnonzero(labels % 1)[:1]:
            raise ValueError(
                f"Bag {i} has the continuous label {labels[i]:g}, but a classifier takes "
                "classes. Use a regressor, such as mil.ELMMILRegressor, or bin the labels."
            )
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise TypeError("y mixes text and numbers. Give all labels the same type.") from None
    if len(classes) < 2:
        raise ValueError(
            f"All bags are of one class, {classes.tolist()[0]!r}. A classifier needs bags of "
            "at least two classes: check the labels, and stratify any split."
        )
    return classes, codes


def check_targets(y: Any, bags: PackedBags) -> np.ndarray:
    """One finite real number a bag."""
    labels = _one_value_a_bag(y, bags)
    for i, label in enumerate(labels if labels.dtype.kind not in "fiub" else ()):
        if not isinstance(label, int | float | np.number) or not np.isreal(label):
            raise TypeError(
                f"Bag {i} has the label {label!r}, but a regressor takes real numbers. "
                "Convert the labels, or use a classifier."
            )
    return _one_value_a_bag(labels.astype(float), bags)
