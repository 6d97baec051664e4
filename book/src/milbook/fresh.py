"""The run that confirms the main verdicts, on splits that had no part in choosing a reading.

Its seeds, models and repeats were committed before it was run, and it was run once. A change to
any of them makes it an ordinary experiment.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mil import DDSVM, MILD, MILES, MILIS
from mil.evaluation._statistics import Estimate, overlap
from milbook import published, shared_bags
from milbook.groups import BINARY, COREL, WITH_INTERCEPT
from milbook.readings import CHOSEN
from milbook.results import Results
from milbook.variants import PairRule, RandomAtTestTime

SEEDS = (1001, 1002, 1003)
PAIR_CONTROLS = {
    f"MILPIS, {rule} pair": PairRule(rule=rule, embedding_scaling="median")
    for rule in ("random", "farthest", "central")
}
ELM_CONTROL = "ELM-MIL, random instance"
# MILIS is in the reading that comes nearest to the paper, and is the more accurate.
RIVALS = {
    "DD-SVM": DDSVM(),
    "MILES": MILES(),
    "MILD": MILD(),
    WITH_INTERCEPT: MILIS(fit_intercept=True),
}

_CHOSEN = {method: reading.model for method, reading in CHOSEN.items()}
# (models, data sets, repeats for each seed). The rivals are slow, COREL's folds are large to
# store, and a lead's interval for new bags hardly narrows with more repeats.
_PLAN = (
    (_CHOSEN, BINARY, 10),
    (PAIR_CONTROLS | {ELM_CONTROL: RandomAtTestTime(weight_range=1.0)}, BINARY, 5),
    ({"MILPIS": _CHOSEN["MILPIS"]} | PAIR_CONTROLS, COREL, 1),
    (RIVALS, BINARY + COREL, 1),
)


def plan() -> Iterator[tuple[dict[str, Any], tuple[str, ...], int, int]]:
    """The parts of the run, each as (models by row, data sets, repeats, seed)."""
    for models, datasets, repeats in _PLAN:
        for seed in SEEDS:
            yield {f"{row}, seed {seed}": m for row, m in models.items()}, datasets, repeats, seed


class Fresh:
    """The three seeds as one run. Here "MILPIS" and "ELM-MIL" are the chosen readings."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def runs(self, row: str, dataset: str) -> np.ndarray:
        """Each repeat's accuracy, for all the seeds."""
        return np.concatenate([self._results.runs(f"{row}, seed {s}", dataset) for s in SEEDS])

    def accuracy(self, row: str, dataset: str) -> Estimate:
        """The mean over those repeats, with its error."""
        return Estimate.of(self.runs(row, dataset))

    def mean(self, row: str, *datasets: str) -> float:
        """The mean over repeats, and then over data sets."""
        return float(np.mean([self.accuracy(row, name).mean for name in datasets]))

    def half_width(self, row: str, dataset: str) -> float:
        """Half the 95% interval over repeats."""
        return self.accuracy(row, dataset).half_width()

    def deviation(self, row: str, dataset: str) -> float:
        """The standard deviation of the repeats."""
        runs = self.runs(row, dataset)
        return float(runs.std(ddof=1)) if len(runs) > 1 else np.nan

    def gap(self, row: str, dataset: str) -> float:
        """By how much our mean exceeds the published one; for a control, that of its method."""
        return self.mean(row, dataset) - published.value(row.partition(",")[0], dataset)

    def lead(self, row: str, other: str, *datasets: str, new_bags: bool = False) -> Estimate:
        """As `Results.lead`, on the repeats that both rows have."""
        leads = {name: self._lead(row, other, name, new_bags) for name in datasets}
        return shared_bags.average(leads) if new_bags else Estimate.average([*leads.values()])

    def _lead(self, row: str, other: str, dataset: str, new_bags: bool) -> Estimate:
        pairs = [
            ((seed, ours["repeat"]), len(ours["test"]), ours["score"] - theirs["score"])
            for seed in SEEDS
            for ours, theirs in zip(
                self._results.folds(f"{row}, seed {seed}", dataset),
                self._results.folds(f"{other}, seed {seed}", dataset),
                strict=False,
            )
        ]
        if not pairs:
            return Estimate.of([])
        repeats, sizes, leads = map(np.array, zip(*pairs, strict=True))
        run = np.unique(repeats, axis=0, return_inverse=True)[1].ravel()
        if new_bags:
            return Estimate.of(leads, overlap(int(np.sum(run == 0))), sizes)
        return Estimate.of(np.bincount(run, sizes * leads) / np.bincount(run, sizes))
