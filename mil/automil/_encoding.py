"""Bags without gaps: categories and gaps become columns of 0 and 1."""

from dataclasses import dataclass

import numpy as np

from mil._packed import PackedBags

# A category gets a column for each of its commonest levels, up to this many.
_MAX_LEVELS = 100


@dataclass(frozen=True)
class Encoding:
    """Keep the `numbers` columns, mark the gaps of the `marked` ones, and spell out the `levels`.

    A gap takes the mean of its column in its own bag, or else in the training bags (`means`).
    `levels` has one row of (column, code) for each new column.
    """

    numbers: np.ndarray
    means: np.ndarray
    marked: np.ndarray
    levels: np.ndarray

    def __call__(self, bags: PackedBags) -> PackedBags:
        arrays = [array for _, batch in bags.batches() for array in self._encode(batch)]
        return PackedBags(arrays, bags.dtype)

    def _encode(self, bags: PackedBags) -> list[np.ndarray]:
        X = bags.stacked
        gaps = np.isnan(X)
        if len(self.numbers) == X.shape[1] and not len(self.marked) and not gaps.any():
            return bags.arrays
        counts = bags.sum((~gaps).astype(int))
        sums = bags.sum(np.where(gaps, 0, X).astype(float))
        fill = np.where(counts > 0, sums / np.maximum(counts, 1), self.means)
        filled = np.where(gaps, fill[bags.owners], X)[:, self.numbers]
        spelt = X[:, self.levels[:, 0]] == self.levels[:, 1]
        return bags.split(np.hstack([filled, gaps[:, self.marked], spelt], dtype=X.dtype))


def learn_encoding(bags: PackedBags, categories: list[int]) -> Encoding:
    """The encoding of bags whose columns at `categories` hold codes."""
    counts, sums = np.zeros((2, bags.n_features))
    for _, batch in bags.batches():
        known = ~np.isnan(batch.stacked)
        counts += len(known) if known.all() else known.sum(axis=0)
        sums += batch.stacked.sum(axis=0, dtype=float, where=True if known.all() else known)

    levels = []
    for j in categories:
        codes = np.concatenate([np.unique(array[:, j]) for array in bags.arrays])
        n_bags_with = np.bincount(codes[codes >= 0].astype(int))
        commonest = np.argsort(-n_bags_with, kind="stable")[:_MAX_LEVELS]
        # Nothing that carries over to other bags can be learnt from the level of a single bag.
        levels += [(j, code) for code in commonest if n_bags_with[code] > 1]

    numbers = np.setdiff1d(np.flatnonzero(counts), categories)
    marked = np.flatnonzero((counts > 0) & (counts < bags.n_instances))
    if not (len(numbers) or len(marked) or levels):
        raise ValueError(
            "The bags have nothing to learn from: each column is empty, or holds text that no "
            "two bags share."
        )
    means = sums / np.maximum(counts, 1)
    return Encoding(numbers, means, marked, np.array(levels, int).reshape(-1, 2))
