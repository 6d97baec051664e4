"""MILPIS: each bag's closest pair of instances become prototypes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mil._checks import check_bags
from mil._packed import PackedBags
from mil._parameters import check_choice, check_count
from mil._search import PAPER_GRID
from mil.ismil._base import ClassWeight, DistanceEmbedding, Grid
from mil.numerics import pairs


class MILPIS(DistanceEmbedding):
    """Multiple-instance learning with pairwise instance similarity (Yuan, Liu and Tang, 2014).

    The two closest instances of every training bag become prototypes. A bag is described by
    its least distance to each prototype, and a Gaussian SVM classifies that vector.

    Parameters
    ----------
    C, gamma : float or sequence of float, default=(2**-10, 2**-8, ..., 2**10)
        The SVM's cost and kernel coefficient. Sequences are searched by two-fold
        cross-validation on the training bags; ties go to the smallest C, then gamma.
    n_pairs : int, default=1
        Closest pairs to take from each bag. An instance in several of them is kept once.
    prototypes_from : {"all", "positive"}, default="all"
        The bags that give prototypes. "positive" needs exactly two classes.
    two_instance_bags : {"both", "one"}, default="both"
        What a bag of two instances gives: both, or only the one nearer to the mean instance
        of its class. The paper proposes keeping one, but gives no rule.
    instance_scaling : {None, "range", "standard"}, default=None
        How to scale the features of instances before anything else.
    embedding_scaling : {"range", "standard", "median", None}, default="range"
        How to scale the distances: each to [0, 1], each to zero mean and unit variance, or
        all by the median distance between embedded bags. None is the method as printed.
    class_weight : dict, "balanced" or None, default=None
        Each class's weight, in the SVM's cost and in the search's score.
    max_prototypes : int or None, default=None
        Keep at most this many prototypes, drawn at random.
    classifier : scikit-learn classifier or None, default=None
        Fitted on the scaled embedding in place of the SVM; C and gamma are then unused. It sees
        the classes as numbers from 0, and the positive one of two as 1.
    n_jobs : int or None, default=None
        Threads for selection, embedding and search, each with one BLAS thread. -1 is all cores.
    verbose : bool, default=False
        Show progress bars.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds and the draw of prototypes.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
    prototype_indices_ : array of shape (n_prototypes, 2)
        The training bag of each prototype, and its position in that bag.
    C_, gamma_ : float
        The values chosen; absent if `classifier` is given.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    The paper mentions no scaling, and fails without one. The default was picked after seeing
    results on the paper's data sets. With `n_pairs=1`, a bag of one instance gives it twice.

    `explain` adds each instance in turn to an average negative bag (the mean embedding of the
    training bags of the other classes), and returns the decision value that results.

    Examples
    --------
    >>> from mil import MILPIS
    >>> from mil.datasets import load
    >>> data = load("musk1")
    >>> model = MILPIS(random_state=0).fit(data.bags, data.y)
    >>> model.transform(data.bags).shape
    (92, 184)
    """

    def __init__(
        self,
        *,
        C: Grid = PAPER_GRID,
        gamma: Grid = PAPER_GRID,
        n_pairs: int = 1,
        prototypes_from: str = "all",
        two_instance_bags: str = "both",
        instance_scaling: str | None = None,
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
        self.n_pairs = n_pairs
        self.prototypes_from = prototypes_from
        self.two_instance_bags = two_instance_bags
        self.instance_scaling = instance_scaling
        self.embedding_scaling = embedding_scaling
        self.class_weight = class_weight
        self.max_prototypes = max_prototypes
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("n_pairs", self.n_pairs)
        check_choice("prototypes_from", self.prototypes_from, ("all", "positive"))
        check_choice("two_instance_bags", self.two_instance_bags, ("both", "one"))
        if self.prototypes_from == "positive" and len(self.classes_) > 2:
            raise ValueError(
                f'prototypes_from="positive" needs two classes, but y has {len(self.classes_)}. '
                'Use prototypes_from="all".'
            )
        super()._fit(bags, y)

    def _treats_classes_alike(self) -> bool:
        return self.prototypes_from == "all"

    def _expected_prototypes(self, bags: PackedBags) -> int:
        return len(bags) * (2 if self.prototypes_from == "all" else 1)

    def _select(self, bags: PackedBags, codes: np.ndarray) -> None:
        rows = self._pair_rows(bags)
        if self.two_instance_bags == "one":
            _drop_outer_instance(rows, bags, codes)
        if self.prototypes_from == "positive":
            rows = rows[codes == 1]
        self._set_prototypes(bags, self._capped(rows[rows >= 0]))

    def _pair_rows(self, bags: PackedBags) -> np.ndarray:
        """The instances that each bag gives, one row per bag, padded with -1."""
        rows = _paired_rows(bags, self.n_pairs, self._map)
        if self.n_pairs == 1:
            rows[bags.sizes == 1, 1] = rows[bags.sizes == 1, 0]
        return rows


def closest_pairs(bags: Any, n_pairs: int = 1) -> list[np.ndarray]:
    """Choose each bag's closest pair of instances: Algorithm 1 of the MILPIS paper.

    Parameters
    ----------
    bags : sequence of arrays of shape (n_instances, n_features)
        Distances are Euclidean, in the features' own units.
    n_pairs : int, default=1
        Pairs to take from each bag. A small bag gives as many as it has.

    Returns
    -------
    list of arrays of int
        For each bag, the positions of the instances chosen, with the closest pair first. An
        instance in several pairs is listed once, and so is the only instance of a bag of one.
        Of equally close pairs, the one whose instances come first in the bag is chosen.

    Examples
    --------
    >>> from mil import closest_pairs
    >>> closest_pairs([[[0], [9], [1]], [[5]]])
    [array([0, 2]), array([0])]
    """
    check_count("n_pairs", n_pairs)
    packed = check_bags(bags, keep_float32=True)
    rows = _paired_rows(packed, n_pairs, lambda select, spans, _: list(map(select, spans)))
    return [row[row >= 0] - start for row, start in zip(rows, packed.offsets[:-1], strict=True)]


def _paired_rows(bags: PackedBags, n_pairs: int, run: Callable[..., list[Any]]) -> np.ndarray:
    """The distinct instances of each bag's closest pairs, one row per bag, padded with -1."""
    largest = int(bags.sizes.max())
    n_pairs = max(min(n_pairs, largest * (largest - 1) // 2), 1)

    def select(span: slice) -> np.ndarray:
        batch = bags.span(span)
        found = pairs.closest_pairs(batch.stacked, batch.offsets, n_pairs).reshape(len(batch), -1)
        return np.where(found < 0, -1, found + bags.offsets[span.start])

    rows = np.concatenate(run(select, bags.spans(), "Selecting"))
    for column in range(2, rows.shape[1]):
        rows[(rows[:, :column] == rows[:, [column]]).any(axis=1), column] = -1
    alone = bags.sizes == 1
    rows[alone, 0] = bags.offsets[:-1][alone]
    return rows


def _drop_outer_instance(rows: np.ndarray, bags: PackedBags, codes: np.ndarray) -> None:
    """In each bag of two, blank the instance that lies farther from its class's mean."""
    totals = np.zeros((codes.max() + 1, bags.n_features))
    for span, batch in bags.batches():
        np.add.at(totals, codes[span], batch.sum(batch.stacked))
    means = totals / np.bincount(codes, bags.sizes)[:, None]
    for bag in np.flatnonzero(bags.sizes == 2):
        first, second = np.square(bags.rows(rows[bag, :2]) - means[codes[bag]]).sum(axis=1)
        rows[bag, int(first <= second)] = -1
