"""What the views learn from: targets, groups, folds, and a sample of bounded size."""

from dataclasses import dataclass

import numpy as np

from mil._packed import PackedBags, Scaling
from mil.numerics.distances import squared_norms
from mil.numerics.scaled import scaled, scaled_statistics

# Bounds on the sample, which keep time and memory in proportion to the data.
MAX_SAMPLE_BAGS = 5000
MAX_SAMPLE_VALUES = 2**24
# The most landmarks or kernel centres, and the most values in a matrix of bags by those.
MAX_COLUMNS, MIN_COLUMNS, MAX_MATRIX_VALUES = 600, 200, 25_000_000
# The most multiplications that measuring all instances against the landmarks should take.
MAX_PRODUCTS = 2**33


def rank_within(labels: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each item's rank by `keys`, counted from 0 among the items with its label."""
    order = np.lexsort((keys, labels))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return ranks


@dataclass(frozen=True)
class Task:
    """The training bags' labels, with one row per bag.

    `targets` are standardised values, or ±1 with one column per binary problem. `codes` are
    the classes, and None in regression. `weights` are positive, with a mean of 1.
    """

    targets: np.ndarray
    codes: np.ndarray | None
    weights: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def strata(self) -> np.ndarray:
        """The classes, of which regression has one."""
        return np.zeros(len(self), int) if self.codes is None else self.codes

    @property
    def n_columns(self) -> int:
        """How many landmarks, and how many kernel centres, there is room for."""
        return int(np.clip(MAX_MATRIX_VALUES // len(self), MIN_COLUMNS, MAX_COLUMNS))

    def effective_size(self, bags: np.ndarray | slice = slice(None)) -> float:
        """How many independent bags of equal weight some bags are worth. A group counts once."""
        totals = np.bincount(self.groups[bags], self.weights[bags])
        return float(totals.sum() ** 2 / (totals @ totals))

    def take(self, bags: np.ndarray) -> "Task":
        """The task of some bags alone."""
        codes, weights = None if self.codes is None else self.codes[bags], self.weights[bags]
        return Task(self.targets[bags], codes, weights / weights.mean(), self.groups[bags])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of an array with one row per bag."""
        return np.tensordot(self.weights, values, 1) / len(self)

    def loss(self, outputs: np.ndarray) -> np.ndarray:
        """The mean loss of outputs of shape (..., n_bags, n_problems)."""
        if self.codes is None:
            errors = outputs - self.targets
        else:  # an output beyond its target of ±1 is no error
            errors = np.maximum(1 - outputs * self.targets, 0)
        return np.square(errors).mean(axis=-1) @ self.weights / len(self)

    def folds(self, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """Each bag's fold. Groups stay whole, and those with similar labels are spread out."""
        labels = self.targets[:, 0] if self.codes is None else self.codes
        means = np.bincount(self.groups, labels) / np.bincount(self.groups)
        n_folds = min(n_folds, len(means))
        runs = np.argsort(np.lexsort((rng.random(len(means)), means))) // n_folds
        shifts = rng.integers(n_folds, size=len(means))[runs]
        return ((rank_within(runs, rng.random(len(means))) + shifts) % n_folds)[self.groups]

    def bags_in_turn(self, rng: np.random.Generator) -> np.ndarray:
        """All bags in an order whose start holds every class, and as many groups as it can."""
        keys = rank_within(self.groups, rng.random(len(self))) + rng.random(len(self))
        return np.argsort(rank_within(self.strata, keys) + rng.random(len(self)))


def draw_sample(
    bags: PackedBags, standard: Scaling, rng: np.random.Generator
) -> tuple[PackedBags, np.ndarray]:
    """Cut the largest bags down until all fit in the sample, and rank each bag's instances.

    A bag's ranking alternates between an instance drawn at random and the one farthest from
    the bag's mean. The first kind shows what is common, and the second keeps a rare witness.
    """
    room = max(MAX_SAMPLE_VALUES // max(bags.n_features, MIN_COLUMNS), len(bags))
    rising = np.sort(bags.sizes)
    whole = np.cumsum(rising) - rising
    limit = int(np.max((room - whole) // np.arange(len(bags), 0, -1)))

    arrays, ranks = [], []
    for _, batch in bags.batches():
        scaling = standard.shift, standard.factor, np.inf
        X = scaled(batch.stacked, *scaling)
        means = scaled_statistics(batch.stacked, batch.offsets, *scaling)[:, 0]
        X -= np.repeat(means.astype(X.dtype), batch.sizes, axis=0)
        # Rounded, so that the last digits do not decide ties, as in a bag of two.
        far = rank_within(batch.owners, -squared_norms(X).astype(np.float32))
        drawn = rank_within(batch.owners, rng.random(len(X)))
        first = rng.choice([-0.25, 0.25], len(batch))[batch.owners]
        ranked = rank_within(batch.owners, np.minimum(far + first, drawn))
        for array, rank in zip(batch.arrays, batch.split(ranked), strict=True):
            arrays.append(array if len(array) <= limit else array[rank < limit])
            ranks.append(rank[rank < limit])
    return PackedBags(arrays, bags.dtype), np.concatenate(ranks)
