"""Do `compare`'s intervals and recommendations keep their promises, where the truth is known?"""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneOut

from mil.evaluation import compare

N_RUNS = 300
# With a signal, and with a plain one, the classes' centres lie this many deviations apart.
SIGNAL, PLAIN = 1.5, 5.0


class Case(NamedTuple):
    """Independent units, of which some are positive, and each of which gives some bags.

    With `answers`, a bag is two yes-or-no answers given twice, so many are equal by chance.
    """

    n_units: int
    n_positive: int
    bags_each: int = 1
    copies: bool = False
    answers: bool = False
    cv: Any = None


CASES = {
    "20 bags": Case(20, 10),
    "60 bags": Case(60, 30),
    "200 bags": Case(200, 100),
    "60 bags, 5 positive": Case(60, 5),
    "200 bags, 10 positive": Case(200, 10),
    "10 groups of 8 bags": Case(10, 5, 8),
    "30 groups of 4 bags": Case(30, 15, 4),
    "30 bags, each twice": Case(30, 15, 2, copies=True),
    "60 bags of yes or no": Case(60, 30, answers=True),
    "20 bags, leave-one-out": Case(20, 10, cv=LeaveOneOut()),
}


class Nearest(ClassifierMixin, BaseEstimator):
    """Which class is nearer to a bag's mean: by its centre, or by its nearest bag."""

    def __init__(self, by_centre: bool = True, n_features: int | None = None) -> None:
        self.by_centre = by_centre
        self.n_features = n_features

    def _means(self, bags: Any) -> np.ndarray:
        return np.mean(bags, axis=1)[:, : self.n_features]

    def fit(self, bags: Any, y: np.ndarray) -> Self:
        """Keep the points of each class."""
        self.classes_, means = np.unique(y), self._means(bags)
        own = [means[y == label] for label in self.classes_]
        self.points_ = [p.mean(axis=0, keepdims=True) for p in own] if self.by_centre else own
        return self

    def decision_function(self, bags: Any) -> np.ndarray:
        """By how much the second class is nearer."""
        means = self._means(bags)[:, None]
        first, second = (np.square(means - p).sum(axis=2).min(axis=1) for p in self.points_)
        return first - second

    def predict(self, bags: Any) -> np.ndarray:
        """The nearer class."""
        return self.classes_[(self.decision_function(bags) > 0).astype(int)]


MODELS = {"Centre": Nearest(), "Neighbour": Nearest(False), "Two features": Nearest(n_features=2)}


def draw(case: Case, signal: float, rng: np.random.Generator) -> tuple[Any, ...]:
    """Data for `compare`. A unit's bags lie about its centre. Copies come without their groups."""
    labels = rng.permutation(np.arange(case.n_units) < case.n_positive).astype(int)
    centres = rng.normal(size=(case.n_units, 1, 4))
    centres[labels == 1, :, 0] += signal
    units = np.repeat(np.arange(case.n_units), case.bags_each)
    noise = 0.5 * rng.normal(size=(len(units), 3, 4))
    bags = list(centres[units] + (noise[units] if case.copies else noise))
    bags = [1.0 * (bag[:2, :2] > signal / 2) for bag in bags] if case.answers else bags
    grouped = case.bags_each > 1 and not case.copies
    return (bags, labels[units], units) if grouped else (bags, labels[units])


def simulate(case: Case, signal: float, n_runs: int) -> dict[str, float]:
    """The per cent of runs in which each interval holds the truth, and a method is recommended.

    On noise the truth is 50, and every lead is 0. With a signal it is the mean over the runs.
    """
    found: dict[str, list[Any]] = {"auc": [], "balanced_accuracy": [], "lead": []}
    recommended = []
    for seed in range(n_runs):
        data = {"own": draw(case, signal, np.random.default_rng(seed))}
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = compare(MODELS, data, cv=case.cv, seed=seed, progress=False, audit=False)
        for metric in ("auc", "balanced_accuracy"):
            found[metric].append(result.summary(metric).to_numpy())
        found["lead"].append(result.paired("Centre", "auc")[["lead", "low", "high"]].to_numpy())
        recommended.append(result.recommend().recommended.any())
    shares = {"recommended": np.mean(recommended)}
    for name, runs in found.items():
        mean, low, high = np.transpose(runs, (2, 0, 1))
        truth = np.nanmean(mean, axis=0) if signal else 0 if name == "lead" else 50
        shares[name] = np.mean(~((truth < low) | (truth > high)), axis=0).min()  # the worst model's
    return {name: 100 * float(share) for name, share in shares.items()}


def of_compare() -> list[dict[str, Any]]:
    """Every case, on noise and with a signal. `plain` is how often a plain one is recommended."""
    rows = []
    for name, case in CASES.items():
        about = {"case": name, "plain": simulate(case, PLAIN, N_RUNS // 6)["recommended"]}
        rows += [about | {"signal": s} | simulate(case, s, N_RUNS) for s in (0.0, SIGNAL)]
    return rows
