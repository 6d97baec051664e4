"""Fitted trees as arrays of our own, since scikit-learn's change their layout between releases."""

import weakref
from importlib import import_module
from typing import Any, Self

import numpy as np

from mil._saving import scikit_learn_release
from mil.numerics._jit import compiled


@compiled
def _descend(
    X: np.ndarray, feature: np.ndarray, right: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    leaves = np.empty(len(X), np.uint32)
    for i in range(len(X)):
        node, row = np.uint64(0), X[i]  # unsigned, so that no index is checked for a sign
        while right[node]:
            if row[feature[node]] <= thresholds[node]:
                node += np.uint64(1)
                continue
            node = np.uint64(right[node])
        leaves[i] = feature[node]
    return leaves


@compiled
def _depth_first(feature: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each node in that order: its old number, its feature and its right child."""
    nodes, waiting = np.zeros((3, len(left)), np.uint32), [(0, -1)]
    for new in range(len(left)):
        old, parent = waiting.pop()
        nodes[0, new], nodes[1, new] = old, max(feature[old], 0)
        if parent >= 0:
            nodes[2, parent] = new
        if left[old] >= 0:
            waiting.append((right[old], new))
            waiting.append((left[old], -1))
    return nodes


class Tree:
    """A copy of a scikit-learn model's `tree_`, for rows in single precision without gaps.

    A node's left child is the next node. At a leaf, `right` is 0 and `feature` a row of `values`.
    """

    def __init__(self, tree: Any) -> None:
        self._set(tree.feature, tree.children_left, tree.children_right, tree.threshold, tree.value)

    def _set(self, feature: Any, left: Any, right: Any, thresholds: Any, values: Any) -> None:
        order, self.feature, self.right = _depth_first(feature, left, right)
        is_leaf = self.right == 0
        self.thresholds = thresholds[order]
        self.values = values.reshape(len(values), -1)[order[is_leaf]]
        self.feature[is_leaf] = np.arange(len(self.values))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "node_count" in state:  # it was pickled as one of scikit-learn 1.9's
            fields = ("feature", "left_child", "right_child", "threshold")
            feature, left, right, thresholds = (state["nodes"][name] for name in fields)
            self._set(feature, left, right, thresholds, state["values"])
        else:
            vars(self).update(state)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """The leaf that each row falls into, numbered from 0."""
        return _descend(X, self.feature, self.right, self.thresholds)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The values of those leaves, of shape (n_rows, n_outputs)."""
        return self.values.take(self.leaves(X), axis=0)


class HoldsOldTrees:
    """Lets `pickle.load` open what earlier releases saved with scikit-learn 1.9's trees inside.

    From 1.10 on, the class that those pickles name refuses them. Pickle creates an object, reads
    what it holds, and then sets its state. For just that time, the name gives our `Tree` instead.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        if not args and not kwargs and scikit_learn_release() >= (1, 10):
            module: Any = import_module("sklearn.tree._tree")
            theirs = import_module("sklearn.tree._classes").Tree
            module.Tree = lambda *sizes: Tree.__new__(Tree) if len(sizes) == 3 else theirs(*sizes)
            # This also runs if the file is damaged, and the object is dropped half read.
            vars(self)["_restore"] = weakref.finalize(self, setattr, module, "Tree", theirs)
        return self

    def _stop_reading_trees(self) -> None:
        """Call this in `__setstate__`, and in an `__init__` that needs no arguments."""
        if restore := vars(self).pop("_restore", None):
            restore()
