"""What the report saves: a fitted method, with all that it takes to use it on another file.

Pickles name this module, and those of `Features`, `Layout` and `Calibration`.
"""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from mil._saving import Sealed, versions
from mil.datasets import Dataset
from mil.evaluation import _adapter
from milbook.own_data.calibration import Calibration, log_odds
from milbook.own_data.features import Features
from milbook.own_data.layout import Layout


def inner(model: Any) -> Any:
    """A model without the search or the threshold that is wrapped around it."""
    while isinstance(model, FixedThresholdClassifier | FrozenEstimator):
        model = getattr(model, "estimator_", model.estimator)
    return getattr(model, "best_estimator_", model)


def explains(model: Any) -> bool:
    """Whether a model, or the last step of its pipeline, scores instances."""
    return hasattr(_adapter.last_step(model), "explain")


@dataclass(eq=False, repr=False)
class SavedModel:
    """A fitted `estimator` that takes bags with their columns in any order, or reads a file.

    `predict_proba` is calibrated for classes as common as they were in training. Of two classes,
    `predict` gives `pos_label` (if that is None, the last) where its probability reaches
    `threshold`. `explainer` scores the instances; it is `estimator`, if that can.
    """

    estimator: Any
    features: Features
    layout: Layout
    method: str
    pos_label: Any = None
    calibration: Calibration | None = None
    threshold: float | None = None
    explainer: Any = None
    explainer_name: str = ""
    trained_on: frozenset[bytes] = frozenset()
    versions: dict[str, str] = field(default_factory=versions)

    @classmethod
    def around(cls, estimator: Any) -> Self:
        """A model for a bare fitted estimator, which knows only its features."""
        method, last = inner(estimator), _adapter.last_step(inner(estimator))
        if not (hasattr(method, "predict") and hasattr(method, "n_features_in_")):
            raise ValueError(f"The file holds a {type(estimator).__name__}, and no fitted model.")
        names = tuple(getattr(method, "feature_names_in_", ())) or None
        # The report's pipelines give the positions of text columns to their first transformer.
        coders = [v for v in method.get_params().values() if isinstance(v, ColumnTransformer)]
        given = coders[0].transformers[0][2] if coders else None
        text = [j for j in given if isinstance(j, int)] if isinstance(given, list) else []
        features = Features(names, method.n_features_in_, {j: [] for j in text})
        positive = getattr(estimator, "pos_label", getattr(last, "pos_label", None))
        explainer = method if explains(method) else None
        name = type(last).__name__
        return cls(estimator, features, Layout({}), name, positive, explainer=explainer)

    def __getstate__(self) -> Sealed:
        return Sealed(vars(self))

    def __getattr__(self, name: str) -> Any:
        """What the estimator has learnt, such as `classes_` and `feature_names_in_`."""
        if name.endswith("_") and not name.startswith("_"):
            return getattr(self.estimator, name)
        raise AttributeError(f"This saved model has no attribute {name!r}.")

    def __getitem__(self, index: Any) -> Any:
        """The steps of an estimator that is a pipeline."""
        return self.estimator[index]

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)

    def __repr__(self) -> str:
        return f"<{self.method}, fitted on {self.features.width:,} features>"

    def read(self, path: str | PathLike[str], table: str | PathLike[str] | None = None) -> Dataset:
        """Read a file or folder as the training bags were read. `table` may hold its labels."""
        labels = None if table is None else Path(table).expanduser()
        return self.layout.read(Path(path).expanduser(), self.features, labels)

    def _ask(self, question: Any, X: Any) -> Any:
        with config_context(transform_output="default"):  # as in the fit
            return question(self.features.conform(X))

    def scores(self, X: Any) -> np.ndarray:
        """The method's scores as log-odds or decision values, in scikit-learn's order."""
        method = inner(self.estimator)
        return log_odds(method, self._ask(lambda bags: _adapter.scores(method, bags), X))

    def predict(self, X: Any) -> np.ndarray:
        """Each bag's class or value."""
        if self.threshold is None:
            return np.asarray(self._ask(self.estimator.predict, X))
        positive = int(self.pos_label is None or self.pos_label == self.classes_[1])
        is_positive = self.predict_proba(X)[:, positive] >= self.threshold
        return self.classes_[np.where(is_positive, positive, 1 - positive)]

    def _has_probabilities(self) -> bool:
        """Without calibration, weighted classes give probabilities for no real population."""
        weights = getattr(_adapter.last_step(inner(self.estimator)), "class_weight", None)
        return bool(self.calibration) or (hasattr(self.estimator, "predict_proba") and not weights)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each bag's probability of each class, in the order of `classes_`."""
        if self.calibration is None:
            return self._ask(self.estimator.predict_proba, X)
        return self.calibration(self.scores(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The estimator's own decision values."""
        return self._ask(self.estimator.decision_function, X)

    @available_if(lambda self: hasattr(self.estimator, "predict_interval"))
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Limits that hold about this share of new labels."""
        return self._ask(lambda bags: self.estimator.predict_interval(bags, coverage), X)

    @available_if(lambda self: self.explainer is not None)
    def explain(self, bags: Any) -> list[np.ndarray]:
        """Each instance's score: the higher, the more evidence for the positive class."""
        return self._ask(lambda conformed: _explain(self.explainer, conformed), bags)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of bags that are correctly classified, or R² for real labels."""
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))


def _explain(model: Any, bags: list[Any]) -> list[np.ndarray]:
    if isinstance(model, Pipeline):
        return _explain(model[-1], model[:-1].transform(bags) if len(model) > 1 else bags)
    return model.explain(bags)
