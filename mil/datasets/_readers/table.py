"""Long tables, one row an instance: which column is what, and the features as numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mil._resources import thread_map
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cells
from mil.datasets._readers.assemble import Membership, Place
from mil.datasets._readers.files import check_size
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Column, Options, fold

_INDEX_NAMES = ("index", "level 0", "row", "row number", "#")
_BLOCK_VALUES = 2**18


@dataclass(frozen=True)
class Table:
    """Cells by column. `names` is None without a header; `spare` columns are never features."""

    columns: list[pd.Series]
    names: list[str] | None
    place: Place
    decimal: str | None = None
    spare: frozenset[int] = frozenset()

    def find(self, column: Column | None) -> int | None:
        """The position of a column that the caller mentions."""
        return None if column is None else locate(column, self.names, len(self.columns))

    def called(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns that have one of these folded names."""
        return [j for j, name in enumerate(self.names or ()) if fold(name) in names]

    def title(self, j: int) -> str:
        """A column as the caller would name it."""
        return repr(self.names[j]) if self.names and self.names[j] else str(j)

    def overview(self) -> str:
        """The columns, for a message."""
        return _overview(self.names, len(self.columns))


def _overview(names: list[str] | None, width: int) -> str:
    if names is None:
        return f"It has no header, so its columns go by position, 0 to {width - 1}."
    return f"Its columns are {cells.listing(names)}."


def locate(column: Column, names: list[str] | None, width: int) -> int:
    """The position of a column, by position, exact name or folded name."""
    if isinstance(column, str):
        found = [j for j, name in enumerate(names or ()) if name == column.strip()]
        found = found or [j for j, name in enumerate(names or ()) if fold(name) == fold(column)]
    else:
        found = [int(column) % width] if -width <= column < width else []
    if len(found) != 1:
        amount = "more than one" if found else "no"
        raise ValueError(f"it has {amount} column {column!r}. {_overview(names, width)}")
    return found[0]


def read_table(table: Table, options: Options) -> Dataset:
    """Group the rows into bags."""
    bag, label, group = map(table.find, (options.bag, options.label, options.group))
    left_out = {table.find(column) for column in options.ignore}
    if bag is None:
        bag = _guess_bag(table, label, left_out)
    if bag == label:
        raise ValueError(f"column {table.title(bag)} cannot be both bag and label.")
    members = Membership(table.columns[bag], table.place)
    if options.features:
        features = [locate(name, table.names, len(table.columns)) for name in options.features]
    else:
        taken = left_out | table.spare | {bag, label, group}
        free = [j for j in range(len(table.columns)) if j not in taken]
        free = [j for j in free if not _is_bookkeeping(table, j, bag, members)]
        if label is None:
            label = _guess_label(table, bag, free, members, options.labelled)
        features = [j for j in free if j != label]
    names = _feature_names(table, features)
    X, decimal = _matrix(table, features, members.order, options)
    if decimal == ",":
        options = replace(options, decimal=decimal)
    return Dataset(
        members.split(X),
        members.labels(None if label is None else table.columns[label], options),
        members.ids.astype(str),
        None if group is None else members.groups(table.columns[group]),
        names,
    )


def _is_class_of(column: pd.Series, members: Membership) -> bool:
    """Whether a column has two values, one a bag, and fewer than there are bags."""
    codes, texts = cells.encode(column)
    return len(texts) == 2 < len(members.ids) and not members.dissent(codes).size


def _guess_bag(table: Table, label: int | None, left_out: set[int | None]) -> int:
    found = [j for j in table.called(BAG_NAMES) if j not in left_out]
    if table.names is None and len(table.columns) > 2:
        for j in {0, 1} - left_out - {label}:
            column = table.columns[j]
            if column.isna().any() or column.is_unique:
                continue
            members = Membership(column, table.place)
            others = (1 - j, -1) if label is None else (label,)
            if any(_is_class_of(table.columns[k], members) for k in others):
                found.append(j)
        if found == [1] and label is None and 0 not in left_out:
            # Unless it is the class, what stands before the ids may be anything.
            found *= _is_class_of(table.columns[0], Membership(table.columns[1], table.place))
    if len(found) != 1:
        raise ValueError(f"pass bag= to say which column holds the bag ids. {table.overview()}")
    return found[0]


def _guess_label(
    table: Table, bag: int, free: list[int], members: Membership, labelled: bool
) -> int | None:
    found = [j for j in table.called(LABEL_NAMES) if j in free]
    if not labelled:
        return found[0] if len(found) == 1 else None
    if table.names is None:
        edges = {0, 1, len(table.columns) - 1}.intersection(free)
        found = sorted(j for j in edges if _is_class_of(table.columns[j], members))
    if len(found) == 1:
        return found[0]
    # Whatever is constant within every bag could be a label.
    for j in found or (j for j in free if _is_constant(table.columns[j], members)):
        raise ValueError(
            f"column {table.title(j)} may hold the labels. Pass label= to name their column, "
            "or label=False if there are none."
        )
    return None


