"""The views together: fitted on the same bags, and summed with their weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import config_context

from mil._packed import BATCH_VALUES, PackedBags
from mil._trees import HoldsOldTrees
from mil.automil import _fold_views as fold
from mil.automil import _kernel_views as kernel
from mil.automil import _saved
from mil.automil._combine import held_out_blend, merit_weights, view_weights
from mil.automil._instances import Batch, prepare
from mil.automil._task import Task
from mil.automil._view import View

VIEWS: dict[str, type[View]] = {
    "nearest distances": kernel.NearestDistances,
    "summed similarities": kernel.SummedSimilarities,
    "pooled statistics": kernel.PooledStatistics,
    "occupied regions": kernel.OccupiedRegions,
    "pooled forest": fold.PooledForest,
    "instance forest": fold.InstanceForest,
    "linear witness": fold.LinearWitness,
    "kernel witness": fold.KernelWitness,
    "faint witness": fold.FaintWitness,
}
# The views that score instances, and so can explain.
EXPLAINING = ("instance forest", "linear witness", "kernel witness", "faint witness")

Map = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]


class Blend(HoldsOldTrees):
    """Every view, fitted. `held_out` has the shape (n_views, n_bags, n_problems)."""

    explaining: Sequence[str] = _saved.EXPLAINING

    def __init__(self, bags: PackedBags, task: Task, seed: int, run: Map) -> None:
        training = prepare(bags, task, np.random.default_rng([seed, 0]))
        self.space = training.sample.space
        self.views = {name: kind() for name, kind in VIEWS.items()}
        self.batch_rows = max(4 * BATCH_VALUES // max(bags.n_features, task.n_columns), 1)

        def learn(name: str) -> None:
            # Checking the parameters of a small tree takes longer than growing it.
            with config_context(skip_parameter_validation=True):
                self.views[name].learn(training, np.random.default_rng([seed, *name.encode()]))

        def describe(span: slice) -> dict[str, np.ndarray]:
            positions = np.arange(span.start, span.stop)
            return self._describe(Batch(bags.span(span), self.space, positions))

        def fit(name: str) -> np.ndarray:
            described = np.concatenate([part.pop(name) for part in parts])
            return self.views[name].fit(described, training)

        run(learn, list(self.views), "Learning from instances")
        parts = run(describe, bags.spans(self.batch_rows), "Describing bags")
        self.held_out = np.array([fit(name) for name in self.views])
        self.mean = task.mean(task.targets)
        # An idle view's held-out outputs are its folds' mean targets. They take that artefact out
        # of the other views' weights, but its own weight would say that it tells bags apart.
        is_idle = [view.is_idle() for view in self.views.values()]
        self.weights = np.where(is_idle, 0, view_weights(self.held_out, task))
        self.held_out_sum = held_out_blend(self.held_out, task, training.folds)
        self.explaining = EXPLAINING
        explaining = [list(self.views).index(name) for name in EXPLAINING]
        self.explain_weights = merit_weights(self.held_out[explaining], task)
        self.witness_loss = float(task.loss(self.held_out[explaining]).min())

    def __getnewargs__(self) -> tuple[str]:
        return ("holds no old trees",)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._stop_reading_trees()
        vars(self).update(state)

    def _describe(self, batch: Batch) -> dict[str, np.ndarray]:
        views = self.views.items()
        if batch.bags.n_instances <= self.batch_rows:
            return {name: view.describe(batch) for name, view in views}
        blocks = batch.blocks(self.batch_rows)
        scans = [{name: view.scan(block) for name, view in views} for block in blocks]
        return {
            name: view.merge(batch, np.concatenate([scan.pop(name) for scan in scans]))
            for name, view in views
        }

    def view_outputs(self, bags: PackedBags) -> np.ndarray:
        """Each view's outputs for new bags."""
        parts = [self._describe(Batch(b, self.space)) for _, b in bags.batches(self.batch_rows)]
        return np.hstack([[self.views[name].predict(d) for name, d in p.items()] for p in parts])

    def combine(self, view_outputs: np.ndarray) -> np.ndarray:
        """The weighted sum of the views' departures from the mean target, added to that mean."""
        return self.mean + np.tensordot(self.weights, view_outputs - self.mean, 1)

    def instance_scores(self, bags: PackedBags) -> np.ndarray:
        """Scores of shape (n_instances, n_problems)."""
        batch = Batch(bags, self.space)
        blocks = batch.blocks(self.batch_rows) if len(bags) == 1 else [batch]
        views: list[Any] = [self.views[name] for name in self.explaining]
        scores = np.hstack([[view.instance_scores(block) for view in views] for block in blocks])
        return np.tensordot(self.explain_weights, scores, 1)
