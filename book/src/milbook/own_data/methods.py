"""Which methods the report runs, and how long they should take."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from mil._wrapping import seeded_copy
from mil.datasets import Dataset
from mil.evaluation._adapter import last_step
from mil.evaluation._methods import CLASSIFIERS, REGRESSORS, estimator
from mil.evaluation._rivals import cleaning, fair
from milbook.own_data.request import Request
from milbook.parameters import choose

__all__ = ["cleaning", "fair", "named_model", "select"]

# A method is left out if all its folds would take longer than this, and longer than AutoMIL's.
_PATIENCE_SECONDS = 60.0


def named_model(name: str, regression: bool, pos_label: Any, seed: int, **parameters: Any) -> Any:
    """One of the book's methods, with those of `parameters` that it takes."""
    model = estimator(name, regression=regression)
    # ELM-MIL's single pass is for reproducing its paper.
    wanted = {"pos_label": pos_label, "n_passes": 5} | parameters
    known = model.get_params()
    return seeded_copy(model.set_params(**{k: v for k, v in wanted.items() if k in known}), seed)


def seconds_per_fit(name: str, data: Dataset, regression: bool) -> float:
    """A rough time on one core, from the counts of operations; NaN if there is no formula.

    It depends only on the data's size, so every machine runs the same methods.
    """
    sizes = np.array([len(bag) for bag in data.bags], dtype=float)
    n_bags, n_instances, n_features = len(sizes), sizes.sum(), data.bags[0].shape[1]
    per_distance, pooling = 5e-11 * n_features, 2e-8 * n_instances * n_features
    features_per_split = 4 * n_features if regression else 2 * np.sqrt(n_features)
    # Beyond 10,000 instances, ELM-MIL computes its hidden layer again for every pass.
    per_activation = 7e-5 if n_instances <= 10_000 else 1e-6 * (n_features + 100)
    seconds = {
        "AutoMIL": 0.2 + 2e-3 * n_bags + 1e-7 * n_instances * (n_features + 100),
        "Pooled forest": 0.3 + pooling + n_bags * (4e-4 + 2e-5 * features_per_split),
        "Pooled boosting": 0.1 + pooling + n_features * (0.02 + 2e-5 * n_bags),
        "Pooled linear": 0.05 + pooling + 2e-6 * n_bags * n_features,
        "MILPIS": per_distance * (sizes @ sizes + 2 * n_bags * n_instances) + 2e-7 * n_bags**2,
        "MILES": 0.1 + per_distance * n_instances**2 + 6e-7 * n_bags * n_instances,
        "ELM-MIL": 2e-3 * n_bags + per_activation * n_instances,
        "Citation-kNN": per_distance * n_instances**2 + 2e-7 * n_bags**2,
    }
    return float(seconds.get(name, np.nan))


def select(
    candidates: Mapping[str, Any],
    data: Dataset,
    request: Request,
    pos_label: Any,
    prepare: Callable[[Any], Any] = lambda model: model,
) -> tuple[dict[str, Any], dict[str, float]]:
    """The models that `methods` names, or else those that suit the data's size.

    A named model that is no candidate goes through `prepare`. Also returns the estimated
    seconds of each model that was considered, over all its folds.
    """
    given = request.parameters
    regression = is_regressor(next(iter(candidates.values())))
    names = list(candidates)
    if given["methods"] is not None:
        known = [*candidates, *(REGRESSORS if regression else CLASSIFIERS)]
        names = choose("methods", given["methods"], known)
    n_fits = given["folds"] * (given["repeats"] or 1)
    seconds = {name: n_fits * seconds_per_fit(name, data, regression) for name in names}
    if given["methods"] is None:
        limit = max(_PATIENCE_SECONDS, n_fits * seconds_per_fit("AutoMIL", data, regression))
        names = [name for name in names if not seconds[name] > limit]
    models = {
        name: candidates[name]
        if name in candidates
        else prepare(
            named_model(name, regression, pos_label, given["seed"], class_weight="balanced")
        )
        for name in names
    }
    if "instance_scores" in request.outputs and not any(
        hasattr(last_step(model), "explain") for model in models.values()
    ):
        raise ValueError("instance_scores needs a method that scores instances, such as AutoMIL.")
    return models, seconds
