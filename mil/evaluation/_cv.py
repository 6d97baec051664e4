"""A user's own splits, checked and arranged as runs of folds."""

import copy
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from mil._search import Split
from mil._warn import warn
from mil.datasets import Dataset
from mil.evaluation._protocols import check_classes_are_learnt


def _pairs(cv: Any, y: np.ndarray, groups: np.ndarray | None, seed: int) -> list[Any]:
    if hasattr(cv, "split") and not isinstance(cv, str):
        if getattr(cv, "shuffle", True) and getattr(cv, "random_state", 0) is None:
            cv = copy.copy(cv)
            cv.random_state = seed
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return list(cv.split(np.zeros((len(y), 1)), y, groups))
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise TypeError(
            f"cv must be a scikit-learn splitter or a list of (train, test) pairs; got {cv!r}. "
            "For a number of folds, pass folds."
        )
    return list(cv)


def _positions(given: Any, n_bags: int, what: str) -> np.ndarray:
    positions = np.asarray(given)
    if positions.dtype == bool and positions.shape == (n_bags,):
        positions = np.flatnonzero(positions)
    if not positions.size:
        raise ValueError(f"{what} is empty.")
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise TypeError(
            f"{what} must hold the positions of bags, or True or False for each of the {n_bags}. "
            "For bags' names, pass np.isin(data.bag_ids, names)."
        )
    if len(outside := positions[(positions < 0) | (positions >= n_bags)]):
        raise ValueError(f"{what} names bag {outside[0]}, but the bags are 0 to {n_bags - 1}.")
    distinct, counts = np.unique(positions, return_counts=True)
    if counts.max() > 1:
        raise ValueError(f"{what} names bag {distinct[counts.argmax()]} more than once.")
    return distinct.astype(int)


def _split(pair: Any, data: Dataset, where: str) -> Split:
    if not (hasattr(pair, "__len__") and len(pair) == 2 and np.ndim(pair[0])):
        raise TypeError(f"{where} is no (train, test) pair. For one split, pass [(train, test)].")
    train, test = (
        _positions(part, len(data.bags), f"{where}: its {side} set")
        for part, side in zip(pair, ("training", "test"), strict=True)
    )
    if len(both := np.intersect1d(train, test)):
        raise ValueError(f"{where} overlaps: bag {both[0]} is both trained and tested on.")
    if data.groups is not None and (split := np.isin(data.groups[test], data.groups[train])).any():
        raise ValueError(
            f"{where} divides a group: bag {test[split][0]} is tested, and another of its group "
            "is trained on. Keep each group on one side, as StratifiedGroupKFold does."
        )
    return train, test


def _folds_in_a_run(splits: list[Split]) -> int:
    """The most consecutive splits that can form each run, in which no bag is tested twice."""

    def is_run(start: int, folds: int) -> bool:
        tested = np.concatenate([test for _, test in splits[start : start + folds]])
        return len(np.unique(tested)) == len(tested)

    divisors = (folds for folds in range(len(splits), 0, -1) if len(splits) % folds == 0)
    return next(f for f in divisors if all(is_run(i, f) for i in range(0, len(splits), f)))


def own_splits(
    cv: Any, name: str, data: Dataset, units: np.ndarray | None, regression: bool, seed: int
) -> tuple[tuple[Split, ...], int]:
    """The splits of `cv`, and how many make a run. `units` join groups and copies of a bag."""
    # A splitter may go by the groups' own values, or by the labels'.
    groups = units if data.groups is None else data.groups
    pairs = _pairs(cv, np.asarray(data.y), groups, seed)
    if not pairs:
        raise ValueError(f"cv has no splits for {name}.")
    splits = [_split(pair, data, f"Split {i} of cv on {name}") for i, pair in enumerate(pairs)]
    if units is not None:
        apart = [(train[~np.isin(units[train], units[test])], test) for train, test in splits]
        if most := max(len(a[0]) - len(b[0]) for a, b in zip(splits, apart, strict=True)):
            warn(
                f"On {name}, cv would train on copies of test bags. They are left out of training, "
                f"with the rest of their groups: up to {most} bags in a split."
            )
        if not all(len(train) for train, _ in apart):
            raise ValueError(f"On {name}, a split of cv trains only on copies of its test bags.")
        splits = apart
    if not regression:
        check_classes_are_learnt(data, splits)
    return tuple(splits), _folds_in_a_run(splits)
