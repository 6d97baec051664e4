"""What each column held in training, so that a new one that is wholly unlike it can be named."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mil._checks import check_feature_names, list_bags
from mil._warn import warn

# A fault of a whole column shows in a few rows of a few bags.
_MOST_BAGS, _MOST_ROWS = 300, 16
# The share of new bags that must lie on one side of all training bags, and its chance by luck.
_MOST, _BY_LUCK = 0.8, 1e-6
# A factor between sizes that shows other units even in one bag.
_FAR = 30.0


class Profile:
    """The training bags' categories, gaps and sizes of numbers, column by column, as plain data.

    Bags are arrays or DataFrames, and may have gaps and text. Columns are known by position.
    """

    def __init__(self, X: Any, ignored: Collection[int] = ()) -> None:
        bags = list_bags(X)
        names = check_feature_names(bags, None)
        kinds = list(bags[0].dtypes) if isinstance(bags[0], pd.DataFrame) else []
        is_raw = any(kind.kind == "O" for kind in kinds)
        sample = _Sample(bags, len(bags) if is_raw else _MOST_BAGS)
        self.names = list(range(sample.width) if names is None else names)
        coded = {j for j, kind in enumerate(kinds) if isinstance(kind, pd.CategoricalDtype)}
        self.levels = {j: sample.levels(j) for j in coded | sample.text}
        self.empty_share = sample.is_empty.mean(axis=0)
        self.empty_share[list(ignored)] = 1
        self.counts = np.count_nonzero(sample.sizes > 0, axis=0)
        self.low, self.high = np.fmin.reduce(sample.sizes), np.fmax.reduce(sample.sizes)

    def warn_if_unlike(self, X: Any) -> None:
        """Warn of the columns that are empty, or have only new categories, or other units."""
        if found := list(self._unlike(_Sample(list_bags(X), _MOST_BAGS))):
            more = f" {len(found) - 5} more columns are unlike it too." if len(found) > 5 else ""
            warn(
                f"These bags are unlike the training data. {' '.join(found[:5])}{more} Do not "
                "rely on their predictions until you have checked them."
            )

    def _unlike(self, new: "_Sample") -> Iterator[str]:
        if new.width != len(self.names):  # the model refuses these bags itself
            return
        used = self.empty_share < 1
        is_empty = np.logical_and.reduce(new.is_empty)
        is_unlikely = self.empty_share ** len(new.sizes) < 0.01
        for j in np.flatnonzero(used & is_empty & is_unlikely).tolist():
            yield f"Column {self.names[j]!r} is empty."
        for j, levels in self.levels.items():
            if used[j] and not is_empty[j] and set(found := new.levels(j)).isdisjoint(levels):
                yield (
                    f"Column {self.names[j]!r} has only new categories, such as {found[0]!r}, "
                    f"where training had {', '.join(map(repr, levels[:5]))}."
                )
        for j in np.flatnonzero(used & self._has_other_units(new.sizes)).tolist():
            if j not in self.levels:
                yield (
                    f"Column {self.names[j]!r} may be in other units: the size of its values is "
                    f"about {np.nanmedian(new.sizes[:, j]):.3g}, where the training bags had "
                    f"{self.low[j]:.3g} to {self.high[j]:.3g}."
                )

    def _has_other_units(self, sizes: np.ndarray) -> np.ndarray:
        counts = np.count_nonzero(sizes > 0, axis=0)
        beyond = np.maximum((sizes > self.high).sum(axis=0), (sizes < self.low).sum(axis=0))
        # If old and new bags are alike, each place in their order is as likely for any of them.
        chance = (counts / np.maximum(counts + self.counts, 1)) ** beyond
        # Sizes that spread widely, as near 0, say nothing by being smaller still.
        too_small = (_FAR * sizes < self.low) & (self.high < _FAR * self.low)
        n_far = np.count_nonzero((sizes > _FAR * self.high) | too_small, axis=0)
        is_far = (n_far > _MOST * counts) & (self.counts >= 10)
        return is_far | ((beyond > _MOST * counts) & (chance < _BY_LUCK))


class _Sample:
    """Some rows of some bags. `sizes` is each bag's mean absolute value but for 0, or else NaN."""

    def __init__(self, bags: list[Any], most: int) -> None:
        drawn = np.random.default_rng(0).permutation(len(bags))[:most]
        parts = [_some_rows(bags[i]) for i in np.sort(drawn)]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        self.values = numbers = np.vstack(parts)
        self.width, gaps = self.values.shape[1], pd.isna(self.values)
        if self.values.dtype == object:
            columns = [pd.to_numeric(column, errors="coerce") for column in self.values.T]
            numbers = np.column_stack(columns).astype(float)
        self.text = set(np.flatnonzero((np.isnan(numbers) & ~gaps).any(axis=0)).tolist())
        self.is_empty = np.logical_and.reduceat(gaps, starts)
        absolute = np.fmax(np.abs(numbers, dtype=float), 0)  # 0 for a gap
        counts = np.add.reduceat(absolute > 0, starts, dtype=int)
        self.sizes = np.add.reduceat(absolute, starts) / np.where(counts, counts, np.nan)

    def levels(self, j: int) -> list[str]:
        """A column's categories as text, in which 2, 2.0 and "02" are one."""
        values = pd.Series(self.values[:, j], dtype=object).dropna().drop_duplicates()
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        pairs = zip(values, numbers, strict=True)
        return sorted({str(value) if np.isnan(x) else f"{x:.15g}" for value, x in pairs})


def _some_rows(bag: Any) -> np.ndarray:
    rows: Any = bag.tocsr() if sparse.issparse(bag) else np.asarray(bag)
    rows = rows[:: -(-rows.shape[0] // _MOST_ROWS)]
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return rows.copy() if rows.dtype.kind in "fiub" else rows.astype(object)
