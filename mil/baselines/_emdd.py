"""EM-DD: Diverse Density with one instance standing for each bag."""

from typing import Any

import numpy as np

from mil._packed import PackedBags
from mil._parameters import check_count
from mil.baselines._concept import ConceptClassifier
from mil.numerics.concepts import BLOCK, Maxima, em_dd, join


class EMDD(ConceptClassifier):
    """Diverse Density by expectation-maximisation (Zhang and Goldman, 2002).

    Each round takes every bag's instance nearest to the concept, then fits the concept and its
    feature weights to those instances alone. The search with the highest density on the
    training bags wins. A bag is positive if one of its instances lies near enough.

    Parameters
    ----------
    max_starts : int or None, default=100
        The most searches. They start at random instances, spread evenly over the positive
        bags. None starts from every instance of those bags.
    max_iter : int, default=20
        The most rounds in one search.
    max_steps : int, default=100
        The most L-BFGS steps in one round.
    tol : float, default=0.01
        A search ends when a round lowers its loss by less than this share.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the starts.

    Attributes
    ----------
    concepts_, weights_, cutoffs_, classes_ : see :class:`~mil.DiverseDensity`
    n_iter_ : int
        The rounds that the winning search took; with several concepts, the most.

    Notes
    -----
    This project's readings: features are standardised, weights start at `1 / sqrt(n_features)`,
    and the cut-off classifies most training bags correctly. The paper's own figures came
    from picking the winner on test bags, which this class never does.

    `explain` follows the rule of `DiverseDensity`.

    Examples
    --------
    >>> from mil import EMDD
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(80, random_state=0)
    >>> model = EMDD(random_state=0).fit(bags[:50], y[:50])
    >>> model.score(bags[50:], y[50:]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        max_starts: int | None = 100,
        max_iter: int = 20,
        max_steps: int = 100,
        tol: float = 0.01,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.max_starts = max_starts
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.tol = tol
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("max_steps", self.max_steps)
        super()._fit(bags, y)

    def _climb(
        self, X: np.ndarray, bags: PackedBags, labels: np.ndarray, starts: np.ndarray
    ) -> Maxima:
        limits = self.max_iter, self.max_steps, self.tol
        blocks = np.split(starts, range(BLOCK, len(starts), BLOCK))
        return join([em_dd(X, bags.owners, labels > 0, block, *limits) for block in blocks])
