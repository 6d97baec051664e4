"""AutoMIL against its first targets, for readers' copies of a chapter that showed them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mil.datasets._benchmarks import BENCHMARKS
from milbook.groups import BINARY, WIDER_METHODS, WIDER_SETS
from milbook.results import Results


@dataclass(frozen=True)
class Check:
    """A measured value, and the range that it has to lie in."""

    name: str
    value: float
    low: float = -np.inf
    high: float = np.inf
    spec: str = ".1f"

    @property
    def missed(self) -> bool:
        """Whether the value lies outside the range. One that was not measured does not."""
        return self.value < self.low or self.value > self.high


def wider_aucs(results: Results) -> pd.DataFrame:
    """The AUC of each method (a column) on each task of the wider benchmark."""
    return pd.DataFrame(
        {m: {s: results.auc(f"{m}, wider", s) for s in WIDER_SETS} for m in WIDER_METHODS}
    )


def by_source(aucs: pd.DataFrame) -> pd.DataFrame:
    """The mean of each source's tasks, so that 13 bird species count once."""
    return aucs.groupby(lambda name: BENCHMARKS[name].source, sort=False).mean(skipna=False)


def shortfalls(results: Results) -> pd.Series:
    """By how much AutoMIL's AUC trails the better rival's on each task of the wider benchmark."""
    aucs = wider_aucs(results)
    return aucs.drop(columns="AutoMIL").max(axis=1, skipna=False) - aucs["AutoMIL"]


def checks(results: Results) -> list[Check]:
    """Every check, in the order of the chapter."""
    means = by_source(wider_aucs(results)).mean(skipna=False)
    regression = results.measured("automil-regression")
    ratios = regression["AutoMIL"] / regression["Pooled forest"]
    slides = results.measured("automil-slides").query("method == 'AutoMIL'").iloc[0]
    times = results.measured("automil-time").set_index("dataset")
    slower = times["AutoMIL"] / times["MILEnsemble"]
    small, large = results.measured("automil-scale").itertuples()
    birds = results.measured("automil-birds")["AutoMIL"].mean()
    return [
        Check("Five sets: mean accuracy, %", results.mean("AutoMIL", *BINARY), low=84.5),
        *(
            Check(f"Wider benchmark: lead in AUC over {name}", means["AutoMIL"] - means[m], low=3)
            for m, name in (("Pooled forest", "the pooled forest"), ("MILEnsemble", "MILEnsemble"))
        ),
        Check(
            "Wider benchmark: the most that it trails either on one task",
            shortfalls(results).max(skipna=False),
            high=5,
        ),
        Check(
            "Regression: error over the pooled forest's, at worst", ratios.max(), high=1, spec=".2f"
        ),
        Check("90% intervals: lowest coverage, %", regression.coverage.min(), 85, 95),
        Check("90% intervals: highest coverage, %", regression.coverage.max(), 85, 95),
        Check("Birds: mean AUC of explain, %", birds, low=90),
        Check("Slides: balanced accuracy, %", slides.balanced_accuracy, low=90),
        Check("Slides: a witness on top, %", slides.on_top, low=90),
        Check("Slides: times as fast as MILEnsemble", 1 / slower["slides"], low=4),
        Check(
            "Five sets and COREL: time over MILEnsemble's, at worst",
            slower.drop("slides").max(),
            high=1.5,
            spec=".2f",
        ),
        Check("100,000 bags: minutes", large.seconds / 60, high=10),
        Check("100,000 bags: GB", large.gb, high=4),
        Check("100,000 bags: time over that of 10,000", large.seconds / small.seconds, high=15),
    ]
