"""The door: bags and labels are checked here, once, and every error names its remedy."""

from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from scipy import sparse

from mil import _labels
from mil._named import NamedBag
from mil._packed import PackedBags
from mil._parameters import check_choice, check_number
from mil._resources import require_memory
from mil._warn import warn

_EXPECTED = "Bags are a sequence of (n_instances, n_features) arrays."
_FLAT = (
    f"Got one flat matrix in place of bags. {_EXPECTED} Group the rows by bag, as "
    "mil.datasets.read_bags does for a table, or pass [matrix] if it is a single bag."
)
_GROUPBY = (
    "Got a groupby's pairs of key and rows in place of bags. Pass [rows for _, rows in groupby], "
    "without the columns of ids and labels, or read the table with mil.datasets.read_bags."
)
_RAW = (
    "The AutoMIL models take DataFrames with gaps and categories as they are. For any other "
    "model, put an imputer or an encoder in a mil.InstanceTransformer."
)
# Sums of squares must neither overflow nor vanish.
_LARGEST = 1e100
_FLOAT32_RANGE = (1e-9, 1e12)


def check_bags(
    X: Any,
    *,
    keep_float32: bool = False,
    fitted_names: np.ndarray | None = None,
    allow_nan: bool = False,
) -> PackedBags:
    """Check ragged input and pack it, as float64 unless float32 is both given and safe."""
    if isinstance(X, PackedBags):
        return X
    given = list_bags(X)
    arrays = [_as_array(bag, i) for i, bag in enumerate(given)]
    check_shapes(arrays)
    bags = PackedBags(arrays, feature_names=check_feature_names(given, fitted_names))
    largest = _largest_value(bags, allow_nan)
    single = keep_float32 and all(array.dtype == np.float32 for array in arrays)
    if single and _FLOAT32_RANGE[0] < largest < _FLOAT32_RANGE[1]:
        return PackedBags(arrays, np.float32, feature_names=bags.feature_names)
    return bags


def list_bags(X: Any) -> list[Any]:
    """The bags as they were given, in a list."""
    if isinstance(X, DataFrameGroupBy | SeriesGroupBy):
        raise TypeError(_GROUPBY)
    if sparse.issparse(X) or (getattr(X, "ndim", 0) == 2 and not _is_column_of_bags(X)):
        raise ValueError(_FLAT)
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        hint = " Pass its .bags." if hasattr(X, "bags") else ""
        raise TypeError(f"Got {type(X).__name__} in place of bags. {_EXPECTED}{hint}")
    given = list(np.asarray(X)[:, 0] if getattr(X, "ndim", 0) == 2 else X)
    if not given:
        raise ValueError(f"Got no bags. {_EXPECTED} Pass at least one.")
    if isinstance(given[0], tuple) and any(isinstance(part, pd.DataFrame) for part in given[0]):
        raise TypeError(_GROUPBY)
    return given


def _is_column_of_bags(X: Any) -> bool:
    """Whether a 2-D container holds one whole bag per row, as MATLAB cell arrays do."""
    return X.shape[1] == 1 and len(X) > 0 and np.ndim(np.asarray(X)[0, 0]) == 2


def _odd_column(bag: Any) -> str:
    """Words that name the first column of a DataFrame that is not all numbers."""
    columns = bag.items() if isinstance(bag, pd.DataFrame) else ()
    odd = (n for n, c in columns if pd.to_numeric(c.astype(object), errors="coerce").hasnans)
    return next((f" in column {name!r}" for name in odd), "")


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
                f"Bag {i} holds missing values or objects that are not numbers{_odd_column(bag)}. "
                f"Fill in what is missing, and encode the rest as numbers. {_RAW}"
            ) from None
    if array.dtype.kind not in "fiub":
        found = "text" if array.dtype.kind in "OUST" else f"{array.dtype} values"
        raise TypeError(
            f"Bag {i} holds {found}{_odd_column(bag)}, but features must be real numbers. "
            f"Drop ids and labels from the bag, and encode categories as numbers. {_RAW}"
        )
    return array


def check_shapes(arrays: list[Any]) -> None:
    """Every bag must be a matrix that is not empty, and all must be equally wide."""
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
                "Give all bags the same features, with one instance per row."
            )


