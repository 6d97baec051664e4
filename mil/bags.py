"""Scaling the instances of bags, as a step of a pipeline."""

from typing import Any, Self

import pandas as pd
from sklearn.base import OneToOneFeatureMixin

from mil._estimator import BagTransformer
from mil._named import with_names
from mil._parameters import check_choice


class BagScaler(OneToOneFeatureMixin, BagTransformer):
    """Scale each feature over all instances of the training bags.

    Parameters
    ----------
    method : {"standard", "range"}, default="standard"
        Zero mean and unit variance, or the interval [0, 1]. A feature that is constant in
        training becomes 0, also in new bags. Other features are not clipped.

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
        with self._fitting(X, y=y) as bags:
            self._scaling = bags.fit_scaling(self.method)
        return self

    def transform(self, X: Any) -> list[Any]:
        """Return scaled copies of the bags, with their feature names if they have any."""
        bags = self._check_new_bags(X)
        scaled = bags.split(bags.scaled(self._scaling).stacked)
        if self._output() == "pandas":
            columns = pd.Index(self.get_feature_names_out())
            return [pd.DataFrame(bag, columns=columns, copy=False) for bag in scaled]
        names = None if bags.feature_names is None else tuple(bags.feature_names)
        return [with_names(bag, names) for bag in scaled]

    def fit_transform(self, X: Any, y: Any = None) -> list[Any]:
        """Learn the scaling from bags, and return scaled copies of them."""
        return self.fit(X, y).transform(X)
