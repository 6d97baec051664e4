"""miGraph: a set kernel in which a cluster of similar instances counts about as one."""

import numpy as np

from mil.baselines._set_kernel import SetKernelSVM
from mil.numerics.set_kernels import count_links


class MIGraph(SetKernelSVM):
    """miGraph (Zhou, Sun and Li, 2009): an SVM that treats each bag as a graph.

    Two instances of a bag are linked if they are more alike than the bag's average pair, and
    each is linked to itself. An instance's weight is one over its number of links. The weighted
    instances then enter the kernel of :class:`~mil.SetKernelSVM`.

    Parameters
    ----------
    C, gamma, instance_scaling : see :class:`~mil.SetKernelSVM`
    class_weight, pos_label : see :class:`~mil.MILPIS`
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    C_, gamma_, classes_ : see :class:`~mil.MILPIS`

    Notes
    -----
    The paper has two methods whose names differ only in case. This is miGraph, and not the
    one with a kernel on the graphs' edges. That likeness is measured by the SVM's own Gaussian
    kernel is this project's reading. The kernel is normalised as in Tax's MIL toolbox. Time and
    memory are as for :class:`~mil.SetKernelSVM`, and there is no `explain`.

    Examples
    --------
    >>> from mil import MIGraph
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> MIGraph(random_state=0).fit(bags[:30], y[:30]).score(bags[30:], y[30:])
    1.0
    """

    def _instance_weights(self, X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return 1 / count_links(X, coefficients)
