"""One row of statistics per bag, for any scikit-learn estimator to learn from."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mil._estimator import BagEstimator
from mil._packed import PackedBags
from mil._parameters import check_choice
from mil._saving import scikit_learn_release
from mil._warn import warn


def _deviation(bags: PackedBags, values: np.ndarray) -> np.ndarray:
    # Measured from each bag's first instance, so that a constant feature gets exactly 0.
    shifted = values - values[bags.offsets[bags.owners]]
    shifted -= bags.mean(shifted)[bags.owners]
    return np.sqrt(bags.mean(np.square(shifted, out=shifted)))


STATISTICS: dict[str, Callable[[PackedBags, np.ndarray], np.ndarray]] = {
    "mean": PackedBags.mean,
    "max": PackedBags.maximum,
    "min": lambda bags, values: np.minimum.reduceat(values, bags.offsets[:-1], axis=0),
    "std": _deviation,
    "sum": PackedBags.sum,
    "median": lambda bags, values: np.array([np.median(v, axis=0) for v in bags.split(values)]),
}


class BagPooler(TransformerMixin, BagEstimator):
    """Describe each bag by statistics of its features, so that any estimator can follow.

    Parameters
    ----------
    statistics : str or sequence of str, default=("mean", "max", "min", "std")
        Any of "mean", "max", "min", "std", "sum" and "median". The output has one column per
        feature for the first statistic, then for the second, and so on.

    Notes
    -----
    Each feature is pooled by itself, so the output does not say which values occur together
    in one instance. The standard deviation of a bag of one instance is 0.

    Examples
    --------
    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from mil import BagPooler
    >>> BagPooler(["mean", "max"]).fit_transform([[[0], [4]], [[1]]]).tolist()
    [[2.0, 4.0], [1.0, 1.0]]
    >>> pooled_forest = make_pipeline(BagPooler(), ExtraTreesClassifier(300))
    """

    def __init__(self, statistics: str | Sequence[str] = ("mean", "max", "min", "std")) -> None:
        self.statistics = statistics

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # The estimator that follows in the pipeline is read next, where we cannot catch its error.
        # The releases that recorded no versions took only 1.9.
        needed = state.get("versions_", {"scikit-learn": "1.9.*"})["scikit-learn"]
        if "_names" in state and scikit_learn_release(needed) != scikit_learn_release():
            warn(
                f"This model was fitted with scikit-learn {needed}. If it fails to load or to "
                f"predict, fit it again, or run: pip install 'scikit-learn=={needed}'"
            )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the bags' features; nothing else is learnt, and `y` is ignored."""
        names = np.atleast_1d(np.asarray(self.statistics, dtype=object)).tolist()
        for name in names:
            check_choice("Each of statistics", name, STATISTICS)
        if not names or len(set(names)) < len(names):
            raise ValueError(f"statistics must name one or more, each once; got {names}.")
        with self._fitting(X, y=y):
            self._names = names
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return an array of shape (n_bags, n_statistics * n_features)."""
        return np.vstack(
            [
                np.hstack([STATISTICS[name](batch, batch.stacked) for name in self._names])
                for _, batch in self._check_new_bags(X).batches()
            ]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output's columns: "mean_x0" and so on, or after the bags' own columns."""
        check_is_fitted(self)
        if input_features is None:
            numbered = [f"x{i}" for i in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        if len(input_features) != self.n_features_in_:
            raise ValueError(
                f"input_features has {len(input_features)} names, but the bags have "
                f"{self.n_features_in_} features."
            )
        names = [f"{name}_{feature}" for name in self._names for feature in input_features]
        return np.array(names, dtype=object)
