"""How data sets are split. All methods see the same splits."""

import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from mil._search import Split, stratified_group_folds
from mil.datasets import Dataset
from mil.datasets._named_sets import benchmark

TUNINGS = ("inner", "whole", "test", "fold")


def derive_seed(*identity: int) -> int:
    """A seed that depends on what is computed, and not on when or where."""
    return int(np.random.SeedSequence([len(identity), *identity]).generate_state(1)[0])


@cache
def prepare(name: str) -> Dataset:
    """A named set as the experiments use it."""
    return benchmark(name).prepared()


def targets(data: Dataset, regression: bool) -> np.ndarray:
    """Real labels as floats, and classes as their positions in sorted order."""
    assert data.y is not None
    return data.y.astype(float) if regression else np.unique(data.y, return_inverse=True)[1]


@lru_cache(maxsize=16)  # each fold of each method asks, and groups are slow to deal out
def _splits(n_folds: int, state: int, real: bool, labels: Any, groups: Any) -> list[Split]:
    y = np.array(labels)
    if groups is None:
        halves, folds = (ShuffleSplit, KFold) if real else (StratifiedShuffleSplit, StratifiedKFold)
    else:
        halves, folds, groups = GroupShuffleSplit, GroupKFold, np.array(groups)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a small class
        if n_folds == 1:
            return list(halves(1, test_size=0.5, random_state=state).split(y, y, groups))
        if groups is None or real:
            return list(folds(n_folds, shuffle=True, random_state=state).split(y, y, groups))
        return list(stratified_group_folds(n_folds, y, groups, state))


@dataclass(frozen=True)
class Protocol:
    """One repeat of an evaluation.

    `folds` is the number of cross-validation folds; 1 means a half-and-half split. `noise` is
    the per cent of each class's training labels to flip. `tuning` is "inner" for nested tuning.
    The others let test bags have a say: "whole" searches by two-fold CV on all bags, "test"
    takes the grid point that is best on the repeat's test folds, and "fold" on each one.
    """

    folds: int = 10
    noise: int = 0
    tuning: str = "inner"

    def splits(
        self, y: np.ndarray, seed: int, repeat: int, groups: np.ndarray | None = None
    ) -> list[Split]:
        """The (training, test) positions of each fold; whole-number `y` is stratified."""
        codes = (
            None if groups is None else tuple(np.unique(groups, return_inverse=True)[1].tolist())
        )
        real, state = y.dtype.kind == "f", derive_seed(seed, repeat)
        pairs = _splits(self.folds, state, real, tuple(y.tolist()), codes)
        return [(np.sort(train), np.sort(test)) for train, test in pairs]

    def training_labels(self, y: np.ndarray, seed: int) -> np.ndarray:
        """Binary labels with `noise` per cent of each class flipped; more noise adds to those."""
        if not self.noise:
            return y
        flipped, rng, classes = y.copy(), np.random.default_rng(seed), np.unique(y)
        for label, other in zip(classes, classes[::-1], strict=True):
            members = rng.permutation(np.flatnonzero(y == label))
            flipped[members[: round(len(members) * self.noise / 100)]] = other
        return flipped


def checked_splits(
    data: Dataset, regression: bool, protocol: Protocol, repeats: int, seed: int
) -> list[Split]:
    """All repeats' splits, or an error if the data are too few for them."""
    assert data.y is not None
    y, folds = targets(data, regression), protocol.folds
    unit = "bags" if data.groups is None else "groups"
    n_units = len(y) if data.groups is None else len(set(data.groups))
    if n_units < folds:
        remedy = "Lower folds." if n_units > 1 else "Nothing can be held out from one."
        raise ValueError(f"folds={folds}, but there are only {n_units} {unit}. {remedy}")
    if not (regression or y.any()):
        raise ValueError(f"All bags are of one class, {data.y.tolist()[0]!r}. Check the labels.")
    if not regression and np.bincount(y).max() < folds:
        raise ValueError(
            f"folds={folds}, but no class has that many bags. Lower folds. If the labels are "
            "amounts, use regressors, or pass regression=True to splits."
        )
    splits = [pair for r in range(repeats) for pair in protocol.splits(y, seed, r, data.groups)]
    if not all(len(test) for _, test in splits):
        raise ValueError(f"folds={folds}, but these {unit} leave a fold empty. Lower folds.")
    if not regression:
        check_classes_are_learnt(data, splits)
    return splits


def check_classes_are_learnt(data: Dataset, splits: list[Split]) -> None:
    """Require bags of every class in each training set."""
    classes, y = np.unique(np.asarray(data.y), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"All bags are of one class, {classes.tolist()[0]!r}. Check the labels.")
    if untrained := {code for train, _ in splits for code in np.setdiff1d(y, y[train])}:
        unit = "bags" if data.groups is None else "groups"
        raise ValueError(
            f"Class {classes.tolist()[min(untrained)]!r} has too few {unit} to be both learnt and "
            "tested: a training set lacks it. Add some, merge the class with another, or drop it."
        )
