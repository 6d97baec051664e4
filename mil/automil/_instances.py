"""Instances in the forms that the views read, each computed once per batch of bags."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mil._packed import PackedBags, Scaling
from mil.automil._task import MAX_PRODUCTS, MAX_SAMPLE_BAGS, MIN_COLUMNS, Task, draw_sample
from mil.numerics.distances import Points, gaussian, positive_median, squared_distances_within
from mil.numerics.scaled import scaled, scaled_statistics

# New instances are held within this many training deviations, so that nothing overflows.
_FARTHEST = 1e6
_N_FOLDS = 10


@dataclass(frozen=True)
class Space:
    """Two scalings, and the landmarks: range-scaled training instances, in order of priority."""

    standard: Scaling
    range: Scaling
    landmarks: Points
    first_landmarks: Points
    width: float
    farthest: float = 1e6  # for saved models that lack it


@dataclass
class Batch:
    """Bags, with their `positions` among the training bags, or None if they are new.

    A block of a large bag has that bag as its `whole`.
    """

    bags: PackedBags
    space: Space
    positions: np.ndarray | None = None
    whole: "Batch | None" = None

    def blocks(self, n_rows: int) -> Iterator["Batch"]:
        """The instances of a batch of one bag, at most `n_rows` at a time."""
        (bag,) = self.bags.arrays
        for start in range(0, len(bag), n_rows):
            block = PackedBags([bag[start : start + n_rows]], self.bags.dtype)
            yield Batch(block, self.space, self.positions, self)

    def _scaled(self, scaling: Scaling) -> np.ndarray:
        return scaled(self.bags.stacked, scaling.shift, scaling.factor, self.space.farthest)

    @cached_property
    def standard(self) -> np.ndarray:
        """The standardised instances."""
        return self._scaled(self.space.standard)

    @cached_property
    def single(self) -> np.ndarray:
        """The standardised instances in the single precision that trees take."""
        return self.standard.astype(np.float32, copy=False)

    @cached_property
    def ranged(self) -> np.ndarray:
        """The range-scaled instances."""
        return self._scaled(self.space.range)

    @cached_property
    def similarity(self) -> np.ndarray:
        """The Gaussian similarity of each instance to each of the first landmarks."""
        return gaussian(self.space.first_landmarks.to_rows(self.ranged), 1 / self.space.width)

    @cached_property
    def pooled(self) -> np.ndarray:
        """The mean, maximum, minimum and deviation of each standardised feature in each bag."""
        bags, scaling = self.bags, self.space.standard
        return scaled_statistics(
            bags.stacked, bags.offsets, scaling.shift, scaling.factor, self.space.farthest
        ).reshape(len(bags), -1)

    def centred(self) -> np.ndarray:
        """A copy of the standardised instances, each less the mean of its whole bag."""
        means = (self.whole or self).pooled[:, : self.bags.n_features].astype(np.float32)
        X = np.repeat(means, self.bags.sizes, axis=0)
        return np.subtract(self.single, X, out=X)

    @cached_property
    def single_pooled(self) -> np.ndarray:
        """The pooled statistics in single precision."""
        return self.pooled.astype(np.float32, copy=False)


@dataclass
class Training:
    """A task, and what was drawn from its bags before any view learns.

    `sample` holds the `bags` at `positions`, cut to size. `centres` are the bags that kernels
    compare others with, and `landmark_groups` says which group gave each landmark. `folds` test
    the small fits that follow the views' own: their lines and their weights.
    """

    task: Task
    bags: PackedBags
    sample: Batch
    positions: np.ndarray
    centres: np.ndarray
    landmark_groups: np.ndarray
    folds: np.ndarray
    n_random_trees: int


def prepare(bags: PackedBags, task: Task, rng: np.random.Generator) -> Training:
    """Scale the features, and draw the sample, the landmarks and the centres."""
    standard, ranged = bags.fit_scaling("standard"), bags.fit_scaling("range")
    in_turn = task.bags_in_turn(rng)
    positions = np.sort(in_turn[:MAX_SAMPLE_BAGS])
    sample, ranks = draw_sample(bags.take(positions), standard, rng)

    # Every class gives equally many landmarks while it can, and so does every bag of a class.
    strata = task.strata[positions]
    keys = (ranks + rng.random(len(ranks))) * np.bincount(strata)[strata[sample.owners]]
    affordable = max(MAX_PRODUCTS // (bags.n_instances * bags.n_features), MIN_COLUMNS)
    n_landmarks = min(task.n_columns, affordable)
    rows = np.argsort(keys)[:n_landmarks]
    landmarks = ranged(sample.rows(rows))
    first = landmarks[:MIN_COLUMNS]
    width = positive_median(squared_distances_within(first)) / 2
    space = Space(standard, ranged, Points(landmarks), Points(first), width, _FARTHEST)
    return Training(
        task,
        bags,
        Batch(sample, space, positions),
        positions,
        np.sort(in_turn[: task.n_columns]),
        task.groups[positions[sample.owners[rows]]],
        task.folds(_N_FOLDS, rng),
        n_landmarks // 20,
    )
