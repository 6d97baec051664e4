"""BP-MIP: a neural network trained by back-propagation through each bag's best instance."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from mil._base import BagClassifier, BagRegressor, ExplainMixin
from mil._packed import BATCH_VALUES, PackedBags
from mil._parameters import check_grid, check_number
from mil._search import Split, one_against_rest
from mil._warn import warn
from mil.numerics.backprop import train_epoch

Counts = int | Sequence[int]


class Network:
    """One binary problem's weights, laid out as in `backprop`, and how far they are trained."""

    def __init__(self, n_features: int, n_hidden: int, rng: np.random.Generator) -> None:
        weights = rng.uniform(-0.5, 0.5, (n_features + 1, n_hidden)) / np.sqrt(n_features + 1)
        self.W, self.b = weights[:-1].astype(np.float32), weights[-1].astype(np.float32)
        self.v = rng.uniform(-0.5, 0.5, n_hidden + 1).astype(np.float32)
        self.n_iter, self.error = 0, np.inf

    def logits(self, X: np.ndarray) -> np.ndarray:
        """Each instance's output, before the last sigmoid."""
        return expit(X @ self.W + self.b) @ self.v[:-1] + self.v[-1]


class BPMIP(ExplainMixin):
    """Training and search, for any interval that each bag's output should lie in."""

    _convex = False

    n_hidden: Counts
    n_epochs: Counts
    learning_rate: float
    instance_scaling: str | None

    def _intervals(self, y: np.ndarray) -> np.ndarray:
        """The least and greatest output of no error, of shape (n_networks, 2, n_bags)."""
        raise NotImplementedError

    def _decode(self, logits: np.ndarray) -> np.ndarray:
        """Turn logits into the model's outputs."""
        return logits

    def _score_of_constant(self, y: np.ndarray) -> float:
        """The score of the best constant output."""
        raise NotImplementedError

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        names = ("n_hidden", "n_epochs")
        grid = {name: check_grid(name, getattr(self, name), whole=True) for name in names}
        check_number("learning_rate", self.learning_rate)
        intervals, bags = self._intervals(y), self._scale_instances(bags, self.instance_scaling)
        # A constant feature's weights would stay random. One is kept if nothing varies.
        self._varies = np.ptp(bags.stacked, axis=0) > 0
        self._varies[0] |= not self._varies.any()
        X = np.ascontiguousarray(bags.stacked[:, self._varies], np.float32)

        def score(splits: list[Split]) -> np.ndarray:
            scores = np.zeros([len(values) for values in grid.values()])
            for train, held in splits:
                new, rows = bags.take(held), X[np.isin(bags.owners, held)]
                for h, n_hidden in enumerate(grid["n_hidden"]):
                    stages = self._train(X, bags, intervals, train, n_hidden, grid["n_epochs"])
                    for e, networks in enumerate(stages):
                        outputs = new.maximum(self._apply(networks, rows))
                        scores[h, e] += self._validation_score(outputs, y[held])
            return scores

        n_hidden, n_epochs = self._tune(grid, y, score).values()
        with self._phase("classify"):
            (self._networks,) = self._train(
                X, bags, intervals, np.arange(len(y)), n_hidden, [n_epochs]
            )
            outputs = bags.maximum(self._apply(self._networks, X))
        self.n_iter_ = max(network.n_iter for network in self._networks)
        if np.ptp(y) and not self._validation_score(outputs, y) > self._score_of_constant(y):
            warn(
                f"After {self.n_iter_} epochs, {type(self).__name__} fits its training bags no "
                "better than a constant. Raise n_epochs, change learning_rate, or use "
                'instance_scaling="standard".',
                ConvergenceWarning,
            )

    def _train(
        self,
        X: np.ndarray,
        bags: PackedBags,
        intervals: np.ndarray,
        train: np.ndarray,
        n_hidden: int,
        stops: Any,
    ) -> Iterator[list[Network]]:
        """Train on the bags `train`, and yield the networks after each of the epochs `stops`."""
        rng, rate = self._rng(), float(self.learning_rate)
        networks = [Network(X.shape[1], n_hidden, rng) for _ in intervals]
        for n_epochs in np.diff(stops, prepend=0):
            for _ in range(n_epochs):
                order = rng.permutation(train)
                for net, (low, high) in zip(networks, intervals, strict=True):
                    if net.error > 0:
                        weights = net.W, net.b, net.v
                        net.error = train_epoch(X, bags.offsets, order, low, high, rate, *weights)
                        net.n_iter += 1
            yield networks

    def _apply(self, networks: list[Network], X: np.ndarray) -> np.ndarray:
        return self._decode(np.column_stack([net.logits(X) for net in networks]).astype(float))

    def _batch_rows(self) -> int:
        return max(BATCH_VALUES // max(self.n_features_in_, len(self._networks[0].b)), 1)

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        return self._apply(self._networks, bags.stacked[:, self._varies])


class BPMIPClassifier(BPMIP, BagClassifier):
    """Back-propagation for multiple-instance problems (Zhou and Zhang, 2002).

    A network with one sigmoid hidden layer and a sigmoid output scores each instance, and a bag
    is positive if its best instance scores above 0.5. Bags are presented one at a time, and each
    one's error moves the weights at once, through its best instance alone.

    Parameters
    ----------
    n_hidden : int or sequence of int, default=(20, 40, 80)
        Hidden units.
    n_epochs : int or sequence of int, default=(50, 100, 200)
        Passes over the training bags. Sequences are searched by two-fold cross-validation on
        those bags; ties go to the fewest units, then epochs.
    learning_rate : float, default=0.05
        The step of gradient descent.
    margin : float, default=0.5
        How far past 0.5 a bag's output must be to have no error, up to 0.5. With 0, a wrong
        bag's error is half its output's squared distance from 0.5. With 0.5, the targets are
        0 and 1, as in an ordinary network.
    instance_scaling : {"standard", "range", None}, default="standard"
        How to scale the features first.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds, the first weights and the order of bags.

    Attributes
    ----------
    n_hidden_, n_epochs_ : int
        The values chosen.
    n_iter_ : int
        Epochs run: fewer than `n_epochs_` if one of them had no error.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    This project's reading of the paper is `margin=0`, this learning rate, this range of hidden
    units, and up to 1000 epochs. The defaults depart from it twice. The grid stops at 200 epochs,
    to save time. And the targets are 0 and 1, a choice made after seeing results on MUSK1: a
    constant output of 0.5 has no error under `margin=0`, which there leaves about a quarter of
    the training bags wrong. The scaling, the first weights and the fresh order of bags in each
    epoch are this project's own.

    `explain` returns each instance's output before the last sigmoid. A bag's is their maximum.

    Examples
    --------
    >>> from mil import BPMIPClassifier
    >>> from mil.datasets import load
    >>> data = load("musk1")
    >>> model = BPMIPClassifier(n_hidden=20, random_state=0).fit(data.bags, data.y)
    >>> model.explain(data.bags)[0].shape
    (4,)
    """

    def __init__(
        self,
        *,
        n_hidden: Counts = (20, 40, 80),
        n_epochs: Counts = (50, 100, 200),
        learning_rate: float = 0.05,
        margin: float = 0.5,
        instance_scaling: str | None = "standard",
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.margin = margin
        self.instance_scaling = instance_scaling
        self.pos_label = pos_label
        self.random_state = random_state

    def _intervals(self, y: np.ndarray) -> np.ndarray:
        check_number("margin", self.margin, 0, 0.5, closed=True)
        positive = one_against_rest(y)[:, None] > 0
        return np.where(positive, [[0.5 + self.margin], [1.0]], [[0.0], [0.5 - self.margin]])

    def _score_of_constant(self, y: np.ndarray) -> float:
        return float(np.bincount(y).max())


class BPMIPRegressor(BPMIP, BagRegressor):
    """BP-MIP for real labels: a bag's error is half its squared distance from its label.

    See `BPMIPClassifier` for the network and its training.

    Parameters
    ----------
    n_epochs : int or sequence of int, default=(50, 100, 200, 500, 1000)
        Passes over the training bags.
    n_hidden, learning_rate, instance_scaling, random_state : see :class:`~mil.BPMIPClassifier`

    Attributes
    ----------
    n_hidden_, n_epochs_, n_iter_ : see :class:`~mil.BPMIPClassifier`

    Notes
    -----
    The error, the learning rate and the grids' ranges are this project's reading of the paper.
    The training labels' range is mapped to [0.1, 0.9], within the sigmoid's reach, so
    predictions leave that range by at most an eighth of it.

    `explain` returns each instance's predicted value. A bag's is their maximum.

    Examples
    --------
    >>> from mil import BPMIPRegressor
    >>> bags = [[[0.0], [x]] for x in range(20)]
    >>> labels = [100.0 * x for x in range(20)]
    >>> model = BPMIPRegressor(n_hidden=20, n_epochs=1000, random_state=0).fit(bags, labels)
    >>> model.score(bags, labels) > 0.9
    True
    """

    def __init__(
        self,
        *,
        n_hidden: Counts = (20, 40, 80),
        n_epochs: Counts = (50, 100, 200, 500, 1000),
        learning_rate: float = 0.05,
        instance_scaling: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.instance_scaling = instance_scaling
        self.random_state = random_state

    def _intervals(self, y: np.ndarray) -> np.ndarray:
        self._middle, self._span = (y.min() + y.max()) / 2, np.ptp(y) / 0.8
        return np.tile(0.5 + (y - self._middle) / (self._span or 1.0), (1, 2, 1))

    def _decode(self, logits: np.ndarray) -> np.ndarray:
        return self._middle + self._span * (expit(logits) - 0.5)

    def _score_of_constant(self, y: np.ndarray) -> float:
        return -float(len(y) * y.var())
