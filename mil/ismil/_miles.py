"""MILES: every instance is a candidate, and a 1-norm SVM keeps a few."""

from typing import Any

import numpy as np

from mil._packed import PackedBags
from mil._search import PAPER_GRID, one_against_rest
from mil.ismil._base import ClassWeight, Grid
from mil.ismil._heads import LinearHead
from mil.ismil._similarity import SimilarityEmbedding
from mil.numerics.lp import l1_svm_path


class MILES(SimilarityEmbedding):
    """Multiple-instance learning via embedded instance selection (Chen, Bi and Wang, 2006).

    A bag is described by its Gaussian similarity to every training instance. A linear SVM with
    a 1-norm penalty, solved as a linear programme, gives most of them a weight of zero.

    Parameters
    ----------
    C : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The cost of the loss against the penalty. Sequences are searched as in MILPIS.
    gamma : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The similarity is `exp(-gamma * d**2 / scale_)`, so one grid suits any unit of length.
    max_prototypes : int or None, default=None
        Offer at most this many instances, drawn at random, as candidates.
    class_weight, classifier, n_jobs, verbose : see :class:`~mil.MILPIS`
    pos_label, random_state : see :class:`~mil.MILPIS`

    Attributes
    ----------
    prototypes_, prototype_indices_ : arrays
        The instances with a non-zero weight. With `classifier`, all the candidates.
    C_, gamma_, classes_ : see :class:`~mil.MILPIS`
    scale_ : float
        The median of the non-zero squared distances from training bags to candidate instances.

    Notes
    -----
    Each inner fold draws its candidates from its own training bags. If every weight is zero,
    the first candidate is kept so that the embedding has a column.

    `explain` returns the decision value that each instance would get as a bag of its own.

    Examples
    --------
    >>> from mil import MILES
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> model = MILES(random_state=0).fit(bags, y)
    >>> model.score(bags, y)
    1.0
    """

    def __init__(
        self,
        *,
        C: Grid = PAPER_GRID,
        gamma: Grid = PAPER_GRID,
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
        self.class_weight = class_weight
        self.max_prototypes = max_prototypes
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pos_label = pos_label
        self.random_state = random_state

    def _treats_classes_alike(self) -> bool:
        return True

    def _path(
        self, Z: np.ndarray, signs: np.ndarray, weights: np.ndarray, Cs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return l1_svm_path(Z, signs, weights, Cs)

    def _learn(self, bags: PackedBags, codes: np.ndarray) -> None:
        rows = self._capped(np.arange(bags.n_instances))
        squared, _ = self._measure(bags, codes, rows)
        owners = bags.locate(rows)[:, 0]

        def own_candidates(train: np.ndarray, gamma: float) -> np.ndarray:
            own = np.isin(owners, train)
            return np.flatnonzero(own if own.any() else ~own)  # a tiny cap can leave a fold none

        chosen = self._tune_embedding(squared, codes, own_candidates)
        with self._phase("classify"):
            Z = self._similarity(squared, self.gamma_)
            if self.classifier is None:
                coefs, intercepts = self._path(
                    Z, one_against_rest(codes), self._class_weights[codes], np.array([chosen["C"]])
                )
                kept = (np.abs(coefs[0]) > 1e-9).any(axis=0)
                kept[0] |= not kept.any()
                self._head, rows = LinearHead(coefs[0][:, kept], intercepts[0]), rows[kept]
            else:
                self._head = self._fit_classifier(Z, codes)
            self._set_prototypes(bags, rows)
