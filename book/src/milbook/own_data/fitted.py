"""What the report does with a model beyond its folds: fit it, complete it, and test it further."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from mil import AutoMILClassifier, AutoMILRegressor
from mil._copies import copy_groups
from mil.datasets import Dataset
from mil.evaluation import _adapter, audit, permutation_importance
from mil.evaluation._data import units_of
from milbook.own_data.calibration import OWN_THRESHOLD, calibrate, threshold_for
from milbook.own_data.decision import Decision
from milbook.own_data.features import Features
from milbook.own_data.layout import Layout
from milbook.own_data.model import SavedModel, explains
from milbook.own_data.outcomes import scores_of

# Shuffling predicts the bags once for each feature, so it reads at most this many values in all.
_MOST_VALUES, _MOST_BAGS, _MOST_FEATURES, _FEWEST_BAGS = 5e8, 300, 500, 8


def fit(model: Any, data: Dataset, bags: np.ndarray | None = None) -> Any:
    """A copy of a model, fitted on all bags or some. Groups and copies reach it as groups."""
    chosen = np.arange(len(data.bags)) if bags is None else np.asarray(bags)
    model, units = clone(model), units_of(data)
    groups = None if units is None else units[chosen]
    with config_context(transform_output="default"):  # a saved model must not depend on it
        _adapter.fit(model, [data.bags[i] for i in chosen], np.asarray(data.y)[chosen], groups)
    return model


def with_chosen_settings(model: Any) -> Any:
    """An unfitted copy with the settings that a fitted model tuned; None if it tuned nothing."""
    if isinstance(model, Pipeline):
        last = with_chosen_settings(model[-1])
        return None if last is None else clone(model).set_params(**{model.steps[-1][0]: last})
    if hasattr(model, "best_estimator_"):
        return clone(model.best_estimator_)
    given = model.get_params(deep=False)
    found = {name: getattr(model, f"{name}_", None) for name in given if name != "pos_label"}
    chosen = {n: v for n, v in found.items() if isinstance(v, Real) and np.any(v != given[n])}
    if chosen and "pos_label" in given:
        chosen["pos_label"] = getattr(model, "pos_label_", given["pos_label"])
    return clone(model).set_params(**chosen) if chosen else None


def complete(
    estimator: Any,
    rows: pd.DataFrame,
    decision: Decision,
    models: Mapping[str, Any],
    data: Dataset,
    features: Features,
    layout: Layout,
) -> SavedModel:
    """The model to save. `rows` hold held-out scores on the scale of the fitted `estimator`."""
    if isinstance(estimator, AutoMILClassifier | AutoMILRegressor):  # it checks and fills, itself
        features = replace(features, medians=np.full(features.width, np.nan), profile=None)
    model = SavedModel(estimator, features, layout, decision.best, decision.positive)
    model.trained_on = frozenset(map(features.fingerprint, data.bag_ids, data.bags))
    if name := next((name for name in decision.ranking if explains(models[name])), None):
        model.explainer = estimator if name == decision.best else fit(models[name], data)
        model.explainer_name = name
    if not is_classifier(estimator):
        return model
    classes, codes = np.unique(rows.truth, return_inverse=True)
    model.calibration = calibrate(scores_of(rows, classes, decision.positive), codes)
    if len(classes) == 2:
        position = int(decision.positive != classes[0])
        lowest = OWN_THRESHOLD
        if decision.moved:
            lowest = threshold_for(decision.sensitivity, rows, classes[position])
        shares = model.calibration(np.array([lowest if position else -lowest]))
        model.threshold = float(shares[0, position])
    return model


def importance(model: Any, data: Dataset, predictions: pd.DataFrame, seed: int) -> Any:
    """`permutation_importance` on the first test fold, and its number of bags; None if too few."""
    test = np.unique(predictions.query("repeat == 0 and fold == 0").bag)
    train, y = np.setdiff1d(np.arange(len(data.bags)), test), np.asarray(data.y)
    test, n_features = np.random.default_rng(seed).permutation(test), data.bags[0].shape[1]
    values = np.cumsum([len(data.bags[i]) for i in test]) * n_features**2
    test = test[values <= _MOST_VALUES][:_MOST_BAGS]
    if len(test) < _FEWEST_BAGS or len(set(y[test])) < 2 or n_features > _MOST_FEATURES:
        return None
    bags, trained = [data.bags[i] for i in test], fit(model, data, train)
    with config_context(transform_output="default"):
        table = permutation_importance(trained, bags, y[test], n_repeats=3, random_state=seed)
    return table, len(test)


def unseen(data: Dataset, new: Dataset) -> np.ndarray:
    """The new bags that are no copy of a training bag. Any overlap of the two files is told."""
    bags, n_old = [*data.bags, *new.bags], len(data.bags)
    copies = copy_groups(bags)
    is_copy = np.isin(copies[n_old:], copies[:n_old])
    if is_copy.any():
        warn(
            f"{is_copy.sum():,} of the {len(is_copy):,} new bags are copies of training bags, such "
            f"as bag {new.bag_ids[is_copy][0]}. They are predicted, but not scored.",
            stacklevel=2,
        )
    kept = np.flatnonzero(~is_copy)
    if data.groups is not None and new.groups is not None:
        both = np.intersect1d(data.groups.astype(str), new.groups[kept].astype(str))
        if len(both):
            warn(
                f"{len(both):,} groups are in both files, such as {both[0]}. If they are the same "
                "subjects, the second file is no independent test.",
                stacklevel=2,
            )
    ids, side = np.r_[data.bag_ids, new.bag_ids[kept]], np.arange(n_old + len(kept)) >= n_old
    found = audit(Dataset([*data.bags, *(new.bags[i] for i in kept)], None, ids, side))
    for check, positions in zip(found.check, found.bags, strict=True):
        if check in ("near copies", "shared instances") and side[positions].any():
            names = ids[positions][side[positions]]
            warn(
                f"The two files overlap by {check}, in {len(names):,} new bags, such as bag "
                f"{names[0]}. Scores on the second file may be too high.",
                stacklevel=2,
            )
    return kept
