"""Target encoding that holds out whole bags."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import TargetEncoder


class BagTargetEncoder(TargetEncoder):
    """A `TargetEncoder` whose `fit_transform` codes each instance from the labels of other bags.

    Holding out instances is not enough: the others of the bag carry the same label.
    """

    _sizes: np.ndarray

    def __sklearn_clone__(self) -> "BagTargetEncoder":
        return _for_bags(self, self._sizes)

    def fit_transform(self, X: Any, y: Any, **params: Any) -> np.ndarray:
        self.fit(X, y)
        X, y = np.asarray(X, dtype=object), np.asarray(y)
        # Each class's indicator is coded as an amount, so that a fold may lack a class.
        classes = self.classes_[1:] if self.target_type_ == "binary" else self.classes_
        targets = [y] if classes is None else [1.0 * (y == label) for label in classes]
        encoder = TargetEncoder(self.categories, target_type="continuous", smooth=self.smooth)
        folds, coded = self._folds(y), np.empty((*X.shape, len(targets)))
        for held in folds == np.unique(folds)[:, None]:
            for k, target in enumerate(targets):
                coded[held, :, k] = encoder.fit(X[~held], target[~held]).transform(X[held])
        return coded.reshape(len(X), -1)

    def _folds(self, y: np.ndarray) -> np.ndarray:
        """Each instance's fold. The bags are dealt out in the order of their labels."""
        labels = y[np.cumsum(self._sizes) - 1]
        keys = labels if self.classes_ is None else pd.factorize(labels)[0]
        order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
        n_folds = self.cv if isinstance(self.cv, int) else 5
        return np.repeat(np.argsort(order) % n_folds, self._sizes)


def _for_bags(encoder: TargetEncoder, sizes: np.ndarray) -> BagTargetEncoder:
    copy = BagTargetEncoder(**encoder.get_params(deep=False))
    copy._sizes = sizes
    if hasattr(encoder, "_sklearn_output_config"):  # which `clone` copies too
        copy.set_output(**encoder._sklearn_output_config)
    return copy


def holding_out_bags(transformer: Any, sizes: np.ndarray) -> Any:
    """The transformer, changed so that each `TargetEncoder` in it knows the bags of these sizes."""
    if type(transformer) is TargetEncoder:
        return _for_bags(transformer, sizes)
    parts = transformer.get_params().items()
    encoders = {name: _for_bags(part, sizes) for name, part in parts if type(part) is TargetEncoder}
    return transformer.set_params(**encoders) if encoders else transformer
