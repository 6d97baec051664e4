"""A column that holds a vector for each instance, as embeddings are saved."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mil.datasets._readers.cells import is_missing, is_number, to_text
from mil.datasets._readers.files import check_size
from mil.datasets._readers.table import Table

# As Python, NumPy, PyTorch and databases print one. The interval (20, 40] is none.
_BRACKETED = re.compile(r"(?:\w+\()?\[(.*)\](?:[^\]]*\))?|\{(.*)\}|\((.*)\)", re.DOTALL)
_BETWEEN = re.compile(r"np\.\w+\(|[\s,;|)]")


def spread(table: Table, features: Iterable[int]) -> tuple[Table, list[int]]:
    """The table with a new column for each element of a vector, and where the features now are."""
    columns, names, positions = list(table.columns), list(table.names or ()), []
    for j in features:
        if j in table.categories or not _holds_vectors(table.columns[j]):
            positions.append(j)
            continue
        X = _stack(table, j)
        positions += range(len(columns), len(columns) + X.shape[1])
        columns += [pd.Series(column, copy=False) for column in X.T]
        names += [f"{names[j]}_{k}" for k in range(X.shape[1])] if table.names else []
    return replace(table, columns=columns, names=names or None), positions


def _elements(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    found = _BRACKETED.fullmatch(cell.strip())
    return _BETWEEN.sub(" ", found[found.lastindex or 0] if found else cell).split()


def _is_gap(cell: Any) -> bool:
    return not isinstance(cell, list | tuple | np.ndarray) and is_missing(to_text(cell))


def _holds_vectors(column: pd.Series) -> bool:
    first = None if column.dtype.kind in "fiub" else next((c for c in column if not _is_gap(c)), 0)
    if not isinstance(first, str):
        return isinstance(first, list | tuple | np.ndarray)
    parts = _elements(first)
    # Without brackets, two numbers may be one with a decimal comma, and whole ones a code.
    is_marked = _BRACKETED.fullmatch(first.strip()) or (len(parts) > 2 and "." in first)
    is_list = is_marked and len(parts) > 1 and not is_number(first)
    return bool(is_list) and all(is_number(p) or is_missing(p) or p == "..." for p in parts)


def _stack(table: Table, j: int) -> np.ndarray:
    """The vectors as rows. An empty cell is a row of missing values."""
    X = None
    for row, cell in enumerate(table.columns[j]):
        if _is_gap(cell):
            continue
        try:
            vector = np.asarray(_elements(cell), dtype=float)
        except (TypeError, ValueError):
            vector = np.empty(0)
        if X is None:
            check_size(len(table.columns[j]), vector.size, bytes_each=16)
            X = np.full((len(table.columns[j]), vector.size), np.nan)
        if not vector.size or vector.squeeze().ndim > 1 or vector.size != X.shape[1]:
            found = f"{vector.size} numbers of shape {vector.shape}" if vector.size else "no vector"
            if isinstance(cell, str) and "..." in cell:
                found = "a vector that was cut short with '...' (save it as a list, or as Parquet)"
            raise ValueError(
                f"{table.place(row)} has {found} in column {table.title(j)}. Each row needs one "
                "vector of numbers, all of one length. Correct it, or pass the column as ignore=."
            )
        X[row] = vector.ravel()
    assert X is not None
    return X
