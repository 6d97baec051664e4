"""One method's scores on one data set: every mean, interval and test comes from here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from mil.evaluation import _statistics as statistics
from mil.evaluation._evaluation import Fold
from mil.evaluation._metrics import (
    CLASS_METRICS,
    ERRORS,
    POSITIVE_METRICS,
    REAL_METRICS,
    by_bag,
    fold_score,
)
from mil.evaluation._sampling import Earnings, RankTest, Stratum, averaged, placements
from mil.evaluation._statistics import Estimate

# In cross-validation two bags meet twice, as each helps to train the model that tests the other.
# Where the model fits only noise, that doubles the variance.
MUTUAL_TRAINING = 2.0


def folds_lacking_a_class(folds: Sequence[Fold]) -> int:
    """How many of a method's test folds lack a class that another of them has."""
    present = [set(fold.get("truth", ())) for fold in folds]
    everywhere = set().union(*present)
    return sum(classes != everywhere for classes in present)


def classes_never_meet(folds: Sequence[Fold]) -> bool:
    """Whether most bags of every class are tested in folds of that class alone."""
    truths = [fold.get("truth", ()) for fold in folds]
    alone = Counter(label for truth in truths if len(set(truth)) == 1 for label in truth)
    every = Counter(label for truth in truths for label in truth)
    return len(every) > 1 and all(alone[label] > count / 2 for label, count in every.items())


def _joined(folds: Iterable[Fold]) -> Fold:
    folds = list(folds)
    names = {"test", "truth", "predicted", "decision"} & folds[0].keys()
    return folds[0] | {name: np.concatenate([fold[name] for fold in folds]) for name in names}


