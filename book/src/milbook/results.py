"""The chapters' questions about their folds. An evaluation that was not run answers NaN."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from mil.evaluation import Comparison
from mil.evaluation._evaluation import Evaluation, Fold
from mil.evaluation._runner import Run
from mil.evaluation._scores import Scores
from mil.evaluation._statistics import LEVEL, Estimate, holm
from milbook import published, shared_bags
from milbook.catalogue import EXPERIMENTS, method_of
from milbook.groups import NOISE_LEVELS, NOISE_SET

NOISE_LIMIT = published.value("MILPIS", NOISE_SET, measure="noise withstood")
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)
_NOT_RUN = Scores([], np.nan)


def _mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else np.nan


class Results:
    """Folds by row (a method and its variant) and data set, and measurements by name.

    Every mean, interval and test is `Comparison`'s, for evaluations that are whole.
    """

    def __init__(
        self,
        parts: Iterable[tuple[Sequence[Evaluation], Run]],
        measurements: dict[str, Any] | None = None,
    ) -> None:
        self.evaluations: dict[tuple[str, str], Evaluation] = {}
        self._by_row: dict[tuple[str, str], Scores] = {}
        for evaluations, run in parts:
            comparison = Comparison(evaluations, run)
            for evaluation in evaluations:
                name, scores = (
                    (evaluation.row, evaluation.dataset),
                    comparison._scores_of(evaluation),
                )
                if len(scores.folds) == len(evaluation.fold_ids) and name not in self.evaluations:
                    self.evaluations[name], self._by_row[name] = evaluation, scores
        self.rows = list(dict.fromkeys(row for row, _ in self.evaluations))
        self.datasets = list(dict.fromkeys(dataset for _, dataset in self.evaluations))
        self.measurements = measurements or {}

    def rows_of(self, experiment: str, method: str | None = None) -> list[str]:
        """The rows that an experiment declares, or only one method's."""
        declared = EXPERIMENTS[experiment]()
        return list(dict.fromkeys(e.row for e in declared if method in (None, e.method)))

    def measured(self, name: str) -> pd.DataFrame:
        """A measurement's rows."""
        return pd.DataFrame(self.measurements[name]["value"])

    def _of(self, row: str, dataset: str) -> Scores:
        return self._by_row.get((row, dataset), _NOT_RUN)

    def _metric(self, row: str, dataset: str) -> str:
        return "accuracy" if any("truth" in f for f in self.folds(row, dataset)[:1]) else "mse"

    def folds(self, row: str, dataset: str) -> list[Fold]:
        """An evaluation's folds, in order."""
        return list(self._of(row, dataset).folds)

    def scores(self, row: str, dataset: str) -> np.ndarray:
        """Each fold's accuracy in per cent, or its mean squared error."""
        return self._of(row, dataset).values(self._metric(row, dataset)).copy()

    def runs(self, row: str, dataset: str) -> np.ndarray:
        """Each repeat's score over all its test bags."""
        return self._of(row, dataset).runs(self._metric(row, dataset))

    def mean(self, row: str, *datasets: str) -> float:
        """The mean over folds, and then over data sets."""
        return _mean([self._of(row, name).mean(self._metric(row, name)) for name in datasets])

    def gain(self, row: str, over: str, *datasets: str) -> float:
        """By how much one row's mean exceeds another's."""
        return self.mean(row, *datasets) - self.mean(over, *datasets)

    def gap(self, row: str, *datasets: str) -> float:
        """By how much our mean exceeds the published one."""
        theirs = [published.value(method_of(row), dataset) for dataset in datasets]
        return self.mean(row, *datasets) - _mean(theirs)

    def deviation(self, row: str, dataset: str) -> float:
        """The standard deviation of the repeats' scores."""
        runs = self.runs(row, dataset)
        return float(runs.std(ddof=1)) if len(runs) > 1 else np.nan

    def half_width(self, row: str, dataset: str) -> float:
        """Half the papers' kind of 95% interval, over repeats."""
        return Estimate.of(self.runs(row, dataset)).half_width()

    def corrected_half_width(self, row: str, dataset: str) -> float:
        """Half a 95% interval that allows for the overlap of training sets."""
        return self._of(row, dataset).estimate(self._metric(row, dataset)).half_width()

    def estimate(self, row: str, *datasets: str) -> Estimate:
        """A row's mean over data sets, with its error for new bags."""
        each = {name: self._of(row, name).estimate(self._metric(row, name)) for name in datasets}
        return shared_bags.average(each)

    def lead(self, row: str, other: str, *datasets: str, new_bags: bool = False) -> Estimate:
        """One row's lead over another, averaged over data sets.

        Its error is that of a rerun on the same bags, or with `new_bags` that of the lead on
        other bags from the same sources, which allows for the bags that the sets share.
        """
        leads = {}
        for name in datasets:
            ours, theirs = self._of(row, name), self._of(other, name)
            if not ours.folds or len(ours.folds) != len(theirs.folds):
                return _UNKNOWN
            if new_bags:
                leads[name] = ours.lead(theirs, self._metric(row, name))
            else:
                leads[name] = Estimate.of(self.runs(row, name) - self.runs(other, name))
        if not leads:
            return _UNKNOWN
        return shared_bags.average(leads) if new_bags else Estimate.average([*leads.values()])

    def ahead(self, row: str, other: str, *datasets: str, new_bags: bool = False) -> bool:
        """Whether the whole interval of that lead lies above zero."""
        return bool(self.lead(row, other, *datasets, new_bags=new_bags).interval()[0] > 0)

    def level(self, row: str, other: str, *datasets: str, new_bags: bool = False) -> bool:
        """Whether that lead has an interval, and it holds zero."""
        low, high = self.lead(row, other, *datasets, new_bags=new_bags).interval()
        return bool(low <= 0 <= high)

    def p_value(self, row: str, other: str, dataset: str) -> float:
        """The corrected paired test of two rows, which saw the same splits."""
        return self.lead(row, other, dataset, new_bags=True).p_value()

    def clear_leads(self, row: str, other: str, *datasets: str) -> list[str]:
        """The sets on which a row leads on new bags, after Holm's adjustment for all of them."""
        adjusted = holm(np.array([self.p_value(row, other, name) for name in datasets]))
        tested = zip(datasets, adjusted, strict=True)
        return [name for name, p in tested if p < LEVEL and self.gain(row, other, name) > 0]

    def auc(self, row: str, dataset: str) -> float:
        """The area under the ROC curve in per cent, fold by fold, as their scales differ."""
        return self._of(row, dataset).mean("auc")

    def majority(self, dataset: str) -> float:
        """The accuracy of always guessing the largest class."""
        rows = [row for row, name in self.evaluations if name == dataset]
        if not rows:
            return np.nan
        truth = self._of(rows[0], dataset).pooled("truth")
        return float(100 * np.bincount(truth).max() / len(truth))

    def confusion(self, row: str, dataset: str) -> np.ndarray:
        """Per cent of each true class (a row) given each predicted class (a column)."""
        pair = (self._of(row, dataset).pooled(field) for field in ("truth", "predicted"))
        return 100 * confusion_matrix(*pair, normalize="true")

    def n_prototypes(self, row: str, dataset: str) -> float:
        """The mean number of prototypes in a fold."""
        return _mean([fold.get("n_prototypes", np.nan) for fold in self.folds(row, dataset)])

    def noise_curve(self, row: str, dataset: str = NOISE_SET) -> np.ndarray:
        """A row's mean accuracy at each level of label noise."""
        return np.array([self.mean(f"{row}, {level}%", dataset) for level in NOISE_LEVELS])

    def noisy_runs(self, row: str, dataset: str = NOISE_SET) -> np.ndarray:
        """Each repeat's accuracy, averaged over all the levels of noise above zero."""
        return np.mean([self.runs(f"{row}, {n}%", dataset) for n in NOISE_LEVELS if n], axis=0)

    def noisy_mean(self, row: str, dataset: str = NOISE_SET) -> float:
        """A row's accuracy, averaged over all the levels of noise above zero."""
        return _mean(self.noisy_runs(row, dataset))

    def noise_loss(self, row: str, dataset: str = NOISE_SET) -> float:
        """The most points that a row loses up to the level that the MILPIS paper names."""
        curve = self.noise_curve(row, dataset)
        return float(curve[0] - curve[np.array(NOISE_LEVELS) <= NOISE_LIMIT].min())

    def mean_noise_loss(self, row: str, dataset: str = NOISE_SET) -> Estimate:
        """The points that a row loses, averaged over the levels of noise up to that one."""
        noisy = [self.runs(f"{row}, {n}%", dataset) for n in NOISE_LEVELS if 0 < n <= NOISE_LIMIT]
        return Estimate.of(self.runs(f"{row}, 0%", dataset) - np.mean(noisy, axis=0))

    def trials(self, row: str, dataset: str, phase: str = "total") -> np.ndarray:
        """The time of one cross-validation, in each trial of the serial timing run."""
        for timed in self.measurements["timing"]["value"]:
            if (timed["row"], timed["dataset"]) == (row, dataset):
                trials = timed.get("trials", [timed["seconds"]])  # format 1 may hold only one
                return np.array([trial.get(phase, 0.0) for trial in trials])
        return np.array([np.nan])

    def seconds(self, row: str, *datasets: str, phase: str = "total") -> float:
        """The median of those times on each set, summed."""
        return sum(float(np.median(self.trials(row, dataset, phase))) for dataset in datasets)

    def selection_seconds(self, row: str, dataset: str) -> float:
        """The time of selection. As in the paper, MILES's is its distances, not its programme."""
        return self.seconds(row, dataset, phase="embed" if row == "MILES" else "select")

    def ladder(self, method: str, axis: str, phase: str = "select") -> tuple[np.ndarray, ...]:
        """The sizes along one axis of the complexity measurement, and a phase's time at each."""
        table = self.measured("complexity")
        rows = table[(table.method == method) & (table.axis == axis)]
        return rows[axis].to_numpy(), rows[phase].to_numpy()

    def exponent(self, method: str, axis: str, phase: str = "select") -> float:
        """The exponent of the power law that fits those times best."""
        sizes, seconds = self.ladder(method, axis, phase)
        return float(np.polyfit(np.log(sizes), np.log(seconds), 1)[0])
