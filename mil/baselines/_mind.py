"""MInD: a bag is described by its dissimilarity to every training bag."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from mil._base import BagClassifier
from mil._packed import PackedBags
from mil._parameters import check_grid
from mil._resources import require_memory
from mil._search import Split, one_against_rest
from mil.ismil._heads import LinearHead, weight_correct
from mil.numerics.distances import Points
from mil.numerics.squared_hinge import squared_hinge_path

# The dissimilarities rise and fall together, so it takes a large C to use their differences.
_C_GRID = tuple(2.0**power for power in range(10, 19, 2))


def _linear_svms(
    Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
) -> list[LinearHead]:
    """One SVM per C, fitted to the centred rows at a mean squared length of 1, and a constant."""
    mean = Z.mean(axis=0)
    scale = np.sqrt(Z.var(axis=0).sum()) or 1.0
    rows = np.column_stack([(Z - mean) / scale, np.ones(len(Z))])
    return [
        LinearHead(w[:, :-1] / scale, w[:, -1] - w[:, :-1] @ mean / scale)
        for w in squared_hinge_path(rows, signs, weights, Cs)
    ]


def _shifts(outputs: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each problem, what moves to 0 the held-out output at which the weighted odds are even."""
    shifts = np.zeros(len(signs))
    for p, (column, sign) in enumerate(zip(outputs.T, signs, strict=True)):
        if np.ptp(sign[weights > 0]) and (spread := column.std()):
            line = LogisticRegression().fit(
                column[:, None] / spread, sign, weights / weights.mean()
            )
            # Outputs that hardly tell the classes apart leave the decision to the weights.
            shifts[p] = spread * line.intercept_[0] / max(line.coef_[0, 0], 0.1)
    return shifts


class MInD(BagClassifier):
    """Multiple-instance learning with bag dissimilarities (Cheplygina, Tax and Loog, 2015).

    Each instance of a bag has a nearest instance in a training bag. The mean of those squared
    distances is the bag's dissimilarity to that training bag. A linear SVM, with the squared
    hinge loss, classifies the vectors of dissimilarities.

    Parameters
    ----------
    C : float or sequence of float, default=(2**10, 2**12, ..., 2**18)
        The SVM's cost, for vectors that are centred and have a mean squared length of 1. A
        sequence is searched as in MILPIS.
    instance_scaling : {"standard", "range", None}, default="standard"
        How to scale the features first.
    class_weight : "balanced", dict or None, default=None
        How much each class counts. The SVM fits its training bags almost exactly, whatever their
        weights, so these also set the threshold, on the held-out outputs of the inner folds.
    pos_label : see :class:`~mil.MILPIS`
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    C_, classes_ : see :class:`~mil.MILPIS`

    Notes
    -----
    Every instance counts equally, so MInD suits bags that differ as a whole, and can miss a
    rare witness. It has no `explain`. The model keeps all training instances, and the time to
    fit grows with the square of their number.

    Examples
    --------
    >>> from mil import MInD
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> MInD(random_state=0).fit(bags[:30], y[:30]).score(bags[30:], y[30:])
    1.0
    """

    # Only a model with class weights has had its results changed.
    _versions_with: ClassVar = {"class_weight": 2}

    def __init__(
        self,
        *,
        C: float | Sequence[float] = _C_GRID,
        instance_scaling: str | None = "standard",
        class_weight: Any = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.instance_scaling = instance_scaling
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        Cs = check_grid("C", self.C)
        require_memory(40 * len(bags) ** 2, f"MInD on {len(bags):,} bags", "Use AutoMILClassifier.")
        with self._phase("embed"):
            bags = self._scale_instances(bags, self.instance_scaling)
            self._instances, self._owners = bags.stacked.copy(), bags.owners
            batches = bags.batches(self._batch_rows())
            Z = np.vstack([self._dissimilarities(batch) for _, batch in batches])
        signs, weights = one_against_rest(y), self._class_weights[y]

        def held_out(train: np.ndarray, held: np.ndarray, Cs: np.ndarray) -> np.ndarray:
            svms = _linear_svms(Z[np.ix_(train, train)], signs[:, train], weights[train], Cs)
            return np.stack([svm.outputs(Z[np.ix_(held, train)]) for svm in svms], axis=1)

        def score(splits: list[Split]) -> np.ndarray:
            parts = [weight_correct(held_out(t, h, Cs), y[h], weights[h]) for t, h in splits]
            return np.sum(parts, axis=0)

        C = self._tune({"C": Cs}, y, score)["C"]
        with self._phase("classify"):
            (self._head,) = _linear_svms(Z, signs, weights, np.array([C]))
            if np.ptp(self._class_weights):
                splits = self._inner_splits(y)
                outputs = np.vstack([held_out(t, h, np.array([C]))[:, 0] for t, h in splits])
                held = np.concatenate([h for _, h in splits])
                self._head.intercept += _shifts(outputs, signs[:, held], weights[held])

    def _treats_classes_alike(self) -> bool:
        return True

    def _batch_rows(self) -> int:
        return max(2**22 // max(int(self._owners[-1]) + 1, self.n_features_in_), 1)

    def _dissimilarities(self, bags: PackedBags) -> np.ndarray:
        """One row per bag, and one column per training bag."""
        least = Points(bags.stacked).to_bags(self._instances, self._owners)
        return bags.mean(least.T)

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return self._head.outputs(self._dissimilarities(bags))
