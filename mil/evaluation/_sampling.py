"""The error that a score has because only so many bags, or groups, were tested.

The spread between folds misses it where few folds happen to agree, or a class is rare. Every
metric is an average of what each bag earns, so it can be measured on the bags themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mil.evaluation._statistics import LEVEL, Estimate


@dataclass(frozen=True)
class Stratum:
    """What some bags earned, such as those of one class. A bag recurs in each run of folds."""

    bags: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Stratum"]) -> "Stratum":
        """Several folds' parts as one."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


@dataclass(frozen=True)
class Earnings:
    """A metric moves by `slope` times any change in the mean of one of its `strata`.

    `limits` are the least and the most that a bag can earn; None if there is no most. A metric
    such as precision rests on only some of the bags, its `trials`.
    """

    strata: list[Stratum]
    slope: float
    limits: tuple[float, float] | None = (0, 1)
    trials: np.ndarray | None = None

    def minus(self, other: "Earnings", scale: float = 1.0) -> "Earnings":
        """The differences from `scale` times another method's earnings on the same folds."""
        pairs = zip(self.strata, other.strata, strict=True)
        strata = [
            replace(ours, values=ours.values - scale * theirs.values) for ours, theirs in pairs
        ]
        trials = self.trials if other.trials is None else np.r_[self.trials, other.trials]
        return Earnings(strata, self.slope, self.limits and (-1, 1), trials)

    def estimate(
        self, mean: float, units: np.ndarray | None, reuse: float
    ) -> tuple[Estimate, float]:
        """The metric's `mean` with its error, and the most that one typical unit can move it.

        `units` numbers each bag's group. The variance is the cluster-robust one, times `reuse`.
        One imagined unit, which goes as far against the others as it can, keeps it above zero.
        """
        owners = [s.bags if units is None else units[s.bags] for s in self.strata]
        n_units = 1 + max(owner.max() for owner in owners)
        pulls, counts, contrary = np.zeros(n_units), [], 0.0
        for stratum, owner in zip(self.strata, owners, strict=True):
            weights = stratum.weights / stratum.weights.sum()
            centre = weights @ stratum.values
            shares = np.bincount(owner, weights, n_units)
            residuals = np.bincount(owner, weights * (stratum.values - centre), n_units)
            pulls += residuals / np.sqrt((1 - shares).clip(1e-9))  # a unit draws the mean to it
            if self.trials is not None:
                shares = np.bincount(self.trials if units is None else units[self.trials])
                shares = shares / shares.sum()
            counts.append(1 / (shares @ shares))  # Kish's number, lower if the units are unequal
            if self.limits:
                farthest = max(centre - self.limits[0], self.limits[1] - centre)
                contrary = max(contrary, farthest / counts[-1])
        error = self.slope * np.sqrt(reuse * (pulls @ pulls) + contrary**2)
        n = np.array(counts)
        welch = (1 / n).sum() ** 2 / (1 / (n**2 * (n - 1).clip(0.5))).sum()
        df = min(welch, max(len(np.unique(np.concatenate(owners))) - 1, 0.5))
        return Estimate(mean, float(error), float(df)), self.slope / n.min()


def averaged(
    bags: np.ndarray, values: np.ndarray, strata: np.ndarray | None = None
) -> list[Stratum]:
    """The bags of each stratum, weighted equally; without `strata`, all of them as one."""
    strata = np.zeros(len(bags)) if strata is None else strata
    members = (strata == stratum for stratum in np.unique(strata))
    return [Stratum(bags[m], values[m].astype(float), np.ones(m.sum())) for m in members]


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    below = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return below / (2 * len(others))


def placements(bags: np.ndarray, is_member: np.ndarray, scores: np.ndarray) -> list[Stratum]:
    """For a class and for the rest, the share of each bag's pairs that are in the right order.

    Either side's mean is the fold's AUC (DeLong et al., 1988), and weighs as much as its bags.
    """
    inside, outside = scores[is_member], scores[~is_member]
    sides = (
        (is_member, _share_below(inside, outside)),
        (~is_member, _share_below(-outside, -inside)),
    )
    return [
        Stratum(bags[side], values, np.full(len(values), len(bags) / len(values)))
        for side, values in sides
    ]


@dataclass(frozen=True)
class RankTest:
    """Mann and Whitney's test, for the mean AUC of some folds against chance.

    If the scores say nothing, every order of a fold's units is as likely. The mean then has about
    a beta distribution of this `shape`, and is perfect with a chance of `least`. Its normal
    deviate is shrunk, as its variance counts `reuse` times.
    """

    shape: float
    least: float
    reuse: float

    @classmethod
    def of(
        cls, runs: Sequence[Sequence[tuple[np.ndarray, np.ndarray]]], reuse: float
    ) -> "RankTest":
        """For runs of folds, each of which gives its bags' units and which are of the class."""
        variances, chances = [], []
        for folds in runs:
            sizes = np.array([len(units) for units, _ in folds])
            m, n = np.array([[_effective(u[yes]), _effective(u[~yes])] for u, yes in folds]).T
            variances.append((sizes / sizes.sum()) ** 2 @ ((m + n + 1) / (12 * m * n)))
            chances.append(np.prod(1 / special.binom(m + n, m)))
        return cls(max(1 / (8 * np.mean(variances)) - 0.5, 1e-9), float(np.mean(chances)), reuse)

    def p_value(self, auc: float) -> float:
        """The one-sided p-value of an AUC in %."""
        tail = special.betainc(self.shape, self.shape, max(1 - auc / 100, 0)) + self.least
        return float(special.ndtr(special.ndtri(np.clip(tail, 1e-300, 1)) / np.sqrt(self.reuse)))

    def needed_lead(self) -> float:
        """The points above 50 that pass at 2.5%; infinite if no AUC would."""
        tail = special.ndtr(special.ndtri(LEVEL / 2) * np.sqrt(self.reuse)) - self.least
        return 50 - 100 * special.betaincinv(self.shape, self.shape, tail) if tail > 0 else np.inf


def _effective(units: np.ndarray) -> float:
    """Kish's number of units, which is lower if they have unequal numbers of bags."""
    return len(units) ** 2 / np.square(np.unique(units, return_counts=True)[1]).sum()
