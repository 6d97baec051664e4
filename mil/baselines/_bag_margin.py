"""MI-SVM: one witness stands for each positive bag."""

import numpy as np

from mil._packed import PackedBags
from mil.baselines._margin import MarginSVM, Solution
from mil.numerics.bag_slack import solve_bags
from mil.numerics.smo import TOLERANCE

_LEAD = 1e-4


class BagMarginSVM(MarginSVM):
    """MI-SVM, which maximises the margin of bags (Andrews, Tsochantaridis and Hofmann, 2003).

    An SVM separates one witness of each positive bag from all instances of the negative bags.
    Each bag has one slack, so a negative bag pays only for its worst instance. The first witness
    is the bag's mean, and each later one is the instance that the last SVM scored highest. This
    repeats until no witness changes.

    Parameters
    ----------
    C : float or sequence of float, default=(1, 10, 100)
        The cost of each bag's margin violation.
    gamma, max_iter, instance_scaling : see :class:`~mil.InstanceMarginSVM`
    pos_label, random_state : see :class:`~mil.InstanceMarginSVM`

    Attributes
    ----------
    C_, gamma_, n_iter_, classes_ : see :class:`~mil.InstanceMarginSVM`

    Notes
    -----
    The grids are this project's. The classes are not weighted. A witness gives way only to an
    instance that beats it by 0.0001, so that ties cannot cycle. Memory grows with the square of
    the number of instances.

    `explain` returns the SVM's decision value for each instance. A bag's is their maximum.

    Examples
    --------
    >>> from mil import BagMarginSVM
    >>> from mil.datasets import load
    >>> data = load("musk1")
    >>> model = BagMarginSVM(random_state=0).fit(data.bags, data.y)
    >>> model.explain(data.bags)[0].shape
    (4,)
    """

    _version = 2

    def _candidates(self, bags: PackedBags) -> np.ndarray:
        means = bags.mean(bags.stacked)
        return np.vstack([bags.stacked, means])

    def _alternate(
        self, K: np.ndarray, bags: PackedBags, signs: np.ndarray, C: float, precision: int = 1
    ) -> Solution:
        positive = np.flatnonzero(signs > 0)
        starts, stops = bags.offsets[:-1].copy(), bags.offsets[1:].copy()
        witnesses = bags.n_instances + positive  # the bags' means
        labels = np.concatenate([signs[bags.owners], signs])
        beta, residual, n_iter = np.zeros(len(K)), labels.copy(), 0
        while True:
            starts[positive], stops[positive] = witnesses, witnesses + 1
            intercept = solve_bags(
                K, starts, stops, signs, C, TOLERANCE / precision, beta, residual
            )
            n_iter += 1
            scores = labels - residual
            scores[witnesses] += _LEAD
            revised = bags.argmax(scores[: bags.n_instances])[positive]
            changed = revised != witnesses
            if not changed.any() or n_iter == self.max_iter:
                return Solution(beta, intercept, n_iter, not changed.any())
            # A warm start: each new witness takes over the last one's multiplier.
            for old, new in zip(witnesses[changed], revised[changed], strict=True):
                residual += beta[old] * np.subtract(K[old], K[new], dtype=float)
                beta[new], beta[old] = beta[old], 0.0
            witnesses = revised
