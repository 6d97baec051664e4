"""Views that use the labels to describe a bag, and so are fitted once per fold."""

from typing import ClassVar

import numpy as np
from scipy.optimize import nnls
from sklearn.tree import ExtraTreeRegressor

from mil._packed import PackedBags
from mil._trees import Tree
from mil.automil._instances import Batch, Training
from mil.automil._task import Task
from mil.automil._view import View
from mil.numerics import faint, witness
from mil.numerics.distances import squared_norms
from mil.numerics.witness import soft_maximum

# A covariance takes more instances than the other views' sample holds.
_MAX_FAINT_VALUES = 2**26


class FoldView(View):
    """Models that score the rows of a bag, in rounds of one model per fold.

    A training bag gets, from each round, the model that has not seen its group. A new bag gets
    the mean of what the folds would give. A bag's pooled scores are mapped to the labels'
    scale by a line that cannot fall.
    """

    n_rounds: ClassVar[int]
    n_folds: ClassVar[int]
    sharpness: float

    def _round_scores(self, batch: Batch, i: int) -> np.ndarray:
        """The scores of round `i`, of shape (n_rows, n_folds, n_problems)."""
        raise NotImplementedError

    def _pool(self, batch: Batch, scores: np.ndarray) -> list[np.ndarray]:
        """Summaries of each bag's scores: their soft maximum and their maximum."""
        flat = scores.reshape(len(scores), -1)
        soft = soft_maximum(self.sharpness * flat, batch.bags.offsets) / self.sharpness
        return [pool.reshape(-1, *scores.shape[1:]) for pool in (soft, batch.bags.maximum(flat))]

    def _owners(self, bags: PackedBags) -> np.ndarray:
        """The bag that each row belongs to."""
        return bags.owners

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        folds = [training.task.folds(self.n_folds, rng) for _ in range(self.n_rounds)]
        self._folds = np.array(folds, np.int8)

    def _training_masks(self, training: Training, i: int) -> np.ndarray:
        """For each fold of round `i`, which bags of the sample its model may learn from."""
        return self._folds[i, training.positions] != np.unique(self._folds[i])[:, None]

    def _scores(self, batch: Batch) -> np.ndarray:
        total, owners = np.array(0.0), self._owners(batch.bags)
        for i in range(len(self._folds)):
            scores = self._round_scores(batch, i)
            if batch.positions is not None:
                own = self._folds[i, batch.positions[owners]]
                scores = scores[np.arange(len(owners)), own, None]
            total = total + scores
        return total / len(self._folds)

    def describe(self, batch: Batch) -> np.ndarray:
        return self.merge(batch, self._scores(batch))

    def scan(self, block: Batch) -> np.ndarray:
        return self._scores(block)

    def merge(self, whole: Batch, scanned: np.ndarray) -> np.ndarray:
        return np.stack(self._pool(whole, scanned), axis=-1).mean(axis=1)

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        task, held_out = training.task, np.empty(training.task.targets.shape)
        for own in training.folds == np.unique(training.folds)[:, None]:
            self._fit_line(described[~own], task.take(~own))
            held_out[own] = self.predict(described[own])
        self._fit_line(described, task)
        # The small slope keeps the instances' order where the view's outputs are flat.
        self._instance_slopes = self._slopes.sum(axis=1) + 1e-6
        return held_out

    def is_idle(self) -> bool:
        return not self._slopes.any()

    def _fit_line(self, described: np.ndarray, task: Task) -> None:
        self._range = described.min(axis=0), described.max(axis=0)
        self._mean, self._intercept = task.mean(described), task.mean(task.targets)
        roots = np.sqrt(task.weights)[:, None]
        slopes = []
        for p, targets in enumerate((roots * (task.targets - self._intercept)).T):
            summaries = roots * (described[:, p] - self._mean[p])
            summaries[:, np.ptp(described[:, p], axis=0) < 1e-9] = 0  # only rounding varies
            slopes.append(nnls(summaries, targets)[0])
        self._slopes = np.array(slopes)

    def predict(self, described: np.ndarray) -> np.ndarray:
        # One wild instance must not outvote the other views.
        centred = np.clip(described, *self._range) - self._mean
        return np.sum(centred * self._slopes, axis=-1) + self._intercept

    def instance_scores(self, batch: Batch) -> np.ndarray:
        """Scores of shape (n_instances, n_problems), in the units of the view's outputs."""
        return self._scores(batch).mean(axis=1) * self._instance_slopes


