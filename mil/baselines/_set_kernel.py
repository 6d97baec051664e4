"""The normalised set kernel: an SVM on the summed similarities of two bags' instances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.svm import SVC

from mil._base import BagClassifier
from mil._packed import BATCH_VALUES, PackedBags
from mil._parameters import check_grid
from mil._resources import require_memory
from mil._search import Split, one_against_rest
from mil.ismil._heads import LinearHead, weight_correct
from mil.numerics.set_kernels import WeightedBags, set_kernels, unit_weights
from mil.numerics.smo import svm_path


class SetKernelSVM(BagClassifier):
    """An SVM with the normalised set kernel (Gärtner, Flach, Kowalczyk and Smola, 2002).

    `S(A, B)` sums a Gaussian kernel over every pair of an instance of bag `A` and one of bag `B`.
    The SVM's kernel is `S(A, B) / sqrt(S(A, A) S(B, B))`, so a large bag counts as a small one
    does. The method is also known as MI-Kernel and NSK.

    Parameters
    ----------
    C : float or sequence of float, default=(1, 10, 100, 1000)
        The SVM's cost. A sequence is searched as in MILPIS.
    gamma : float or sequence of float, default=(0.5, 2, 8)
        The Gaussian kernel's coefficient, in units of one over the mean squared distance
        between training instances. A sequence is searched together with `C`.
    instance_scaling : {"standard", "range", None}, default="standard"
        How to scale the features first.
    class_weight, pos_label : see :class:`~mil.MILPIS`
    random_state : int, RandomState or None, default=None
        Seeds the inner folds.

    Attributes
    ----------
    C_, gamma_, classes_ : see :class:`~mil.MILPIS`

    See Also
    --------
    MIGraph : The same, with less weight on instances that resemble others in their bag.

    Notes
    -----
    Every instance counts equally, so the method suits bags that differ as a whole, and can miss
    a rare witness. It has no `explain`. The time to fit grows with the square of the number of
    instances, and the memory with the square of the number of bags. The model keeps the
    instances of its support bags.

    Examples
    --------
    >>> from mil import SetKernelSVM
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> SetKernelSVM(random_state=0).fit(bags[:30], y[:30]).score(bags[30:], y[30:])
    1.0
    """

    def __init__(
        self,
        *,
        C: float | Sequence[float] = (1.0, 10.0, 100.0, 1000.0),
        gamma: float | Sequence[float] = (0.5, 2.0, 8.0),
        instance_scaling: str | None = "standard",
        class_weight: Any = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.instance_scaling = instance_scaling
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.random_state = random_state

    def _instance_weights(self, X: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The weights of one bag's instances, with one row per coefficient of the kernel."""
        return np.ones((len(coefficients), len(X)))

    def _weighted(self, bags: PackedBags, coefficients: np.ndarray) -> WeightedBags:
        weights = [
            unit_weights(X, self._instance_weights(X, coefficients), coefficients)
            for X in bags.split(bags.stacked)
        ]
        return WeightedBags(bags.stacked, bags.owners, np.hstack(weights))

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        Cs, gammas = check_grid("C", self.C), check_grid("gamma", self.gamma)
        require_memory(
            8 * (len(gammas) + 2) * len(bags) ** 2,
            f"{type(self).__name__} on {len(bags):,} bags",
            "Search fewer values of gamma, or use AutoMILClassifier.",
        )
        with self._phase("embed"):
            bags = self._scale_instances(bags, self.instance_scaling)
            mean_squared_distance = 2 * (bags.stacked - bags.stacked[0]).var(axis=0).sum()
            coefficients = gammas / (mean_squared_distance or 1.0)
            weighted = self._weighted(bags, coefficients)
            kernels = set_kernels(weighted, weighted, coefficients)
        signs, weights = one_against_rest(y), self._class_weights[y]

        def validate(K: np.ndarray, train: np.ndarray, held: np.ndarray) -> np.ndarray:
            inner = K[np.ix_(train, train)].astype(np.float32)
            problems = np.ascontiguousarray(signs[:, train])
            betas, intercepts = svm_path(inner, problems, weights[train], Cs)
            decisions = np.tensordot(K[np.ix_(held, train)], betas, (1, 2)) + intercepts
            return weight_correct(decisions, y[held], weights[held])

        def score(splits: list[Split]) -> np.ndarray:
            return np.column_stack([sum(validate(K, *split) for split in splits) for K in kernels])

        chosen = self._tune({"C": Cs, "gamma": gammas}, y, score)
        g = int(np.searchsorted(gammas, chosen["gamma"]))
        with self._phase("classify"):
            coef, intercept = np.zeros(signs.shape), np.empty(len(signs))
            for p, problem in enumerate(signs):
                # Solved closely, so that rounding in the kernel does not show in the scores.
                svm = SVC(C=chosen["C"], kernel="precomputed", tol=1e-6)
                svm.fit(kernels[g], problem, sample_weight=weights)
                coef[p, svm.support_], intercept[p] = svm.dual_coef_[0], svm.intercept_[0]
        support = np.abs(coef).sum(axis=0) > 0
        rows, owners = support[bags.owners], bags.take(np.flatnonzero(support)).owners
        self._support = WeightedBags(bags.stacked[rows], owners, weighted.weights[[g]][:, rows])
        self._coefficients = coefficients[[g]]
        self._head = LinearHead(coef[:, support], intercept)

    def _treats_classes_alike(self) -> bool:
        return True

    def _batch_rows(self) -> int:
        return max(BATCH_VALUES // max(self._head.coef.shape[1], self.n_features_in_), 1)

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        weighted = self._weighted(bags, self._coefficients)
        return self._head.outputs(set_kernels(weighted, self._support, self._coefficients)[0])
