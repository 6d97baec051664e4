"""MILIS: one prototype per bag, chosen by density and then improved in turn with a linear SVM."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mil._packed import PackedBags
from mil._parameters import check_choice, check_count
from mil._search import PAPER_GRID, one_against_rest
from mil._warn import warn
from mil.ismil._base import ClassWeight, Grid
from mil.ismil._heads import LinearHead
from mil.ismil._similarity import SimilarityEmbedding
from mil.numerics.distances import gaussian
from mil.numerics.squared_hinge import hinge_loss, squared_hinge_path, swap_features

# The alternation has stalled once a round lowers the objective by less than this share.
_STALL = 1e-3


class MILIS(SimilarityEmbedding):
    """Multiple-instance learning with instance selection (Fu, Robles-Kelly and Zhou, 2011).

    A kernel density of the negative instances picks each positive bag's least negative instance
    and each negative bag's most negative one. Then a linear SVM on the similarities to those
    prototypes alternates with swapping a prototype for a bag-mate that lowers the SVM's loss.

    Parameters
    ----------
    C : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The cost of the loss against the penalty. Sequences are searched as in MILPIS.
    gamma : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The similarity is `exp(-gamma * d**2 / scale_)`, so one grid suits any unit of length.
        The density uses the same width.
    n_neighbors : int, default=10
        The nearest negative instances that make up an instance's density.
    max_iter : int, default=30
        The most rounds of swaps. 0 keeps the prototypes that the density chose.
    fit_intercept : bool or None, default=None
        True gives the SVM an intercept, penalised like a weight as in `LinearSVC`. None is False.
    max_prototypes : int or None, default=None
        Select from at most this many bags, drawn at random.
    class_weight, classifier, n_jobs, verbose : see :class:`~mil.MILPIS`
    pos_label, random_state : see :class:`~mil.MILPIS`

    Attributes
    ----------
    prototypes_, prototype_indices_ : see :class:`~mil.MILPIS`
    C_, gamma_, classes_ : see :class:`~mil.MILPIS`
    scale_ : float
        The median of the non-zero squared distances from training bags to candidate instances.
    n_iter_ : int
        The rounds of swaps that were tried.

    Notes
    -----
    The squared distances, the default of no intercept and the stopping rule are this
    project's reading. The search uses the initial prototypes, and the swaps run at the chosen
    grid point; with `classifier` there are none. With more than two classes, each bag gives the
    instance least like the other classes, and swaps lower the summed loss of all the SVMs.

    `explain` returns the decision value that each instance would get as a bag of its own.

    Examples
    --------
    >>> from mil import MILIS
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> model = MILIS(random_state=0).fit(bags, y)
    >>> len(model.prototypes_)
    40
    """

    fit_intercept: bool | None = None  # for models pickled without it

    def __init__(
        self,
        *,
        C: Grid = PAPER_GRID,
        gamma: Grid = PAPER_GRID,
        n_neighbors: int = 10,
        max_iter: int = 30,
        fit_intercept: bool | None = None,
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
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.max_prototypes = max_prototypes
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pos_label = pos_label
        self.random_state = random_state

    def _path(
        self,
        Z: np.ndarray,
        signs: np.ndarray,
        weights: np.ndarray,
        Cs: np.ndarray,
        guess: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self.fit_intercept:
            return squared_hinge_path(Z, signs, weights, Cs, guess), np.zeros((len(Cs), len(signs)))
        path = squared_hinge_path(np.column_stack([Z, np.ones(len(Z))]), signs, weights, Cs, guess)
        return path[..., :-1], path[..., -1]

    def _learn(self, bags: PackedBags, codes: np.ndarray) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_iter", self.max_iter, 0)
        check_choice("fit_intercept", self.fit_intercept, (True, False, None))
        sources = self._capped(np.arange(len(bags)))
        rows = np.flatnonzero(np.isin(bags.owners, sources))
        candidates = bags.take(sources)
        n_neighbors = min(self.n_neighbors, bags.n_instances)
        squared, neighbours = self._measure(bags, codes, rows, n_neighbors)
        with self._phase("select"):
            nearest = neighbours[:, 0] / self.scale_
            further = neighbours / self.scale_ - np.where(nearest < np.inf, nearest, 0)[:, None]
            densest_wins = (codes[bags.owners[rows]] == 0) & (len(self.classes_) == 2)
            initial = {}
            for gamma in self._grid["gamma"]:
                density = np.log(gaussian(further, gamma).sum(axis=1)) - gamma * nearest
                # Rounded, so that instances of equal density tie on every processor.
                initial[gamma] = candidates.argmax(np.where(densest_wins, 1, -1) * density.round(9))
        chosen = self._tune_embedding(squared, codes, lambda train, gamma: initial[gamma])
        columns, self.n_iter_ = initial[self.gamma_], 0
        with self._phase("classify"):
            if self.classifier is None:
                self._alternate(squared, codes, columns, sources, candidates.offsets, chosen["C"])
            else:
                Z = self._similarity(squared[:, columns], self.gamma_)
                self._head = self._fit_classifier(Z, codes)
            self._set_prototypes(bags, rows[columns])

    def _alternate(
        self,
        squared: np.ndarray,
        codes: np.ndarray,
        columns: np.ndarray,
        sources: np.ndarray,
        offsets: np.ndarray,
        C: float,
    ) -> None:
        """Fit `_head`, and improve `columns` in place; it ends with a fit of the SVM."""
        signs, weights = one_against_rest(codes), self._class_weights[codes]
        similarity = self._similarity(squared.T, self.gamma_)
        previous, margins = np.inf, np.zeros(signs.shape)
        while True:
            Z = similarity[columns].T
            (coef,), (intercept,) = self._path(Z, signs, weights, np.array([C]), signs * margins)
            self._head = LinearHead(coef, intercept)
            margins = signs * (coef @ Z.T + intercept[:, None])
            penalty = (np.square(coef).sum() + np.square(intercept).sum()) / 2
            objective = penalty + C * hinge_loss(margins, weights).sum()
            if self.max_iter == 0 or objective > previous * (1 - _STALL):
                return
            if self.n_iter_ == self.max_iter:
                message = f"MILIS was still improving after {self.n_iter_} rounds. Raise max_iter."
                warn(message, ConvergenceWarning)
                return
            previous = objective
            self.n_iter_ += 1
            coef = np.ascontiguousarray(coef)
            if not swap_features(
                similarity, offsets, sources, columns, coef, signs, weights, margins
            ):
                return
