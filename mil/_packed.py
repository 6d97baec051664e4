"""The form that bags take inside the package, once they have been checked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mil._resources import require_memory

# Values in one batch of bags: small enough for any machine, large enough for fast BLAS.
BATCH_VALUES = 2**21


@dataclass(frozen=True)
class Scaling:
    """The map `(x - shift) * factor`, feature by feature."""

    shift: np.ndarray
    factor: np.ndarray

    def __call__(self, X: np.ndarray, *, in_place: bool = False) -> np.ndarray:
        out = np.subtract(X, self.shift, out=X if in_place else np.empty_like(X))
        out *= self.factor
        return out


def fit_scaling(blocks: Iterable[np.ndarray], kind: str, constant_factor: float = 1.0) -> Scaling:
    """Learn the `"range"` or `"standard"` scaling of rows that arrive block by block."""
    n_rows, low, high = 0, np.array(np.inf), np.array(-np.inf)
    mean, squares = np.array(0.0), np.array(0.0)
    for block in blocks:
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        if kind == "standard":  # merging the blocks' moments avoids cancellation
            step = block.mean(axis=0, dtype=float) - mean
            share = len(block) / (n_rows + len(block))
            squares = squares + len(block) * block.var(axis=0, dtype=float)
            squares = squares + step**2 * n_rows * share
            mean = mean + step * share
        n_rows += len(block)
    shift, spread = (mean, np.sqrt(squares / n_rows)) if kind == "standard" else (low, high - low)
    # Rounding gives a constant feature a tiny deviation, so constancy is tested exactly.
    varies = (high > low) & (spread > 0)
    factor = np.where(varies, 1 / np.where(varies, spread, 1.0), constant_factor)
    return Scaling(np.where(varies, shift, low), factor)


class PackedBags:
    """Checked bags, read lazily: the user's arrays are neither copied nor written to.

    Bag `i` is rows `offsets[i]:offsets[i + 1]` of `stacked`. Code that must stay small in
    memory walks `batches()`, so that memory-mapped bags are read a block at a time.
    """

    def __init__(
        self,
        arrays: list[np.ndarray],
        dtype: type = np.float64,
        scaling: Scaling | None = None,
        feature_names: np.ndarray | None = None,
    ) -> None:
        self.arrays = arrays
        self.dtype = dtype
        self.scaling = scaling
        self.feature_names = feature_names
        self.sizes = np.fromiter(map(len, arrays), np.int64, len(arrays))
        self.offsets = np.concatenate([[0], np.cumsum(self.sizes)])
        self.n_instances = int(self.offsets[-1])
        self.n_features = int(arrays[0].shape[1])

    def __len__(self) -> int:
        return len(self.arrays)

    def _read(self, arrays: list[np.ndarray]) -> np.ndarray:
        X = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, dtype=self.dtype)
        X = np.ascontiguousarray(X, dtype=self.dtype)
        return X if self.scaling is None else self.scaling(X, in_place=len(arrays) > 1)

    @cached_property
    def stacked(self) -> np.ndarray:
        """All instances as one C-ordered matrix. Never write to it: it may be the user's."""
        require_memory(
            self.n_instances * self.n_features * np.dtype(self.dtype).itemsize,
            f"Holding {self.n_instances:,} instances at once",
            "MILPIS and ELM-MIL read bags block by block.",
        )
        return self._read(self.arrays)

    @cached_property
    def owners(self) -> np.ndarray:
        """The bag that each instance belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def locate(self, rows: np.ndarray) -> np.ndarray:
        """The (bag, instance) pair of each of these rows of `stacked`."""
        bags = np.searchsorted(self.offsets, rows, side="right") - 1
        return np.column_stack([bags, rows - self.offsets[bags]])

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """A copy of `stacked[rows]`, without reading the other instances."""
        if "stacked" in vars(self) or not len(rows):
            return self.stacked[rows]
        return self._read([self.arrays[i][j : j + 1] for i, j in self.locate(rows)]).copy()

    def take(self, bags: Iterable[int]) -> "PackedBags":
        """The bags at these positions."""
        return PackedBags([self.arrays[i] for i in bags], self.dtype, self.scaling)

    def scaled(self, scaling: Scaling | None) -> "PackedBags":
        """The same bags, with `scaling` applied to instances as they are read."""
        return self if scaling is None else PackedBags(self.arrays, self.dtype, scaling)

    def fit_scaling(self, kind: str) -> Scaling:
        """Learn the `"range"` or `"standard"` scaling of the instances.

        A constant feature is 0 in new bags too. Any other value would depend on its units.
        """
        return fit_scaling((batch.stacked for _, batch in self.batches()), kind, 0.0)

    def spans(self, max_rows: int | None = None) -> list[slice]:
        """Runs of whole bags with at most `max_rows` instances; a larger bag runs alone."""
        max_rows = max_rows or max(BATCH_VALUES // self.n_features, 1)
        spans, start = [], 0
        while start < len(self):
            fits = np.searchsorted(self.offsets, self.offsets[start] + max_rows, side="right") - 1
            spans.append(slice(start, max(int(fits), start + 1)))
            start = spans[-1].stop
        return spans

    def span(self, span: slice) -> "PackedBags":
        """A run of consecutive bags."""
        whole = span.stop - span.start == len(self)
        return self if whole else self.take(range(span.start, span.stop))

    def batches(self, max_rows: int | None = None) -> Iterator[tuple[slice, "PackedBags"]]:
        """Each of `spans`, with its bags."""
        return ((span, self.span(span)) for span in self.spans(max_rows))

    def split(self, per_instance: np.ndarray) -> list[np.ndarray]:
        """Cut an array with one row per instance into one array per bag."""
        return np.split(per_instance, self.offsets[1:-1])

    def sum(self, per_instance: np.ndarray) -> np.ndarray:
        """Each bag's sum, for an array with one row per instance."""
        return np.add.reduceat(per_instance, self.offsets[:-1], axis=0)

    def mean(self, per_instance: np.ndarray) -> np.ndarray:
        """Each bag's mean, for a matrix with one row per instance."""
        return self.sum(per_instance) / self.sizes[:, None]

    def maximum(self, per_instance: np.ndarray) -> np.ndarray:
        """Each bag's largest value, for an array with one row per instance."""
        return np.maximum.reduceat(per_instance, self.offsets[:-1], axis=0)

    def argmax(self, per_instance: np.ndarray) -> np.ndarray:
        """The row of each bag's first largest value, for an array with one row per instance."""
        best = per_instance == self.maximum(per_instance)[self.owners]
        rows = np.where(best.T, np.arange(self.n_instances), self.n_instances).T
        return np.minimum.reduceat(rows, self.offsets[:-1], axis=0)
