"""The search inside `fit`: two folds of the training bags, and the rule that picks a point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from mil._warn import warn

# {2^-10, 2^-8, ..., 2^10}, for both C and gamma in the MILPIS paper.
PAPER_GRID = tuple(2.0**power for power in range(-10, 11, 2))

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Search:
    """Validation scores over a grid, with one axis per parameter; higher is better.

    A classifier's score is the number of correctly classified bags, and a regressor's is its
    summed squared error, negated. `one_bag` is what a single bag is worth in those units.
    """

    grid: dict[str, np.ndarray]
    scores: np.ndarray
    one_bag: float = 1.0

    @property
    def best(self) -> dict[str, Any]:
        """The best grid point. Ties go to the smallest first parameter, then the next."""
        tied = self.scores >= self.scores.max() - 1e-9 * self.one_bag
        point = np.unravel_index(np.argmax(tied), self.scores.shape)
        return {name: self.grid[name][i].item() for name, i in zip(self.grid, point, strict=True)}

    def shortfall(self, chosen: dict[str, Any]) -> float:
        """How many bags' worth the grid point `chosen` scored below the best."""
        point = tuple(self.grid[name].tolist().index(chosen[name]) for name in self.grid)
        return float(self.scores.max() - self.scores[point]) / self.one_bag


def stratified_group_folds(n_folds: int, y: np.ndarray, groups: np.ndarray, seed: int) -> Any:
    """Shuffled folds. Before scikit-learn 1.8, its own shuffle parted groups from their counts."""
    distinct, codes = np.unique(groups, return_inverse=True)
    shuffled = np.random.RandomState(seed).permutation(len(distinct)).argsort()[codes]
    return StratifiedGroupKFold(n_folds).split(y, y, shuffled)


def class_splits(
    codes: np.ndarray, classes: np.ndarray, seed: int, groups: np.ndarray | None = None
) -> list[Split]:
    """Two stratified (training, validation) folds, which keep each group together.

    A class of one bag, or of one group, trains in both folds and is never validated. If that
    leaves fewer than two classes to validate, the training bags themselves are scored.
    """
    everything = np.arange(len(codes))
    units = everything if groups is None else groups
    small = np.array([len(np.unique(units[codes == code])) < 2 for code in range(len(classes))])
    if small.any():
        unit = "bag" if groups is None else "group"
        _warn_of_poor_search(
            f"Class {', '.join(map(repr, classes[small].tolist()))} has a single {unit}", unit
        )
    usable = everything[~np.isin(units, units[small[codes]])]
    splits = []
    if np.count_nonzero(np.bincount(codes[usable]) > 1) > 1:
        if groups is None:
            folds = StratifiedKFold(2, shuffle=True, random_state=seed).split(usable, codes[usable])
        else:
            folds = stratified_group_folds(2, codes[usable], groups[usable], seed)
        splits = [(np.delete(everything, usable[held]), usable[held]) for _, held in folds]
    # Groups that mix classes can leave a fold with no training bag of some class.
    splits = [s for s in splits if len(s[1]) and len(np.unique(codes[s[0]])) == len(classes)]
    if not splits and not small.any():
        _warn_of_poor_search("Some classes lie in only a few groups", "group")
    return splits or [(everything, everything)]


def plain_splits(n_bags: int, seed: int, groups: np.ndarray | None = None) -> list[Split]:
    """Two random (training, validation) folds for regression, which keep each group together."""
    everything = np.arange(n_bags)
    if n_bags < 2:
        return [(everything, everything)]
    if groups is None:
        return list(KFold(2, shuffle=True, random_state=seed).split(everything))
    if len(np.unique(groups)) < 2:
        _warn_of_poor_search("The bags form a single group", "group")
        return [(everything, everything)]
    return list(GroupKFold(2, shuffle=True, random_state=seed).split(everything, groups=groups))


def _warn_of_poor_search(cause: str, unit: str) -> None:
    warn(
        f"{cause}, too few for the two-fold search inside fit, so the parameters chosen may be "
        f"poor. Add {unit}s, or give each tuned parameter one value."
    )


def one_against_rest(codes: np.ndarray) -> np.ndarray:
    """Labels of ±1, one row per binary problem: one row for two classes, else one per class."""
    n_classes = codes.max() + 1
    positive = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return np.where(codes == positive[:, None], 1.0, -1.0)


def winning_class(decisions: np.ndarray) -> np.ndarray:
    """The class of the largest decision value along the last axis; of its sign, if only one."""
    if decisions.shape[-1] == 1:
        return (decisions[..., 0] > 0).astype(int)
    return decisions.argmax(axis=-1)
