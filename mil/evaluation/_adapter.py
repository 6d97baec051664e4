"""How the evaluation talks to an estimator, ours or another's: fitting, scoring and searches."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from mil._base import BagClassifier, BagModel
from mil._search import Search, Split


def version(kind: type) -> int | None:
    """The version of a method's results, if its class declares one."""
    return getattr(kind, "_version", None)


def version_of(model: Any) -> int | None:
    """The same, for a model whose version may have been raised only where a parameter is set."""
    raised = getattr(model, "_versions_with", {})
    return max(
        (number for name, number in raised.items() if getattr(model, name) is not None),
        default=version(type(model)),
    )


def methods_inside(kind: type) -> tuple[type, ...]:
    """The methods that a class fits without taking them as parameters."""
    return getattr(kind, "_uses", ())


def missing_package(model: Any) -> str | None:
    """The optional package that a model needs, if it is not installed."""
    name = getattr(model, "_requires", None)
    return name if name and find_spec(name) is None else None


def is_convex(model: Any) -> bool:
    """Whether rounding cannot lead the fit to another optimum; unknown counts as no."""
    return isinstance(model, BagModel) and model._convex


def has_search(model: Any) -> bool:
    """Whether the model's inner search can be read and redirected."""
    return isinstance(model, BagModel)


def last_step(model: Any) -> Any:
    """The model itself, or the one that ends its pipeline."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def searched(model: Any) -> dict[str, Any]:
    """What a fitted scikit-learn search, or one inside a pipeline, chose; as JSON can hold it."""
    chosen: dict[str, Any] = {}
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            search = search_of(step)
            chosen |= search.best if search else searched(step)
    elif hasattr(model, "best_params_"):
        chosen = model.best_params_ | searched(getattr(model, "best_estimator_", None))
    else:  # as LogisticRegressionCV and RidgeCV name theirs
        tuned = ("C", "alpha", "l1_ratio") if type(model).__name__.endswith("CV") else ()
        found = {name: np.unique(getattr(model, f"{name}_", [])) for name in tuned}
        chosen = {name: values[0] for name, values in found.items() if len(values) == 1}
    return {name: _plain(value) for name, value in chosen.items()}


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(value, float) and np.isfinite(value)
    return value if is_number or value is None or isinstance(value, str | int) else repr(value)


def has_own_splits(model: Any) -> bool:
    """Whether a scikit-learn wrapper in the model hands only some of its bags to what it wraps."""
    return any(name.rpartition("__")[2] in ("cv", "max_samples") for name in model.get_params())


def search_of(model: Any) -> Search | None:
    """The scores of a fitted model's inner search, if it ran one."""
    return model._search if has_search(model) else None


def search_on(model: Any, splits: list[Split]) -> None:
    """Make the inner search use these splits."""
    model._inner_splits = lambda y: splits


def phase_seconds(model: Any) -> dict[str, float]:
    """A fitted model's processor time, phase by phase."""
    return dict(model._seconds) if isinstance(model, BagModel) else {}


def is_serial(model: Any) -> bool:
    """Whether the model was left to one thread."""
    parameters = model.get_params()
    return all(value in (None, 1) for name, value in parameters.items() if name.endswith("n_jobs"))


def _group_parameters(model: Any, groups: np.ndarray) -> dict[str, np.ndarray]:
    if isinstance(model, Pipeline):
        return {
            f"{name}__{parameter}": groups
            for name, step in model.steps
            if hasattr(step, "fit")
            for parameter in _group_parameters(step, groups)
        }
    searches = isinstance(model, GridSearchCV | RandomizedSearchCV)
    return {"groups": groups} if searches or has_fit_parameter(model, "groups") else {}


def _routes_groups(model: Any) -> bool:
    try:
        with config_context(enable_metadata_routing=True):
            return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:  # as for AdaBoost
        return False


def fit(model: Any, bags: list[np.ndarray], y: np.ndarray, groups: np.ndarray | None) -> None:
    """Fit, and hand the groups to every step that takes them for its inner splits."""
    if groups is None:
        model.fit(bags, y)
        return
    parameters = _group_parameters(model, groups)
    # Some splitters, such as that of CalibratedClassifierCV, can be reached by routing alone.
    routing = not parameters and _routes_groups(model)
    with config_context(enable_metadata_routing=routing):
        model.fit(bags, y, **({"groups": groups} if routing else parameters))


def gives_scores(*candidates: Any) -> bool:
    """Whether any of these, a classifier or its class, has a way to score bags."""
    return any(hasattr(c, "decision_function") or hasattr(c, "predict_proba") for c in candidates)


def probabilities(model: Any, bags: list[np.ndarray]) -> np.ndarray | None:
    """Each class's probability, in the classes' sorted order, if the model gives them."""
    if not hasattr(model, "predict_proba"):
        return None
    shares = np.asarray(model.predict_proba(bags), dtype=float)
    return shares[:, np.argsort(model.classes_)] if hasattr(model, "classes_") else shares


def scores(model: Any, bags: list[np.ndarray]) -> np.ndarray:
    """A classifier's scores. Two classes give one, higher for the class that sorts last."""
    if not gives_scores(model):
        raise TypeError("It needs a decision_function or a predict_proba.")
    score = model.decision_function if hasattr(model, "decision_function") else model.predict_proba
    values = np.asarray(score(bags), dtype=float)
    classes = getattr(model, "classes_", None)
    if classes is not None and values.shape[1:] == (len(classes),):
        values = values[:, np.argsort(classes)]
    elif classes is not None and len(classes) == 2 and classes[0] > classes[1]:
        values = -values
    return values[:, -1] if values.ndim == 2 and values.shape[1] <= 2 else values


def outputs(model: Any, bags: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Scores and predictions. A regressor's scores are its predictions."""
    if not is_classifier(model):
        values = np.asarray(model.predict(bags), dtype=float).ravel()
        return values, values
    values = scores(model, bags)
    if isinstance(model, BagClassifier) and type(model).predict is BagClassifier.predict:
        return values, model._classes_of(values)  # which spares a second pass over the bags
    return values, np.asarray(model.predict(bags)).ravel()
