"""From a long table, with one row per instance, to bags."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mil._resources import thread_map
from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cells, columns, vectors
from mil.datasets._readers.assemble import KEEP_GAPS, ONE_MARK, Membership
from mil.datasets._readers.files import check_size
from mil.datasets._readers.options import LABEL_NAMES, Options, as_tuple, fold
from mil.datasets._readers.table import Table, locate

_BLOCK_VALUES = 2**18
_BAG_FILE = re.compile(r".*\.(npy|h5|hdf5|csv)", re.IGNORECASE)


def read_table(table: Table, options: Options) -> Dataset:
    """Group the rows into bags."""
    bag, label, group = map(table.find, (options.bag, options.label, options.group))
    left_out = set(map(table.find, options.ignore))
    if options.bag is None and not options.one_bag and table.ids is None:
        bag = columns.guess_bag(table, label, left_out)
    ids = {bag, *map(table.find, as_tuple(options.bag))}
    if label is not None and label in ids:
        raise ValueError(f"column {table.title(label)} cannot be both bag and label.")
    members = Membership(table.column(options.bag if bag is None else bag), table.place)
    members.check_ids()
    info = members.split(table.describe(options).iloc[members.order]) if options.keep else None
    text = {locate(name, table.names, len(table.columns)) for name in options.text_features}
    table = replace(table, categories=table.categories | text)
    taken = left_out | table.spare | ids | {label, group, *map(table.find, options.keep)}
    free = [j for j in range(len(table.columns)) if j not in taken]
    if options.features:
        wanted = {fold(name) for name in options.features}
        table, _ = vectors.spread(table, table.called([n.removesuffix(" 0") for n in wanted]))
        features = [locate(name, table.names, len(table.columns)) for name in options.features]
        named = [j for j in table.called(LABEL_NAMES) if j in free and j not in features]
        label = named[0] if label is None and len(named) == 1 else label
    else:
        free = sorted(set(free) - (columns.bookkeeping(table, free, bag, members) - text))
        if label is None and not options.labels_apart:
            label = columns.guess_label(table, [j for j in free if j not in text], members, options)
        table, features = vectors.spread(table, (j for j in free if j != label))
    names = _feature_names(table, features)
    check_size(len(members.order), len(features))
    values, decimal = _values(table, features, options)
    first = np.array([column[0] for column in values if isinstance(column, np.ndarray)], float)
    if table.names is not None and bag is not None:
        _refuse_repeated_header(table.names[bag], table.names[features[0]], members)
    elif not table.names and label is not None and options.header is None and table.header_guessed:
        _refuse_header_as_row(table.columns[label], first)
    if decimal == ",":
        options = replace(options, decimal=decimal)
    y = members.labels(None if label is None else table.columns[label], options)
    groups = None if group is None else members.groups(table.columns[group])
    if not options.features:
        columns.warn_of_features(table, features, members, options)
    X = _frame(values, names, members.order) if options.as_frame else _matrix(values, members.order)
    return Dataset(members.split(X), y, members.ids.astype(str), groups, names, instance_info=info)


def _refuse_repeated_header(bag: str, feature: str, members: Membership) -> None:
    """A header whose features have numbers for names would read as an instance."""
    if bag in members.ids and cells.is_number(feature) and not cells.is_number(bag):
        row = members.first[members.ids.tolist().index(bag)]
        raise ValueError(f"{members.place(row)} repeats the header. Remove it.")


def _refuse_header_as_row(labels: pd.Series, first: np.ndarray) -> None:
    codes, texts = cells.encode(labels)
    counts = np.bincount(codes)
    lone = len(counts) > 2 and counts[0] == 1 < counts.max() and not cells.is_number(texts[0])
    if lone and ((first % 1 == 0).all() or cells.is_monotonic(first)):
        raise ValueError(
            f"only its first row has the label {texts[0]!r}, so that row may be a header. "
            "Pass header=True or header=False."
        )


def _feature_names(table: Table, features: list[int]) -> tuple[str, ...] | None:
    if not features:
        raise ValueError(
            f"no column is left to be a feature. {table.overview()} "
            "If one of them has the paths of bag files, pass it as file=."
        )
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


def _values(table: Table, features: list[int], options: Options) -> tuple[list[Any], str | None]:
    """Each feature as numbers or categories, and the decimal mark that they turn out to use."""
    declared = table.categories if options.as_frame else ()
    values = {j: _categories(table.columns[j]) for j in features if j in declared}
    unsettled = [j for j in features if j not in values]
    arrays = {
        j: table.columns[j].to_numpy() for j in unsettled if cells.is_numeric(table.columns[j])
    }
    texts = {j: cells.encode(table.columns[j]) for j in unsettled if j not in arrays}
    decimal = options.decimal or table.decimal
    if decimal is None and texts and not any((array % 1 > 0).any() for array in arrays.values()):
        decimal = cells.decimal_mark((c for _, some in texts.values() for c in some), ",")
    for j in unsettled:
        encoded = texts.pop(j, None)
        values[j] = _convert(table.columns[j], *encoded, decimal, options) if encoded else arrays[j]
        wrong = np.isinf(values[j]) if options.as_frame else ~np.isfinite(values[j])
        if options.as_frame and encoded:
            codes, distinct = encoded
            gaps = np.array([*map(cells.is_missing, distinct)]) & (distinct != cells.UNCALCULATED)
            wrong = ~np.isfinite(values[j]) & ~gaps[codes]
            if _holds_words(table, j, codes, distinct, wrong):
                values[j], wrong = cells.to_categories(table.columns[j]), False
        if (row := cells.first_true(wrong)) is not None:
            raise ValueError(_complaint(table, j, row))
    return [values[j] for j in features], decimal


def _categories(column: pd.Series) -> Any:
    return column.array if column.dtype == "category" else cells.to_categories(column)


def _holds_words(
    table: Table, j: int, codes: np.ndarray, texts: np.ndarray, unread: np.ndarray
) -> bool:
    """Whether cells that did not read as numbers are words, and not numbers that need mending."""
    words = unread & np.array([*map(cells.is_word, texts)])[codes]
    if (row := cells.first_true(words)) is None:
        return False
    if np.array([*map(cells.is_number, texts)])[codes].sum() > words.sum():
        warn(
            f"Column {table.title(j)} is mostly numbers, but was read as text, since "
            f"{table.place(row)} has {texts[codes[row]]!r}. If it is a measurement, correct that."
        )
    return True


def _frame(values: list[Any], names: tuple[str, ...] | None, order: np.ndarray) -> pd.DataFrame:
    """The features with their rows in `order`. A column's type does not depend on its gaps."""
    typed = (v[order].astype(float) if isinstance(v, np.ndarray) else v[order] for v in values)
    return pd.DataFrame(dict(zip(names or range(len(values)), typed, strict=True)))


