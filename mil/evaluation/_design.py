"""What a user asks of the splits, checked and turned into a plan for each data set."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mil._parameters import check_choice, check_count
from mil._positive import positive_class
from mil.datasets import Dataset
from mil.datasets._named_sets import benchmark
from mil.evaluation._cv import own_splits
from mil.evaluation._data import units_of, with_copies_together
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._keys import data_checksum
from mil.evaluation._protocols import TUNINGS, Protocol, prepare

# The protocol for a user's own data.
_OWN_REPEATS, _OWN_FOLDS = 2, 5


def has_fractions(y: Any) -> bool:
    """Whether these labels can only be amounts."""
    return bool(y.dtype.kind == "f" and (y % 1).any())


@dataclass(frozen=True)
class Plan:
    """`blank` is a data set's evaluation, less its method. The rest is for a user's own data.

    `units` join groups and copies of a bag, and `positive` is that class's sorted position.
    """

    blank: Evaluation
    data: Dataset | None = None
    units: np.ndarray | None = None
    positive: int | None = None


@dataclass(frozen=True)
class Design:
    """The arguments of `compare` that decide the splits and their labels."""

    regression: bool
    repeats: int | None
    folds: int | None
    seed: int
    noise: int = 0
    tuning: str = "inner"
    cv: Any = None
    pos_label: Any = None

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats, optional=True)
        check_count("folds", self.folds, 2, optional=True)
        check_count("seed", self.seed, 0)
        check_count("noise", self.noise, 0)
        if self.noise > 100:
            raise ValueError(f"noise is a per cent of labels, so at most 100; got {self.noise}.")
        if self.cv is not None and (self.repeats, self.folds) != (None, None):
            raise ValueError("cv sets the splits, so leave out repeats and folds.")
        check_choice("tuning", self.tuning, TUNINGS)

    def _check_task(self, name: str, data: Dataset | None) -> None:
        if self.regression and not data and not benchmark(name).regression:
            raise ValueError(f"{name} has classes, but the models are regressors.")
        if self.regression and data and np.asarray(data.y).dtype.kind not in "fiub":
            raise ValueError(
                f"The models are regressors, but the labels of {name} are not numbers."
            )
        if not self.regression and (has_fractions(data.y) if data else benchmark(name).regression):
            raise ValueError(f"{name} has real labels, but the models are classifiers.")
        if self.noise and len(np.unique(np.asarray((data or prepare(name)).y))) != 2:
            raise ValueError(f"noise flips the labels of two classes, which {name} does not have.")

    def plan(self, name: str, data: Dataset | None, *, keyed: bool = False) -> Plan:
        """For a user's `data`, or else a named set. If `keyed`, a later call finds its folds."""
        self._check_task(name, data)
        repeats, folds, given, seed = _OWN_REPEATS, _OWN_FOLDS, None, int(self.seed)
        if not data:
            repeats, folds = benchmark(name).repeats, benchmark(name).folds
        repeats, folds = self.repeats or repeats, 1 if folds == 1 else self.folds or folds
        units = units_of(data) if data else None
        if (cv := self.cv.get(name) if isinstance(self.cv, Mapping) else self.cv) is not None:
            given, folds = own_splits(cv, name, data or prepare(name), units, self.regression, seed)
            repeats = len(given) // folds
        protocol = Protocol(int(folds), int(self.noise), self.tuning)
        blank = Evaluation(name, "", None, protocol, int(repeats), seed, cv=given)
        if not data:
            return Plan(blank)
        positive = None if self.regression else self._positive(name, np.unique(np.asarray(data.y)))
        wanted = None if given else (self.regression, protocol, repeats, seed)
        data = with_copies_together(name, data, units, wanted)
        checksum = data_checksum(data) if keyed else uuid.uuid4().hex
        return Plan(replace(blank, checksum=checksum), data, units, positive)

    def _positive(self, name: str, classes: np.ndarray) -> int | None:
        label = positive_class(classes, self.pos_label, f"a class of {name}")
        return None if label is None else classes.tolist().index(label)
