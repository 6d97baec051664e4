"""Bags as one table of instances, in the types that they came in, and back."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

from mil._checks import are_positions, check_feature_names, check_shapes, list_bags


def stack(X: Any, fitted_names: np.ndarray | None = None) -> tuple[Any, np.ndarray]:
    """All instances, as a DataFrame if their features have names, and each bag's size."""
    given = list_bags(X)
    bags = [
        b if isinstance(b, pd.DataFrame) or sparse.issparse(b) else np.asarray(b) for b in given
    ]
    check_shapes(bags)
    names = check_feature_names(given, fitted_names)
    sizes = np.array([bag.shape[0] for bag in bags])
    if any(sparse.issparse(bag) for bag in bags):
        return sparse.vstack([sparse.csr_array(bag) for bag in bags], format="csr"), sizes
    if names is None and fitted_names is not None and not are_positions(tuple(fitted_names)):
        names = fitted_names
    if names is not None and len(names) != bags[0].shape[1]:
        raise ValueError(
            f"These bags have {bags[0].shape[1]} features, but the fit had {len(names)}. "
            "Pass the same features as in fit."
        )
    if not any(isinstance(bag, pd.DataFrame) for bag in bags):
        table = np.concatenate(bags)
        return table if names is None else pd.DataFrame(table, columns=names), sizes
    columns = pd.RangeIndex(bags[0].shape[1]) if names is None else pd.Index(names.tolist())
    frames = [
        bag
        if isinstance(bag, pd.DataFrame) and bag.columns.equals(columns)
        else pd.DataFrame(bag).set_axis(columns, axis=1)
        for bag in bags
    ]
    return plain_types(pd.concat(frames, ignore_index=True)), sizes


def plain_types(table: pd.DataFrame) -> pd.DataFrame:
    """The table in types that scikit-learn takes: `Decimal` becomes float, and `pd.NA` NaN."""
    table = table.copy(deep=False)
    for j, dtype in enumerate(table.dtypes):
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            continue
        values = table.iloc[:, j].to_numpy(object)
        gaps = pd.isna(values)
        is_decimal = infer_dtype(values[~gaps]) == "decimal"
        if is_decimal or any(gap is pd.NA for gap in values[gaps]):
            kind = float if is_decimal or dtype.kind in "fiub" else object
            table.isetitem(j, pd.Series(np.where(gaps, np.nan, values), table.index, kind))
    return table


def unstack(table: Any, sizes: np.ndarray) -> list[Any]:
    """Cut a table of instances into bags."""
    rows = table.iloc if isinstance(table, pd.DataFrame) else table
    rows = rows.tocsr() if sparse.issparse(rows) else rows
    return [rows[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
