"""Diverse Density: the point that all positive bags come near, and no negative bag does."""

from typing import Any, ClassVar

import numpy as np

from mil._base import BagRegressor
from mil._packed import PackedBags
from mil._parameters import check_count
from mil.baselines._concept import ConceptClassifier, ConceptModel
from mil.numerics.concepts import Maxima
from mil.numerics.diverse_density import NOISY_OR, REAL_VALUED, minimise

# The searches that go on after the trial.
_FINALISTS = 3


class _DirectSearch(ConceptModel):
    """L-BFGS on a loss over all instances: briefly from every start, then on from the best."""

    _loss: ClassVar[int]

    def __init__(
        self,
        *,
        max_starts: int | None = 50,
        trial_iter: int | None = 50,
        max_iter: int = 1000,
        tol: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.max_starts = max_starts
        self.trial_iter = trial_iter
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("trial_iter", self.trial_iter, optional=True)
        super()._fit(bags, y)

    def _climb(
        self, X: np.ndarray, bags: PackedBags, labels: np.ndarray, starts: np.ndarray
    ) -> Maxima:
        def run(concept: np.ndarray, steps: int) -> tuple[float, int, bool]:
            problem = self._loss, X, bags.offsets, labels
            return minimise(concept, problem, int(steps), float(self.tol))

        trial = min(self.trial_iter or self.max_iter, self.max_iter)
        results = [run(concept, trial) for concept in starts]
        losses, n_iter, converged = map(np.array, zip(*results, strict=True))
        for i in np.argsort(losses, kind="stable")[:_FINALISTS]:
            if not converged[i]:
                losses[i], more, converged[i] = run(starts[i], self.max_iter - trial)
                n_iter[i] += more
        return Maxima(starts, losses, n_iter, converged)


class DiverseDensity(_DirectSearch, ConceptClassifier):
    """Diverse Density under the noisy-or model (Maron and Lozano-Pérez, 1998).

    Gradient searches look for the point, and the feature weights, under which every positive
    bag has an instance nearby and no negative bag has. A bag is positive if one of its
    instances lies near enough to the best point found.

    Parameters
    ----------
    max_starts : int or None, default=50
        The most searches. They start at random instances, spread evenly over the positive
        bags. None starts from every instance of those bags, as the paper does.
    trial_iter : int or None, default=50
        The L-BFGS steps after which only the three best searches go on. None lets all go on,
        as the paper does.
    max_iter : int, default=1000
        The most L-BFGS steps in one search.
    tol : float, default=1e-3
        A search ends when six steps lower its loss by less than this share.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the starts.

    Attributes
    ----------
    concepts_, weights_ : array of shape (1, n_features) or (n_classes, n_features)
        In the units of the input: instance `x` lies `norm(weights_[k] * (x - concepts_[k]))`
        from concept `k`. More than two classes are learnt one against the rest.
    cutoffs_ : array of shape (1,) or (n_classes,)
        The distance below which an instance is positive.
    n_iter_ : int
        The steps that the winning search took; with several concepts, the most.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    This project's readings: features are standardised, and weights start at
    `1 / sqrt(n_features)`. The cut-off classifies most training bags correctly, where
    the paper leaves one bag out at a time.

    `explain` returns `(cutoff - distance) / (cutoff + distance)`, which lies in [-1, 1]. A
    bag's decision value is the largest of these.

    Examples
    --------
    >>> from mil import DiverseDensity
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(80, random_state=0)
    >>> model = DiverseDensity(random_state=0).fit(bags[:50], y[:50])
    >>> model.score(bags[50:], y[50:]) > 0.9
    True
    """

    _loss = NOISY_OR

    def __init__(
        self,
        *,
        max_starts: int | None = 50,
        trial_iter: int | None = 50,
        max_iter: int = 1000,
        tol: float = 1e-3,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            max_starts=max_starts,
            trial_iter=trial_iter,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
        )
        self.pos_label = pos_label


class DiverseDensityRegressor(_DirectSearch, BagRegressor):
    """Diverse Density for real labels (Amar, Dooly, Goldman and Zhang, 2001).

    A bag's prediction is the largest `exp(-distance**2)` from one of its instances to a
    concept. Gradient searches look for the concept, and the feature weights, that maximise the
    product over the bags of `1 - abs(label - prediction)`.

    Parameters
    ----------
    max_starts : int or None, default=50
        The most searches. They start at the instances of the bags with the highest labels.
        None starts from every instance.
    trial_iter, max_iter, tol : see :class:`~mil.DiverseDensity`
    random_state : int, RandomState or None, default=None
        Seeds the choice among starts whose labels are equal.

    Attributes
    ----------
    concepts_, weights_ : array of shape (1, n_features)
        In the units of the input: instance `x` lies `norm(weights_[0] * (x - concepts_[0]))`
        from the concept.
    n_iter_ : int
        The steps that the winning search took.

    Notes
    -----
    The loss and the starts are this project's reading. The loss's corner at zero error is
    rounded over 1% of the labels' range. Features are standardised, and weights start at
    `1 / sqrt(n_features)`. The training labels are mapped onto [0, 1] and predictions are
    mapped back, so they never leave the training range.

    `explain` returns the prediction for each instance as a bag of its own.

    Examples
    --------
    >>> import numpy as np
    >>> from mil import DiverseDensityRegressor
    >>> bags = np.random.default_rng(0).normal(size=(80, 4, 2))
    >>> y = 100 * np.exp(-np.square(bags - 1).sum(axis=2)).max(axis=1)
    >>> model = DiverseDensityRegressor(random_state=0).fit(bags, y)
    >>> model.concepts_.round(1)
    array([[1., 1.]])
    """

    _loss = REAL_VALUED

    def _problems(self, y: np.ndarray) -> np.ndarray:
        self._low, self._range = y.min(), np.ptp(y)
        return (y[None] - self._low) / (self._range or 1.0)

    def _starts(self, bags: PackedBags, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        order = np.lexsort((rng.permutation(bags.n_instances), -labels[bags.owners]))
        return order[: self.max_starts]

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        return self._low + self._range * np.exp(-self._squared_distances(bags))