class _Forest(FoldView):
    """Extra trees on rows that carry their bag's label."""

    n_folds = 3
    min_leaf: ClassVar[int]
    max_rows: ClassVar[int]

    def _rows(self, batch: Batch) -> np.ndarray:
        raise NotImplementedError

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        super().learn(training, rng)
        task, X = training.task, self._rows(training.sample)
        owners = self._owners(training.sample.bags)
        targets = task.targets[training.positions[owners]]
        weights = task.weights[training.positions[owners]]
        # Where rows must be dropped, large bags and large classes lose theirs first.
        strata = task.strata[training.positions]
        crowding = np.bincount(owners)[owners] * np.bincount(strata)[strata[owners]]
        state = np.random.RandomState(rng.integers(2**31))
        self._trees: list[list[Tree]] = []
        for i in range(self.n_rounds):
            order = np.argsort(rng.exponential(crowding))
            self._trees.append([])
            for mask in self._training_masks(training, i):
                rows = order[mask[owners[order]]][: self.max_rows]
                tree = ExtraTreeRegressor(
                    max_features=1 / 3 if task.codes is None else "sqrt",
                    min_samples_leaf=self.min_leaf,
                    random_state=state,
                )
                tree.fit(X[rows], targets[rows], weights[rows], check_input=False)
                self._trees[i].append(Tree(tree.tree_))

    def _round_scores(self, batch: Batch, i: int) -> np.ndarray:
        X = self._rows(batch)
        return np.stack([tree.predict(X) for tree in self._trees[i]], axis=1)


class PooledForest(_Forest):
    """Extra trees on each feature's mean, maximum, minimum and deviation."""

    n_rounds, min_leaf, max_rows = 50, 1, 2000

    def _rows(self, batch: Batch) -> np.ndarray:
        return batch.single_pooled

    def _owners(self, bags: PackedBags) -> np.ndarray:
        return np.arange(len(bags))

    def describe(self, batch: Batch) -> np.ndarray:
        return self._scores(batch).mean(axis=1)[..., None]

    # A bag's statistics take little memory, however large it is.
    scan, merge = View.scan, View.merge


class InstanceForest(_Forest):
    """Extra trees on instances, whose scores are pooled by their mean and their maximum."""

    n_rounds, min_leaf, max_rows = 25, 2, 2000

    def __init__(self) -> None:
        self.sharpness = 4.0

    def _rows(self, batch: Batch) -> np.ndarray:
        return batch.single

    def _scores(self, batch: Batch) -> np.ndarray:
        if batch.positions is None or batch.bags.sizes.mean() < 200:
            return super()._scores(batch)
        # A large training bag is worth a call of its own, to just the trees that left it out.
        scores = [
            sum(trees[f].predict(X) for trees, f in zip(self._trees, folds, strict=True))
            for X, folds in zip(
                batch.bags.split(batch.single), self._folds.T[batch.positions], strict=True
            )
        ]
        return np.concatenate(scores).reshape(batch.bags.n_instances, 1, -1) / len(self._trees)

    def _pool(self, batch: Batch, scores: np.ndarray) -> list[np.ndarray]:
        mean = batch.bags.mean(scores.reshape(len(scores), -1)).reshape(-1, *scores.shape[1:])
        return [mean, *super()._pool(batch, scores)]