def _matrix(values: list[np.ndarray], order: np.ndarray) -> np.ndarray:
    """The features with their rows in `order`."""
    X = np.empty((len(order), len(values)))
    target = np.empty_like(order)
    target[order] = np.arange(len(order))
    step = max(64, _BLOCK_VALUES // len(values))  # transposing is quick within the cache

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        X[target[rows]] = np.array([column[rows] for column in values]).T

    thread_map(fill, range(0, len(order), step), n_jobs=-1)
    return X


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
        typed = np.array([isinstance(cell, float | np.floating | Decimal) for cell in raw])
        values[typed] = raw[typed]
    return values


def _complaint(table: Table, j: int, row: int) -> str:
    cell = cells.to_text(table.columns[j].iloc[row])
    if not cell and table.ends_within_line and row == len(table.columns[j]) - 1:
        remedy = "The row ends early, so the file may be truncated. Complete or remove it."
    elif cell == cells.UNCALCULATED:
        remedy = cells.RECALCULATE
    elif not cells.describe(cell).startswith("the text"):
        remedy = KEEP_GAPS if cells.is_missing(cell) else "Correct it, or remove the row."
    elif cells.is_number(cell):
        remedy = ONE_MARK
    elif _BAG_FILE.fullmatch(cell):
        remedy = f"Pass file={table.title(j)} to read these files, or else ignore the column."
    else:
        remedy = f"Correct it, or pass ignore=[{table.title(j)}], or as_frame=True to keep text."
    found = cells.describe(cell)
    return f"{table.place(row)} has {found} in feature column {table.title(j)}. {remedy}"
