"""ELM-MIL: a random network picks one instance per bag, and ridge regression learns from those."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mil._base import BagClassifier, BagRegressor, ExplainMixin
from mil._packed import PackedBags
from mil._parameters import check_choice, check_count, check_grid, check_number
from mil._resources import require_memory
from mil._search import PAPER_GRID, Split, one_against_rest
from mil.numerics.hidden import HiddenLayer
from mil.numerics.ridge import ridge_path

HIDDEN_GRID = (25, 50, 100, 200, 400, 800)
_VALUES_AT_ONCE = 2**23


class _Activations:
    """The hidden layer's outputs on the training bags: kept if small, else recomputed."""

    def __init__(self, layer: HiddenLayer, bags: PackedBags) -> None:
        self.layer, self.bags = layer, bags
        self.max_rows = max(_VALUES_AT_ONCE // max(len(layer.b), bags.n_features), 1)
        self.kept = layer(bags.stacked) if bags.n_instances <= self.max_rows else None

    def at(self, rows: np.ndarray, n_nodes: int) -> np.ndarray:
        if self.kept is None:
            return self.layer.first(n_nodes)(self.bags.rows(rows))
        return self.kept[rows, :n_nodes]

    def _outputs(self, weights: np.ndarray) -> Iterator[tuple[int, PackedBags, np.ndarray]]:
        if self.kept is not None:
            yield 0, self.bags, self.kept[:, : len(weights)] @ weights
            return
        layer = self.layer.first(len(weights))
        for span, batch in self.bags.batches(self.max_rows):
            yield self.bags.offsets[span.start], batch, layer(batch.stacked) @ weights

    def winners(self, weights: np.ndarray) -> np.ndarray:
        """The row of each bag's winning instance under each column of output weights."""
        return np.concatenate([at + batch.argmax(out) for at, batch, out in self._outputs(weights)])

    def maxima(self, weights: np.ndarray) -> np.ndarray:
        """Each bag's output under each column of output weights."""
        return np.concatenate([batch.maximum(out) for _, batch, out in self._outputs(weights)])


class _ELMMIL(ExplainMixin):
    def __init__(
        self,
        *,
        C: float | Sequence[float] = PAPER_GRID,
        n_hidden: int | Sequence[int] = HIDDEN_GRID,
        activation: str = "sigmoid",
        n_passes: int = 1,
        instance_scaling: str | None = "standard",
        weight_range: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.n_hidden = n_hidden
        self.activation = activation
        self.n_passes = n_passes
        self.instance_scaling = instance_scaling
        self.weight_range = weight_range
        self.random_state = random_state

    def _targets(self, y: np.ndarray) -> np.ndarray:
        """What the network should output for each bag; also sets `_zero` and `_unit`."""
        raise NotImplementedError

    def _draw(self, bags: PackedBags, n_nodes: int) -> tuple[HiddenLayer, np.ndarray]:
        """Step 1, node by node, so that a smaller network is the start of a larger one."""
        draws = self._rng().uniform(-1, 1, (n_nodes, bags.n_features + 2))
        a, b, output_weights = draws[:, 2:], draws[:, 1], draws[:, 0]
        first = bags.rows(np.array([0]))
        varies = np.any([(batch.stacked != first).any(axis=0) for _, batch in bags.batches()], 0)
        n_varying = max(int(np.count_nonzero(varies)), 1)
        if self.activation == "gaussian":
            a, b = a * (self.weight_range or 1), np.abs(b) / n_varying
        else:
            a = a * (self.weight_range or np.sqrt(3 / n_varying))
        return HiddenLayer(self.activation, a * varies, b), output_weights

    def _first_winners(
        self, hidden: _Activations, weights: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """Step 2: each bag's winner under each column of random output weights."""
        return hidden.winners(weights)

    def _solve(
        self,
        hidden: _Activations,
        train: np.ndarray,
        winners: np.ndarray,
        targets: np.ndarray,
        n_nodes: int,
        Cs: np.ndarray,
    ) -> np.ndarray:
        """Steps 3 and 4: output weights, with one column for each C and problem."""
        beta = ridge_path(hidden.at(winners[train], n_nodes), targets[train], Cs)
        rows = np.broadcast_to(winners[train, None, None], (len(train), *beta.shape[1:]))
        for _ in range(self.n_passes - 1):
            last, rows = rows, hidden.winners(beta.reshape(n_nodes, -1))[train].reshape(rows.shape)
            changed = np.argwhere((rows != last).any(axis=0))
            for c, p in changed:
                H = hidden.at(rows[:, c, p], n_nodes)
                beta[:, c, p] = ridge_path(H, targets[train, p, None], Cs[c : c + 1])[:, 0, 0]
            if not len(changed):
                break
        return beta.reshape(n_nodes, -1)

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        Cs, sizes = check_grid("C", self.C), check_grid("n_hidden", self.n_hidden, whole=True)
        check_choice("activation", self.activation, ("sigmoid", "gaussian"))
        check_count("n_passes", self.n_passes)
        if self.weight_range is not None:
            check_number("weight_range", self.weight_range)
        n_nodes = int(sizes[-1])
        require_memory(
            8 * n_nodes * (len(bags) + 2 * bags.n_features + int(bags.sizes.max()))
            + 32 * min(n_nodes, len(bags)) ** 2,
            f"ELM-MIL with {n_nodes:,} hidden nodes on {len(bags):,} bags",
            "Lower n_hidden.",
        )
        with self._phase("select"):
            bags = self._scale_instances(bags, self.instance_scaling)
            layer, random_weights = self._draw(bags, n_nodes)
            hidden, targets = _Activations(layer, bags), self._targets(y)
            nested = random_weights[:, None] * (np.arange(n_nodes)[:, None] < sizes)
            winners = dict(zip(sizes, self._first_winners(hidden, nested, y).T, strict=True))

        def score(splits: list[Split]) -> np.ndarray:
            scores = np.zeros((len(Cs), len(sizes)))
            for s, size in enumerate(sizes):
                betas = [
                    self._solve(hidden, train, winners[size], targets, size, Cs)
                    for train, _ in splits
                ]
                outputs = self._validate(hidden, winners[size], np.hstack(betas), splits)
                outputs = outputs.reshape(len(y), len(splits), len(Cs), -1)
                for fold, (_, held) in enumerate(splits):
                    scores[:, s] += self._validation_score(
                        self._decode(outputs[held, fold]), y[held]
                    )
            return scores

        chosen = self._tune({"C": Cs, "n_hidden": sizes}, y, score)
        with self._phase("classify"):
            size, C = chosen["n_hidden"], np.array([chosen["C"]])
            self._layer = layer.first(size)
            self._beta = self._solve(hidden, np.arange(len(y)), winners[size], targets, size, C)

    def _validate(
        self, hidden: _Activations, winners: np.ndarray, beta: np.ndarray, splits: list[Split]
    ) -> np.ndarray:
        """The training bags' outputs, by the rule that `_outputs` applies to new bags."""
        return hidden.maxima(beta)

    def _decode(self, outputs: np.ndarray) -> np.ndarray:
        return self._zero + self._unit * outputs

    _zero: float
    _unit: float

    def _batch_rows(self) -> int:
        return max(_VALUES_AT_ONCE // max(len(self._beta), self.n_features_in_), 1)

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        return self._decode(self._layer(bags.stacked) @ self._beta)


class ELMMILClassifier(_ELMMIL, BagClassifier):
    """Multiple-instance learning with an extreme learning machine (Wang et al., 2015).

    A network with random weights throughout picks each bag's winner, its instance of largest
    output. Ridge regression on the winners then replaces the output weights. A bag's output is
    the largest of its instances'.

    Parameters
    ----------
    C : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The inverse of the ridge penalty.
    n_hidden : int or sequence of int, default=(25, 50, 100, 200, 400, 800)
        Hidden nodes. Sequences of this and C are searched by two-fold cross-validation on the
        training bags; ties go to the smallest C, then the fewest nodes.
    activation : {"sigmoid", "gaussian"}, default="sigmoid"
    n_passes : int, default=1
        How often to pick winners and solve. The paper does so once, under random weights, and
        can miss a concept altogether; later passes pick under the learnt weights. Try 5.
    instance_scaling : {"standard", "range", None}, default="standard"
    weight_range : float or None, default=None
        Input weights are uniform within plus or minus this. None gives a sigmoid node's input
        unit variance on standardised data, and puts a Gaussian node's centre within ±1.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the network and the inner folds.

    Attributes
    ----------
    C_ : float
    n_hidden_ : int
    classes_ : array of shape (n_classes,)

    Notes
    -----
    The grids, the scaling, the weight ranges and the targets of 0 and 1 are this project's
    reading. Decision values are the output minus the threshold of 0.5. With more than two
    classes the network has one output per class, and all share the first pass's winners.

    `explain` returns each instance's own decision value; the bag's is their maximum.

    Examples
    --------
    >>> from mil import ELMMILClassifier
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(60, random_state=0)
    >>> ELMMILClassifier(n_passes=5, random_state=0).fit(bags, y).score(bags, y) > 0.9
    True
    """

    def __init__(
        self,
        *,
        C: float | Sequence[float] = PAPER_GRID,
        n_hidden: int | Sequence[int] = HIDDEN_GRID,
        activation: str = "sigmoid",
        n_passes: int = 1,
        instance_scaling: str | None = "standard",
        weight_range: float | None = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C=C,
            n_hidden=n_hidden,
            activation=activation,
            n_passes=n_passes,
            instance_scaling=instance_scaling,
            weight_range=weight_range,
            random_state=random_state,
        )
        self.pos_label = pos_label

    def _targets(self, y: np.ndarray) -> np.ndarray:
        self._zero, self._unit = -0.5, 1.0
        return (one_against_rest(y).T + 1) / 2


class ELMMILRegressor(_ELMMIL, BagRegressor):
    """ELM-MIL for one real number per bag, taken to be the largest of its instances' values.

    Parameters
    ----------
    C, n_hidden, activation, n_passes : see :class:`~mil.ELMMILClassifier`
    instance_scaling, weight_range, random_state : see :class:`~mil.ELMMILClassifier`

    Attributes
    ----------
    C_ : float
    n_hidden_ : int

    Notes
    -----
    The network learns the labels mapped to [0, 1], and the search minimises squared error.
    `explain` returns each instance's own prediction; the bag's is their maximum.

    Examples
    --------
    >>> from mil import ELMMILRegressor
    >>> from mil.datasets import make_bags
    >>> bags, _ = make_bags(60, random_state=0)
    >>> y = [bag[:, 0].max() for bag in bags]
    >>> ELMMILRegressor(n_passes=5, random_state=0).fit(bags, y).score(bags, y) > 0.9
    True
    """

    def _targets(self, y: np.ndarray) -> np.ndarray:
        self._zero, self._unit = y.min(), np.ptp(y)
        return ((y - self._zero) / (self._unit or 1.0))[:, None]
