"""The last step of an instance-selection method: a classifier of embedded bags."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mil._search import winning_class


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


def count_right(decisions: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the bags that each C gets right, from (n_bags, n_Cs, n_problems) values."""
    return weights @ (winning_class(decisions) == codes[:, None])
