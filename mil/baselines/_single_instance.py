"""The baseline that ignores bags while it learns: every instance takes its bag's label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from mil._base import BagClassifier, ExplainMixin
from mil._packed import PackedBags
from mil._parameters import check_grid
from mil._search import Split, one_against_rest
from mil._trees import HoldsOldTrees, Tree
from mil._wrapping import EstimatorHead, check_classifier, seeded_copy

_LARGEST = 3e38  # in single precision


class SingleInstanceClassifier(HoldsOldTrees, ExplainMixin, BagClassifier):
    """Any scikit-learn classifier, fitted on instances that carry their bags' labels.

    A bag's score is the highest of its instances' scores. The default classifier is an entropy
    tree, which stands in for C4.5.

    Parameters
    ----------
    classifier : scikit-learn classifier or None, default=None
        Copied and fitted as it is, once for two classes and else once a class. None is the tree.
    max_depth : int or sequence of int, default=(1, 2, 4, 8, 16)
        The depth of the default tree; unused if `classifier` is given. A sequence is searched
        by two-fold cross-validation on the training bags; ties go to the smallest.
    instance_scaling : {None, "range", "standard"}, default=None
        How to scale the features first. A tree needs no scaling.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the inner folds, and the classifier where it has no seed of its own.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted copies, whose classes are 0 and 1.
    max_depth_ : int
        The depth chosen; absent if `classifier` is given.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    The tree is not C4.5. It splits by information gain where C4.5 uses the gain ratio, and its
    searched depth replaces C4.5's pruning. Its leaves hold at least two instances.

    `explain` returns the classifier's `decision_function`. Failing that, it returns the
    positive class's probability less the other's, and failing that, the prediction as ±1.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from mil import SingleInstanceClassifier
    >>> bags = [[[0.0], [1.0]], [[0.5]], [[0.0], [8.0]], [[9.0]]]
    >>> model = SingleInstanceClassifier(classifier=GaussianNB()).fit(bags, [0, 0, 1, 1])
    >>> model.predict([[[0.4]], [[0.4], [7.0]]]).tolist()
    [0, 1]
    """

    _convex = False

    def __init__(
        self,
        *,
        classifier: Any = None,
        max_depth: int | Sequence[int] = (1, 2, 4, 8, 16),
        instance_scaling: str | None = None,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.classifier = classifier
        self.max_depth = max_depth
        self.instance_scaling = instance_scaling
        self.pos_label = pos_label
        self.random_state = random_state
        self._stop_reading_trees()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._stop_reading_trees()
        super().__setstate__(state)
        for fitted in getattr(self, "estimators_", ()):
            for tree in np.ravel(getattr(fitted, "estimators_", [fitted])):
                if isinstance(getattr(tree, "tree_", None), Tree):
                    tree.is_categorical_ = None  # scikit-learn 1.10 asks for it

    def _holds_estimators(self) -> bool:
        return True

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        depths = check_grid("max_depth", self.max_depth, whole=True)
        check_classifier(self.classifier)
        bags, signs = self._scale_instances(bags, self.instance_scaling), one_against_rest(y)
        if self.classifier is None and (huge := np.abs(bags.stacked) > _LARGEST).any():
            column = huge.any(axis=0).argmax()
            raise ValueError(
                f"Feature {getattr(self, 'feature_names_in_', range(column + 1))[column]!r} has "
                "values too large for a tree, which works in single precision. Rescale it."
            )

        def score(splits: list[Split]) -> np.ndarray:
            n_correct = np.zeros(len(depths))
            for train, held in splits:
                trees = self._fit_copies(_tree(depths[-1]), bags.take(train), signs[:, train])
                new = bags.take(held)
                outputs = np.stack([_cut_at(tree, new.stacked, depths) for tree in trees], axis=2)
                n_correct += self._validation_score(new.maximum(outputs), y[held])
            return n_correct

        classifier = self.classifier
        if classifier is None:
            classifier = _tree(**self._tune({"max_depth": depths}, y, score))
        with self._phase("classify"):
            self.estimators_ = self._fit_copies(classifier, bags, signs)

    def _fit_copies(self, classifier: Any, bags: PackedBags, signs: np.ndarray) -> list[Any]:
        # Each gets its own instances, since a classifier may write to them.
        return [
            seeded_copy(classifier, self._seed).fit(bags.stacked.copy(), labels[bags.owners])
            for labels in (signs > 0).astype(int)
        ]

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        limit = _LARGEST if self.classifier is None else np.inf  # a tree only compares
        X = bags.stacked
        return np.hstack(
            [EstimatorHead(e).outputs(X.clip(-limit, limit)) for e in self.estimators_]
        )


def _tree(max_depth: int) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, max_depth=max_depth)


def _cut_at(tree: DecisionTreeClassifier, X: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Each instance's score if the tree ended at each depth, so that one tree serves for all."""
    paths = tree.decision_path(X)
    nodes = paths.indices[np.minimum(paths.indptr[:-1, None] + depths, paths.indptr[1:, None] - 1)]
    shares = tree.tree_.value[:, 0]
    return (shares[:, 1] - shares[:, 0])[nodes]
