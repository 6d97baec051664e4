"""What the report does with a model beyond its folds: fit it, explain it, and test it elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from mil._copies import copy_groups
from mil._warn import warn
from mil.datasets import Dataset
from mil.evaluation import _adapter, audit, permutation_importance
from mil.evaluation._data import units_of
from mil.evaluation._scores import on_test_set

# Shuffling predicts the bags once for each feature, so it reads at most this many values in all.
_MOST_VALUES, _MOST_BAGS, _MOST_FEATURES = 5e8, 300, 500
_FEWEST_BAGS, _SHUFFLES = 8, 3


def fit(model: Any, data: Dataset, bags: np.ndarray | None = None) -> Any:
    """A copy of a model, fitted on all bags or some. Groups and copies reach it as groups."""
    chosen = np.arange(len(data.bags)) if bags is None else np.asarray(bags)
    model, units = clone(model), units_of(data)
    groups = None if units is None else units[chosen]
    _adapter.fit(model, [data.bags[i] for i in chosen], np.asarray(data.y)[chosen], groups)
    return model


def explainer(models: Mapping[str, Any], ranking: Sequence[str]) -> str | None:
    """The name of the best model that scores instances."""
    return next((n for n in ranking if hasattr(_adapter.last_step(models[n]), "explain")), None)


def explain(model: Any, bags: Sequence[Any]) -> list[np.ndarray]:
    """Each instance's score, also by the last step of a pipeline."""
    if isinstance(model, Pipeline):
        return explain(model[-1], model[:-1].transform(bags))
    return model.explain(bags)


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
    table = permutation_importance(trained, bags, y[test], n_repeats=_SHUFFLES, random_state=seed)
    return table, len(test)


def unseen(data: Dataset, new: Dataset) -> np.ndarray:
    """The new bags that are no copy of a training bag. Any overlap of the two files is told."""
    bags, n_old = [*data.bags, *new.bags], len(data.bags)
    copies = copy_groups(bags)
    is_copy = np.isin(copies[n_old:], copies[:n_old])
    if is_copy.any():
        warn(
            f"{is_copy.sum():,} of the {len(is_copy):,} new bags are copies of training bags, such "
            f"as bag {new.bag_ids[is_copy][0]}. They are predicted, but not scored."
        )
    kept = np.flatnonzero(~is_copy)
    if data.groups is not None and new.groups is not None:
        both = np.intersect1d(data.groups.astype(str), new.groups[kept].astype(str))
        if len(both):
            warn(
                f"{len(both):,} groups are in both files, such as {both[0]}. If they are the same "
                "subjects, the second file is no independent test."
            )
    ids, side = np.r_[data.bag_ids, new.bag_ids[kept]], np.arange(n_old + len(kept)) >= n_old
    found = audit(Dataset([*data.bags, *(new.bags[i] for i in kept)], None, ids, side))
    for check, positions in zip(found.check, found.bags, strict=True):
        if check in ("near copies", "shared instances") and side[positions].any():
            names = ids[positions][side[positions]]
            warn(
                f"The two files overlap by {check}, in {len(names):,} new bags, such as bag "
                f"{names[0]}. Scores on the second file may be too high."
            )
    return kept


def external(model: Any, data: Dataset, new: Dataset | None) -> Any:
    """The scores of a second file with labels, and its number of bags; otherwise None."""
    if new is None or new.y is None or not len(kept := unseen(data, new)):
        return None
    bags, groups = [new.bags[i] for i in kept], None if new.groups is None else new.groups[kept]
    scores = _adapter.scores(model, bags) if is_classifier(model) else None
    classes = None if scores is None else model.classes_
    try:
        truth = new.y[kept].astype(float) if scores is None else new.y[kept]
        return on_test_set(truth, model.predict(bags), scores, groups, classes), len(kept)
    except ValueError as error:
        warn(f"The second file is predicted but not scored. {error}")
        return None
