"""What the report computes from predictions: a threshold, rates with intervals, and tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score, roc_curve
from sklearn.model_selection import FixedThresholdClassifier

from mil._warn import warn
from mil.datasets import Dataset
from mil.evaluation._adapter import last_step

# A method keeps its own threshold unless another gains this much balanced accuracy.
_WORTH_MOVING = 0.02


def _unweighted(probabilities: np.ndarray, model: Any, y: Any) -> np.ndarray:
    """Undo `class_weight="balanced"`, whose probabilities treat the classes as equally common."""
    model = last_step(model.estimator if isinstance(model, FrozenEstimator) else model)
    # The leaves of a full-grown forest hold one class each, so weights do not move its odds.
    is_forest = isinstance(model, ExtraTreesClassifier | RandomForestClassifier)
    if is_forest or getattr(model, "class_weight", None) != "balanced":
        return probabilities
    odds = probabilities * np.unique(y, return_counts=True)[1]
    return odds / odds.sum(axis=1, keepdims=True)


def held_out(
    predictions: pd.DataFrame, models: Mapping[str, Any], data: Dataset, positive: Any
) -> pd.DataFrame:
    """`compare`'s predictions with each bag's id and group, and `score` rising with `positive`."""
    table = predictions.drop(columns="dataset")
    if data.groups is not None:
        table.insert(table.columns.get_loc("bag") + 1, "group", data.groups[table.bag])
    table["bag"] = data.bag_ids[table.bag]
    if "score" in table:
        if positive == np.unique(np.asarray(data.y))[0]:
            table["score"] = -table.score
        # scikit-learn's thresholds apply to the probability, where a model has one.
        if (probability := f"probability_{positive}") in table:
            table["score"] = table[probability].fillna(table.score)
    columns = [name for name in table if str(name).startswith("probability_")]
    for name, model in models.items():
        if columns and hasattr(model, "predict_proba"):
            rows = table.method == name
            table.loc[rows, columns] = _unweighted(table[rows][columns].to_numpy(), model, data.y)
    return table


def threshold_for(sensitivity: float | None, rows: pd.DataFrame, positive: Any) -> float:
    """A threshold on `score` that should find this share of new positive bags.

    A new positive bag scores below the k-th lowest of n others with probability k / (n + 1).
    From that score, the threshold moves halfway down to the next negative bag, at no cost.
    Without a `sensitivity`, it is the threshold of the highest balanced accuracy.
    """
    is_positive = (rows.truth == positive).to_numpy()
    scores, others = np.sort(rows.score[is_positive]), rows.score.to_numpy()[~is_positive]
    if sensitivity is None:
        false, true, cuts = roc_curve(is_positive, rows.score)
        lowest = cuts[1 + np.argmax((true - false)[1:])]
    else:
        n_repeats = rows["repeat"].nunique()
        k = int((1 - sensitivity) * (len(scores) / n_repeats + 1) + 1e-9) * n_repeats
        lowest = scores[np.clip(k - 1, 0, len(scores) - 1)]
    below = others[others < lowest]
    return float((lowest + below.max()) / 2 if len(below) else lowest - 1e-9)


def found_at(sensitivity: float | None, rows: pd.DataFrame, positive: Any) -> pd.Series:
    """Whether each bag is called positive, by a threshold that was set on the other folds."""
    called = pd.Series(False, rows.index)
    for _, run in rows.groupby("repeat"):
        for fold, held in run.groupby("fold"):
            threshold = threshold_for(sensitivity, run[run.fold != fold], positive)
            called[held.index] = held.score >= threshold
    return called


def chosen_threshold(sensitivity: float | None, rows: pd.DataFrame, positive: Any) -> float | None:
    """The threshold for one method's held-out rows; None if its own serves as well."""
    if "score" not in rows:
        return None
    if sensitivity is None:
        truth = rows.truth == positive
        own = balanced_accuracy_score(truth, rows.predicted == positive)
        if balanced_accuracy_score(truth, found_at(None, rows, positive)) < own + _WORTH_MOVING:
            return None
    return threshold_for(sensitivity, rows, positive)


def share_with_interval(correct: pd.Series, rows: pd.DataFrame) -> tuple[float, float, float]:
    """A share and its 95% Clopper-Pearson interval, in %. A group counts as one observation."""
    sizes = rows["group" if "group" in rows else "bag"].value_counts().to_numpy(float)
    n = sizes.sum() ** 2 / (sizes @ sizes)  # fewer than the groups, if their sizes differ
    share = float(correct.mean())
    low = beta.ppf(0.025, share * n, (1 - share) * n + 1) if share > 0 else 0.0
    high = beta.ppf(0.975, share * n + 1, (1 - share) * n) if share < 1 else 1.0
    return 100 * share, 100 * float(low), 100 * float(high)


def _beside(table: pd.DataFrame, info: pd.DataFrame) -> pd.DataFrame:
    return table.join(info.rename(columns={name: f"{name}_in_file" for name in table}))


def instance_table(data: Dataset, scores: list[np.ndarray]) -> pd.DataFrame:
    """One row per instance: its bag, its position there, what the file says of it, its score."""
    sizes = list(map(len, scores))
    table = pd.DataFrame({"bag": np.repeat(data.bag_ids, sizes)})
    table["instance"] = np.concatenate([np.arange(size) for size in sizes])
    table["score"] = np.concatenate(scores)
    if data.instance_info is None:
        return table
    return _beside(table, pd.concat(data.instance_info, ignore_index=True))


def prediction_table(
    model: Any, data: Dataset, y: Any, positive: Any, scores: list[np.ndarray] | None
) -> pd.DataFrame:
    """One row per bag: the prediction, how sure it is, and the instance of highest score.

    `y` holds the labels that the model learnt from.
    """
    table = pd.DataFrame({"bag": data.bag_ids, "prediction": model.predict(data.bags)})
    if is_classifier(model):
        table = table.assign(**_confidence(model, data.bags, y, positive, table.prediction))
    elif hasattr(model, "predict_interval"):
        try:
            table[["low", "high"]] = model.predict_interval(data.bags, coverage=0.9)
        except ValueError as refusal:
            warn(f"The predictions have no 90% interval. {refusal}")
    if scores is None:
        return table.assign(top_instance="")
    table["top_instance"] = tops = [values.argmax() for values in scores]
    if data.instance_info is None:
        return table
    info = [rows.iloc[[top]] for rows, top in zip(data.instance_info, tops, strict=True)]
    return _beside(table, pd.concat(info, ignore_index=True).add_prefix("top_"))


def _confidence(
    model: Any, bags: list[np.ndarray], y: Any, positive: Any, predicted: pd.Series
) -> dict[str, np.ndarray]:
    """The score, and any probability, of the positive class; of more than two, the predicted."""
    classes = model.classes_.tolist()
    wanted = [positive] * len(bags) if len(classes) == 2 else predicted.tolist()
    entries = np.arange(len(bags)), [classes.index(label) for label in wanted]
    if not hasattr(model, "predict_proba"):
        values = model.decision_function(bags)
        return {
            "score": (np.column_stack([-values, values]) if values.ndim == 1 else values)[entries]
        }
    values = model.predict_proba(bags)
    inner = model.estimator if isinstance(model, FixedThresholdClassifier) else model
    return {"score": values[entries], "probability": _unweighted(values, inner, y)[entries]}
