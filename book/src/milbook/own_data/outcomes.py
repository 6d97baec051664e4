"""The cross-validation's predictions, and how often they are right."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta

from mil.datasets import Dataset
from mil.evaluation import Comparison
from milbook.own_data.calibration import calibrate, log_odds


def scores_of(rows: pd.DataFrame, classes: np.ndarray, positive: Any = None) -> np.ndarray:
    """The scores in scikit-learn's order, from rows whose one `score` rises with `positive`."""
    if "score" in rows:
        return rows.score.to_numpy() * (-1 if positive == classes[0] else 1)
    return rows[[f"score_{label}" for label in classes]].to_numpy()


def held_out(
    result: Comparison, models: Mapping[str, Any], data: Dataset, positive: Any
) -> pd.DataFrame:
    """`compare`'s predictions with each bag's id and group, and `score` rising with `positive`.

    Each fold's probabilities are calibrated on the other folds.
    """
    table = result.predictions.drop(columns="dataset")
    if data.groups is not None:
        table.insert(table.columns.get_loc("bag") + 1, "group", data.groups[table.bag])
    table["bag"] = data.bag_ids[table.bag]
    if not (columns := [name for name in table.columns if name.startswith("score")]):
        return table
    classes = np.unique(np.asarray(data.y))
    shares = np.empty((len(table), len(classes)))
    for (method, _), run in table.groupby(["method", "repeat"]):
        scores = log_odds(models[str(method)], scores_of(run, classes))
        codes = pd.Index(classes).get_indexer(pd.Index(run.truth))
        for held in (run.fold.to_numpy() == fold for fold in run.fold.unique()):
            shares[run.index[held]] = calibrate(scores[~held], codes[~held])(scores[held])
        sign = -1 if scores.ndim == 1 and positive == classes[0] else 1
        table.loc[run.index, columns] = sign * scores.reshape(len(run), -1)
    table[[f"probability_{label}" for label in classes]] = shares
    return table


def share_with_interval(correct: pd.Series, rows: pd.DataFrame) -> tuple[float, float, float]:
    """A share and its 95% Clopper-Pearson interval, in %. A group counts as one observation."""
    if rows.empty:
        return np.nan, np.nan, np.nan
    sizes = rows["group" if "group" in rows else "bag"].value_counts().to_numpy(float)
    n = sizes.sum() ** 2 / (sizes @ sizes)  # fewer than the groups, if their sizes differ
    share = float(correct.mean())
    low = beta.ppf(0.025, share * n, (1 - share) * n + 1) if share > 0 else 0.0
    high = beta.ppf(0.975, share * n + 1, (1 - share) * n) if share < 1 else 1.0
    return 100 * share, 100 * float(low), 100 * float(high)