def _is_constant(column: pd.Series, members: Membership) -> bool:
    values = column.to_numpy() if _is_numeric(column) else cells.encode(column)[0]
    return not members.dissent(values).size


def _is_numeric(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"


def _is_bookkeeping(table: Table, j: int, bag: int, members: Membership) -> bool:
    """Whether a column is an index, UCI's instance names, or only a trailing separator."""
    column, name = table.columns[j], fold(table.names[j]) if table.names else ""
    unnamed = not name or name.startswith("unnamed: ")
    if unnamed and (table.names or j == len(table.columns) - 1) and column.isna().all():
        return True
    if table.names is None:
        if (bag, j) != (0, 1) or _is_numeric(column):
            return False
        codes, texts = cells.encode(column)
        distinct = len(np.unique(members.codes * len(texts) + codes))
        return distinct == len(codes) > len(members.ids) and not any(map(cells.is_number, texts))
    leading = all(not n or n.startswith("Unnamed: ") for n in table.names[:j])
    if not leading or not (unnamed or name in _INDEX_NAMES):
        return False
    whole = _is_numeric(column) and bool((column % 1 == 0).all())
    return (whole or not _is_numeric(column)) if unnamed else (whole and column.is_unique)


def _feature_names(table: Table, features: list[int]) -> tuple[str, ...] | None:
    if not features:
        raise ValueError(f"no column is left to be a feature. {table.overview()}")
    if table.names is None:
        return None
    names = tuple(table.names[j] for j in features)
    counts = Counter(names)
    for j, name in zip(features, names, strict=True):
        if not name:
            row = int(table.columns[j].notna().argmax())
            raise ValueError(
                f"column {j} has no name, but {table.place(row)} has a value there. "
                f"Mend that row, name the column, or pass ignore={j}."
            )
        if counts[name] > 1:
            raise ValueError(f"{counts[name]} columns are called {name!r}. Rename or ignore some.")
    return names


def _matrix(
    table: Table, features: list[int], order: np.ndarray, options: Options
) -> tuple[np.ndarray, str | None]:
    """The features with their rows in `order`, and the decimal mark that they turn out to use."""
    check_size(len(order), len(features))
    arrays = {j: table.columns[j].to_numpy() for j in features if _is_numeric(table.columns[j])}
    texts = {j: cells.encode(table.columns[j]) for j in features if j not in arrays}
    decimal = options.decimal or table.decimal
    if decimal is None and texts and not any((array % 1 > 0).any() for array in arrays.values()):
        decimal = cells.decimal_mark((c for _, some in texts.values() for c in some), ",")
    for j in features:
        if j in texts:
            codes, distinct = texts.pop(j)
            arrays[j] = _convert(table.columns[j], codes, distinct, decimal, options)
        if not np.isfinite(arrays[j]).all():
            raise ValueError(_complaint(table, j, int(np.argmin(np.isfinite(arrays[j])))))
    X = np.empty((len(order), len(features)))
    target = np.empty_like(order)
    target[order] = np.arange(len(order))
    step = max(64, _BLOCK_VALUES // len(features))  # transposing is quick within the cache

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        X[target[rows]] = np.array([arrays[j][rows] for j in features]).T

    thread_map(fill, range(0, len(order), step), n_jobs=-1)
    return X, decimal


def _convert(
    column: pd.Series, codes: np.ndarray, texts: np.ndarray, decimal: str | None, options: Options
) -> np.ndarray:
    """A column that is not all numbers yet, with NaN for what is none."""
    grouped = options.decimal is not None
    numbers = [
        cells.TRUTH.get(t.lower(), cells.to_number(t, decimal or ".", grouped)) for t in texts
    ]
    values = np.array(numbers, dtype=float)[codes]
    if decimal == ",":  # cells that are numbers already owe nothing to the mark
        raw: Any = column.to_numpy(dtype=object)
        typed = np.array([isinstance(cell, float | np.floating) for cell in raw])
        values[typed] = raw[typed]
    return values


def _complaint(table: Table, j: int, row: int) -> str:
    cell = cells.to_text(table.columns[j].iloc[row])
    found = cells.describe(cell)
    if "text" not in found:
        remedy = "Impute it, or remove the row."
        if not cell and all(pd.isna(column.iloc[row]) is True for column in table.columns[j:]):
            remedy = "The row ends early, so the file may be truncated. Complete or remove it."
    elif cells.is_number(cell):
        remedy = "Use one decimal mark; to allow thousands separators, pass it as decimal=."
    else:
        remedy = f"Features are numbers: correct it, or pass ignore=[{table.title(j)}]."
    return f"{table.place(row)} has {found} in feature column {table.title(j)}. {remedy}"