def check_feature_names(given: list[Any], fitted: np.ndarray | None) -> np.ndarray | None:
    """The feature names of the bags that have any. They must agree, also with those of the fit."""
    expected, first = () if fitted is None else tuple(fitted), None
    source = "the model was fitted on"
    for i, bag in enumerate(given):
        is_array = isinstance(bag, NamedBag)
        columns = (bag.feature_names or ()) if is_array else getattr(bag, "columns", ())
        names = tuple(columns.tolist() if isinstance(columns, pd.Index) else columns)
        if first is None and not are_positions(names):
            first = names
        if not names or names == expected:
            continue
        if (column := _first_mismatch(names, expected)) is not None:
            problem = (
                f"Bag {i} has other column names than {source}, or another order: column {column} "
                f"is {names[column]!r}, not {expected[column]!r}."
            )
            if is_array and set(names).isdisjoint(expected):  # two files may each have their own
                warn(f"{problem} Columns are taken by position.")
                break
            is_named = fitted is not None and not are_positions(tuple(fitted))
            selection = "bag[model.feature_names_in_]" if is_named else "the same columns"
            raise ValueError(f"{problem} Select {selection} in every bag.")
        if are_positions(expected):
            expected, source = names, "the bags before it"
    return None if first is None else np.fromiter(first, dtype=object)


def are_positions(names: tuple[Any, ...]) -> bool:
    """Whether these are the numbers that pandas gives to columns without names."""
    return names == tuple(range(len(names)))


def _first_mismatch(names: tuple[Any, ...], expected: tuple[Any, ...]) -> int | None:
    ours, theirs = list(map(str, names)), list(map(str, expected))
    if ours == theirs or len(ours) != len(theirs):  # the number has its own message
        return None
    # Numbers may be wavelengths, or mere positions. Only another order of them is surely wrong.
    is_text = all(isinstance(name, str) for name in (*names, *expected))
    if not is_text and set(ours) != set(theirs):
        return None
    return next(k for k, name in enumerate(ours) if name != theirs[k])


def _largest_value(bags: PackedBags, allow_nan: bool) -> float:
    largest = 0.0
    for span in bags.spans():
        arrays = bags.arrays[span]
        block = arrays[0] if len(arrays) == 1 else bags.span(span).stacked
        size = float(np.maximum(float(block.max()), -float(block.min())))
        if allow_nan and np.isnan(size):
            size = float(np.nanmax(np.abs(block), initial=0))
        if not size <= _LARGEST:
            for i, array in enumerate(arrays, span.start):
                _reject_bad_values(array, i, allow_nan, bags.feature_names)
        largest = max(largest, size)
    return largest


def _reject_bad_values(
    array: np.ndarray, i: int, allow_nan: bool, names: np.ndarray | None
) -> None:
    sizes = np.abs(array, dtype=float)
    bad = np.argwhere(sizes > _LARGEST if allow_nan else ~(sizes <= _LARGEST))
    if not len(bad):
        return
    row, column = bad[0]
    value = array[row, column]
    where = f"at instance {row}, feature {column if names is None else repr(names[column])}"
    if np.isfinite(value):
        raise ValueError(f"Bag {i} has {value:g} {where}: too large to square. Rescale it.")
    if np.isnan(value):
        raise ValueError(f"Bag {i} has NaN {where}. Impute the value, or drop the instance. {_RAW}")
    raise ValueError(f"Bag {i} has infinity {where}. Impute the value, or drop the instance.")


def check_labels(y: Any, n_bags: int, n_instances: int | None = None) -> np.ndarray:
    """One label per bag, of any type, with none missing."""
    per_instance = (
        "but multiple-instance learning takes one label per bag. Reduce each bag's labels to "
        "one, usually their maximum. For sets of labels, fit one model to each label."
    )
    if isinstance(y, DataFrameGroupBy | SeriesGroupBy):
        raise TypeError("y is a groupby. Pass one label per bag, such as its .first().")
    if y is None:
        raise ValueError("fit needs y, one label per bag, but y is None.")
    try:
        labels = np.asarray(y.toarray() if sparse.issparse(y) else y)
    except ValueError:
        raise ValueError(f"y has one label per instance, {per_instance}") from None
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim == 0:
        raise TypeError(f"y must be a sequence with one label per bag; got {type(y).__name__}.")
    if labels.ndim != 1:
        raise ValueError(
            f"y is a label matrix of shape {labels.shape}, but each bag takes one label. Use "
            "y.argmax(axis=1) for one-hot rows, y.max(axis=1) for one label per instance, or "
            "fit one model per column."
        )
    nested = labels.dtype == object and any(np.ndim(label) for label in labels)
    if nested or len(labels) == n_instances != n_bags:
        raise ValueError(f"y has one label per instance, {per_instance}")
    if len(labels) != n_bags:
        raise ValueError(f"Got {n_bags} bags but {len(labels)} labels. Pass one label per bag.")
    # NumPy would turn a NaN among strings into the class "nan".
    missing = _missing(np.asarray(y, dtype=object).ravel() if labels.dtype.kind == "U" else labels)
    if len(missing):
        raise ValueError(
            f"Bag {missing[0]} has a missing or infinite label. Label the bag, or drop it."
        )
    return labels


