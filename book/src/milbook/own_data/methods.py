"""Which methods the report runs, and how long they should take."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from mil.datasets import Dataset
from mil.evaluation._rivals import cleaning, fair
from milbook.models import defaults
from milbook.own_data.model import explains
from milbook.own_data.request import Request
from milbook.parameters import choose

__all__ = ["cleaning", "fair", "select"]

# A method is left out if all its folds would take longer than this, and longer than AutoMIL's.
_PATIENCE_SECONDS = 60.0


def _named(name: str, regression: bool, **parameters: Any) -> Any:
    """One of the book's methods, with those of `parameters` that it takes."""
    model = defaults(regression=regression)[name]
    return model.set_params(**{k: v for k, v in parameters.items() if k in model.get_params()})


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
        "MILES": 0.02 + per_distance * n_instances**2 / 2 + 2e-7 * n_bags * n_instances,
        "ELM-MIL": 2e-3 * n_bags + per_activation * n_instances,
        "Citation-kNN": per_distance * n_instances**2 + 2e-7 * n_bags**2,
    }
    return float(seconds.get(name, np.nan))


def select(
    candidates: Mapping[str, Any], data: Dataset, request: Request, pos_label: Any
) -> tuple[dict[str, Any], dict[str, float]]:
    """The models that `methods` names, or else those that suit the data's size.

    Also returns the estimated seconds of each model that was considered, over all its folds.
    """
    given = request.parameters
    regression = is_regressor(next(iter(candidates.values())))
    names = list(candidates)
    if given["methods"] is not None:
        known = [*candidates, *defaults(regression=regression)]
        names = choose("methods", given["methods"], known)
    n_fits = given["folds"] * (given["repeats"] or 1)
    seconds = {name: n_fits * seconds_per_fit(name, data, regression) for name in names}
    if given["methods"] is None:
        limit = max(_PATIENCE_SECONDS, n_fits * seconds_per_fit("AutoMIL", data, regression))
        names = [name for name in names if not seconds[name] > limit]
    common = {"pos_label": pos_label, "random_state": given["seed"]}
    models = {
        name: candidates[name]
        if name in candidates
        else fair(_named(name, regression, **common), data.bags, "balanced")
        for name in names
    }
    if "instance_scores" in request.outputs and not any(map(explains, models.values())):
        raise ValueError("instance_scores needs a method that scores instances, such as AutoMIL.")
    return models, seconds
