"""Means and intervals of the scores that `compare` returns. A name that was not run raises.

There are two kinds of interval. `on_rerun` says how far a mean would move if the same bags were
split again, which is what the papers print. `on_new_bags` says how far it would move on other
bags from the same source, and is much wider.
"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from mil.evaluation import Comparison, Estimate
from mil.evaluation._statistics import LEVEL, holm

__all__ = [
    "LEVEL", "SHARED_BAGS", "Estimate", "above_zero", "average", "holds_zero", "holm", "mean",
    "means", "on_new_bags", "on_rerun", "runs",
]  # fmt: skip

# Two sets: (the bags that they share, the bags of each). MUSK's count of molecules is from the
# MILPIS paper, §4.1; a test counts the others in the data.
SHARED_BAGS = {
    ("musk1", "musk2"): (72, 92, 102),
    ("elephant", "fox"): (47, 200, 200),
    ("elephant", "tiger"): (58, 200, 200),
    ("fox", "tiger"): (114, 200, 200),
    ("corel10", "corel20"): (1000, 1000, 2000),
}


def _weighted(scores: pd.DataFrame, by: list[str], metric: str | None) -> pd.Series:
    """Means in which each fold counts by its number of test bags."""
    values = scores[metric or ("accuracy" if "accuracy" in scores else "mse")]
    weights, groups = scores.n_test * values.notna(), [scores[name] for name in by]
    total = (values * weights).groupby(groups, sort=False).sum()
    return total / weights.groupby(groups, sort=False).sum()


def _of(scores: pd.DataFrame, method: str, dataset: str) -> pd.DataFrame:
    rows = scores[(scores.method == method) & (scores.dataset == dataset)]
    if rows.empty:
        raise KeyError(
            f"{method!r} was not run on {dataset!r}. The scores have {list(scores.method.unique())}"
            f" on {list(scores.dataset.unique())}."
        )
    return rows


def means(scores: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """Each method's mean on each data set, in the order in which they were run."""
    table = _weighted(scores, ["method", "dataset"], metric).unstack()
    return table.reindex(index=scores.method.unique(), columns=scores.dataset.unique())


def runs(scores: pd.DataFrame, method: str, dataset: str, metric: str | None = None) -> pd.Series:
    """The score of each repeat, over all its rows. Repeats under other `seed`s are told apart."""
    by = ["seed", "repeat"] if "seed" in scores else ["repeat"]
    return _weighted(_of(scores, method, dataset), by, metric)


def on_rerun(
    scores: pd.DataFrame,
    method: str,
    *datasets: str,
    over: str | None = None,
    metric: str | None = None,
) -> Estimate:
    """A method's mean over data sets, or its lead `over` another, with its error for a rerun.

    A lead is paired on the repeats that both methods have.
    """
    if not datasets:
        raise TypeError("Name at least one data set.")
    estimates = []
    for name in datasets:
        values = runs(scores, method, name, metric)
        if over is not None:
            values = (values - runs(scores, over, name, metric)).dropna()
        estimates.append(Estimate.of(values))
    return estimates[0] if len(estimates) == 1 else Estimate.average(estimates)


def mean(
    scores: pd.DataFrame,
    method: str,
    *datasets: str,
    over: str | None = None,
    metric: str | None = None,
) -> float:
    """A method's mean over data sets, or its lead `over` another."""
    return on_rerun(scores, method, *datasets, over=over, metric=metric).mean


def average(estimates: Mapping[str, Estimate]) -> Estimate:
    """The mean of each set's estimate for new bags, as if a shared bag counted alike in both."""
    independent = Estimate.average(list(estimates.values()))
    variance = independent.error**2
    for a, b in combinations(sorted(estimates), 2):
        if (a, b) in SHARED_BAGS:
            shared, in_a, in_b = SHARED_BAGS[a, b]
            covariance = shared / np.sqrt(in_a * in_b) * estimates[a].error * estimates[b].error
            variance += 2 * covariance / len(estimates) ** 2
    return Estimate(independent.mean, float(np.sqrt(variance)), independent.df)


def on_new_bags(
    run: Comparison, method: str, *datasets: str, over: str | None = None, metric: str | None = None
) -> Estimate:
    """The same as `on_rerun`, with the error for new bags. That needs each bag's prediction."""
    return average({s: run.estimate(method, s, over=over, metric=metric) for s in datasets})


def above_zero(estimate: Estimate) -> bool:
    """Whether the whole interval lies above zero."""
    return bool(estimate.interval()[0] > 0)


def holds_zero(estimate: Estimate) -> bool:
    """Whether there is an interval, and zero lies within it."""
    low, high = estimate.interval()
    return bool(low <= 0 <= high)
