"""Any scikit-learn transformer, as a step of a pipeline of bags."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mil._base import BagEstimator
from mil._checks import check_labels
from mil._instance_table import stack, unstack


class InstanceTransformer(BagEstimator):
    """Fit a scikit-learn transformer on the training bags' instances, and apply it to each bag.

    In a pipeline it is fitted inside each fold, so nothing is learnt from test bags.

    Parameters
    ----------
    transformer : transformer
        Such as an imputer, a `ColumnTransformer` or `PCA`. It gets one row for each instance: a
        DataFrame if the features have names. If it needs labels, each instance has its bag's.

    Attributes
    ----------
    transformer_ : transformer
        The fitted copy.

    Examples
    --------
    >>> from sklearn.impute import SimpleImputer
    >>> from mil import InstanceTransformer
    >>> bags = [[[1.0], [float("nan")]], [[3.0]]]
    >>> InstanceTransformer(SimpleImputer()).fit_transform(bags)
    [array([[1.], [2.]]), array([[3.]])]
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a copy of the transformer on all instances."""
        self._fit(*stack(X), y)
        return self

    def transform(self, X: Any) -> list[Any]:
        """Return the transformed bags."""
        check_is_fitted(self)
        return self._transform(*stack(X, getattr(self, "feature_names_in_", None)))

    def fit_transform(self, X: Any, y: Any = None) -> list[Any]:
        """Fit on the bags, and return them transformed."""
        table, sizes = stack(X)
        self._fit(table, sizes, y)
        return self._transform(table, sizes)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The transformer's names for the features that it gives."""
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out(input_features)

    def _fit(self, table: Any, sizes: np.ndarray, y: Any) -> None:
        if isinstance(self.transformer, type) or not hasattr(self.transformer, "transform"):
            raise TypeError(
                "transformer must be a scikit-learn transformer, such as SimpleImputer(); "
                f"got {self.transformer!r}."
            )
        labels = None if y is None else np.repeat(check_labels(y, len(sizes), sizes.sum()), sizes)
        self.transformer_ = clone(self.transformer).fit(table, labels)
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(table, pd.DataFrame) and not isinstance(table.columns, pd.RangeIndex):
            self.feature_names_in_ = table.columns.to_numpy(object)

    def _transform(self, table: Any, sizes: np.ndarray) -> list[Any]:
        transformed = self.transformer_.transform(table)
        if transformed.shape[0] != sizes.sum():
            raise ValueError(
                f"The transformer turned {sizes.sum()} instances into {transformed.shape[0]}. "
                "It must give one row for each."
            )
        return unstack(transformed, sizes)
