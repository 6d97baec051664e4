"""Gaussian similarities to the prototypes, under a linear classifier: MILES and MILIS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mil._packed import PackedBags
from mil._search import Split, one_against_rest
from mil.ismil._base import InstanceSelection
from mil.ismil._heads import weight_correct
from mil.numerics._jit import compiled
from mil.numerics.distances import Points, among_instances, gaussian, positive_median


@compiled
def _part(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[np.ix_(rows, columns)]`, several times as fast."""
    out = np.empty((len(rows), len(columns)), matrix.dtype)
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for k in range(len(columns)):
            out[i, k] = row[np.uint64(columns[k])]
    return out


class SimilarityEmbedding(InstanceSelection):
    """Feature k of a bag is exp(-gamma * d² / scale_), for its least distance d to prototype k."""

    gamma_: float

    def _path(
        self, Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """Weights of shape (n_Cs, n_problems, n_features), and the intercepts."""
        raise NotImplementedError

    def _embed(self, bags: PackedBags) -> np.ndarray:
        return self._similarity(self._nearest(bags, self._points), self.gamma_)

    def _similarity(self, squared: np.ndarray, gamma: float) -> np.ndarray:
        return gaussian(squared, gamma / self.scale_)

    def _measure(
        self, bags: PackedBags, codes: np.ndarray, rows: np.ndarray, n_neighbors: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances from these instances to each bag, and to their negative neighbours.

        The median of the first becomes `scale_`. With more than two classes, an instance's
        negative neighbours are those of the other classes.
        """
        self._require_memory(len(bags), len(rows), 32 * len(bags) * len(rows))
        n_classes = len(self.classes_)
        negative = (
            ~np.eye(n_classes, dtype=bool) if n_classes > 2 else np.array([[True, False]] * 2)
        )
        with self._phase("embed"):
            if n_neighbors or len(rows) == bags.n_instances:
                squared, neighbours = among_instances(
                    bags.stacked, bags.owners, rows, codes[bags.owners], negative, n_neighbors,
                    lambda function, strips: self._map(function, strips, "Embedding"),
                )  # fmt: skip
            else:  # the bags need not all be in memory
                squared, neighbours = self._nearest(bags, Points(bags.rows(rows))), np.empty(0)
            self.scale_ = positive_median(squared)
        return squared, neighbours

    def _tune_embedding(
        self,
        squared: np.ndarray,
        codes: np.ndarray,
        columns: Callable[[np.ndarray, float], np.ndarray],
    ) -> dict[str, Any]:
        """Choose C and gamma; `columns(train, gamma)` gives the prototypes of an inner fold."""
        signs, weights = one_against_rest(codes), self._class_weights[codes]
        grid = self._grid if self.classifier is None else {"gamma": self._grid["gamma"]}

        def score_one(task: tuple[Split, float]) -> np.ndarray:
            (train, held), gamma = task
            own = columns(train, gamma)
            Z = self._similarity(_part(squared, train, own), gamma)
            if self.classifier is None:
                coefs, intercepts = self._path(Z, signs[:, train], weights[train], grid["C"])
                used = np.flatnonzero(coefs.any(axis=(0, 1)))
                Z = self._similarity(_part(squared, held, own[used]), gamma)
                decisions = np.tensordot(Z, coefs[..., used], axes=(1, 2)) + intercepts
            else:
                head = self._fit_classifier(Z, codes[train])
                decisions = head.outputs(self._similarity(_part(squared, held, own), gamma))[
                    :, None
                ]
            return weight_correct(decisions, codes[held], weights[held])

        def score(splits: list[Split]) -> np.ndarray:
            tasks = [(split, gamma) for gamma in grid["gamma"] for split in splits]
            scores = np.array(self._map(score_one, tasks, "Searching"))
            scores = scores.reshape(len(grid["gamma"]), len(splits), -1).sum(axis=1)
            return scores.T if self.classifier is None else scores[:, 0]

        return self._tune(grid, codes, score)
