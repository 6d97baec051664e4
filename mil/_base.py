"""What every classifier and regressor shares. Subclasses hold the mathematics."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from mil._checks import (
    check_class_weight,
    check_classes,
    check_groups,
    check_labels,
    check_same_order,
    check_targets,
    is_text,
)
from mil._direction import fit_in_better_direction
from mil._estimator import BagEstimator
from mil._packed import PackedBags, Scaling
from mil._parameters import check_choice
from mil._positive import positive_class
from mil._search import Search, Split, class_splits, plain_splits, winning_class
from mil._warn import warn
from mil.numerics._jit import interruptible

# Predictions that span less than this share of the labels' range count as one value.
_NEGLIGIBLE = 1e-4
_CONSTANT_REMEDY = (
    "look for outlying instances and for instances that many bags share, scale the features, "
    "or try another method."
)


class BagModel(BagEstimator):
    """A classifier or regressor of bags.

    A subclass gives `_fit`, and either `_instance_outputs`, if a bag's output is the maximum
    over its instances, or `_outputs`. Both return one column per binary problem.
    """

    # Raise this when the method's results change: it is part of each stored result's key.
    _version: ClassVar[int] = 1
    # False for a non-convex search, where rounding may lead to another local optimum.
    _convex: ClassVar[bool] = True
    _search_rule: ClassVar[type[Search]] = Search
    # Each training bag's group as a number from 0, or None if every bag stands alone.
    _groups: np.ndarray | None = None

    # As with scikit-learn's group splitters, routed groups arrive without being requested.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        """Learn from checked bags; a classifier's `y` holds positions in `_coded_classes`."""
        raise NotImplementedError

    def _instance_outputs(self, bags: PackedBags) -> np.ndarray:
        raise NotImplementedError

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return bags.maximum(self._instance_outputs(bags))

    def _check_and_fit(self, X: Any, y: Any, groups: Any, **extra: Any) -> Self:
        """The body of `fit`. `extra` holds the arguments that only some `_fit` take."""
        raise NotImplementedError

    def _run_fit(self, bags: PackedBags, y: np.ndarray, groups: Any = None, **extra: Any) -> None:
        self._groups = check_groups(groups, len(bags))
        state = getattr(self, "random_state", 0)
        try:
            self._seed = int(check_random_state(state).randint(2**31 - 1))
        except ValueError:
            raise ValueError(
                "random_state must be None, a whole number from 0 to 2**32 - 1 or a "
                f"numpy.random.RandomState; got {state!r}."
            ) from None
        self._seconds: dict[str, float] = {}
        self._search: Search | None = None
        self._scaling: Scaling | None = None
        self._fit(bags, y, **extra)

    def _rng(self, stream: int = 0) -> np.random.Generator:
        """A random stream that is the same whether or not a search drew from the others."""
        return np.random.default_rng([self._seed, stream])

    def _scale_instances(self, bags: PackedBags, kind: str | None) -> PackedBags:
        """Learn a scaling from the training bags; later bags get it before any hook sees them."""
        check_choice("instance_scaling", kind, (None, "range", "standard"))
        self._scaling = None if kind is None else bags.fit_scaling(kind)
        return bags.scaled(self._scaling)

    @contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        """Charge this thread's processor time to a phase of the fit."""
        start = time.thread_time()
        yield
        self._seconds[name] = self._seconds.get(name, 0.0) + time.thread_time() - start

    def _inner_splits(self, y: np.ndarray) -> list[Split]:
        raise NotImplementedError

    def _validation_score(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The score that `Search` takes, of outputs of shape (n_bags, ..., n_problems)."""
        raise NotImplementedError

    def _tune(
        self,
        grid: dict[str, np.ndarray],
        y: np.ndarray,
        score: Callable[[list[Split]], np.ndarray],
    ) -> dict[str, Any]:
        """Pick a point of `grid`, whose keys are parameter names, by two-fold cross-validation.

        `score(splits)` sums the validation scores of `Search` over the folds. The values chosen
        are also kept as attributes, such as `C_`. A grid of one point is not searched.
        """
        chosen = {name: values[0].item() for name, values in grid.items()}
        if any(len(values) > 1 for values in grid.values()):
            with self._phase("search"):
                scores = score(self._inner_splits(y))
            one_bag = max(-scores.max() / len(y), 1e-300) if y.dtype.kind == "f" else 1.0
            self._search = self._search_rule(grid, scores, one_bag)
            chosen = self._search.best
        for name, value in chosen.items():
            setattr(self, f"{name}_", value)
        return chosen

    def _batch_rows(self) -> int | None:
        """The most instances to predict at once; None bounds only the size of the input."""
        return None

    def _in_batches(self, X: Any, function: Callable[[PackedBags], Any]) -> list[Any]:
        bags = self._check_new_bags(X).scaled(self._scaling)
        with interruptible():
            return [function(batch) for _, batch in bags.batches(self._batch_rows())]

    def _all_outputs(self, X: Any) -> np.ndarray:
        return np.concatenate(self._in_batches(X, self._outputs), dtype=float)

    def _training_outputs(self, bags: PackedBags, order: np.ndarray) -> Iterator[np.ndarray]:
        """The outputs of the bags in `order`, in doubling runs, so that a check can stop early."""
        start = 0
        while start < len(order):
            stop = 2 * start + 2
            yield self._all_outputs(bags.take(order[start:stop]))
            start = stop


class BagClassifier(ClassifierMixin, BagModel):
    """A classifier of bags, one against the rest for more than two classes.

    Of two classes, subclasses always see the positive one as 1, and their outputs rise with it.
    Only the public methods turn that into the order of `classes_`.
    """

    # For subclasses that do not take these parameters, and for models pickled without them.
    pos_label: Any = None
    class_weight: Any = None
    # The position of the positive class in `classes_`, if there is one.
    _positive: int | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled bags.

        Parameters
        ----------
        X : sequence of arrays of shape (n_instances, n_features)
            The training bags.
        y : array of shape (n_bags,)
            One class per bag. Of two classes, the positive one is `pos_label`, or else the larger
            number, or the second of a plain pair such as no and yes. For any other names it is
            found from the bags. `pos_label_` shows it.
        groups : array of shape (n_bags,) or None, default=None
            What each bag belongs to, such as a patient. The bags of one group stay together in
            every split that `fit` makes.
        """
        return self._check_and_fit(X, y, groups)

    def _check_and_fit(self, X: Any, y: Any, groups: Any, **extra: Any) -> Self:
        with self._fitting(X, y=y, groups=groups, **extra) as bags:
            self.classes_, codes = check_classes(y, bags)
            positive = positive_class(self.classes_, self.pos_label)
            fit = partial(self._fit_towards, bags, codes, groups, extra)
            if positive is None and len(self.classes_) == 2:
                fit_in_better_direction(self, fit, bags, codes)
            else:
                fit(None if positive is None else self.classes_.tolist().index(positive))
            # Packed bags come from the fit of another model, which speaks for its members.
            if not isinstance(X, PackedBags):
                self._warn_if_constant(bags, 1 - codes if self._reversed else codes)
        return self

    def _fit_towards(
        self, bags: PackedBags, codes: np.ndarray, groups: Any, extra: Any, positive: int | None
    ) -> None:
        self._positive = positive
        codes = 1 - codes if self._reversed else codes
        self._class_weights = check_class_weight(self.class_weight, self._coded_classes, codes)
        self._run_fit(bags, codes, groups, **extra)

    def _training_fit(self, bags: PackedBags, is_positive: np.ndarray) -> float:
        """How well the model fits, at best 1: its balanced accuracy on the training bags."""
        is_right = (self._all_outputs(bags)[:, 0] > 0) == is_positive
        return float(is_right[is_positive].mean() + is_right[~is_positive].mean()) / 2

    @property
    def pos_label_(self) -> Any:
        """The positive class. It is None for more than two classes without `pos_label`."""
        if len(self.classes_) == 2:
            return self._coded_classes.tolist()[1]
        return None if self._positive is None else self.classes_.tolist()[self._positive]

    def decision_function(self, X: Any) -> np.ndarray:
        """Score bags: one value each, positive for `classes_[1]`, or else one value per class.

        This is scikit-learn's order, whatever `pos_label` is, so its scorers read it correctly.
        """
        decisions = self._oriented(self._all_outputs(X))
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    def predict(self, X: Any) -> np.ndarray:
        """Predict each bag's class."""
        return self._classes_of(self.decision_function(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of bags that are correctly classified, weighted by `sample_weight`."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        labels = check_labels(y, len(predicted))
        if is_text(labels) != is_text(predicted):
            raise ValueError(
                f"y has the label {labels.tolist()[0]!r}, but the classes are "
                f"{self.classes_.tolist()}. Pass labels of the same type as in fit."
            )
        return float(np.average(predicted == labels, weights=sample_weight))

    @property
    def _reversed(self) -> bool:
        return self._positive == 0 and len(self.classes_) == 2

    @property
    def _coded_classes(self) -> np.ndarray:
        """The class that each code in `_fit` stands for."""
        return self.classes_[::-1] if self._reversed else self.classes_

    def _oriented(self, values: np.ndarray) -> np.ndarray:
        """Outputs as decision values, or decision values as outputs."""
        return -values if self._reversed else values

    def _classes_of(self, decisions: np.ndarray) -> np.ndarray:
        outputs = self._oriented(decisions.reshape(len(decisions), -1))
        return self._coded_classes[winning_class(outputs)]

    def _treats_classes_alike(self) -> bool:
        """Whether the method learns as well with either of two classes as the positive one."""
        return False

    def _warn_if_positive_was_not_given(self) -> None:
        if len(self.classes_) > 2:
            return
        other, taken = self._coded_classes.tolist()
        if self.pos_label is None and positive_class(self.classes_) != taken:
            warn(
                f"These scores are evidence for {taken!r}, which {type(self).__name__} took as the "
                f"positive class. Fit with pos_label={taken!r} to confirm that its bags hold the "
                f"instances to look for, or with pos_label={other!r}."
            )

    def _warn_if_constant(self, bags: PackedBags, codes: np.ndarray) -> None:
        # The classes take turns, so a useful model shows two of them within a few bags.
        by_class = np.argsort(codes, kind="stable")
        rank_in_class = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
        order = by_class[np.argsort(rank_in_class, kind="stable")]
        predicted: set[int] = set()
        for outputs in self._training_outputs(bags, order):
            predicted.update(winning_class(outputs).tolist())
            if len(predicted) > 1:
                return
        if "class_weight" not in self.get_params(deep=False):
            remedy = "use a method that takes class_weight, or set a threshold of your own"
        elif self.class_weight is None:
            remedy = 'set class_weight="balanced"'
        else:
            remedy = "change class_weight, or set a threshold of your own"
        warn(
            f"{type(self).__name__} predicts {self._coded_classes.tolist()[predicted.pop()]!r} "
            f"for all {len(bags)} of its training bags. If a class is rare, {remedy}. "
            f"Otherwise {_CONSTANT_REMEDY}"
        )

    def _inner_splits(self, y: np.ndarray) -> list[Split]:
        return class_splits(y, self._coded_classes, self._seed, self._groups)

    def _validation_score(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.sum(np.moveaxis(winning_class(outputs), 0, -1) == y, axis=-1)


class BagRegressor(RegressorMixin, BagModel):
    """A model of one real number per bag."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled bags.

        Parameters
        ----------
        X : sequence of arrays of shape (n_instances, n_features)
            The training bags.
        y : array of shape (n_bags,)
            One real number per bag.
        groups : array of shape (n_bags,) or None, default=None
            What each bag belongs to, such as a patient. The bags of one group stay together in
            every split that `fit` makes.
        """
        return self._check_and_fit(X, y, groups)

    def _check_and_fit(self, X: Any, y: Any, groups: Any, **extra: Any) -> Self:
        with self._fitting(X, y=y, groups=groups, **extra) as bags:
            targets = check_targets(y, bags)
            self._run_fit(bags, targets, groups, **extra)
            if not isinstance(X, PackedBags):
                self._warn_if_constant(bags, targets)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict each bag's value."""
        return self._all_outputs(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, R², weighted by `sample_weight`."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        labels = check_labels(y, len(predicted)).astype(float)
        return float(r2_score(labels, predicted, sample_weight=sample_weight))

    def _warn_if_constant(self, bags: PackedBags, y: np.ndarray) -> None:
        if not np.ptp(y):
            return
        # The bags with the most extreme labels come first, from both ends in turn.
        rising = np.argsort(y)
        order = np.column_stack([rising, rising[::-1]]).ravel()[: len(y)]
        low, high = np.inf, -np.inf
        for outputs in self._training_outputs(bags, order):
            low, high = min(low, outputs[:, 0].min()), max(high, outputs[:, 0].max())
            if high - low > _NEGLIGIBLE * np.ptp(y):
                return
        warn(
            f"{type(self).__name__} predicts {low:.4g} for all {len(bags)} of its training bags. "
            f"To mend this, {_CONSTANT_REMEDY}"
        )

    def _inner_splits(self, y: np.ndarray) -> list[Split]:
        return plain_splits(len(y), self._seed, self._groups)

    def _validation_score(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -np.square(np.moveaxis(outputs[..., 0], 0, -1) - y).sum(axis=-1)


class ExplainMixin(BagModel):
    """Adds `explain` to a model that has `_instance_outputs`, or else its own `_evidence`."""

    def explain(self, bags: Any) -> list[np.ndarray]:
        """Score each instance; the class's notes give the rule.

        Returns
        -------
        list of arrays of shape (n_instances,)
            One array per bag. A higher score is more evidence for `pos_label_` or, if that is
            None, for the bag's predicted class. In regression it is evidence for a higher value.
        """
        scores = [scores for batch in self._in_batches(bags, self._explain) for scores in batch]
        if isinstance(self, BagClassifier):
            self._warn_if_positive_was_not_given()
        return scores

    def _explain(self, bags: PackedBags) -> list[np.ndarray]:
        problems = np.zeros(bags.n_instances, int)
        if isinstance(self, BagClassifier) and len(self.classes_) > 2:
            if self._positive is None:
                problems = self._outputs(bags).argmax(axis=1)[bags.owners]
            else:
                problems[:] = self._positive
        return bags.split(self._evidence(bags, problems).astype(float))

    def _evidence(self, bags: PackedBags, problems: np.ndarray) -> np.ndarray:
        """Each instance's score in the binary problem given for it."""
        return self._instance_outputs(bags)[np.arange(bags.n_instances), problems]
