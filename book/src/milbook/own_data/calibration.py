"""From a classifier's held-out scores to probabilities, and to a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import balanced_accuracy_score, roc_curve

# A method keeps its own threshold unless another gains this much balanced accuracy.
_WORTH_MOVING = 0.02
# Keeps the logarithm of a unanimous forest's vote finite.
_HALF_A_VOTE = 0.002
# A method's own threshold is just above 0, so that a tie is negative.
OWN_THRESHOLD = 1e-9


def log_odds(model: Any, scores: np.ndarray) -> np.ndarray:
    """Scores on the scale of a `decision_function`, also for a model that has only votes."""
    if hasattr(model, "decision_function"):
        return scores
    logs = np.log(scores + _HALF_A_VOTE)
    return logs if scores.ndim == 2 else logs - np.log(1 - scores + _HALF_A_VOTE)


def _by_class(scores: np.ndarray) -> np.ndarray:
    return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling for any number of classes: one slope, and an intercept for each."""

    slope: float
    intercepts: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Each class's probability. Of two classes, the one score rises with the second."""
        return softmax(self.slope * _by_class(scores) + self.intercepts, axis=1)


def calibrate(scores: np.ndarray, codes: np.ndarray) -> Calibration:
    """Learn how often each class occurs at each score, so that its mean probability is its share.

    The slope stays positive, so the probabilities keep the order of the scores.
    """
    columns = _by_class(scores)
    centre, n_classes = columns.mean(axis=0), columns.shape[1]
    spread = float(np.std(columns - centre)) or 1.0
    standard = (columns - centre) / spread
    # Platt's targets stop short of 0 and 1, or classes that separate would seem certain.
    doubt = 1 / (np.bincount(codes)[codes, None] + 2)
    targets = np.where(np.eye(n_classes, dtype=bool)[codes], 1 - doubt, doubt / (n_classes - 1))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(weights[0] * standard + weights[1:], axis=1)
        errors = np.exp(logs) - targets
        return -np.sum(targets * logs), np.r_[np.sum(errors * standard), errors.sum(axis=0)]

    bounds = [(1e-3, None), *[(None, None)] * n_classes]
    weights = minimize(loss, np.eye(n_classes + 1)[0], jac=True, bounds=bounds).x
    return Calibration(weights[0] / spread, weights[1:] - weights[0] * centre / spread)


def threshold_for(sensitivity: float | None, rows: pd.DataFrame, positive: Any) -> float:
    """A threshold on `score` that should find this share of new positive bags.

    A new positive bag scores below the k-th lowest of n others with probability k / (n + 1).
    From that score, the threshold moves halfway down to the next negative bag, at no cost.
    Without a `sensitivity`, it is the threshold of the highest balanced accuracy.
    """
    is_positive = (rows.truth == positive).to_numpy()
    if is_positive.all() or not is_positive.any():
        return OWN_THRESHOLD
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


def worth_moving(rows: pd.DataFrame, positive: Any) -> bool:
    """Whether a threshold from the other folds has clearly the better balanced accuracy."""
    truth = rows.truth == positive
    own = balanced_accuracy_score(truth, rows.score >= OWN_THRESHOLD)
    return bool(
        balanced_accuracy_score(truth, found_at(None, rows, positive)) >= own + _WORTH_MOVING
    )
