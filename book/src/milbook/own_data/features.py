"""The features that a model learnt from, and new bags in their form."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from warnings import warn

import numpy as np
import pandas as pd
from scipy import sparse

from mil._checks import list_bags
from mil._instance_table import stack, unstack
from mil._named import with_names
from mil._profile import Profile
from mil.datasets import Dataset

# Trees compute in single precision, which ends near here. Such a value usually codes "missing".
_HUGE = 1e38


@dataclass(frozen=True)
class Features:
    """The names, the `categories` of text columns by position, and the form of the training bags.

    `medians` fill a first gap, so they are NaN for columns whose gaps the model has learnt about.
    """

    names: tuple[str, ...] | None
    width: int
    categories: dict[int, list[Any]] = field(default_factory=dict)
    as_frame: bool = False
    medians: np.ndarray | None = None
    profile: Profile | None = None

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """The features of these bags, which are refused if they hold a huge value."""
        as_frame, width = isinstance(data.bags[0], pd.DataFrame), data.bags[0].shape[1]
        parts, categories = data.bags, {}
        if as_frame:
            table = stack(data.bags)[0].set_axis(range(width), axis=1)
            text = table.select_dtypes(exclude=["number", "bool"])
            categories = {j: sorted(text[j].dropna().unique().tolist(), key=str) for j in text}
            parts = [table.drop(columns=list(text)).reindex(columns=table.columns).to_numpy(float)]
        medians = np.median([np.median(part, axis=0) for part in parts], axis=0)
        features = cls(data.feature_names, width, categories, as_frame, medians, Profile(data.bags))
        features._refuse_huge(parts)
        return features

    def name(self, position: int) -> Any:
        """A column's name, or without names its position."""
        return self.names[position] if self.names else position

    def named(self, bag: Any) -> Any:
        """A bag whose columns are in the right order, under the training names."""
        if isinstance(bag, pd.DataFrame):
            return bag.set_axis(list(self.names or range(self.width)), axis=1)
        return with_names(bag, self.names)

    def fingerprint(self, name: str, bag: Any) -> bytes:
        """A digest of a bag's id and first numbers, which tells a training bag when it returns."""
        columns = [j for j in range(self.width) if j not in self.categories][:8]
        values = np.asarray(bag)[:, columns].astype(np.float32)
        return hashlib.sha256(
            name.encode() + np.sort(values[~np.isnan(values)]).tobytes()
        ).digest()[:8]

    def conform(self, X: Any) -> list[Any]:
        """Bags with the training columns in their order and types, and without first gaps."""
        bags = [self._in_order(bag, i) for i, bag in enumerate(list_bags(X))]
        if self.profile is not None:
            self.profile.warn_if_unlike(bags)
        if self.medians is None:
            return bags
        if not self.as_frame and not any(isinstance(bag, pd.DataFrame) for bag in bags):
            return list(map(self.named, self._filled(bags)))
        table, sizes = stack([self.named(pd.DataFrame(bag)) for bag in bags])
        columns = [self._numbers(table.iloc[:, j], j) for j in range(self.width)]
        (numbers,) = self._filled([np.column_stack(columns)])
        if not self.as_frame:
            return list(map(self.named, unstack(numbers, sizes)))
        typed = pd.DataFrame(numbers)
        for j in self.categories:
            typed[j] = self._text(table.iloc[:, j], j)
        return unstack(self.named(typed), sizes)

    def _in_order(self, bag: Any, number: int) -> Any:
        names = getattr(bag, "columns", getattr(bag, "feature_names", None))
        if not isinstance(bag, pd.DataFrame):
            bag = bag.toarray() if sparse.issparse(bag) else np.asarray(bag)
        if self.names and names is not None and not isinstance(names, pd.RangeIndex):
            position = {str(name): j for j, name in enumerate(names)}
            if absent := [name for name in self.names if name not in position]:
                raise ValueError(f"Bag {number} has no column {absent[0]!r}, which training had.")
            if (order := [position[name] for name in self.names]) != list(range(len(names))):
                bag = getattr(bag, "iloc", bag)[:, order]
        if bag.shape[1:] != (self.width,):
            raise ValueError(
                f"Bag {number} has the shape {bag.shape}, but the model takes a list of bags, each "
                f"with one row per instance and {self.width} features."
            )
        is_plain = isinstance(bag, pd.DataFrame) or bag.dtype.kind in "fiub"
        return self.named(bag if is_plain else pd.DataFrame(bag))

    def _numbers(self, column: pd.Series, position: int) -> np.ndarray:
        if position in self.categories:
            return np.zeros(len(column))
        values = column if column.dtype.kind in "fiub" else column.astype(object)
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(stray := values[np.isnan(numbers) & values.notna().to_numpy()]):
            raise ValueError(
                f"Column {self.name(position)!r} held numbers in training, but now has "
                f"{stray.iloc[0]!r}. Correct that, or leave the cell empty."
            )
        return numbers

    def _text(self, column: pd.Series, position: int) -> pd.Categorical:
        """Categories as training spelt them, though "01" may have been read as the number 1."""
        known = self.categories[position]
        spelt, amounts = {str(value): value for value in known}, _amounts(known)
        codes, found = pd.factorize(column.astype(object))
        levels = []
        for value, amount in zip(found, _amounts(found), strict=True):
            alike = [known[i] for i in np.flatnonzero(amounts == amount)]
            if isinstance(value, str) and value in spelt:
                alike = [spelt[value]]
            if len(alike) > 1:
                raise ValueError(
                    f"Column {self.name(position)!r} has {value!r}, which could be any of the "
                    f"codes {alike}. Read that column as text."
                )
            levels.append(alike[0] if alike else spelt.get(str(value), str(value)))
        return pd.Categorical(np.array([*levels, np.nan], dtype=object)[codes])

    def _filled(self, parts: list[np.ndarray]) -> list[np.ndarray]:
        assert self.medians is not None
        self._refuse_huge(parts)
        has_gaps = np.array([np.isnan(part).any(axis=0) for part in parts])
        has_gaps &= ~np.isnan(self.medians)
        if first := np.flatnonzero(has_gaps.any(axis=0)).tolist():
            more = f" and {len(first) - 5:,} more" if first[5:] else ""
            warn(
                "The new bags have gaps in columns that had none in training, where a typical "
                f"value stands in: {', '.join(repr(self.name(j)) for j in first[:5])}{more}.",
                stacklevel=2,
            )
        return [
            np.where(np.isnan(part), self.medians, part) if gaps.any() else part
            for part, gaps in zip(parts, has_gaps, strict=True)
        ]

    def _refuse_huge(self, parts: list[np.ndarray]) -> None:
        for part in parts:
            for row, j in np.argwhere(np.abs(np.asarray(part)) > _HUGE)[:1].tolist():
                raise ValueError(
                    f"Column {self.name(j)!r} has the value {part[row, j]:.3g}, which is too large "
                    "to compute with. If it stands for a missing value, leave the cell empty. "
                    "Otherwise use larger units, or a logarithm."
                )


def _amounts(values: Sequence[Any] | pd.Index) -> np.ndarray:
    """The number that each value would become in a column without letters, or else NaN."""
    texts = pd.Series([str(value).lower() for value in values], dtype=object)
    texts = texts.replace({"false": "0", "true": "1"})
    return pd.to_numeric(texts, errors="coerce").to_numpy(float)
