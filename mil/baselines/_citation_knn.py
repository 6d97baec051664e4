"""Citation-kNN: a bag's nearest neighbours vote, and so do the bags that have it as theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mil._base import BagClassifier, BagModel, BagRegressor
from mil._packed import BATCH_VALUES, PackedBags
from mil._parameters import check_grid
from mil._resources import require_memory
from mil._search import Split, one_against_rest
from mil.numerics.distances import TILE_ROWS, Points


def _nearest(bags: PackedBags, points: Points, offsets: np.ndarray) -> np.ndarray:
    """The least squared distance from each of `bags` to each bag of `points`."""
    squared = np.minimum.reduceat(points.to_bags(bags.stacked, bags.owners), offsets[:-1], axis=1)
    # Dropping the last digits keeps equal distances equal, whatever BLAS rounded.
    mantissa, exponent = np.frexp(squared)
    return np.ldexp(np.rint(mantissa * 2**26), exponent - 26)


def _nearest_within(bags: PackedBags) -> np.ndarray:
    """`_nearest` between all bags, from one triangle."""
    squared = np.empty((len(bags), len(bags)))
    for span, batch in bags.batches(TILE_ROWS):
        later = bags.span(slice(span.start, len(bags)))
        squared[span.start :, span] = _nearest(later, Points(batch.stacked), batch.offsets)
        squared[span, span.start :] = squared[span.start :, span].T
    return squared


def _radii(within: np.ndarray, n_citers: np.ndarray | int) -> np.ndarray:
    """Each bag's distance to its `n_citers`-th nearest other bag, or else to its farthest."""
    return np.sort(within, axis=1).T[np.minimum(n_citers, len(within) - 1)]


def _ranks(squared: np.ndarray) -> np.ndarray:
    """Each entry's place in its row, from 0; ties go to the first."""
    return squared.argsort(axis=1, kind="stable").argsort(axis=1)


def _vote(references: np.ndarray, citers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    votes = references.astype(float) + citers
    return votes @ targets / votes.sum(axis=1, keepdims=True)


class CitationModel(BagModel):
    """The mean target of a bag's references and citers."""

    def __init__(
        self,
        *,
        n_references: int | Sequence[int] = (2, 4, 6, 8),
        n_citers: int | Sequence[int] = (2, 4, 6, 8, 10),
        instance_scaling: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_references = n_references
        self.n_citers = n_citers
        self.instance_scaling = instance_scaling
        self.random_state = random_state

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """What each training bag votes for, with one column per output."""
        raise NotImplementedError

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        names = ("n_references", "n_citers")
        grid = {name: check_grid(name, getattr(self, name), whole=True) for name in names}
        require_memory(
            24 * len(bags) ** 2 + 24 * bags.n_instances * bags.n_features,
            f"{type(self).__name__} on {len(bags):,} bags",
            "Use fewer bags, or ELM-MIL.",
        )
        bags, self._targets = self._scale_instances(bags, self.instance_scaling), self._encode(y)
        with self._phase("embed"):
            within = _nearest_within(bags)
            self._points, self._offsets = Points(bags.stacked.copy()), bags.offsets

        def score(splits: list[Split]) -> np.ndarray:
            scores = np.zeros([len(values) for values in grid.values()])
            for train, held in splits:
                squared = within[np.ix_(held, train)]
                ranks = _ranks(squared)
                radii = _radii(within[np.ix_(train, train)], grid["n_citers"])
                for r, c in np.ndindex(scores.shape):
                    references = ranks < grid["n_references"][r]
                    outputs = _vote(references, squared <= radii[c], self._targets[train])
                    scores[r, c] += self._validation_score(outputs, y[held])
            return scores

        chosen = self._tune(grid, y, score)
        self._n_references = chosen["n_references"]
        self._radii = _radii(within, chosen["n_citers"]).copy()  # a view would keep the matrix

    def _batch_rows(self) -> int:
        return max(min(BATCH_VALUES // self.n_features_in_, 2**24 // len(self._points.T)), 1)

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        squared = _nearest(bags, self._points, self._offsets)
        return _vote(_ranks(squared) < self._n_references, squared <= self._radii, self._targets)


class CitationKNN(CitationModel, BagClassifier):
    """Citation-kNN (Wang and Zucker, 2000).

    Two bags are as far apart as their closest instances. A new bag's references are its
    nearest training bags, and its citers are the training bags that would count it among their
    own nearest. Each reference and each citer has one vote, so a bag that is both has two.

    Parameters
    ----------
    n_references : int or sequence of int, default=(2, 4, 6, 8)
        How many of a bag's nearest training bags vote.
    n_citers : int or sequence of int, default=(2, 4, 6, 8, 10)
        A training bag cites any bag that is no farther than its `n_citers`-th nearest other
        training bag. Sequences are searched by two-fold cross-validation on the training bags;
        ties go to the smallest `n_references`, then `n_citers`.
    instance_scaling : {None, "range", "standard"}, default=None
        How to scale the features first. Set it if they are in different units.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    n_references_, n_citers_ : int
        The values chosen.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    A decision value is the votes for a class less those against, as a share of all votes. That
    a tied vote is negative is this project's reading, and the grids are its own. Equally distant
    references are taken in training order. Bags vote as wholes, so there is no `explain`.

    Examples
    --------
    >>> from mil import CitationKNN
    >>> bags = [[[0.0], [9.0]], [[1.0]], [[4.0], [20.0]], [[5.0]]]
    >>> model = CitationKNN(n_references=1, n_citers=1).fit(bags, ["a", "a", "b", "b"])
    >>> model.predict([[[4.4], [30.0]]]).tolist()
    ['b']
    """

    def __init__(
        self,
        *,
        n_references: int | Sequence[int] = (2, 4, 6, 8),
        n_citers: int | Sequence[int] = (2, 4, 6, 8, 10),
        instance_scaling: str | None = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_references=n_references,
            n_citers=n_citers,
            instance_scaling=instance_scaling,
            random_state=random_state,
        )
        self.pos_label = pos_label

    def _encode(self, y: np.ndarray) -> np.ndarray:
        return one_against_rest(y).T


class CitationKNNRegressor(CitationModel, BagRegressor):
    """Citation-kNN for real labels: the mean label of a bag's references and citers.

    See `CitationKNN` for who they are. A bag that is both counts twice.

    Parameters
    ----------
    n_references, n_citers, instance_scaling, random_state : see :class:`~mil.CitationKNN`

    Attributes
    ----------
    n_references_, n_citers_ : int
        The values chosen.

    Notes
    -----
    The plain mean is this project's reading of Amar, Dooly, Goldman and Zhang (2001).

    Examples
    --------
    >>> from mil import CitationKNNRegressor
    >>> bags = [[[0.0], [9.0]], [[1.0]], [[4.0], [20.0]], [[5.0]]]
    >>> model = CitationKNNRegressor(n_references=1, n_citers=1).fit(bags, [0, 1, 3, 6])
    >>> model.predict([[[4.4], [30.0]]]).tolist()
    [4.0]
    """

    def _encode(self, y: np.ndarray) -> np.ndarray:
        return y[:, None].copy()
