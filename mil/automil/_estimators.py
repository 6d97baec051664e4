"""The classifier and the regressor: labels in, and calibrated answers out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from mil._base import BagClassifier, BagRegressor, ExplainMixin
from mil._checks import list_bags
from mil._copies import copy_groups
from mil._packed import PackedBags
from mil._parameters import check_jobs, check_number
from mil._profile import Profile
from mil._resources import require_memory, thread_map
from mil._search import one_against_rest
from mil._warn import warn
from mil.automil._blend import Blend
from mil.automil._columns import Columns, read_columns
from mil.automil._combine import calibrate, log_probabilities
from mil.automil._encoding import Encoding, learn_encoding
from mil.automil._task import Task


def _check_sample_weight(sample_weight: Any, n_bags: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_bags)
    weights = np.asarray(sample_weight)
    if weights.shape != (n_bags,) or weights.dtype.kind not in "fiub":
        raise ValueError(
            f"sample_weight must hold one number for each of the {n_bags} bags; got "
            f"{weights.dtype} values of shape {weights.shape}."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite, not negative, and not all 0.")
    return weights / weights.max()


class _AutoMIL(ExplainMixin):
    """What the two estimators share."""

    _version = 2
    _keeps_float32 = True
    # Rounding can change a tree's split, or which instances a witness view attends to.
    _convex = False

    # None in a model that was saved before they were kept.
    _profile: Profile | None = None
    _columns: Columns | None = None
    _encoding: Encoding | None = None

    n_jobs: int | None
    verbose: bool

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from labelled bags.

        Parameters
        ----------
        X : sequence of arrays or DataFrames of shape (n_instances, n_features)
            The training bags. They may have gaps, and DataFrames may have categories.
        y : array of shape (n_bags,)
            One label per bag.
        groups : array of shape (n_bags,) or None, default=None
            What each bag belongs to, such as a patient. A bag's held-out output then comes from
            models that have seen no label of its group. Copies of a bag always count as one group.
        sample_weight : array of shape (n_bags,) or None, default=None
            How much each bag counts. Only the ratios matter, and a bag of weight 0 is left out.
        """
        return self._check_and_fit(X, y, groups, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _pack_training_bags(self, X: Any) -> PackedBags:
        given = X if isinstance(X, PackedBags) else list_bags(X)
        self._columns, bags = read_columns(given)
        self._profile = None if given is bags else Profile(given, self._columns.unused)
        return bags

    def _pack_new_bags(self, X: Any, names: np.ndarray | None) -> PackedBags:
        if self._columns is None:
            return super()._pack_new_bags(X, names)
        given = X if isinstance(X, PackedBags) else list_bags(X)
        bags = self._columns.pack(given, self._dtype is np.float32, names)
        if self._profile is not None and given is not bags:
            self._profile.warn_if_unlike(given)
        return bags

    def _encoded(self, bags: PackedBags) -> PackedBags:
        return bags if self._encoding is None else self._encoding(bags)

    def _task(self, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Task:
        raise NotImplementedError

    def _finish(self, held_out: np.ndarray, task: Task, used: np.ndarray) -> None:
        """Learn from the held-out outputs of all bags, of which `task` has the `used` ones."""
        raise NotImplementedError

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any], title: str) -> list[Any]:
        return thread_map(function, items, self.n_jobs, title if self.verbose else None)

    def _fit(self, bags: PackedBags, y: np.ndarray, sample_weight: Any = None) -> None:
        check_jobs("n_jobs", self.n_jobs)
        weights = _check_sample_weight(sample_weight, len(bags))
        used, unused = np.flatnonzero(weights), np.flatnonzero(weights == 0)
        groups = used if self._groups is None else self._groups[used]
        groups = np.unique(groups, return_inverse=True)[1]
        if (with_copies := copy_groups(bags.take(used).arrays, groups)).any():
            groups = with_copies
        if not groups.any():
            raise ValueError(
                f"{type(self).__name__} tests itself on bags that it has left out, so it needs "
                "at least two bags of positive weight, from two groups if groups are given."
            )
        task = self._task(y[used], weights[used] / weights[used].mean(), groups)
        assert self._columns is not None
        self._encoding = learn_encoding(bags.take(used), list(self._columns.levels))
        bags = self._encoded(bags)
        require_memory(
            8.0
            * len(task)
            * (7 * task.n_columns + 12 * bags.n_features + 60 * len(task.targets.T)),
            f"{type(self).__name__} on {len(task):,} bags",
            "Fit it on a random part of the bags.",
        )
        self._blend = Blend(bags.take(used), task, self._seed, self._map)

        outputs = np.empty((len(self._blend.views), len(bags), task.targets.shape[1]))
        outputs[:, used] = self._blend.held_out
        if len(unused):
            outputs[:, unused] = self._blend.view_outputs(bags.take(unused))
        shown = outputs[..., 0] if outputs.shape[2] == 1 else outputs
        self.view_outputs_ = dict(zip(self._blend.views, shown, strict=True))
        self.view_weights_ = dict(zip(self._blend.views, self._blend.weights.tolist(), strict=True))
        held_out = self._blend.combine(outputs)
        held_out[used] = self._blend.held_out_sum
        self._finish(held_out, task, used)

    def _batch_rows(self) -> int:
        return self._blend.batch_rows

    def _blended(self, bags: PackedBags) -> np.ndarray:
        return self._blend.combine(self._blend.view_outputs(self._encoded(bags)))

    def _evidence(self, bags: PackedBags, problems: np.ndarray) -> np.ndarray:
        return self._blend.instance_scores(self._encoded(bags))[np.arange(len(problems)), problems]


