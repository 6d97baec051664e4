"""How data sets are prepared and split. All methods see the same splits."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, StratifiedShuffleSplit

from mil._search import Split
from mil.datasets import Dataset, load
from mil.datasets._benchmarks import COREL_CATEGORIES, checksum

NOISE_SET = "buses-dinosaurs"


def derive_seed(*identity: int) -> int:
    """A seed that depends on what is computed, and not on when or where."""
    return int(np.random.SeedSequence([len(identity), *identity]).generate_state(1)[0])


def data_checksum(name: str) -> str:
    """The known checksum of the files behind a data set."""
    return checksum("corel10" if name == NOISE_SET else name)


@cache
def prepare(name: str) -> Dataset:
    """A data set as the experiments use it."""
    data = load("corel10" if name == NOISE_SET else name)
    assert data.y is not None
    if name == NOISE_SET:
        buses, dinosaurs = map(COREL_CATEGORIES.index, ("Buses", "Dinosaurs"))
        kept = np.flatnonzero(np.isin(data.y, (buses, dinosaurs)))
        y = (data.y[kept] == buses).astype(int)
        return Dataset([data.bags[i] for i in kept], y, data.bag_ids[kept])
    if name.startswith("lj"):  # as distributed, the first instance gives the label away
        rng = np.random.default_rng(0)
        return Dataset([rng.permutation(bag) for bag in data.bags], data.y, data.bag_ids)
    return data


@dataclass(frozen=True)
class Protocol:
    """One repeat of an evaluation.

    `folds` is the number of cross-validation folds; 1 means a half-and-half split. `noise` is
    the per cent of each class's training labels to flip. `tuning` is "inner" in an honest
    protocol. The others study that very fault: "whole" searches by two-fold CV on all bags,
    "test" takes the cell that is best on the repeat's test folds, and "fold" on each one.
    """

    folds: int = 10
    noise: int = 0
    tuning: str = "inner"

    def splits(self, y: np.ndarray, seed: int, repeat: int) -> list[Split]:
        """The (training, test) positions of each fold of one repeat."""
        state = derive_seed(seed, repeat)
        if self.folds == 1:
            splitter = StratifiedShuffleSplit(1, test_size=0.5, random_state=state)
        else:
            kind = KFold if y.dtype.kind == "f" else StratifiedKFold
            splitter = kind(self.folds, shuffle=True, random_state=state)
        return [(np.sort(train), np.sort(test)) for train, test in splitter.split(y, y)]

    def training_labels(self, y: np.ndarray, seed: int) -> np.ndarray:
        """Binary labels with `noise` per cent of each class flipped; more noise adds to those."""
        flipped, rng = y.copy(), np.random.default_rng(seed)
        for label in (0, 1) if self.noise else ():
            members = rng.permutation(np.flatnonzero(y == label))
            flipped[members[: round(len(members) * self.noise / 100)]] = 1 - label
        return flipped
