"""Any scikit-learn transformer, as a step of a pipeline of bags."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from mil._checks import check_labels, check_same_order
from mil._estimator import BagTransformer
from mil._instance_table import stack, unstack
from mil._saving import versions
from mil._target_encoding import holding_out_bags


class InstanceTransformer(BagTransformer):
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

    Notes
    -----
    `fit_transform` calls the transformer's own. A `TargetEncoder`, at any depth, then holds out
    whole bags, so that no instance is coded from its own bag's label.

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
        table, _, labels = self._training_table(X, y)
        with config_context(transform_output=self._output()):
            self._keep(clone(self.transformer).fit(table, labels), table)
        return self

    def transform(self, X: Any) -> list[Any]:
        """Return the transformed bags."""
        check_is_fitted(self)
        numbered = np.arange(self.n_features_in_).astype(object)
        table, sizes = stack(X, getattr(self, "feature_names_in_", numbered))
        with config_context(transform_output=self._output()):
            return _as_bags(self.transformer_.transform(table), sizes)

    def fit_transform(self, X: Any, y: Any = None) -> list[Any]:
        """Fit on the bags, and return them transformed."""
        table, sizes, labels = self._training_table(X, y)
        transformer = holding_out_bags(clone(self.transformer), sizes)
        with config_context(transform_output=self._output()):
            if hasattr(transformer, "fit_transform"):
                transformed = transformer.fit_transform(table, labels)
            else:
                transformed = transformer.fit(table, labels).transform(table)
        self._keep(transformer, table)
        return _as_bags(transformed, sizes)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The transformer's names for the features that it gives."""
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out(input_features)

    def _training_table(self, X: Any, y: Any) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """All instances, the bags' sizes, and each instance's label."""
        if isinstance(self.transformer, type) or not hasattr(self.transformer, "transform"):
            raise TypeError(
                "transformer must be a scikit-learn transformer, such as SimpleImputer(); "
                f"got {self.transformer!r}."
            )
        check_same_order(X, y=y)
        table, sizes = stack(X)
        labels = None if y is None else np.repeat(check_labels(y, len(sizes), sizes.sum()), sizes)
        return table, sizes, labels

    def _keep(self, transformer: Any, table: Any) -> None:
        self.transformer_, self.versions_ = transformer, versions()
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(table, pd.DataFrame) and not isinstance(table.columns, pd.RangeIndex):
            self.feature_names_in_ = table.columns.to_numpy(object)


def _as_bags(transformed: Any, sizes: np.ndarray) -> list[Any]:
    if transformed.shape[0] != sizes.sum():
        raise ValueError(
            f"The transformer turned {sizes.sum()} instances into {transformed.shape[0]}. "
            "It must give one row for each."
        )
    return unstack(transformed, sizes)