@dataclass(frozen=True, eq=False)
class Scores:
    """A method's finished folds.

    An error is the larger of two: that between folds, corrected by `overlap` (test bags for each
    training bag), and that between bags, whose variance counts `reuse` times. `units` numbers
    each bag's group. `y` holds real labels, which folds do not keep, and `positive` is that class's
    sorted position. Only a user's `own` data get the rank test. A benchmark's squared error varies
    between folds alone, so that its interval does not depend on having fetched the labels.
    """

    folds: Sequence[Fold]
    overlap: float
    reuse: float = 1.0
    units: np.ndarray | None = None
    y: np.ndarray | None = None
    positive: int | None = None
    own: bool = False
    _values: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of bags in each fold, which is its weight."""
        return np.array([len(fold["test"]) for fold in self.folds], dtype=float)

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that these folds have; the first is the default."""
        if "truth" not in self.folds[0]:
            return REAL_METRICS
        return CLASS_METRICS if self.positive is None else CLASS_METRICS + POSITIVE_METRICS

    def pooled(self, name: str) -> np.ndarray:
        """One field of all the folds, bag after bag."""
        return np.array([value for fold in self.folds for value in fold[name]])

    @cached_property
    def _ranked(self) -> Sequence[Fold]:
        """The sets of bags that are ranked together: each fold, or else each run."""
        if not classes_never_meet(self.folds):
            return self.folds
        return [_joined(run) for _, run in groupby(self.folds, lambda fold: fold["repeat"])]

    def _by_bag(self, metric: str) -> np.ndarray:
        # One fold may have too few bags to divide by.
        parts = [_joined(self.folds)] if metric in ("precision", "r2") else self._ranked
        return np.concatenate([by_bag(part, metric, self.positive, self.y) for part in parts])

    def values(self, metric: str) -> np.ndarray:
        """The metric in each fold, or the fold's pull on it; NaN where it does not exist."""
        if metric not in self._values:
            owners = np.repeat(np.arange(len(self.folds)), self.sizes.astype(int))
            if metric == "balanced_accuracy" and folds_lacking_a_class(self.folds):
                # A score over a fold's own classes would miss the rarest.
                labels = self.pooled("truth"), self.pooled("predicted")
                self._values[metric] = 100 * statistics.balanced_accuracy_by_fold(*labels, owners)
            elif metric == "auc" and self._ranked is not self.folds:
                of_run = {run["repeat"]: fold_score(run, metric) for run in self._ranked}
                self._values[metric] = np.array([of_run[fold["repeat"]] for fold in self.folds])
            elif metric in (*CLASS_METRICS, "mse") or not self.folds:
                self._values[metric] = np.array([fold_score(fold, metric) for fold in self.folds])
            else:
                self._values[metric] = np.bincount(owners, self._by_bag(metric)) / self.sizes
        return self._values[metric]

    def runs(self, metric: str) -> np.ndarray:
        """The metric in each repeat."""
        repeats = np.array([fold["repeat"] for fold in self.folds], dtype=int)
        weights = self.sizes * ~np.isnan(values := self.values(metric))
        totals = np.bincount(repeats, weights * np.nan_to_num(values))
        with np.errstate(invalid="ignore"):
            return totals / np.bincount(repeats, weights)

    def mean(self, metric: str) -> float:
        """The metric over all folds."""
        return self._between_folds(self.values(metric)).mean

    def _between_folds(self, values: np.ndarray) -> Estimate:
        known = ~np.isnan(values)
        return Estimate.of(values[known], self.overlap, self.sizes[known])

    def _contests(self) -> Iterator[tuple[int, int, np.ndarray, np.ndarray, np.ndarray]]:
        """Each class against the rest in each fold: run, class, bags, members and scores."""
        for fold in self._ranked:
            bags, truth, scores = (np.asarray(fold[k]) for k in ("test", "truth", "decision"))
            if len(present := np.unique(truth)) > 1:
                columns = {1: scores} if scores.ndim == 1 else {c: scores[:, c] for c in present}
                for label, column in columns.items():
                    yield fold["repeat"], label, bags, truth == label, column

    def _ranking(self) -> Earnings:
        sides = defaultdict(list)
        for _, label, *contest in self._contests():
            for side, part in enumerate(placements(*contest)):
                sides[label, side].append(part)
        return Earnings([Stratum.joined(parts) for parts in sides.values()], 200 / len(sides))

    @cached_property
    def rank_test(self) -> RankTest | None:
        """The test of the AUC against chance. More runs or classes do not narrow it."""
        runs = defaultdict(list)
        for repeat, label, bags, is_member, _ in self._contests():
            runs[repeat, label].append(
                (bags if self.units is None else self.units[bags], is_member)
            )
        if not (self.own and runs):
            return None
        return RankTest.of(list(runs.values()), self.reuse if len(self.folds) > 1 else 1.0)

    def _earnings(self, metric: str) -> Earnings | None:
        if metric == "auc":
            return self._ranking()
        bags = self.pooled("test")
        if metric in REAL_METRICS:
            if metric == "mse" and not self.own:
                return None
            return Earnings(averaged(bags, self._by_bag(metric)), 1, None)
        truth = self.pooled("truth")
        if metric in POSITIVE_METRICS:
            known = ~np.isnan(values := self._by_bag(metric) / 100)
            counted = (
                self.pooled("predicted") if metric == "precision" else truth
            ) == self.positive
            return Earnings(averaged(bags[known], values[known]), 100, trials=bags[counted])
        classes = truth if metric == "balanced_accuracy" else None
        strata = averaged(bags, truth == self.pooled("predicted"), classes)
        return Earnings(strata, 100 / len(strata))

    def _between_bags(self, mean: float, earnings: Earnings) -> tuple[Estimate, float]:
        return earnings.estimate(mean, self.units, self.reuse if len(self.folds) > 1 else 1.0)

    def estimate(self, metric: str) -> Estimate:
        """The mean, with its error for new bags from the same source."""
        folds = self._between_folds(self.values(metric))
        if np.isnan(folds.mean) or not (earnings := self._earnings(metric)):
            return folds
        return folds.or_wider(self._between_bags(folds.mean, earnings)[0])

    def interval(self, metric: str) -> tuple[float, float]:
        """The 95% interval. It reaches further on the side away from a perfect score."""
        folds = self._between_folds(self.values(metric))
        ends = list(folds.interval())
        if not np.isnan(folds.mean) and (earnings := self._earnings(metric)):
            bags, step = self._between_bags(folds.mean, earnings)
            ends = list(folds.or_wider(bags).interval())
            if metric == "r2":
                ends += [1 - end for end in replace(bags, mean=1 - bags.mean).log_interval()]
            else:
                ends += bags.log_interval() if metric in ERRORS else bags.wilson_interval(step)
        if metric == "auc" and self.rank_test:
            # With few bags of a class, the errors above cannot tell even a perfect AUC from 50.
            ends = list(np.maximum(ends, folds.mean - self.rank_test.needed_lead()))
        limits = (-np.inf, 1) if metric == "r2" else (0, np.inf if metric in ERRORS else 100)
        return float(np.clip(np.min(ends), *limits)), float(np.clip(np.max(ends), *limits))

    def _on_folds_of(self, other: "Scores") -> "Scores":
        theirs = {(fold["repeat"], fold["fold"]) for fold in other.folds}
        shared = [fold for fold in self.folds if (fold["repeat"], fold["fold"]) in theirs]
        return self if len(shared) == len(self.folds) else replace(self, folds=shared)

    def lead(self, other: "Scores", metric: str, scale: float = 1.0) -> Estimate:
        """By how much the metric exceeds `scale` times another's, on the folds that both have."""
        ours, theirs = self._on_folds_of(other), other._on_folds_of(self)
        folds = ours._between_folds(ours.values(metric) - scale * theirs.values(metric))
        if np.isnan(folds.mean):
            return folds
        first, second = ours._earnings(metric), theirs._earnings(metric)
        if not (first and second):
            return folds
        return folds.or_wider(ours._between_bags(folds.mean, first.minus(second, scale))[0])


