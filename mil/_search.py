"""The search inside `fit`: two folds of the training bags, and the rule that picks a cell."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

# {2^-10, 2^-8, ..., 2^10}, for both C and gamma in the MILPIS paper.
PAPER_GRID = tuple(2.0**power for power in range(-10, 11, 2))

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Search:
    """Validation scores over a grid, with one axis a parameter; higher is better.

    A classifier's score is the number of bags that it got right, and a regressor's is its
    summed squared error, negated. `one_bag` is what a single bag is worth in those units.
    """

    grid: dict[str, np.ndarray]
    scores: np.ndarray
    one_bag: float = 1.0

    @property
    def best(self) -> dict[str, Any]:
        """The best cell. Ties go to the smallest value of the first parameter, then the next."""
        tied = self.scores >= self.scores.max() - 1e-9 * self.one_bag
        cell = np.unravel_index(np.argmax(tied), self.scores.shape)
        return {name: self.grid[name][i].item() for name, i in zip(self.grid, cell, strict=True)}

    def shortfall(self, chosen: dict[str, Any]) -> float:
        """How many bags' worth the cell `chosen` scored below the best."""
        cell = tuple(self.grid[name].tolist().index(chosen[name]) for name in self.grid)
        return float(self.scores.max() - self.scores[cell]) / self.one_bag


def class_splits(codes: np.ndarray, classes: np.ndarray, seed: int) -> list[Split]:
    """Two stratified (training, validation) folds.

    A class of one bag trains in both folds and is never validated. If that leaves fewer
    than two classes to validate, cells are scored on the training bags themselves.
    """
    small = np.bincount(codes) < 2
    everything = np.arange(len(codes))
    if small.any():
        warnings.warn(
            f"Class {', '.join(map(repr, classes[small].tolist()))} has a single bag, too few "
            "for the two-fold search inside fit, so the parameters chosen may be poor. Add "
            "bags, or give each tuned parameter one value.",
            UserWarning,
            stacklevel=2,
        )
    if np.count_nonzero(~small) < 2:
        return [(everything, everything)]
    usable = everything[~small[codes]]
    folds = StratifiedKFold(2, shuffle=True, random_state=seed).split(usable, codes[usable])
    return [(np.delete(everything, usable[held]), usable[held]) for _, held in folds]


def plain_splits(n_bags: int, seed: int) -> list[Split]:
    """Two random (training, validation) folds, for regression."""
    everything = np.arange(n_bags)
    if n_bags < 2:
        return [(everything, everything)]
    return list(KFold(2, shuffle=True, random_state=seed).split(everything))


def one_against_rest(codes: np.ndarray) -> np.ndarray:
    """Labels of ±1, one row a binary problem: one row for two classes, else one a class."""
    n_classes = codes.max() + 1
    positive = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return np.where(codes == positive[:, None], 1.0, -1.0)


def winning_class(decisions: np.ndarray) -> np.ndarray:
    """The class of the largest decision value along the last axis; of its sign, if only one."""
    if decisions.shape[-1] == 1:
        return (decisions[..., 0] > 0).astype(int)
    return decisions.argmax(axis=-1)
