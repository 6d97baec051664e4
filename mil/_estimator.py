"""What every estimator shares: its input is checked here, and it can be saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mil._checks import check_bags, check_same_order
from mil._packed import PackedBags
from mil._parameters import check_choice
from mil._saving import Sealed, versions
from mil.numerics._jit import interruptible


class BagEstimator(BaseEstimator):
    """An estimator whose input is a sequence of bags."""

    _keeps_float32: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def __getstate__(self) -> Any:
        state = super().__getstate__()
        return Sealed(state) if "versions_" in state and self._holds_estimators() else state

    def __setstate__(self, state: Any) -> None:
        # `copy.copy` hands the state over without pickling it.
        super().__setstate__(state.content if isinstance(state, Sealed) else state)

    def _holds_estimators(self) -> bool:
        """Whether the fitted model holds estimators of another library."""
        return any(getattr(self, name, None) is not None for name in ("classifier", "transformer"))

    @contextmanager
    def _fitting(self, X: Any, **columns: Any) -> Iterator[PackedBags]:
        """Forget the last fit and yield the checked bags. A fit that fails changes nothing."""
        check_same_order(X, **columns)
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            bags = self._pack_training_bags(X)
            self.n_features_in_ = bags.n_features
            if bags.feature_names is not None:
                self.feature_names_in_ = bags.feature_names
            self._dtype, self.versions_ = bags.dtype, versions()
            with interruptible():
                yield bags
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _pack_training_bags(self, X: Any) -> PackedBags:
        return check_bags(X, keep_float32=self._keeps_float32)

    def _pack_new_bags(self, X: Any, names: np.ndarray | None) -> PackedBags:
        return check_bags(X, keep_float32=self._dtype is np.float32, fitted_names=names)

    def _check_new_bags(self, X: Any) -> PackedBags:
        check_is_fitted(self)
        numbered = np.arange(self.n_features_in_).astype(object)
        bags = self._pack_new_bags(X, getattr(self, "feature_names_in_", numbered))
        name = type(self).__name__
        if bags.n_features != self.n_features_in_:
            raise ValueError(
                f"These bags have {bags.n_features} features, but {name} was fitted on "
                f"{self.n_features_in_}. Pass the same features as in fit."
            )
        return bags


class BagTransformer(BagEstimator):
    """A step of a pipeline that turns bags into other bags."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", `transform` gives one DataFrame per bag."""
        check_choice("transform", transform, (None, "default", "pandas", "polars"))
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name that `clone` copies
        return self

    def _output(self) -> str:
        settings = getattr(self, "_sklearn_output_config", {})
        return settings.get("transform", get_config()["transform_output"])
