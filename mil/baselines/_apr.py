"""Axis-parallel rectangles by iterated discrimination."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from mil._base import BagClassifier, ExplainMixin
from mil._packed import PackedBags
from mil._parameters import check_choice, check_grid, check_number
from mil._search import Split, one_against_rest
from mil.numerics.boxes import count_inside, discriminate, expand, grow

# Lengths below this share of the features' spread are rounding error.
_TIE = 1e-9


class Box(NamedTuple):
    """Rows of lower and upper bounds on some features, and the rounds that it took to find."""

    features: np.ndarray
    bounds: np.ndarray
    n_iter: int


class APR(ExplainMixin, BagClassifier):
    """An axis-parallel rectangle (Dietterich, Lathrop and Lozano-Pérez, 1997).

    Iterated discrimination grows a small box around one instance of every positive bag, keeps
    the few features that shut out the negative instances, and repeats on those until they stay
    the same. It then widens the box. A bag is positive if one of its instances lies inside.

    Parameters
    ----------
    margin : float or sequence of float, default=(0.5, 1, 2)
        How far outside a negative instance must lie for a feature to shut it out safely, in
        root-mean-square standard deviations of the features that vary.
    tau : float or sequence of float, default=(0.99, 0.999)
        Sets the width of the density estimate that widens the box: a Gaussian in the middle of
        a side has this share of its mass within it. A smaller value widens more.
    epsilon : float or sequence of float, default=(0.001, 0.01, 0.1)
        The share of that density to leave outside each widened side. A smaller value widens
        more. Sequences are searched by two-fold cross-validation on the training bags; ties go
        to the smallest margin, then tau, then epsilon.
    restart : bool, default=True
        If the first box holds negative instances, try growing from the positive instance
        farthest from their mean, and keep to that start if it more than halves their number.
        False is the published method.
    instance_scaling : {None, "range", "standard"}, default=None
        How to scale the features first. Set it if they are in different units.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    bounds_ : array of shape (n_boxes, n_features, 2)
        The lower and upper bound of each feature after `instance_scaling`, infinite where it
        is unused. There is one box for two classes, and else one per class.
    margin_, tau_, epsilon_ : float
        The values chosen.
    n_iter_ : int
        Rounds of growth and selection. Features only ever leave, so the rounds always end.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    The steps follow later implementations of the paper. The grids are this project's, around
    the settings in use for MUSK, where a margin of 100 raw units is about 1.2.

    `restart` is this project's addition. Growth never looks at negative bags, so with few
    features the published method boxes the background that all bags share. On MUSK the first
    box holds no negative instance, and `restart` changes nothing.

    The paper gives classes only. Here `explain` scores an instance inside the box by its
    distance to the nearest face, ignoring sides of no width, and one outside by minus its
    distance to the box, both in the unit of `margin`. A bag's score is their maximum.

    Examples
    --------
    >>> from mil import APR
    >>> from mil.datasets import load
    >>> data = load("musk1")
    >>> APR(random_state=0).fit(data.bags, data.y).bounds_.shape
    (1, 166, 2)
    """

    _convex = False

    def __init__(
        self,
        *,
        margin: float | Sequence[float] = (0.5, 1.0, 2.0),
        tau: float | Sequence[float] = (0.99, 0.999),
        epsilon: float | Sequence[float] = (0.001, 0.01, 0.1),
        restart: bool = True,
        instance_scaling: str | None = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.margin = margin
        self.tau = tau
        self.epsilon = epsilon
        self.restart = restart
        self.instance_scaling = instance_scaling
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        grid = {
            name: check_grid(name, getattr(self, name)) for name in ("margin", "tau", "epsilon")
        }
        for name in ("tau", "epsilon"):
            check_number(name, float(grid[name][-1]), 0, 1)
        check_choice("restart", self.restart, (True, False))
        bags, signs = self._scale_instances(bags, self.instance_scaling), one_against_rest(y)
        variances = (bags.stacked - bags.stacked[0]).var(axis=0)
        self._unit = float(np.sqrt(variances[variances > 0].mean())) if variances.any() else 1.0

        def score(splits: list[Split]) -> np.ndarray:
            n_correct = np.zeros(1)
            for train, held in splits:
                fitted, new = bags.take(train), bags.take(held)
                outputs = [
                    [new.maximum(self._depth(new.stacked, box)) for box in boxes]
                    for boxes in (self._boxes(fitted, row[train], grid) for row in signs)
                ]
                n_correct = n_correct + self._validation_score(np.transpose(outputs), y[held])
            return np.reshape(n_correct, [len(values) for values in grid.values()])

        point = {name: np.array([value]) for name, value in self._tune(grid, y, score).items()}
        with self._phase("classify"):
            self._fitted = [self._boxes(bags, row, point)[0] for row in signs]
        self.n_iter_ = max(box.n_iter for box in self._fitted)
        self.bounds_ = np.tile([-np.inf, np.inf], (len(signs), bags.n_features, 1))
        for bounds, box in zip(self.bounds_, self._fitted, strict=True):
            bounds[box.features] = box.bounds.T

    def _boxes(self, bags: PackedBags, signs: np.ndarray, grid: dict[str, np.ndarray]) -> list[Box]:
        """One binary problem's box for each point of the grid, in row-major order."""
        positive = bags.take(np.flatnonzero(signs > 0))
        negatives = bags.stacked[signs[bags.owners] < 0]
        tie, away = _TIE * self._unit, None
        first = grow(positive.stacked, positive.offsets, tie)
        if self.restart and (n_inside := count_inside(negatives, first)):
            centre = negatives.mean(axis=0)
            second = grow(positive.stacked, positive.offsets, tie, centre)
            if 2 * count_inside(negatives, second) < n_inside:
                first, away = second, centre
        boxes = []
        for margin in grid["margin"]:
            features, tight, n_iter = np.arange(bags.n_features), first, 1
            X, others = positive.stacked, negatives
            while 0 < len(kept := discriminate(others, tight, margin * self._unit)) < len(features):
                features, X, others = features[kept], X[:, kept], others[:, kept]
                tight = grow(X, positive.offsets, tie, None if away is None else away[features])
                n_iter += 1
            for tau, epsilon in product(grid["tau"], grid["epsilon"]):
                boxes.append(Box(features, expand(X, tight, tau, epsilon), n_iter))
        return boxes

    def _depth(self, X: np.ndarray, box: Box) -> np.ndarray:
        """Each instance's signed distance to the box's surface, which counts as inside."""
        X, (low, high) = X[:, box.features], box.bounds
        inside = np.minimum(X - low, high - X) / self._unit
        distance = np.linalg.norm(np.minimum(inside, 0), axis=1)
        depth = inside[:, high > low].min(axis=1) if (high > low).any() else 0.0
        return np.where(distance > 0, -distance, depth + _TIE)

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        return np.column_stack([self._depth(bags.stacked, box) for box in self._fitted])
