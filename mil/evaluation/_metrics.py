"""The metrics, and each one's value in a fold."""

from typing import Any

import numpy as np

from mil.evaluation import _statistics as statistics
from mil.evaluation._evaluation import Fold

LABELS = {
    "accuracy": "Accuracy, %",
    "balanced_accuracy": "Balanced accuracy, %",
    "auc": "AUC, %",
    "precision": "Precision, %",
    "average_precision": "Average precision, %",
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
}
CLASS_METRICS = ("accuracy", "balanced_accuracy", "auc")
POSITIVE_METRICS = ("precision", "average_precision")
REAL_METRICS = ("mse", "mae", "r2")
ERRORS = ("mse", "mae")  # lower is better


def ratio_by_bag(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """The ratio of two sums, as each bag pulls it up or down; NaN if `below` sums to nothing.

    The mean of these pseudo-values is the ratio, and their spread is its own to first order.
    """
    if not below.sum() > 0:
        return np.full(len(above), np.nan)
    ratio = above.sum() / below.sum()
    return ratio + (above - ratio * below) / below.mean()


def average_precision_by_bag(fold: Fold, positive: int) -> np.ndarray:
    """Pseudo-values of a fold's average precision; NaN unless it has both kinds of bag."""
    is_positive, scores = np.equal(fold["truth"], positive), np.asarray(fold["decision"])
    if is_positive.all() or not is_positive.any():
        return np.full(len(scores), np.nan)
    scores = scores[:, positive] if scores.ndim == 2 else scores if positive else -scores
    level = np.unique(-scores, return_inverse=True)[1]  # 0 for the highest score
    called, hits = np.bincount(level).cumsum(), np.bincount(level, is_positive)
    precision = hits.cumsum() / called
    average = hits @ precision / hits.sum()
    # A bag also moves the precision at each positive bag that scores no higher.
    up, down = (np.cumsum((hits * v / called)[::-1])[::-1][level] for v in (1, precision))
    pulls = is_positive * (precision[level] - average + up) - down
    return average + pulls / is_positive.mean()


def by_bag(fold: Fold, metric: str, positive: int | None, y: Any) -> np.ndarray:
    """Values whose mean is the metric, for those that are not accuracy or AUC."""
    if metric == "average_precision" and positive is not None:
        return 100 * average_precision_by_bag(fold, positive)
    if metric == "precision" and positive is not None:
        called = np.equal(fold["predicted"], positive)
        return 100 * ratio_by_bag(called & np.equal(fold["truth"], positive), called)
    if metric not in REAL_METRICS or y is None:
        return np.full(len(fold["test"]), np.nan)
    truth = y[fold["test"]].astype(float)
    errors = np.abs(fold["decision"] - truth)
    if metric == "r2":
        return 1 - ratio_by_bag(errors**2, (truth - truth.mean()) ** 2 * (np.ptp(truth) > 0))
    return errors if metric == "mae" else errors**2


def fold_score(fold: Fold, metric: str, positive: int | None = None, y: Any = None) -> float:
    """A metric in one fold. Some need the `positive` class's position, or the real labels `y`."""
    if metric in ("accuracy", "mse"):
        return fold["score"]
    if metric == "balanced_accuracy":
        return 100 * statistics.balanced_accuracy(fold["truth"], fold["predicted"])
    if metric == "auc":
        return 100 * statistics.auc(fold["truth"], fold["decision"])
    return float(by_bag(fold, metric, positive, y).mean())
