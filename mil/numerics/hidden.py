"""The random hidden layer of an extreme learning machine."""

from dataclasses import dataclass

import numpy as np

from mil.numerics._jit import compiled, decay
from mil.numerics.distances import gaussian, squared_distances


@compiled
def _sigmoid(H: np.ndarray, b: np.ndarray) -> None:
    for i in range(len(H)):
        for k in range(len(b)):  # the limits avoid overflow, and slow subnormal numbers
            H[i, k] = 1 / (1 + decay(min(max(H[i, k] + b[k], -50.0), 50.0))[0])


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
        H = X @ self.a.T
        _sigmoid(H, np.ascontiguousarray(self.b))
        return H