def _missing(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "f":
        return np.flatnonzero(~np.isfinite(labels))
    return np.flatnonzero(pd.isna(labels))


def check_classes(y: Any, bags: PackedBags) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each bag's position among them."""
    labels = check_labels(y, len(bags), bags.n_instances)
    _labels.check_labels(labels)
    if labels.dtype.kind == "f" and (labels % 1).any():
        i = np.flatnonzero(labels % 1)[0]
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
    """One finite real number per bag."""
    labels = check_labels(y, len(bags), bags.n_instances)
    _labels.check_labels(labels)
    if labels.dtype.kind not in "fiub":
        real = [isinstance(v, Real | Decimal | np.bool_) for v in labels]
        if not all(real):
            i = real.index(False)
            raise TypeError(
                f"Bag {i} has the label {labels[i]!r}, but a regressor takes real numbers. "
                "Convert the labels, or use a classifier."
            )
    return check_labels(labels.astype(float), len(bags))


def check_groups(groups: Any, n_bags: int) -> np.ndarray | None:
    """Each bag's group as a number from 0; None if no two bags share a group."""
    if groups is None:
        return None
    values = np.asarray(groups, dtype=object)
    if values.shape not in ((n_bags,), (n_bags, 1)):
        raise ValueError(
            f"groups must have one value for each of the {n_bags} bags; got shape {values.shape}."
        )
    codes, distinct = pd.factorize(values.ravel())
    if codes.min() < 0:
        raise ValueError(f"Bag {codes.argmin()} has a missing group. Give it a group of its own.")
    return codes if len(distinct) < n_bags else None


def check_same_order(X: Any, **columns: Any) -> None:
    """Refuse pandas objects whose indexes show that they list the bags in different orders.

    They are not aligned, since a pipeline's first step cannot reorder the labels for its last.
    """
    given = {"the bags": X} | columns
    indexes = {k: v.index for k, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)}
    for (first, ours), (name, theirs) in pairwise(indexes.items()):
        if len(ours) == len(theirs) and _in_other_orders(ours, theirs):
            at = np.flatnonzero(ours.to_numpy(object) != theirs.to_numpy(object))[0]
            raise ValueError(
                f"The index of {name} is in another order than that of {first}: position {at} "
                f"has {theirs.tolist()[at]!r}, not {ours.tolist()[at]!r}. Match them by id, as in "
                f"{name}.loc[ids], or pass {name}.to_numpy() if the positions do match."
            )


def _in_other_orders(ours: pd.Index, theirs: pd.Index) -> bool:
    if ours.tolist() == theirs.tolist() or not set(ours) & set(theirs):
        return False
    if set(ours) == set(theirs) or not ours.dtype.kind == theirs.dtype.kind == "i":
        return True
    # These are ids beside row numbers, or else the parts that a splitter took of two orders.
    is_numbered = any(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs))
    return not (is_numbered or np.array_equal(ours.argsort(), theirs.argsort()))


def check_class_weight(class_weight: Any, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The weight of each of `classes`, in which `codes` are positions."""
    labels = classes.tolist()
    if class_weight is None:
        return np.ones(len(labels))
    if not isinstance(class_weight, Mapping):
        check_choice("class_weight, unless a dict,", class_weight, (None, "balanced"))
        return len(codes) / (len(labels) * np.bincount(codes))
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a spare key is an error only while a class has no weight.
    if unknown and len(class_weight) - len(unknown) < len(labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {sorted(labels)}.")
    for label, weight in class_weight.items():
        check_number(f"class_weight[{label!r}]", weight)
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=float)


def is_text(labels: np.ndarray) -> bool:
    """Whether labels, which are all of one type, are text."""
    return isinstance(labels[0], str | bytes)
