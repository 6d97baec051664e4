"""Which of a user's stored folds may be used again.

A key covers our own code. Any other code is checked: one fold of each batch is fitted again, and
the batch is used only if the outputs agree.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sklearn

from mil._copies import as_numbers
from mil._positive import positive_class
from mil._transformer import InstanceTransformer
from mil.datasets import Dataset
from mil.evaluation._evaluation import Evaluation, Fold, FoldId, id_of
from mil.evaluation._keys import parts, uses_sklearn
from mil.evaluation._store import Store


class Batch(NamedTuple):
    """Folds that stand or fall together. Those that are `sure` need no check."""

    name: str
    sure: bool
    folds: dict[FoldId, Fold]


def _minor(version: str) -> list[str]:
    return version.split(".")[:2]


def _corrected(evaluation: Evaluation, data: Dataset) -> Callable[[Fold, bool], bool]:
    """Tells which folds of the releases up to 0.2 may have been corrected since.

    They took the class that sorts last as positive. At first, too, a feature that was constant in
    training acted on the test bags, though not in any fold that was stored with a digest of code.
    """
    classes = np.unique(np.asarray(data.y))
    guessed = len(classes) == 2 and positive_class(classes) != classes[-1]
    if guessed and any(getattr(p, "pos_label", "") is None for p in parts(evaluation.estimator)):
        return lambda fold, has_digest: True
    try:
        bags = as_numbers(data.bags)[0]
        low, high = (np.array([end.reduce(bag) for bag in bags]) for end in (np.fmin, np.fmax))
    except (TypeError, ValueError):  # a pipeline may take bags that are no tables
        return lambda fold, has_digest: False

    def varies(without: list[int]) -> np.ndarray:
        return np.fmin.reduce(np.delete(low, without, 0)) < np.fmax.reduce(
            np.delete(high, without, 0)
        )

    return lambda fold, has_digest: not has_digest and (varies([]) != varies(fold["test"])).any()


def batches(store: Store, evaluation: Evaluation, data: Callable[[], Dataset]) -> list[Batch]:
    """The evaluation's stored folds, but for any that are known to be out of date."""
    model, corrected = evaluation.estimator, None
    bound = uses_sklearn(model)
    # It did not use its transformer's own fit_transform before folds had a batch.
    transforms = any(isinstance(part, InstanceTransformer) for part in parts(model))
    found: dict[tuple[Any, ...], Batch] = {}
    for key, documents in store.documents_by_key(evaluation).items():
        for document in documents:
            is_old, folds = "batch" not in document, document["folds"]
            if is_old:
                corrected = corrected or _corrected(evaluation, data())
                folds = [fold for fold in folds if not corrected(fold, "code" in document)]
            release = _minor(document["provenance"][0].get("versions", {}).get("scikit-learn", ""))
            upgraded = bound and release != _minor(sklearn.__version__)
            sure = evaluation.versioned and not upgraded and not (is_old and transforms)
            name = document.get("batch") or document.get("code") or key
            batch = found.setdefault((name, is_old, *release), Batch(name, sure, {}))
            batch.folds.update({id_of(fold): fold for fold in folds})
    return list(found.values())


def same_outputs(stored: Fold, fresh: Fold) -> bool:
    """Whether two fits of a fold differ by no more than rounding."""
    for name in ("test", "predicted", "decision", "probabilities"):
        before, now = (np.asarray(fold.get(name, []), dtype=float) for fold in (stored, fresh))
        spread = np.ptp(before) if before.size else 0
        if before.shape != now.shape or not np.allclose(before, now, 1e-12, 1e-6 * spread):
            return False
    return stored["chosen"] == fresh["chosen"]
