"""An average of instance-selection methods and bag summaries."""

from typing import Any

import numpy as np

from mil._base import BagClassifier, ExplainMixin
from mil._packed import PackedBags
from mil._parameters import check_jobs
from mil._resources import require_memory, thread_map
from mil._search import winning_class
from mil._warn import warn
from mil.ensemble._members import candidates
from mil.ismil._base import ClassWeight, InstanceSelection


class MILEnsemble(ExplainMixin, BagClassifier):
    """An average of seven tuned classifiers of bags, with nothing to set.

    Four members select instances: MILPIS on standardised and on range-scaled features, MILD and
    MILES. Three summarise whole bags: feature-wise minima, maxima and means, and a set kernel
    under both scalings. Each member's decision values are divided by their root mean square on
    the training bags, and then averaged.

    Parameters
    ----------
    class_weight : dict, "balanced" or None, default=None
        Each class's weight, in every member. Use "balanced" if a class is rare.
    n_jobs : int or None, default=None
        Members to fit at once, each on one thread. -1 is all cores.
    verbose : bool, default=False
        Show a progress bar.
    pos_label : label or None, default=None
        The class whose bags hold the instances to look for. None leaves it to `fit`.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    classes_ : array of shape (n_classes,)

    Notes
    -----
    Every member scales each feature, so units do not matter. The members keep at most 2,000
    prototypes, but their kernels grow with the square of the number of bags.

    `explain` averages the scores of the four members that select instances, divided likewise.

    Examples
    --------
    >>> from mil import MILEnsemble
    >>> from mil.datasets import make_bags
    >>> bags, y = make_bags(40, random_state=0)
    >>> MILEnsemble(random_state=0).fit(bags[:30], y[:30]).score(bags[30:], y[30:])
    1.0
    """

    # Rounding can flip a near-tie in any member's own search.
    _convex = False
    # Their versions are part of the ensemble's stored keys.
    _uses = tuple(type(model) for name, (_, model) in candidates().items() if name != "ELM-MIL")

    def __init__(
        self,
        *,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        pos_label: Any = None,
        random_state: Any = None,
    ) -> None:
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pos_label = pos_label
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_jobs("n_jobs", self.n_jobs)
        require_memory(
            20 * len(bags) ** 2 + 64_000 * len(bags),
            f"MILEnsemble on {len(bags):,} bags",
            "Use MILPIS(max_prototypes=500, classifier=LinearSVC()) or ELMMILClassifier.",
        )
        scalings = {kind: bags.fit_scaling(kind) for kind in ("standard", "range")}

        predictions = []

        def fit_member(member: tuple[str, Any]) -> tuple[Any, Any, float]:
            scaling, model = scalings[member[0]], member[1]
            scaled = bags.scaled(scaling)
            model.set_params(
                class_weight=self.class_weight, pos_label=self.pos_label_, random_state=self._seed
            )
            model.fit(scaled, self._coded_classes[y], self._groups)
            outputs = model._all_outputs(scaled)
            predictions.append(winning_class(outputs))
            return scaling, model, 1 / max(np.sqrt(np.mean(outputs**2)), 1e-12)

        # ELM-MIL was a candidate too, but added nothing on the design sets.
        chosen = [member for name, member in candidates().items() if name != "ELM-MIL"]
        progress = "Fitting members" if self.verbose else None
        self._members = thread_map(fit_member, chosen, self.n_jobs, progress)
        self._warn_if_outvoted(np.array(predictions), y)

    def _warn_if_outvoted(self, predictions: np.ndarray, y: np.ndarray) -> None:
        """Members that never predict a rare class vote against it, with their full weight.

        The others may still win on the training bags, which they remember, but not on new ones.
        """
        counts = np.bincount(y)
        rarest = counts.argmin()
        n_blind = np.count_nonzero((predictions != rarest).all(axis=1))
        if n_blind and self.class_weight is None and 2 * counts[rarest] < counts.max():
            warn(
                f"{n_blind} of MILEnsemble's {len(predictions)} members never predict the rare "
                f"class {self._coded_classes.tolist()[rarest]!r}, so it may miss that class in "
                'new bags. Set class_weight="balanced".'
            )

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        outputs = [
            weight * model._all_outputs(bags.scaled(scaling))
            for scaling, model, weight in self._members
        ]
        return np.mean(outputs, axis=0)

    def _evidence(self, bags: PackedBags, problems: np.ndarray) -> np.ndarray:
        scores = [
            weight * model._evidence(bags.scaled(scaling), problems)
            for scaling, model, weight in self._members
            if isinstance(model, InstanceSelection)
        ]
        return np.mean(scores, axis=0)
