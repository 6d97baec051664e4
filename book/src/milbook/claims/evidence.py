"""The results on which the claims are judged. The notebook `verdicts` asks `compare` for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mil.evaluation import Comparison
from milbook import stats
from milbook.groups import BINARY, WITH_INTERCEPT
from milbook.stats import Estimate
from milbook.variant_grids import BEST_MILPIS

# Each competing method is judged in one variant. MILIS is more accurate with an intercept.
COMPETITORS = ("DD-SVM", "MILES", "MILD", WITH_INTERCEPT)
PAIR_CONTROLS = tuple(f"{BEST_MILPIS}, {rule} pair" for rule in ("random", "farthest", "central"))


def on_new_bags(runs: Sequence[Comparison], method: str, *datasets: str, over: str) -> Estimate:
    """A mean difference for new bags, over data sets that several comparisons share out."""
    estimates = {}
    for name in datasets:
        both = [r for r in runs if {method, over} <= set(r.scores.method[r.scores.dataset == name])]
        if not both:
            raise KeyError(f"No comparison has both {method!r} and {over!r} on {name!r}.")
        estimates[name] = both[0].estimate(method, name, over=over)
    return stats.average(estimates)


def across_seeds(scores: pd.DataFrame, method: str, *datasets: str, over: str) -> Estimate:
    """The same for scores with a column `seed`, by the corrected variance between folds."""
    ours, theirs = scores[scores.method == method], scores[scores.method == over]
    paired = ours.merge(theirs, on=["dataset", "seed", "repeat", "fold", "n_test"])
    by_set, estimates = dict(iter(paired.groupby("dataset"))), {}
    for name in datasets:
        folds = by_set[name]
        overlap = 1 / max(folds.fold.nunique() - 1, 1)  # test bags for each training bag
        estimates[name] = Estimate.of(folds.accuracy_x - folds.accuracy_y, overlap, folds.n_test)
    return stats.average(estimates)


@dataclass(frozen=True)
class Evidence:
    """`runs` have clean labels. The scores in `noise` and `new_seeds` have one more column each.

    `times` is what `Chapter.times` gives, and `growth` is the measurement of complexity.
    """

    runs: Sequence[Comparison]
    noise: pd.DataFrame
    new_seeds: pd.DataFrame
    times: pd.DataFrame
    growth: pd.DataFrame

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The scores of all the `runs`."""
        scores = pd.concat([run.scores for run in self.runs], ignore_index=True)
        return scores.drop_duplicates(["method", "dataset", "repeat", "fold"])

    @property
    def complete(self) -> bool:
        """Whether every set has results. Under another seed, one that was not fetched has none."""
        return set(BINARY) <= set(self.scores.dataset)

    def seconds(self, method: str, dataset: str, phase: str = "total") -> float:
        """The median time of one cross-validation."""
        return float(self.times.groupby(["method", "dataset"])[phase].median()[method, dataset])
