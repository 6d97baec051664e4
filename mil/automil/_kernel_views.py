"""Views that describe a bag without its label, and learn by kernel ridge regression."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from sklearn.tree import ExtraTreeRegressor

from mil._trees import Tree
from mil.automil._instances import Batch, Training
from mil.automil._view import View
from mil.numerics.distances import gaussian, positive_median, squared_norms
from mil.numerics.leave_out import Basis, fit_basis, fit_linear_basis, ridge_path

# In units of the kernel's variance.
_PENALTIES = 10 ** np.arange(-3.5, 1.6, 0.5)
_BLOCK_BAGS = 1000
_GAMMA = 0.5


def _in_blocks(function: Callable[[slice], np.ndarray], n_bags: int) -> np.ndarray:
    """A matrix with a row for each bag, whose intermediate values need little memory."""
    starts = range(0, n_bags, _BLOCK_BAGS)
    return np.concatenate([function(slice(i, i + _BLOCK_BAGS)) for i in starts], dtype=float)


def _foreign(training: Training, rows: slice, n_columns: int) -> np.ndarray:
    """Weights of the landmarks for some training bags: 0 for their own group's, and 1 on average.

    A bag lies at distance 0 from its own landmarks, as no new bag does.
    """
    kept = training.task.groups[rows, None] != training.landmark_groups[:n_columns]
    return kept / np.maximum(kept.mean(axis=1, keepdims=True), 1 / n_columns)


class RidgeView(View):
    """Ridge regression on the bags' descriptions, with each group left out in closed form."""

    def scan(self, block: Batch) -> np.ndarray:
        return self.describe(block)

    def _ridge(
        self, basis: Basis, features: np.ndarray, as_new: np.ndarray, training: Training
    ) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the basis's inputs and the held-out outputs, at the best penalty."""
        task = training.task
        penalties = _PENALTIES * (basis.spectrum.sum() / len(task) or 1.0)
        coefs, held_out = ridge_path(
            features, as_new, basis.spectrum, task.targets, task.weights, task.groups, penalties
        )
        best = task.loss(held_out).argmin()
        coef = basis.projection @ coefs[best, 1:]
        self._intercept = coefs[best, 0] - basis.mean @ coef
        return coef, held_out[best]


class LinearView(RidgeView):
    """Under a linear kernel, so the model is one coefficient for each column."""

    _mean: np.ndarray
    _coef: np.ndarray

    def predict(self, described: np.ndarray) -> np.ndarray:
        return (described - self._mean) @ self._coef + self._intercept


