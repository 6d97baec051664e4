"""Other readings of the two papers. They exist to be measured, so `mil` does not export them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mil import DDSVM, MILD, MILIS, MILPIS, ELMMILClassifier
from mil._base import BagClassifier, BagRegressor
from mil._packed import PackedBags
from mil._parameters import check_choice, check_grid
from mil._search import PAPER_GRID, Search, Split, one_against_rest
from mil.elm import _Activations
from mil.ensemble._summaries import BagStatistics
from mil.ismil._base import Grid
from mil.numerics.distances import squared_distances_within

# (instances, embedding)
SCALINGS = (
    (None, None), (None, "range"), (None, "median"),
    ("standard", None), ("standard", "range"), ("standard", "standard"), ("standard", "median"),
    ("range", None), ("range", "range"), ("range", "median"),
)  # fmt: skip


class ScalingByInnerCV(BagClassifier):
    """MILPIS with its scaling, numbered from 1 in `SCALINGS`, searched along with C and gamma."""

    _uses = (MILPIS,)

    def __init__(
        self,
        scaling: int | Sequence[int] = tuple(range(1, len(SCALINGS) + 1)),
        C: float | Sequence[float] = PAPER_GRID,
        gamma: float | Sequence[float] = PAPER_GRID,
        random_state: int | None = None,
    ) -> None:
        self.scaling = scaling
        self.C = C
        self.gamma = gamma
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        models: dict[int, Any] = {}
        for number in check_grid("scaling", self.scaling, whole=True):
            instances, embedding = SCALINGS[number - 1]
            model = MILPIS(C=self.C, gamma=self.gamma, random_state=self.random_state)
            model.set_params(instance_scaling=instances, embedding_scaling=embedding)
            models[number] = model.fit(bags, y)
        grid = {"scaling": np.array(list(models))} | model._grid
        chosen = self._tune(
            grid, y, lambda _: np.array([m._search.scores for m in models.values()])
        )
        self._model = models[chosen["scaling"]]

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return self._model.decision_function(bags).reshape(len(bags), -1)


@dataclass(frozen=True)
class _LargestWins(Search):
    @property
    def best(self) -> dict[str, Any]:
        backwards = {name: values[::-1] for name, values in self.grid.items()}
        return Search(backwards, np.flip(self.scores)).best


class LargestCellOnTies(MILPIS):
    """Ties in the search go to the largest C, then the largest gamma."""

    _search_rule = _LargestWins


class LastPairOnTies(MILPIS):
    """Of equally close pairs, take the one that loops run backwards would meet first."""

    def _pair_rows(self, bags: PackedBags) -> np.ndarray:
        backwards = PackedBags([bag[::-1] for bag in bags.arrays], bags.dtype, bags.scaling)
        mirror = (bags.offsets[:-1] + bags.offsets[1:] - 1)[:, None]
        return mirror - super()._pair_rows(backwards)


class LoneInstanceOnce(MILPIS):
    """A bag of one instance gives one prototype."""

    def _pair_rows(self, bags: PackedBags) -> np.ndarray:
        rows = super()._pair_rows(bags)
        rows[bags.sizes == 1, 1] = -1
        return rows


class LoneInstanceSkipped(MILPIS):
    """A bag of one instance gives no prototype."""

    def _pair_rows(self, bags: PackedBags) -> np.ndarray:
        return np.where(bags.sizes[:, None] == 1, -1, super()._pair_rows(bags))


class PairRule(MILPIS):
    """MILPIS with another two instances from each bag.

    `rule` is "random", "farthest" (from each other) or "central" (nearest to the bag's mean).
    """

    def __init__(
        self,
        *,
        rule: str = "random",
        C: Grid = PAPER_GRID,
        gamma: Grid = PAPER_GRID,
        instance_scaling: str | None = None,
        embedding_scaling: str | None = "range",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C=C,
            gamma=gamma,
            instance_scaling=instance_scaling,
            embedding_scaling=embedding_scaling,
            random_state=random_state,
        )
        self.rule = rule

    def _pair_rows(self, bags: PackedBags) -> np.ndarray:
        check_choice("rule", self.rule, ("random", "farthest", "central"))
        rng = self._rng(2)
        pairs = [self._pair(bag, rng) for bag in bags.split(bags.stacked)]
        return bags.offsets[:-1, None] + np.array(pairs)

    def _pair(self, bag: np.ndarray, rng: np.random.Generator) -> Any:
        if len(bag) <= 2:
            return 0, len(bag) - 1
        if self.rule == "random":
            return rng.choice(len(bag), 2, replace=False)
        if self.rule == "central":
            return np.argsort(np.linalg.norm(bag - bag.mean(axis=0), axis=1), kind="stable")[:2]
        return np.sort(divmod(squared_distances_within(bag).argmax(), len(bag)))


class BagMeans(BagStatistics):
    """A control: each bag's mean instance, scaled to [0, 1], under MILPIS's tuned SVM."""

    def _summarise(self, bags: PackedBags) -> np.ndarray:
        return bags.mean(bags.stacked)


class BagSize(BagStatistics):
    """A control: only the logarithm of each bag's size, under MILPIS's tuned SVM."""

    def _summarise(self, bags: PackedBags) -> np.ndarray:
        return np.log(bags.sizes)[:, None]


class StandardisedMILIS(MILIS):
    """MILIS on standardised features."""

    def _learn(self, bags: PackedBags, codes: np.ndarray) -> None:
        super()._learn(self._scale_instances(bags, "standard"), codes)


class MILISOwnPrototypes(MILIS):
    """Each inner fold uses only the prototypes of its own training bags."""

    def _tune_embedding(
        self,
        squared: np.ndarray,
        codes: np.ndarray,
        columns: Callable[[np.ndarray, float], np.ndarray],
    ) -> dict[str, Any]:
        return super()._tune_embedding(squared, codes, lambda t, gamma: columns(t, gamma)[t])


class OneModelAClass(BagClassifier):
    """A whole binary MILD or DD-SVM for each class, with its own prototypes and search."""

    _convex = False
    _uses = (MILD, DDSVM)

    def __init__(self, method: str = "MILD", random_state: int | None = None) -> None:
        self.method = method
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        kind = {"MILD": MILD, "DD-SVM": DDSVM}[self.method]
        self._models = [kind(random_state=self._seed).fit(bags, s) for s in one_against_rest(y)]

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return np.column_stack([model.decision_function(bags) for model in self._models])


class SignedTargets(ELMMILClassifier):
    """Targets of -1 and +1, and a threshold of 0."""

    def _targets(self, y: np.ndarray) -> np.ndarray:
        self._zero, self._unit = 0.0, 1.0
        return one_against_rest(y).T


class FittedThreshold(ELMMILClassifier):
    """The threshold is the one that classifies the training bags best, in inner folds too."""

    def _validate(
        self, hidden: _Activations, winners: np.ndarray, beta: np.ndarray, splits: list[Split]
    ) -> np.ndarray:
        parts = np.hsplit(hidden.maxima(beta), len(splits))
        return 0.5 + np.hstack(
            [
                outputs - _best_threshold(outputs[train], self._labels[train])
                for outputs, (train, _) in zip(parts, splits, strict=True)
            ]
        )

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        self._labels = y
        super()._fit(bags, y)
        self._zero -= _best_threshold(self._outputs(bags.scaled(self._scaling)), y)[0]


def _best_threshold(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column, the midpoint between two outputs that makes the fewest errors."""
    order = np.argsort(outputs, axis=0)
    ranked = np.take_along_axis(outputs, order, axis=0)
    cut = np.cumsum(1 - 2 * y[order], axis=0)[:-1].argmax(axis=0)
    columns = np.arange(outputs.shape[1])
    return (ranked[cut, columns] + ranked[cut + 1, columns]) / 2


class WinnerByLabel(ELMMILClassifier):
    """A negative training bag is represented by its instance of smallest output."""

    def _first_winners(
        self, hidden: _Activations, weights: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        return np.where(y[:, None] == 1, hidden.winners(weights), hidden.winners(-weights))


class RandomWinner(ELMMILClassifier):
    """Each training bag is represented by an instance drawn at random."""

    def _first_winners(
        self, hidden: _Activations, weights: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        rows = hidden.bags.offsets[:-1] + self._rng(1).integers(hidden.bags.sizes)
        return np.tile(rows[:, None], weights.shape[1])


class WinnerAtTestTime(ELMMILClassifier):
    """A new bag, too, is reduced to its winner under the random weights, and scored by that."""

    def _validate(
        self, hidden: _Activations, winners: np.ndarray, beta: np.ndarray, splits: list[Split]
    ) -> np.ndarray:
        return hidden.at(winners, len(beta)) @ beta

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        H = self._layer(bags.stacked)
        random_weights = self._draw(bags, len(self._beta))[1]
        return self._decode(H[bags.argmax(H @ random_weights)] @ self._beta)


class RandomAtTestTime(RandomWinner, WinnerAtTestTime):
    """Training bags and new bags alike are represented by an instance drawn at random."""

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        rows = bags.offsets[:-1] + self._rng(2).integers(bags.sizes)
        return self._decode(self._layer(bags.rows(rows)) @ self._beta)


class MeanLabel(BagRegressor):
    """Predicts the mean training label, whatever the bag."""

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        self._mean = y.mean()

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return np.full((len(bags), 1), self._mean)
