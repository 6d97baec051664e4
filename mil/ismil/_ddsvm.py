"""DD-SVM: local maxima of Diverse Density, with their feature weights, become prototypes."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mil._packed import PackedBags
from mil._parameters import check_count, check_number
from mil._search import PAPER_GRID, one_against_rest
from mil._warn import warn
from mil.ismil._base import ClassWeight, DistanceEmbedding, Grid
from mil.numerics.concepts import (
    BLOCK,
    Maxima,
    concepts_at,
    draw_starts,
    em_dd,
    in_input_units,
    join,
    log_densities,
    nearest,
    prune,
    varying_features,
    with_all_features,
)


class DDSVM(DistanceEmbedding):
    """An SVM on distances to the maxima of Diverse Density (Chen and Wang, 2004).

    EM-DD climbs from instances of the positive bags, and again with the labels flipped. The
    distinct maxima of high density become prototypes, each with its own feature weights. A
    bag is described by its least weighted distance to each, and a Gaussian SVM classifies that.

    Parameters
    ----------
    C, gamma, embedding_scaling : see :class:`~mil.MILPIS`
    max_starts : int or None, default=200
        The most searches from each side of a binary problem. They start at random instances,
        spread evenly over that side's bags. None starts from every instance, as the paper does.
    max_iter : int, default=10
        The most rounds of EM-DD in one search.
    max_steps : int, default=100
        The most L-BFGS steps in one round.
    tol : float, default=0.01
        A search ends when a round lowers its loss by less than this share.
    beta : float, default=0.05
        A maximum is dropped if it lies within this relative distance of a better one.
    max_prototypes : int or None, default=None
        Keep at most this many prototypes, drawn at random after pruning.
    class_weight, classifier, n_jobs, verbose : see :class:`~mil.MILPIS`
    pos_label, random_state : see :class:`~mil.MILPIS`

    Attributes
    ----------
    prototypes_, weights_ : array of shape (n_prototypes, n_features)
        In the units of the input: instance `x` lies `norm(weights_[k] * (x - prototypes_[k]))`
        from prototype `k`. A prototype is seldom an instance.
    prototype_indices_ : array of shape (n_prototypes, 2)
        Where each prototype's search started: the training bag, and the position in that bag.
    n_iter_ : int
        The most rounds that a search took.
    C_, gamma_ : float
        The values chosen; absent if `classifier` is given.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    This project's readings: features are standardised, where the paper divides MUSK by 100,
    and weights then start at its value of 1. Pruning ranks maxima by their noisy-or density,
    and compares them in standardised units. With more than two classes, the prototypes of all
    one-against-rest problems form one embedding. A `ConvergenceWarning` says that most
    searches were cut short by `max_iter`.

    `explain` follows the rule of MILPIS.

    Examples
    --------
    >>> from mil import DDSVM
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(80, random_state=0)
    >>> model = DDSVM(random_state=0).fit(bags[:50], y[:50])
    >>> model.score(bags[50:], y[50:]) > 0.9
    True
    """

    _convex = False
    _keeps_float32 = False
    instance_scaling = "standard"

    def __init__(
        self,
        *,
        C: Grid = PAPER_GRID,
        gamma: Grid = PAPER_GRID,
        max_starts: int | None = 200,
        max_iter: int = 10,
        max_steps: int = 100,
        tol: float = 0.01,
        beta: float = 0.05,
        embedding_scaling: str | None = "range",
        class_weight: ClassWeight = None,
        max_prototypes: int | None = None,
        classifier: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.max_starts = max_starts
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.tol = tol
        self.beta = beta
        self.embedding_scaling = embedding_scaling
        self.class_weight = class_weight
        self.max_prototypes = max_prototypes
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("max_starts", self.max_starts, optional=True)
        check_count("max_iter", self.max_iter)
        check_count("max_steps", self.max_steps)
        check_number("tol", self.tol, closed=True)
        check_number("beta", self.beta, closed=True)
        super()._fit(bags, y)

    def _treats_classes_alike(self) -> bool:
        return True

    def _expected_prototypes(self, bags: PackedBags) -> int:
        n_problems = len(self.classes_) if len(self.classes_) > 2 else 1
        return n_problems * min(2 * (self.max_starts or bags.n_instances), bags.n_instances)

    def _select(self, bags: PackedBags, codes: np.ndarray) -> None:
        varies, X = varying_features(bags.stacked)
        sides = [signs == sign for signs in one_against_rest(codes) for sign in (1, -1)]
        rng = self._rng(1)
        starts = [draw_starts(bags.owners, side, self.max_starts, rng) for side in sides]

        def climb(task: tuple[np.ndarray, np.ndarray]) -> Maxima:
            side, rows = task
            begin = concepts_at(X[rows], 1.0)
            found = em_dd(X, bags.owners, side, begin, self.max_iter, self.max_steps, self.tol)
            return found._replace(losses=-log_densities(X, bags.owners, side, found.concepts))

        size = 2 * BLOCK if self.n_jobs in (None, 1) else BLOCK  # threads need more tasks
        tasks = [
            (side, rows[first : first + size])
            for side, rows in zip(sides, starts, strict=True)
            for first in range(0, len(rows), size)
        ]
        found = join(self._map(climb, tasks, "Selecting"))
        self.n_iter_ = int(found.n_iter.max())
        if found.converged.mean() < 0.5:
            warn(
                f"Most of DDSVM's searches were still improving after max_iter={self.max_iter} "
                "rounds. Raise max_iter or tol.",
                ConvergenceWarning,
            )
        by_side = np.split(np.arange(len(found.losses)), np.cumsum(list(map(len, starts)))[:-1])
        survivors = [
            own[prune(found.concepts[own], -found.losses[own], self.beta)] for own in by_side
        ]
        kept = self._capped(np.concatenate(survivors))
        self._concepts = with_all_features(found.concepts[kept], varies)
        self.prototype_indices_ = bags.locate(np.concatenate(starts)[kept])
        assert self._scaling is not None
        self.prototypes_, self.weights_ = in_input_units(
            self._concepts, self._scaling.shift, self._scaling.factor
        )

    def _embed(self, bags: PackedBags) -> np.ndarray:
        def embed(span: slice) -> np.ndarray:
            batch = bags.span(span)
            return np.sqrt(nearest(batch.stacked, batch.owners, self._concepts)[0])

        return np.concatenate(self._map(embed, bags.spans(), "Embedding"))