class KernelView(RidgeView):
    """Under the kernel exp(-gamma * d² / median d²)."""

    # Whether each column of the description belongs to one landmark.
    by_landmark: ClassVar[bool] = False

    def _features(self, described: np.ndarray) -> np.ndarray:
        return described - self._mean

    def _kernel(self, described: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
        """The kernel between bags and centres, with each bag's columns weighted by `shares`."""
        Z, centres = self._features(described), self._centres.astype(float, copy=False)
        if shares is None:
            squared = squared_norms(Z)[:, None] + squared_norms(centres) - 2 * (Z @ centres.T)
        else:
            squared = shares @ np.square(centres).T - 2 * ((Z * shares) @ centres.T)
            squared += np.sum(Z * Z * shares, axis=1, keepdims=True)
        return gaussian(np.maximum(squared, 0, out=squared), self.gamma / self._unit)

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        self.gamma, (n_bags, n_columns) = _GAMMA, described.shape
        self._mean = described.mean(axis=0, dtype=float)
        self._centres = self._features(described[training.centres])
        few = self._centres[:: len(self._centres) // 300 + 1]
        norms = squared_norms(few)
        squared = norms[:, None] + norms - 2 * few @ few.T
        self._unit = positive_median(squared[squared > 1e-9 * norms.max()])

        K = _in_blocks(lambda rows: self._kernel(described[rows]), n_bags)
        basis = fit_basis(K, training.centres, training.task.weights)
        features = as_new = basis.features(K)
        del K
        if self.by_landmark:

            def without_own(rows: slice) -> np.ndarray:
                shares = _foreign(training, rows, n_columns)
                return basis.features(self._kernel(described[rows], shares))

            as_new = _in_blocks(without_own, n_bags)
        self._dual, held_out = self._ridge(basis, features, as_new, training)
        self._centres = self._centres.astype(np.float32)  # the largest part of a saved model
        return held_out

    def predict(self, described: np.ndarray) -> np.ndarray:
        return self._kernel(described) @ self._dual + self._intercept


class NearestDistances(KernelView):
    """How near the bag comes to each landmark, as in MILPIS."""

    by_landmark = True

    def describe(self, batch: Batch) -> np.ndarray:
        return np.sqrt(batch.space.landmarks.to_bags(batch.ranged, batch.bags.owners))

    def merge(self, whole: Batch, scanned: np.ndarray) -> np.ndarray:
        return scanned.min(axis=0, keepdims=True)


class SummedSimilarities(LinearView):
    """How many of the bag's instances are like each of the first landmarks."""

    def describe(self, batch: Batch) -> np.ndarray:
        return batch.bags.sum(batch.similarity)

    def merge(self, whole: Batch, scanned: np.ndarray) -> np.ndarray:
        return scanned.sum(axis=0, keepdims=True)

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        # The landmarks of a bag's own group are gaps, and take the mean of the other bags.
        foreign = _foreign(training, slice(None), described.shape[1]) > 0
        self._mean = described.mean(axis=0, dtype=float, where=foreign)
        Z = np.where(foreign, described - self._mean, 0)
        basis = fit_linear_basis(Z, training.task.weights)
        features = basis.features(Z)
        self._coef, held_out = self._ridge(basis, features, features, training)
        return held_out


class PooledStatistics(KernelView):
    """Each feature's mean, maximum, minimum and deviation."""

    def describe(self, batch: Batch) -> np.ndarray:
        return batch.pooled

    scan = View.scan  # a bag's statistics take little memory, however large it is

    def _features(self, described: np.ndarray) -> np.ndarray:
        return (described - self._mean) * self._factor

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        spread = described.std(axis=0, dtype=float)
        # The instances have a deviation of 1, so anything this small is rounding.
        self._factor = 1 / np.where(spread > 1e-5, spread, np.inf)
        return super().fit(described, training)


class OccupiedRegions(LinearView):
    """Which leaves of some random trees hold an instance of the bag."""

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        X = training.sample.single
        state = np.random.RandomState(rng.integers(2**31))
        self._trees = []
        for i in range(training.n_random_trees):
            rows = rng.choice(len(X), min(2 ** (5 + i % 4), len(X)), replace=False)
            tree = ExtraTreeRegressor(max_features=1, random_state=state)
            tree.fit(X[rows], rng.random(len(rows)), check_input=False)
            self._trees.append(Tree(tree.tree_))

    def describe(self, batch: Batch) -> np.ndarray:
        parts = []
        for tree in self._trees:
            occupied = np.zeros((len(batch.bags), len(tree.values)), bool)
            occupied[batch.bags.owners, tree.leaves(batch.single)] = True
            parts.append(occupied)
        return np.hstack(parts)

    def merge(self, whole: Batch, scanned: np.ndarray) -> np.ndarray:
        return scanned.max(axis=0, keepdims=True)

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        # Counts of shared leaves are exact in single precision.
        centres = described[training.centres].astype(np.float32)
        K = _in_blocks(lambda rows: described[rows].astype(np.float32) @ centres.T, len(described))
        basis = fit_basis(K, training.centres, training.task.weights)
        features = basis.features(K)
        dual, held_out = self._ridge(basis, features, features, training)
        self._mean, self._coef = np.zeros(1), centres.T @ dual
        return held_out
