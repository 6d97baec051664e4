"""The random hidden layer of an extreme learning machine."""

from dataclasses import dataclass

import numpy as np

from mil.numerics.distances import gaussian, squared_distances


@dataclass(frozen=True)
class HiddenLayer:
    """Sigmoid nodes 1 / (1 + exp(-a·x - b)), or Gaussian nodes exp(-b‖x - a‖²)."""

    activation: str
    a: np.ndarray
    b: np.ndarray

    def first(self, n_nodes: int) -> "HiddenLayer":
        """The layer of the first `n_nodes` nodes."""
        return HiddenLayer(self.activation, self.a[:n_nodes].copy(), self.b[:n_nodes].copy())

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.activation == "gaussian":
            return gaussian(squared_distances(X, self.a) * self.b, 1.0)
        H = X @ -self.a.T
        H -= self.b
        np.minimum(H, 50, out=H)  # no overflow, and no slow subnormal numbers
        np.exp(H, out=H)
        H += 1
        return np.reciprocal(H, out=H)
