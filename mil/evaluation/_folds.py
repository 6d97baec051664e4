"""Training and testing one fold, and the record of it that the stores keep."""

import copy
import re
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from mil._checks import check_bags
from mil._resources import one_thread
from mil._search import Search
from mil._wrapping import seeded_copy
from mil.datasets import Dataset
from mil.evaluation import _adapter
from mil.evaluation._evaluation import Evaluation, Fold, FoldId
from mil.evaluation._protocols import derive_seed, prepare, targets

_BAG = re.compile(r"\b([Bb]ag) (\d+)\b")


def _seeded(evaluation: Evaluation, fold_id: FoldId) -> Any:
    # A grid point picked on a whole repeat's test folds is only best for that one random network.
    identity = fold_id[:1] if evaluation.protocol.tuning in ("whole", "test") else fold_id
    return seeded_copy(evaluation.estimator, derive_seed(evaluation.seed, *identity, 1))


def _bags(evaluation: Evaluation, data: Dataset, positions: Iterable[int]) -> list[np.ndarray]:
    """An outside estimator gets copies, as it may write to bags that all the others use."""
    bags = [data.bags[i] for i in positions]
    return bags if evaluation.versioned else list(map(copy.deepcopy, bags))


@contextmanager
def _naming_bags(
    data: Dataset, positions: np.ndarray, inner_splits: bool = False
) -> Iterator[None]:
    """An estimator counts the bags that it is given. The user needs their place in the data."""

    def renamed(match: re.Match[str]) -> str:
        if int(match[2]) >= len(positions):
            return match[0]
        position = positions[int(match[2])]
        name = str(data.bag_ids[position])
        return f"{match[1]} {position}" + ("" if name == str(position) else f" ({name!r})")

    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        if _BAG.search(message := str(error)):
            if inner_splits:
                check_bags(data.bags)
                error.args = (f"{message} (Bags are counted within an inner split.)",)
            else:
                error.args = (_BAG.sub(renamed, message),)
        raise


_last_search: dict[tuple[str, str, FoldId], Search | None] = {}


def _search_with_test_bags(evaluation: Evaluation, fold_id: FoldId, data: Dataset) -> Search | None:
    """The search of a protocol that tunes on test bags; a repeat's folds may share it."""
    assert data.y is not None
    tuning, (repeat, fold) = evaluation.protocol.tuning, fold_id
    key = (evaluation.call, evaluation.key, (repeat, fold if tuning == "fold" else 0))
    if (search := _last_search.get(key)) is None:
        model = _seeded(evaluation, fold_id)
        if tuning != "whole":
            y = targets(data, not is_classifier(model))
            splits = evaluation.splits(y, repeat, data.groups)
            _adapter.search_on(
                _adapter.last_step(model), splits if tuning == "test" else [splits[fold]]
            )
        _adapter.fit(model, _bags(evaluation, data, range(len(data.y))), data.y, data.groups)
        search = _adapter.search_of(_adapter.last_step(model))
        _last_search.clear()
        _last_search[key] = search
    return search


def _compact(values: Any, digits: int) -> Any:
    if np.ndim(values):
        return [_compact(value, digits) for value in values]
    return float(f"{values:.{digits}g}")


def _class_positions(predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
    positions = {label: i for i, label in enumerate(classes.tolist())}
    if unknown := [label for label in predicted.tolist() if label not in positions]:
        raise ValueError(f"It predicted {unknown[0]!r}, but the classes are {list(positions)}.")
    return np.array([positions[label] for label in predicted.tolist()])


def _check_outputs(decision: np.ndarray, predicted: np.ndarray, shape: tuple[int, ...]) -> None:
    if decision.shape != shape or len(predicted) != shape[0]:
        raise ValueError(
            f"It gave {len(predicted)} predictions and scores of shape {decision.shape} for "
            f"{shape[0]} bags. The scores should have shape {shape}."
        )
    if not np.isfinite(decision).all():
        raise ValueError("It gave a score that is NaN or infinite.")


def fit_fold(
    evaluation: Evaluation,
    fold_id: FoldId,
    data: Dataset | None = None,
    fixed: dict[str, Any] | None = None,
) -> tuple[Fold, Search | None]:
    """Train and test one fold; `fixed` parameters take the place of the search."""
    data = data or prepare(evaluation.dataset)
    assert data.y is not None
    model, search, protocol = _seeded(evaluation, fold_id), None, evaluation.protocol
    y = targets(data, not is_classifier(model))
    train, test = evaluation.splits(y, fold_id[0], data.groups)[fold_id[1]]
    labels = protocol.training_labels(data.y[train], derive_seed(evaluation.seed, *fold_id, 2))
    groups = None if data.groups is None else data.groups[train]
    # Times that others may see come from one thread. Other work runs as its owner set it up.
    serial = evaluation.shareable and _adapter.is_serial(model)
    threads, clock = (one_thread, time.thread_time) if serial else (nullcontext, time.process_time)
    with threads(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = clock()
        if fixed is None and protocol.tuning != "inner":
            search = _search_with_test_bags(evaluation, fold_id, data)
            fixed = search.best if search else None
        _adapter.last_step(model).set_params(**fixed or {})
        with _naming_bags(data, train, _adapter.has_own_splits(model)):
            _adapter.fit(model, _bags(evaluation, data, train), labels, groups)
        fitted = clock()
        test_bags = _bags(evaluation, data, test)
        with _naming_bags(data, test):
            decision, predicted = _adapter.outputs(model, test_bags)
        end = clock()
        own = evaluation.checksum is not None  # nothing reads probabilities on the named sets
        shares = _adapter.probabilities(model, test_bags) if own else None
    many_classes = is_classifier(model) and y.max() > 1
    _check_outputs(decision, predicted, (len(test), y.max() + 1) if many_classes else (len(test),))
    search = search or _adapter.search_of(model)
    seconds = _adapter.phase_seconds(model) | {"predict": end - fitted, "total": end - start}
    fold: Fold = {
        "repeat": fold_id[0],
        "fold": fold_id[1],
        "test": test.tolist(),
        # Five digits keep the reference small, but would tie the probabilities of a sure model.
        "decision": _compact(decision, 5) if evaluation.shareable else decision.tolist(),
        "chosen": fixed or (search.best if search else {}),
        "converged": not any(issubclass(w.category, ConvergenceWarning) for w in caught),
        "seconds": {phase: _compact(value, 3) for phase, value in seconds.items()},
    }
    if searched := _adapter.searched(model):
        fold["searched"] = searched
    if shares is not None:
        fold["probabilities"] = shares.tolist()
    if caught and not evaluation.shareable:
        said = (
            str(w.message) for w in caught if issubclass(w.category, UserWarning | RuntimeWarning)
        )
        fold["warnings"] = list(dict.fromkeys(said))
    if _adapter.has_search(model) and hasattr(model, "prototypes_"):
        fold["n_prototypes"] = len(model.prototypes_)
    if is_classifier(model):
        positions = _class_positions(predicted, np.unique(data.y))
        fold |= {"truth": y[test].tolist(), "predicted": positions.tolist()}
        fold["score"] = _compact(100 * np.mean(positions == y[test]), 8)
    else:  # the decisions are the predictions, and real labels are not ours to pass on
        fold["score"] = _compact(np.mean(np.square(decision - y[test])), 8)
    return fold, search
