"""The last step of an instance-selection method: a classifier of embedded bags."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.svm import SVC

from mil._search import Split, winning_class
from mil.numerics.distances import Points, gaussian
from mil.numerics.smo import svm_path


class Head(Protocol):
    """A fitted classifier of embedded bags, with one output a binary problem."""

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        """Decision values, of shape (n_rows, n_problems)."""


@dataclass
class LinearHead:
    """`Z @ coef.T + intercept`."""

    coef: np.ndarray
    intercept: np.ndarray

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        return Z @ self.coef.T + self.intercept


@dataclass
class EstimatorHead:
    """Any fitted scikit-learn classifier."""

    estimator: Any

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(Z).reshape(len(Z), -1)
        if hasattr(self.estimator, "predict_proba"):
            shares = self.estimator.predict_proba(Z)
        else:
            shares = 1.0 * (self.estimator.predict(Z)[:, None] == self.estimator.classes_)
        return shares[:, 1:] - shares[:, :1] if shares.shape[1] == 2 else shares


class GaussianHead:
    """LIBSVM's Gaussian SVMs, one a binary problem, which share their support vectors."""

    def __init__(self, squared: np.ndarray, signs: np.ndarray, weights: np.ndarray,
                 C: float, gamma: float) -> None:  # fmt: skip
        K = gaussian(squared, gamma, np.float64)
        self.gamma = gamma
        self.coef, self.intercept = np.zeros(signs.shape), np.empty(len(signs))
        for p, y in enumerate(signs):
            svm = SVC(C=C, kernel="precomputed").fit(K, y, sample_weight=weights)
            self.coef[p, svm.support_], self.intercept[p] = svm.dual_coef_[0], svm.intercept_[0]
        self.support = np.flatnonzero(self.coef.any(axis=0))
        self.coef = self.coef[:, self.support]

    def keep_vectors(self, Z: np.ndarray) -> None:
        """Copy the support vectors: a step of its own, so the kernel can be freed first."""
        self.vectors = Z[self.support]

    def _kernel(self, Z: np.ndarray) -> np.ndarray:
        width = max(2**24 // self.vectors.shape[1], 1)  # bounds the centred copy
        parts = [
            Points(self.vectors[first : first + width]).to_rows(Z)
            for first in range(0, len(self.vectors), width)
        ]
        return gaussian(np.hstack(parts), self.gamma, np.float64)

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        return self._kernel(Z) @ self.coef.T + self.intercept


def count_right(decisions: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the bags that each C gets right, from (n_bags, n_Cs, n_problems) values."""
    return weights @ (winning_class(decisions) == codes[:, None])


def score_gaussian_svm(
    squared: np.ndarray,
    signs: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    split: Split,
    Cs: np.ndarray,
    gammas: np.ndarray,
) -> np.ndarray:
    """One fold's validation scores, of shape (n_Cs, n_gammas), from squared distances."""
    train, held = split
    distances = squared[np.ix_(np.concatenate(split), train)]
    signs = np.ascontiguousarray(signs[:, train])
    scores = np.empty((len(Cs), len(gammas)))
    for g, gamma in enumerate(gammas):
        K = gaussian(distances, gamma, np.float32)
        betas, intercepts = svm_path(K[: len(train)], signs, weights[train], Cs)
        decisions = K[len(train) :] @ betas.reshape(-1, len(train)).T
        decisions = decisions.reshape(len(held), len(Cs), -1) + intercepts
        scores[:, g] = count_right(decisions, codes[held], weights[held])
    return scores