class LinearWitness(FoldView):
    """A linear score of instances, fitted to the instances that it scores highest."""

    n_rounds, n_folds = 1, 5

    def __init__(self) -> None:
        self.sharpness = witness.SHARPNESS

    def _rows(self, batch: Batch) -> np.ndarray:
        return batch.standard

    def _columns(self, training: Training, n_columns: int) -> np.ndarray:
        """For each fold, which columns its model may use."""
        return np.ones((self._folds.max() + 1, n_columns), bool)

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        super().learn(training, rng)
        task, X = training.task, self._rows(training.sample)
        self._centre = X.mean(axis=0, dtype=float)
        self._directions = witness.witness_directions(
            np.subtract(X, self._centre, out=np.empty(X.shape, np.float32)),
            training.sample.bags.offsets,
            task.targets[training.positions],
            task.weights[training.positions] * self._training_masks(training, 0),
            self._columns(training, X.shape[1]),
        )

    def _round_scores(self, batch: Batch, i: int) -> np.ndarray:
        X = self._rows(batch)
        flat = self._directions.reshape(X.shape[1], -1)
        scores = X @ flat.astype(X.dtype) - self._centre @ flat
        return scores.reshape(len(X), *self._directions.shape[1:])

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        negative = training.task.weights[:, None] * (training.task.targets <= 0)
        self._discount = 0.95
        self._usual_top = np.average(described[..., -1], axis=0, weights=negative + 1e-12)
        return super().fit(described, training)

    def instance_scores(self, batch: Batch) -> np.ndarray:
        # Only a bag's top scores were fitted. Those that negative bags reach too say little.
        scores = super().instance_scores(batch)
        shortfall = np.maximum(self._usual_top * self._instance_slopes - scores, 0)
        return scores + self._discount * shortfall


class KernelWitness(LinearWitness):
    """The same, on each instance's similarities to the first landmarks."""

    def _rows(self, batch: Batch) -> np.ndarray:
        return batch.similarity

    def _columns(self, training: Training, n_columns: int) -> np.ndarray:
        # A rare class gives more landmarks for each bag, so a bag's own would betray its label.
        group_folds = np.zeros(training.task.groups.max() + 1, int)
        group_folds[training.task.groups] = self._folds[0]
        folds = group_folds[training.landmark_groups[:n_columns]]
        return folds != np.unique(self._folds[0])[:, None]


def _thinned(training: Training, rng: np.random.Generator) -> PackedBags:
    """The sample's bags, with as many random instances as there is room for in each class."""
    bags, strata = training.bags.take(training.positions), training.task.strata[training.positions]
    values = np.bincount(strata, bags.sizes) * bags.n_features
    shares = _MAX_FAINT_VALUES / len(values) / values[strata]
    arrays = [
        bag if share >= 1 else bag[np.sort(rng.permutation(len(bag))[: int(share * len(bag)) + 1])]
        for bag, share in zip(bags.arrays, shares, strict=True)
    ]
    return PackedBags(arrays, bags.dtype)


class FaintWitness(LinearWitness):
    """A linear score of instances about their bag's mean, from the classes' covariances.

    Outliers would rule a covariance. So each feature is held within `_limit` deviations, and
    instances that are longer than `_longest` are shortened.
    """

    def __init__(self) -> None:
        self.sharpness, self._limit, self._longest = faint.SHARPNESS, 4.0, np.inf

    def _clipped(self, batch: Batch) -> np.ndarray:
        X = batch.centred()
        return np.clip(X, -self._limit, self._limit, out=X)

    def _shortened(self, X: np.ndarray) -> np.ndarray:
        X /= np.maximum(np.sqrt(squared_norms(X)) / self._longest, 1)[:, None]
        return X

    def _rows(self, batch: Batch) -> np.ndarray:
        return self._shortened(self._clipped(batch))

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        FoldView.learn(self, training, rng)
        task, bags, drawn = training.task, _thinned(training, rng), training.positions
        targets, folds = task.targets[drawn], self._folds[0]
        self._centre = np.zeros(bags.n_features)
        self._directions = np.zeros((bags.n_features, folds.max() + 1, targets.shape[1]))
        if any(faint.has_enough_rows(bags.sizes, t > 0, bags.n_features) for t in targets.T):
            X = np.empty((bags.n_instances, bags.n_features), np.float32)
            for span, part in bags.batches():
                rows = slice(bags.offsets[span.start], bags.offsets[span.stop])
                X[rows] = self._clipped(Batch(part, training.sample.space))
            self._longest = float(np.sqrt(np.quantile(squared_norms(X), 0.75))) or np.inf
            self._directions[:, : folds[drawn].max() + 1] = faint.faint_directions(
                self._shortened(X), bags.offsets, targets, task.weights[drawn], folds[drawn]
            )
