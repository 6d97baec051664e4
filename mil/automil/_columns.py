"""Raw tables as numbers: a gap becomes NaN, and a category the position of its level."""

from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from mil._checks import check_bags, check_feature_names, check_shapes, list_bags
from mil._named import with_names
from mil._packed import BATCH_VALUES, PackedBags
from mil._warn import warn

# Text is taken for numbers if this share of it reads as numbers, unless it has only a few values.
_MOSTLY, _FEW_VALUES = 0.8, 10


class _Table:
    """All instances, column by column, with the bag that each belongs to."""

    def __init__(self, bags: list[Any], fitted_names: np.ndarray | None = None) -> None:
        shaped = [bag if isinstance(bag, pd.DataFrame) else np.asarray(bag) for bag in bags]
        check_shapes(shaped)
        self.names = check_feature_names(bags, fitted_names)
        sizes, width = [len(bag) for bag in shaped], shaped[0].shape[1]
        self.owners = np.repeat(np.arange(len(bags)), sizes)
        self.labels: list[Any] = list(range(width) if self.names is None else self.names)
        # `pd.concat` takes a millisecond for each small frame. Objects are quicker, but large.
        runs = pd.Series(range(len(bags))).groupby(np.cumsum(sizes) * width // BATCH_VALUES)
        parts = (np.vstack([np.asarray(shaped[i], object) for i in run]) for _, run in runs)
        stacked = pd.concat([pd.DataFrame(p).infer_objects() for p in parts], ignore_index=True)
        self.columns = [column for _, column in stacked.items()]


@dataclass(frozen=True)
class Columns:
    """What the columns held in training: the `levels` of each category, and which were `unused`.

    Columns are known by their position. All the others hold numbers.
    """

    levels: dict[int, list[str]] = field(default_factory=dict)
    unused: frozenset[int] = frozenset()

    def pack(self, X: Any, keep_float32: bool, names: np.ndarray | None = None) -> PackedBags:
        """Checked bags of the same width. A level that training did not have is -1."""
        if isinstance(X, PackedBags):
            return X
        bags = list_bags(X)
        if self.levels or self.unused or _is_raw(bags):
            return self._pack_table(_Table(bags, names))
        packed = check_bags(bags, keep_float32=keep_float32, fitted_names=names, allow_nan=True)
        for i, array in enumerate(packed.arrays):
            is_blank = np.isnan(array[0, 0]) and np.isnan(array).all()
            if is_blank and not isinstance(bags[i], pd.DataFrame):
                raise ValueError(
                    f"Bag {i} has NaN throughout, as when its features failed to compute. Drop "
                    "it, or pass DataFrames if these are true gaps."
                )
        return packed

    def _pack_table(self, table: _Table) -> PackedBags:
        numbers = np.full((len(table.owners), len(table.columns)), np.nan)
        for j, column in enumerate(table.columns):
            if j in self.levels:
                numbers[:, j] = _codes(column, self.levels[j], table.labels[j])
            elif j not in self.unused:
                numbers[:, j] = _numbers(column, table.owners, table.labels[j])
        arrays = np.split(numbers, np.flatnonzero(np.diff(table.owners)) + 1)
        packed = check_bags([with_names(a, table.labels) for a in arrays], allow_nan=True)
        packed.feature_names = table.names
        return packed


def read_columns(X: Any) -> tuple[Columns, PackedBags]:
    """Tell numbers from categories and from ids, and pack the training bags."""
    bags = X if isinstance(X, PackedBags) else list_bags(X)
    if isinstance(bags, PackedBags) or not _is_raw(bags):
        return Columns(), Columns().pack(bags, keep_float32=True)
    table, levels, unused = _Table(bags), {}, set()
    dtypes = next(bag for bag in bags if isinstance(bag, pd.DataFrame)).dtypes
    for j, (column, name, dtype) in enumerate(
        zip(table.columns, table.labels, dtypes, strict=True)
    ):
        if column.isna().all():
            unused.add(j)
        elif _is_declared_category(column, dtype) or _holds_text(column, name):
            codes, found = _factorize(column)
            if _is_id(codes, table.owners):
                unused.add(j)
                warn(
                    f"Column {name!r} has {len(found):,} different values in {len(bags):,} bags, "
                    f"such as {found[0]!r}. It looks like an id, so it is not used. Drop it, and "
                    "pass it as groups if it says which bags belong together."
                )
            else:
                levels[j] = sorted(found)
    columns = Columns(levels, frozenset(unused))
    return columns, columns._pack_table(table)


def _is_raw(bags: list[Any]) -> bool:
    """Whether any bag is a DataFrame with a column that is not of plain numbers."""
    return any(
        not (isinstance(dtype, np.dtype) and dtype.kind in "fiub")
        for bag in bags
        if isinstance(bag, pd.DataFrame)
        for dtype in set(bag.dtypes)
    )


def _reads_as_number(values: Any) -> np.ndarray:
    return np.asarray(pd.notna(pd.to_numeric(values.astype(object), errors="coerce")))


def _is_declared_category(column: pd.Series, dtype: Any) -> bool:
    """Whether a column was declared a category, and not made one by a stray word."""
    if not isinstance(dtype, pd.CategoricalDtype):
        return False
    values = pd.Series([*dtype.categories, *column.dropna().unique()], dtype=object)
    return not any(isinstance(value, str) for value in values[~_reads_as_number(values)])


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes, with -1 for a gap, and the levels as text: 2, 2.0 and "2" are one level."""
    codes, values = pd.factorize(column)
    texts = [str(v).removesuffix(".0") if isinstance(v, Number) else str(v) for v in values]
    merged, levels = pd.factorize(np.array(texts, dtype=object))
    return np.r_[merged, -1][codes], levels.tolist()


def _codes(column: pd.Series, levels: list[str], name: Any) -> np.ndarray:
    """Each value's position among the levels, with -1 for a new one and NaN for a gap."""
    codes, found = _factorize(column)
    positions = pd.Index(levels).get_indexer(found)
    if column.dtype.kind != "O":  # codes such as "01" are read as numbers where none has a letter
        truths = [{"true": "1", "false": "0"}.get(text.lower(), text) for text in (*levels, *found)]
        old, new = np.split(pd.to_numeric(np.array(truths), errors="coerce"), [len(levels)])
        for k, number in enumerate(new):
            if len(same := np.flatnonzero(old == number)) > 1:
                raise ValueError(
                    f"Column {name!r} has the number {found[k]}, which may be the code "
                    f"{levels[same[0]]!r} or {levels[same[1]]!r}. Read the column as text."
                )
            positions[k] = same[0] if len(same) else positions[k]
    return np.r_[positions, np.nan][codes]


def _holds_text(column: pd.Series, name: Any) -> bool:
    """Whether to read a column as text. One that is nearly all numbers is left to `_numbers`."""
    if column.dtype.kind != "O":
        return False
    values = column.dropna()
    if isinstance(values.iloc[0], pd.Interval):  # the bands of `pd.cut`
        return True
    if not any(isinstance(value, str) for value in values.unique()):
        return False
    is_number = _reads_as_number(values)
    if is_number.mean() < _MOSTLY and values[~is_number].nunique() > 1:
        return True
    if values[is_number].nunique() > _FEW_VALUES:
        return False
    if _MOSTLY <= is_number.mean() < 1:
        warn(
            f"Column {name!r} holds numbers but also {values[~is_number].iloc[0]!r}, so it is "
            "read as categories. If that marks a gap, replace it by NaN."
        )
    return True


def _is_id(codes: np.ndarray, owners: np.ndarray) -> bool:
    """Whether text names the instances, the bags, or small groups of bags."""
    known = codes >= 0
    pairs = np.unique(np.c_[codes, owners][known], axis=0)
    n_bags_with, n_bags = np.bincount(pairs[:, 0]), len(np.unique(pairs[:, 1]))
    if len(n_bags_with) < _FEW_VALUES:
        return False
    one_per_bag = len(pairs) == n_bags
    names_groups = one_per_bag and len(n_bags_with) >= max(2 * _FEW_VALUES, n_bags / 3)
    return names_groups or bool(np.mean(n_bags_with[codes[known]] == 1) > 0.5)


def _numbers(column: pd.Series, owners: np.ndarray, name: Any) -> np.ndarray:
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind != "O":
        raise TypeError(
            f"Column {name!r} holds {column.dtype} values. Turn them into real numbers, such as "
            "the days since a start, or drop the column."
        )
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    stray = np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy())
    if len(stray):
        raise ValueError(
            f"Column {name!r} should hold numbers, but bag {owners[stray[0]]} has "
            f"{column.iloc[stray[0]]!r} in it. Correct that, or replace it by NaN. If the numbers "
            "are codes of categories, put a letter before each."
        )
    return numbers