def on_test_set(
    truth: Any,
    predicted: Any,
    scores: Any = None,
    groups: Any = None,
    classes: Any = None,
    positive: int | None = None,
) -> pd.DataFrame:
    """The `mean`, `low` and `high` of each metric, for a fitted model on one fixed test set.

    Without `scores` the labels are real. Otherwise there is one score, which rises with the last
    of the model's sorted `classes`, or a column for each class. Precision needs the position of
    the `positive` one among them.
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    fold: Fold = {"repeat": 0, "fold": 0, "test": np.arange(len(truth))}
    units = None if groups is None else pd.factorize(np.asarray(groups, dtype=object))[0]
    if scores is None:
        fold |= {"decision": predicted, "score": np.mean((predicted - truth) ** 2)}
    else:
        known = pd.Index(np.union1d(truth, predicted) if classes is None else np.sort(classes))
        if len(unknown := truth[known.get_indexer(truth) < 0]):
            raise ValueError(
                f"A test bag has the label {unknown.tolist()[0]!r}, but the model's classes are "
                f"{known.tolist()}."
            )
        fold |= {"truth": known.get_indexer(truth), "predicted": known.get_indexer(predicted)}
        fold |= {"decision": np.asarray(scores), "score": 100 * np.mean(truth == predicted)}
    tested = Scores([fold], 0.0, 1.0, units, truth if scores is None else None, positive, True)
    rows = {metric: [tested.mean(metric), *tested.interval(metric)] for metric in tested.metrics}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "low", "high"])


def _against_constant(scores: Scores, baseline: Scores) -> tuple[Estimate, float, float]:
    """The test of a lead in squared error, and the ends of its interval."""
    lead, ours, theirs = baseline.lead(scores, "mse"), scores.mean("mse"), baseline.mean("mse")
    if not (scores.own and 0 < ours < theirs):
        return lead, *lead.interval()
    # The difference varies with the labels' own spread, even for a perfect model; a ratio does not.
    spread = scores.lead(baseline, "mse", ours / theirs)
    ratio = Estimate(np.log(theirs / ours), spread.error / ours, spread.df)
    low, high = theirs * (1 - np.exp(-np.array(ratio.interval())))
    return ratio, low, high


def decision(candidates: dict[str, Scores], baseline: Scores | None, metric: str) -> pd.DataFrame:
    """The candidates from best to worst, and whether the best is shown to beat chance.

    Chance is an AUC of 50, or the `baseline`'s squared error.
    """
    rows = {}
    for name, scores in candidates.items():
        mean = scores.mean(metric)
        if metric == "auc":
            lead, test = mean - 50, replace(scores.estimate(metric), mean=mean - 50)
            low, high = np.subtract(scores.interval(metric), 50)
        else:
            assert baseline is not None
            lead = baseline.lead(scores, metric).mean
            test, low, high = _against_constant(scores, baseline)
        one_sided = test.p_value() / 2 if test.mean > 0 else 1 - test.p_value() / 2
        if metric == "auc" and scores.rank_test:
            one_sided = np.fmin(one_sided, scores.rank_test.p_value(mean))
        # Bonferroni's rule. A lone candidate's test is two-sided, to agree with its interval.
        rows[name] = [mean, lead, low, high, np.minimum(one_sided * max(len(candidates), 2), 1)]
    table = pd.DataFrame.from_dict(
        rows, orient="index", columns=["mean", "lead", "low", "high", "p"]
    )
    table = table.sort_values("lead", ascending=False, kind="stable")
    clear = (table.p < statistics.LEVEL) & (table.low > 0)
    return table.assign(recommended=clear & (np.arange(len(table)) == 0))