class AutoMILClassifier(_AutoMIL, BagClassifier):
    """The classifier to try first: nothing to set, and calibrated probabilities.

    Nine views describe a bag in different ways, and each learns the label. They are weighted by
    how well they predict training bags that they have not seen. The same held-out outputs give
    the probabilities, and so the threshold.

    Parameters
    ----------
    class_weight : "balanced", dict or None, default=None
        Multiplies the odds of each class, which moves the threshold. With None, `predict` gives
        the most probable class. "balanced" aims at balanced accuracy, and suits a rare class.
    pos_label : label or None, default=None
        The class whose bags hold the witnesses. None leaves it to `fit`.
    n_jobs : int or None, default=None
        Threads for `fit`. -1 is all cores. The result does not depend on it.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, RandomState or None, default=None
        Seeds the landmarks, the trees and the inner folds.

    Attributes
    ----------
    view_weights_ : dict of str to float
        The weight of each view, or 0 if it has learnt nothing. They need not add up to 1.
    view_outputs_ : dict of str to array of shape (n_bags,) or (n_bags, n_classes)
        Each view's held-out output for each training bag. Its target is 1 for the positive class
        (or the column's class), and -1 otherwise.
    held_out_proba_ : array of shape (n_bags, n_classes)
        The probabilities that follow from those outputs. They were calibrated on the same bags,
        so report a score from cross-validation, and not from these.
    classes_ : array of shape (n_classes,)

    Notes
    -----
    Every feature is scaled, so units do not matter. Sparse bags are made dense. Time and memory
    grow in proportion to the data: the kernels compare each bag with at most 600 others, and
    the forests and witness views learn from at most 5,000 bags.

    Predicting warns of a column that is wholly unlike its training data: empty, with only new
    categories, or in other units.

    `decision_function` is the log-odds or, with more than two classes, the input of a softmax.
    `explain` averages the four views that score instances, each by how well it predicts bags.
    Its scores put instances in order, and are not probabilities.

    Examples
    --------
    >>> from mil import AutoMILClassifier
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(150, random_state=0)
    >>> model = AutoMILClassifier(random_state=0).fit(bags[:50], y[:50])
    >>> model.score(bags[50:], y[50:]) > 0.95
    True
    >>> model.predict_proba(bags[50:]).shape
    (100, 2)
    """

    def __init__(
        self,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        pos_label: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each bag's probability of each class, in the order of `classes_`."""
        return self._probabilities(self._all_outputs(X))

    def _training_fit(self, bags: PackedBags, is_positive: np.ndarray) -> float:
        # It fits its training bags either way. Only the views that look for witnesses differ.
        return 1 - self._blend.witness_loss

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(self._oriented(logits)))

    def _task(self, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Task:
        absent = np.delete(self._coded_classes, np.unique(y))
        if len(absent):
            raise ValueError(
                f"sample_weight is 0 for every bag of class {absent.tolist()[0]!r}. Give one of "
                "them a positive weight, or drop them."
            )
        n_groups = np.bincount(np.unique(np.c_[y, groups], axis=0)[:, 0])
        if lone := self._coded_classes[n_groups < 2].tolist():
            warn(
                f"Class {', '.join(map(repr, lone))} has a single "
                f"{'bag' if self._groups is None else 'group'} (copies count once), so it cannot "
                "be both learnt and tested inside fit, and the model may be poor. Add more of it."
            )
        return Task(one_against_rest(y).T, y, weights, groups)

    def _finish(self, held_out: np.ndarray, task: Task, used: np.ndarray) -> None:
        self._slope, intercepts = calibrate(held_out[used], task)
        balanced = self.class_weight == "balanced"  # by weight, and not by count
        odds = np.log(
            1 / np.bincount(task.strata, task.weights) if balanced else self._class_weights
        )
        self._intercepts = intercepts + (odds[1] - odds[0] if len(odds) == 2 else odds)
        self.held_out_proba_ = self._probabilities(self._slope * held_out + self._intercepts)

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return self._slope * self._blended(bags) + self._intercepts


class AutoMILRegressor(_AutoMIL, BagRegressor):
    """The regressor to try first: nothing to set, and prediction intervals.

    It has the views of :class:`~mil.AutoMILClassifier`, so the label may be the sum, the mean or
    the maximum of something in the bag's instances.

    Parameters
    ----------
    n_jobs, verbose, random_state : see :class:`~mil.AutoMILClassifier`

    Attributes
    ----------
    view_weights_ : dict of str to float
        The weight of each view, or 0 if it has learnt nothing. They need not add up to 1.
    view_outputs_ : dict of str to array of shape (n_bags,)
        Each view's held-out output for each training bag. Its target is the standardised label.
    held_out_predictions_ : array of shape (n_bags,)
        The predictions that follow from those outputs. Each view chose its penalty on the same
        bags, so report a score from cross-validation, and not from these.

    Notes
    -----
    Predictions do not reach far beyond the range of the training labels. `explain` is as in the
    classifier: its scores put instances in order, and are not in the label's units.

    Examples
    --------
    >>> from mil import AutoMILRegressor
    >>> from mil.datasets import make_lennard_jones
    >>> bags, y = make_lennard_jones(70, random_state=0)
    >>> model = AutoMILRegressor(random_state=0).fit(bags[:60], y[:60])
    >>> model.predict_interval(bags[60:]).shape
    (10, 2)
    """

    def __init__(
        self, *, n_jobs: int | None = None, verbose: bool = False, random_state: Any = None
    ) -> None:
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Lower and upper limits, of shape (n_bags, 2), that hold about `coverage` of new labels.

        The half-width is a quantile of the held-out errors, as in the jackknife. It is the same
        for every bag, so the coverage holds on average, for bags like the training bags.

        It takes 9 independent bags to support a coverage of 0.9, and 19 for 0.95. A group or a set
        of copies counts once, and unequal weights count as fewer bags. More is refused.
        """
        check_number("coverage", coverage, 0, 1)
        predictions = self.predict(X)
        rank = np.searchsorted(self._coverages, coverage - 1e-9)
        if rank == len(self._errors):
            most = self._coverages[-1]
            worth = round(most / (1 - most), 1)
            fewer = f", whose groups, copies or weights make them worth {worth:g},"
            raise ValueError(
                f"{len(self._errors)} training bags{fewer if worth < len(self._errors) else ''} "
                f"support a coverage of at most {np.floor(1000 * most + 1e-6) / 1000}. Ask for "
                "less, or add bags."
            )
        return predictions[:, None] + self._errors[rank] * np.array([-1, 1])

    def _task(self, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Task:
        varies = np.ptp(y) > 0
        self._centre = np.average(y, weights=weights) if varies else y[0]
        scaled = (y - self._centre) / (np.ptp(y) or 1)  # squares of any labels stay finite
        spread = np.sqrt(np.average(scaled**2, weights=weights))
        self._unit = spread * np.ptp(y)
        return Task(scaled[:, None] / (spread or 1), None, weights, groups)

    def _finish(self, held_out: np.ndarray, task: Task, used: np.ndarray) -> None:
        self.held_out_predictions_ = self._centre + self._unit * held_out[:, 0]
        errors = self._unit * np.abs(held_out[used] - task.targets)[:, 0]
        order = np.argsort(errors)
        self._errors = errors[order]
        # A new group is one more among the training groups, and may have the largest errors of all.
        size = task.effective_size()
        self._coverages = np.cumsum(task.weights[order]) / len(task) * size / (size + 1)

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return self._centre + self._unit * self._blended(bags)
