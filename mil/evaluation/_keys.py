"""What decides a result, written as JSON: an estimator, all that is inside it, and the data."""

import hashlib
import inspect
import json
import pickle
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.frozen import FrozenEstimator

from mil.datasets import Dataset
from mil.evaluation import _adapter

# These change no result.
_IGNORED = ("n_jobs", "verbose", "memory")
_VERSIONED = ("mil", "sklearn")


def _module(kind: type) -> str:
    """Stored keys know the book's classes by the name that their package had at first."""
    return re.sub(r"^milbook\b", "mil.experiments", kind.__module__)


def _package(kind: type) -> str:
    return _module(kind).partition(".")[0]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _parameters(estimator: Any) -> dict[str, Any]:
    ignored = _IGNORED if _package(type(estimator)) in _VERSIONED else ("n_jobs", "verbose")
    return {k: v for k, v in estimator.get_params(deep=False).items() if k not in ignored}


@cache
def sklearn_defaults() -> dict[str, dict[str, Any]]:
    return json.loads(Path(__file__).with_name("sklearn_defaults.json").read_text("utf-8"))


def _as_in_sklearn_1_9(kind: type, given: dict[str, Any]) -> dict[str, Any]:
    """The parameters that the user set, over the defaults of the release that keys first named.

    Every release adds, drops or respells some defaults, which would orphan the stored results.
    """
    usual = inspect.signature(kind).parameters
    changed = {k: v for k, v in given.items() if repr(v) != repr(_value(usual[k].default))}
    return sklearn_defaults().get(kind.__name__, given) | changed


def _value(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if _is_estimator(value):
        return describe(value)
    if isinstance(value, Mapping):
        return {str(_value(key)): _value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_value(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_value(item)) for item in value)
    if inspect.isfunction(value):
        return value.__qualname__
    if isinstance(value, type):
        return f"{_module(value)}.{value.__qualname__}"
    return _state(value)


def _state(value: Any) -> Any:
    try:
        return [type(value).__name__, joblib.hash(value)]
    except (pickle.PicklingError, TypeError, AttributeError):
        return type(value).__name__


def describe(estimator: Any) -> dict[str, Any]:
    """An estimator's class, version and parameters, nested estimators included."""
    kind, given = type(estimator), _value(_parameters(estimator))
    description: dict[str, Any] = {
        "estimator": kind.__name__,
        "version": _adapter.version_of(estimator),
    }
    if _package(kind) == "sklearn":
        description["package"], given = "sklearn 1.9", _as_in_sklearn_1_9(kind, given)
    elif _package(kind) != "mil":
        description["package"] = kind.__module__
    # Those that are None are left out, so that adding such a one keeps stored results valid.
    description["parameters"] = {name: value for name, value in given.items() if value is not None}
    if isinstance(estimator, FrozenEstimator):  # what it has learnt decides the result
        description["fitted"] = _state(estimator.estimator)
    inside = {used.__name__: _adapter.version(used) for used in _adapter.methods_inside(kind)}
    # Format 1 had every method at version 1, and its keys do not list them.
    if raised := {name: number for name, number in inside.items() if number != 1}:
        description["uses"] = raised
    return description


def parts(value: Any) -> Iterator[Any]:
    """An estimator, and all the values inside it."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts(item)
        return
    yield value
    if _is_estimator(value):
        yield from parts(_parameters(value))


def is_versioned(estimator: Any) -> bool:
    """Whether all its code is ours or scikit-learn's, so that its key changes when it does."""
    known = (*_VERSIONED, "numpy", "builtins")
    return all(
        _package(type(part)) in known
        and (_is_estimator(part) or not callable(part))
        and not isinstance(part, FrozenEstimator)
        for part in parts(estimator)
    )


def uses_sklearn(estimator: Any) -> bool:
    """Whether any part of it is scikit-learn's, whose release the key leaves out."""
    return any(_package(type(part)) == "sklearn" for part in parts(estimator))


def without_digests(identity: Any) -> Any:
    """A stored identity, less the digests of a user's code that keys once had."""
    match identity:
        case [str(name), str(digest)] if re.fullmatch("[0-9a-f]{16}", digest):
            return name
        case list():
            return list(map(without_digests, identity))
        case dict():
            dropped = "code" if "parameters" in identity else None
            return {k: without_digests(v) for k, v in identity.items() if k != dropped}
    return identity


def data_checksum(data: Dataset) -> str:
    """A digest of a user's bags, labels, groups and feature names."""
    digest = hashlib.sha256()
    for bag in data.bags:
        digest.update(joblib.hash(bag, coerce_mmap=True).encode())
    for column in (data.y, data.groups, data.feature_names):
        digest.update(repr(np.asarray(column).tolist()).encode())
    return digest.hexdigest()[:16]
