"""Scaling the instances of bags, as a step of a pipeline."""

from typing import Any, Self

import numpy as np

from mil._base import BagEstimator
from mil._parameters import check_choice


class BagScaler(BagEstimator):
    """Scale each feature over all instances of the training bags.

    Parameters
    ----------
    method : {"standard", "range"}, default="standard"
        Zero mean and unit variance, or the interval [0, 1]. A constant feature becomes 0.
        New bags are not clipped.

    Examples
    --------
    >>> from mil import BagScaler
    >>> BagScaler("range").fit_transform([[[0], [5]], [[10]]])
    [array([[0. ], [0.5]]), array([[1.]])]
    """

    _keeps_float32 = True

    def __init__(self, method: str = "standard") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scaling from bags; `y` is ignored."""
        check_choice("method", self.method, ("standard", "range"))
        with self._fitting(X) as bags:
            self._scaling = bags.fit_scaling(self.method)
        return self

    def transform(self, X: Any) -> list[np.ndarray]:
        """Return scaled copies of the bags."""
        bags = self._check_new_bags(X).scaled(self._scaling)
        return bags.split(bags.stacked)

    def fit_transform(self, X: Any, y: Any = None) -> list[np.ndarray]:
        """Learn the scaling from bags, and return scaled copies of them."""
        return self.fit(X).transform(X)
