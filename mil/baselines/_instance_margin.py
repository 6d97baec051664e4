"""mi-SVM: the labels of the instances in positive bags are unknowns of the SVM."""

import numpy as np

from mil._packed import PackedBags
from mil.baselines._margin import MarginSVM, Solution
from mil.numerics.relabel import relabel
from mil.numerics.smo import solve


class InstanceMarginSVM(MarginSVM):
    """mi-SVM, which maximises the margin of instances (Andrews, Tsochantaridis and Hofmann, 2003).

    Every instance starts with its bag's label. An SVM is fitted on all of them, and those in
    positive bags take the sign of its output, but each such bag keeps its best instance
    positive. This repeats until no label changes.

    Parameters
    ----------
    C : float or sequence of float, default=(1, 10, 100)
        The cost of each point's margin violation.
    gamma : float or sequence of float, default=(0.125, 0.5, 2, 8)
        The Gaussian kernel's coefficient, for squared distances divided by their mean over the
        training instances. Sequences are searched by two-fold cross-validation on the training
        bags; ties go to the smallest C, then gamma.
    max_iter : int, default=50
        The most SVMs to fit for one binary problem.
    instance_scaling : {None, "range", "standard"}, default=None
        How to scale the features first. Set it if they are in different units.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    C_, gamma_ : float
        The values chosen.
    n_iter_ : int
        The SVMs fitted at those values, for the binary problem that took most.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    The grids are this project's, and the classes are not weighted. Memory grows with the square
    of the number of instances.

    `explain` returns the SVM's decision value for each instance. A bag's is their maximum.

    Examples
    --------
    >>> from mil import InstanceMarginSVM
    >>> from mil.datasets import load
    >>> data = load("musk1")
    >>> model = InstanceMarginSVM(random_state=0).fit(data.bags, data.y)
    >>> model.explain(data.bags)[0].shape
    (4,)
    """

    def _alternate(
        self, K: np.ndarray, bags: PackedBags, signs: np.ndarray, C: float, precision: int = 1
    ) -> Solution:
        labels = signs[bags.owners]
        beta, residual, n_iter = np.zeros(len(K)), labels.copy(), 0
        while True:
            # Scaling the whole problem up tightens the solver's fixed tolerance.
            beta, residual = beta * precision, residual * precision
            intercept = solve(K, labels, precision * C * np.abs(labels), beta, residual) / precision
            beta, residual = beta / precision, residual / precision
            n_iter += 1
            scores = labels - residual + intercept
            positive = scores > 0
            positive[bags.argmax(scores)] = True
            revised = np.where(positive, signs[bags.owners], -1.0)
            converged = np.array_equal(revised, labels)
            if converged or n_iter == self.max_iter:
                return Solution(beta, intercept, n_iter, converged)
            relabel(K, labels, revised, C, beta, residual)
            labels = revised
