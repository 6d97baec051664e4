"""What mi-SVM and MI-SVM share: a Gaussian SVM on instances whose labels it keeps revising."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mil._base import BagClassifier, ExplainMixin
from mil._packed import BATCH_VALUES, PackedBags
from mil._parameters import check_count, check_grid
from mil._resources import require_memory
from mil._search import Split, one_against_rest
from mil._warn import warn
from mil.numerics.distances import Points, gaussian, squared_distances, squared_distances_within


class Solution(NamedTuple):
    """One binary problem's last SVM."""

    beta: np.ndarray
    intercept: float
    n_iter: int
    converged: bool


class MarginSVM(ExplainMixin, BagClassifier):
    """Fit an SVM, revise the labels of its points, and repeat until they stay the same."""

    _convex = False

    def __init__(
        self,
        *,
        C: float | Sequence[float] = (1.0, 10.0, 100.0),
        gamma: float | Sequence[float] = (0.125, 0.5, 2.0, 8.0),
        max_iter: int = 50,
        instance_scaling: str | None = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_iter = max_iter
        self.instance_scaling = instance_scaling
        self.pos_label = pos_label
        self.random_state = random_state

    def _candidates(self, bags: PackedBags) -> np.ndarray:
        """The points that an SVM may be fitted on, starting with the instances."""
        return bags.stacked

    def _alternate(
        self, K: np.ndarray, bags: PackedBags, signs: np.ndarray, C: float, precision: int = 1
    ) -> Solution:
        """Solve one binary problem, to the solver's tolerance over `precision`, a power of two."""
        raise NotImplementedError

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        grid = {"C": check_grid("C", self.C), "gamma": check_grid("gamma", self.gamma)}
        check_count("max_iter", self.max_iter)
        require_memory(
            8 * (bags.n_instances + len(bags)) ** 2,
            f"{type(self).__name__} on {bags.n_instances:,} instances",
            "Keep fewer instances of each bag, or use MILPIS or ELMMILClassifier.",
        )
        bags = self._scale_instances(bags, self.instance_scaling)
        X, signs = bags.stacked, one_against_rest(y)
        self._centre = X.mean(axis=0)
        self._unit = float(np.sqrt(2 * (X - X[0]).var(axis=0).sum())) or 1.0

        def score(splits: list[Split]) -> np.ndarray:
            return np.sum([self._validate(bags, signs, y, s, grid) for s in splits], axis=0)

        chosen = self._tune(grid, y, score)
        with self._phase("classify"):
            points = self._candidates(bags)
            K = gaussian(squared_distances_within(self._in_units(points)), chosen["gamma"])
            # Solve closely, since an error that flips one label steers all later rounds.
            fits = [self._alternate(K, bags, row, chosen["C"], precision=128) for row in signs]
            support, self._coef, self._intercept = _collect(fits)
            self._vectors = Points(points[support])
        self._coefficient = chosen["gamma"] / self._unit**2
        self.n_iter_ = max(fit.n_iter for fit in fits)
        if not all(fit.converged for fit in fits):
            warn(
                f"{type(self).__name__} was still revising its instances' labels after "
                f"{self.max_iter} rounds. Raise max_iter.",
                ConvergenceWarning,
            )

    def _in_units(self, X: np.ndarray) -> np.ndarray:
        """Points at a mean squared distance of 1, where float32 is precise enough."""
        return ((X - self._centre) / self._unit).astype(np.float32)

    def _validate(
        self,
        bags: PackedBags,
        signs: np.ndarray,
        codes: np.ndarray,
        split: Split,
        grid: dict[str, np.ndarray],
    ) -> np.ndarray:
        """How many of one fold's validation bags each (C, gamma) classifies correctly."""
        train, held = bags.take(split[0]), bags.take(split[1])
        points, queries = self._in_units(self._candidates(train)), self._in_units(held.stacked)
        squared = squared_distances_within(points)
        scores = np.empty((len(grid["C"]), len(grid["gamma"])))
        for g, gamma in enumerate(grid["gamma"]):
            K = gaussian(squared, gamma)
            fits = [self._alternate(K, train, s, C) for C in grid["C"] for s in signs[:, split[0]]]
            support, coef, intercept = _collect(fits)
            K = gaussian(squared_distances(queries, points[support]), gamma)
            outputs = held.maximum(K @ coef.astype(np.float32)) + intercept
            scores[:, g] = self._validation_score(
                outputs.reshape(len(held), -1, len(signs)), codes[split[1]]
            )
        return scores

    def _batch_rows(self) -> int:
        return max(BATCH_VALUES // max(self.n_features_in_, len(self._coef)), 1)

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        K = gaussian(self._vectors.to_rows(bags.stacked), self._coefficient)
        return K @ self._coef + self._intercept


def _collect(fits: list[Solution]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The SVMs' support vectors, their multipliers with one column per SVM, and the intercepts."""
    betas = np.column_stack([fit.beta for fit in fits])
    support = np.flatnonzero(betas.any(axis=1))
    return support, betas[support], np.array([fit.intercept for fit in fits])
