"""What the checks know of a data set. Each fact takes one pass over the instances."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mil._checks import check_groups, check_labels, check_same_order, list_bags
from mil._copies import apart_from_chance, as_numbers, bag_hashes, merged, row_hashes
from mil.datasets import Dataset, load

# How often one statistical check may speak of clean data.
FALSE_ALARMS = 0.005


class Finding(NamedTuple):
    """A row of the audit."""

    check: str
    value: float
    bags: list[int]
    advice: str


class Summaries(NamedTuple):
    """Arrays of shape (n_bags, n_features), which pass over gaps. `gaps` is their share."""

    low: np.ndarray
    mean: np.ndarray
    high: np.ndarray
    gaps: np.ndarray


def listed(names: Iterable[Any], most: int = 4) -> str:
    """The first few names, as a phrase."""
    words = [str(name) for name in names]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _dataset(data: Any) -> Dataset:
    if isinstance(data, str):
        return load(data)
    if isinstance(data, tuple) and len(data) in (2, 3):
        check_same_order(data[0], **dict(zip(("y", "groups"), data[1:], strict=False)))
        bags = list_bags(data[0])
        return Dataset(bags, data[1], np.arange(len(bags)).astype(str), *data[2:])
    if not isinstance(data, Dataset):
        raise TypeError(
            "audit takes a Dataset, (bags, y), (bags, y, groups) or the name of a benchmark set; "
            f"got {type(data).__name__}."
        )
    return data


def _check_shapes(bags: list[np.ndarray]) -> None:
    for i, bag in enumerate(bags):
        if not bag.size:
            raise ValueError(f"Bag {i} is empty. Drop this bag and its label.")
        if bag.shape[1] != bags[0].shape[1]:
            raise ValueError(
                f"Bag {i} has {bag.shape[1]} features, but bag 0 has {bags[0].shape[1]}. "
                "Give all bags the same features, with one instance per row."
            )


def _summary(bag: np.ndarray) -> tuple[np.ndarray, ...]:
    known = np.isfinite(bag)
    if known.all():
        return bag.min(axis=0), bag.mean(axis=0, dtype=float), bag.max(axis=0), 0.0 * known[0]
    bag, count = np.where(known, bag, np.nan), known.sum(axis=0)
    mean = np.nansum(bag, axis=0) / np.where(count, count, np.nan)
    return np.fmin.reduce(bag), mean, np.fmax.reduce(bag), 1 - count / len(bag)


class Facts:
    """Bags as numbers, with their labels. `units` are the given groups, joined by any copies."""

    def __init__(self, given: Any, regression: bool | None) -> None:
        data = _dataset(given)
        self.bags, self.texts, columns = as_numbers(data.bags)
        _check_shapes(self.bags)
        self.n_bags, self.ids = len(self.bags), np.asarray(data.bag_ids)
        names = columns or data.feature_names or getattr(data.bags[0], "feature_names", None)
        self.names = list(names or range(self.bags[0].shape[1]))
        self.sizes = np.array([len(bag) for bag in self.bags])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.owner = np.repeat(np.arange(self.n_bags), self.sizes)

        rows = [row_hashes(bag) for bag in self.bags]
        self.hashes = np.concatenate(rows)
        self.copies = apart_from_chance(self.bags, pd.factorize(bag_hashes(rows))[0])
        self.groups = check_groups(data.groups, self.n_bags)
        self.units = self.copies if self.groups is None else merged(self.copies, self.groups)

        self.y = None if data.y is None else check_labels(data.y, self.n_bags, len(self.owner))
        if regression is None and self.y is not None:
            regression = bool(self.y.dtype.kind == "f" and (self.y % 1).any())
        self.regression = bool(regression)
        if regression and self.y is not None and self.y.dtype.kind not in "fiub":
            if pd.api.types.infer_dtype(self.y) not in (
                "floating",
                "integer",
                "mixed-integer-float",
            ):
                raise ValueError("regression=True, but the labels are not numbers.")
            self.y = self.y.astype(float)

    @cached_property
    def summaries(self) -> Summaries:
        """Each feature in each bag."""
        parts = zip(*map(_summary, self.bags), strict=True)
        return Summaries(*(np.array(part, dtype=float) for part in parts))

    @cached_property
    def first_in_bag(self) -> np.ndarray:
        """Whether each instance is the first of its values in its bag."""
        return ~pd.DataFrame({"row": self.hashes, "bag": self.owner}).duplicated().to_numpy()

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Instances, by their ascending positions among those of all bags."""
        bags, cuts = np.unique(self.owner[positions], return_index=True)
        pieces = zip(bags, np.split(positions, cuts[1:]), strict=True)
        return np.vstack([self.bags[i][at - self.starts[i]] for i, at in pieces], dtype=float)

    def column(self, feature: int) -> np.ndarray:
        """One feature of all instances."""
        return np.concatenate([bag[:, feature] for bag in self.bags], dtype=float)

    def feature(self, position: int) -> str:
        """A feature as a sentence names it."""
        name = self.names[position]
        return f"Feature {str(name)!r}" if isinstance(name, str) else f"Feature {name}"

    def everything(self) -> list[int]:
        """The positions of all bags."""
        return list(range(self.n_bags))
