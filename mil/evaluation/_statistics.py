"""Scores, and intervals and tests for scores that come from overlapping training sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

LEVEL = 0.05


def overlap(folds: int) -> float:
    """Test bags for each training bag; one fold means a half-and-half split."""
    return 1 / max(folds - 1, 1)


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error and degrees of freedom; NaN for too few values."""

    mean: float
    error: float
    df: float

    @classmethod
    def of(
        cls, values: ArrayLike, overlap: float = 0.0, weights: ArrayLike | None = None
    ) -> "Estimate":
        """With `overlap`, the variance is corrected as by Nadeau and Bengio (2003).

        More folds of the same bags then no longer shrink it to nothing.
        """
        values = np.asarray(values, dtype=float)
        weights = np.ones(len(values)) if weights is None else np.asarray(weights, dtype=float)
        mean = float(weights @ values / weights.sum()) if len(values) else np.nan
        if len(values) < 2:
            return cls(mean, np.nan, np.nan)
        variance = (1 / len(values) + overlap) * np.var(values, ddof=1)
        return cls(mean, float(np.sqrt(variance)), len(values) - 1)

    @classmethod
    def average(cls, estimates: "list[Estimate]") -> "Estimate":
        """The mean of independent estimates, with Welch's degrees of freedom."""
        variances = np.array([estimate.error**2 for estimate in estimates])
        dfs = np.array([estimate.df for estimate in estimates])
        df = variances.sum() ** 2 / (variances**2 / dfs).sum() if variances.any() else dfs.sum()
        mean = np.mean([estimate.mean for estimate in estimates])
        return cls(float(mean), float(np.sqrt(variances.sum()) / len(estimates)), float(df))

    def half_width(self, level: float = LEVEL) -> float:
        """Half the interval, which is also the smallest mean that would pass the test."""
        return float(special.stdtrit(self.df, 1 - level / 2) * self.error)

    def or_wider(self, other: "Estimate") -> "Estimate":
        """Whichever has the wider interval; `other` if this one has none."""
        return self if self.half_width() >= other.half_width() else other

    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        return self.mean - self.half_width(), self.mean + self.half_width()

    def wilson_interval(self, step: float) -> tuple[float, float]:
        """Wilson's interval for a per cent, with as many trials as would give this error.

        The per cent is first drawn towards 50 by `step`, one trial's worth, as 100 has no spread.
        """
        share, drawn = self.mean / 100, (self.mean + step) / (100 + 2 * step)
        k = (self.half_width() / 100) ** 2 / (drawn * (1 - drawn))  # z² / n
        centre, reach = share + k / 2, np.sqrt(k * max(share * (1 - share), 0) + k**2 / 4)
        return 100 * (centre - reach) / (1 + k), 100 * (centre + reach) / (1 + k)

    def log_interval(self) -> tuple[float, float]:
        """The interval for a mean of squares, whose error grows with it."""
        with np.errstate(over="ignore"):
            factor = np.exp(self.half_width() / self.mean) if self.mean else 1.0
        return self.mean / factor, self.mean * factor

    def p_value(self) -> float:
        """The two-sided p-value for a true mean of zero. It is never 0."""
        if self.error == 0:  # the values are all equal, which leaves the sign test
            p = 0.5**self.df if self.mean else 1.0
        else:
            p = 2 * special.stdtr(self.df, -abs(self.mean) / self.error)
        return float(np.maximum(p, np.finfo(float).tiny))

    def chances(self, margin: float) -> tuple[float, float, float]:
        """The probabilities that the true mean is below -margin, within it, and above it.

        This is the Bayesian correlated t-test (Benavoli et al., 2017), under its flat prior.
        """
        posterior = stats.t(self.df, self.mean, self.error or 1e-12)
        below, above = float(posterior.cdf(-margin)), float(posterior.sf(margin))
        return below, 1 - below - above, above


def balanced_accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean recall of the classes that are present; NaN if there is only one."""
    classes, codes = np.unique(truth, return_inverse=True)
    recalls = np.bincount(codes, np.equal(truth, predicted)) / np.bincount(codes)
    return float(recalls.mean()) if len(classes) > 1 else np.nan


def balanced_accuracy_by_fold(
    truth: np.ndarray, predicted: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """The balanced accuracy of all folds together, as each fold pulls it up or down.

    These pseudo-values exist for a fold that lacks a class. Their mean, weighted by the folds'
    bags, is the pooled score, and their spread is that score's to first order.
    """
    codes, correct = np.unique(truth, return_inverse=True)[1], np.equal(truth, predicted)
    counts = np.bincount(codes)
    recalls = np.bincount(codes, correct) / counts
    pulls = (correct - recalls[codes]) * len(codes) / (len(counts) * counts[codes])
    return recalls.mean() + np.bincount(folds, pulls) / np.bincount(folds)


def auc(truth: ArrayLike, decision: ArrayLike) -> float:
    """The area under the ROC curve for classes 0, 1, ...; NaN if only one is present.

    With a column for each class, it is the mean of each class against the rest. On a fold's few
    bags, `roc_auc_score` spends nearly all its time on checking them.
    """
    labels, values = np.asarray(truth), np.asarray(decision)
    if values.ndim == 2:
        return float(np.mean([auc(labels == c, values[:, c]) for c in np.unique(labels)]))
    positives, negatives = values[labels == 1], np.sort(values[labels != 1])
    if not (len(positives) and len(negatives)):
        return np.nan
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted by Holm's (1979) rule for having asked several questions."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _ranks(scores: np.ndarray) -> np.ndarray:
    # Equal means may differ in their last digits, as folds' scores are stored rounded.
    relative = scores / np.abs(scores).max(axis=0).clip(1e-300)
    return stats.rankdata(-relative.round(7), axis=0)


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    """Each row's rank, averaged over the columns; rank 1 is the highest score."""
    return _ranks(scores).mean(axis=1)


def friedman(scores: np.ndarray) -> float:
    """The p-value of Friedman's test that the rows (methods) rank alike over the columns.

    For two rows it is the exact sign test, which Friedman's only approximates.
    """
    if min(scores.shape) < 2:
        return np.nan
    if not np.ptp(ranks := _ranks(scores)):
        return 1.0
    if len(ranks) == 2:
        return float(stats.binomtest((ranks[0] == 1).sum(), (ranks[0] != 1.5).sum()).pvalue)
    return float(stats.friedmanchisquare(*ranks).pvalue)


def critical_difference(n_methods: int, n_sets: int) -> float:
    """How far apart two mean ranks must be for Nemenyi's test at the 5% level."""
    if n_methods < 2 or n_sets < 1:
        return np.nan
    q = stats.studentized_range.ppf(1 - LEVEL, n_methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_sets)))
