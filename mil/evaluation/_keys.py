"""What decides a result, written as JSON: an estimator, all that is inside it, and the data."""

import hashlib
import inspect
import pickle
import re
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.frozen import FrozenEstimator

from mil.datasets import Dataset
from mil.evaluation import _adapter
from mil.evaluation._fingerprint import UnkeyableError, fingerprint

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
    """Those that are None are left out, so that adding such a one keeps stored results valid."""
    ignored = _IGNORED if _package(type(estimator)) in _VERSIONED else ("n_jobs", "verbose")
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if value is not None and name not in ignored
    }


def _code(code: CodeType) -> list[Any]:
    constants = [_code(c) if isinstance(c, CodeType) else _value(c) for c in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _function(function: Any, outer: tuple[Any, ...] = ()) -> str:
    """A digest of a function's code, its defaults, and what it holds of the scope around it."""
    if function in outer:  # it calls itself
        return function.__name__
    held = [
        _function(item, (*outer, function)) if inspect.isfunction(item) else _value(item)
        for item in inspect.getclosurevars(function).nonlocals.values()
    ]
    defaults = _value([function.__defaults__, function.__kwdefaults__])
    return _digest([_code(function.__code__), defaults, held])


def _class_body(kind: type) -> list[Any]:
    """A class's own methods, of whatever sort, and its constants."""
    body = []
    for name, member in vars(kind).items():
        inner = (getattr(member, part, None) for part in ("__func__", "fget", "func", "fn"))
        function = inspect.unwrap(next(filter(None, inner), member))
        if inspect.isfunction(function) and function.__module__ == kind.__module__:
            body.append([name, _function(function)])
        elif isinstance(member, str | int | float | tuple) and not name.startswith("__"):
            body.append([name, _value(member)])
    return body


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
    if inspect.isfunction(value):  # all lambdas have the same name
        return [value.__qualname__, _function(value)]
    if isinstance(value, type):
        return f"{_module(value)}.{value.__qualname__}"
    return _state(value)


def _state(value: Any) -> Any:
    try:
        return [type(value).__name__, joblib.hash(value)]
    except (pickle.PicklingError, TypeError, AttributeError):
        pass
    try:
        return [type(value).__name__, fingerprint(value)]
    except UnkeyableError:  # no store is used then, but two such must not share a key
        return [type(value).__name__, id(value)]


def describe(estimator: Any) -> dict[str, Any]:
    """An estimator's class, version and parameters, nested estimators included."""
    kind = type(estimator)
    description: dict[str, Any] = {
        "estimator": kind.__name__,
        "version": _adapter.version_of(estimator),
        "parameters": {name: _value(value) for name, value in _parameters(estimator).items()},
    }
    if _package(kind) == "sklearn":
        description["package"] = f"sklearn {'.'.join(sklearn.__version__.split('.')[:2])}"
    elif _package(kind) != "mil":
        # This notices an edit to the class's own methods, but none to the code that they call.
        own = [base for base in kind.__mro__ if _package(base) not in (*_VERSIONED, "builtins")]
        description["package"] = kind.__module__
        description["code"] = _digest([_class_body(base) for base in own])
    if isinstance(estimator, FrozenEstimator):  # what it has learnt decides the result
        description["fitted"] = _state(estimator.estimator)
    inside = {used.__name__: _adapter.version(used) for used in _adapter.methods_inside(kind)}
    # Format 1 had every method at version 1, and its keys do not list them.
    if raised := {name: number for name, number in inside.items() if number != 1}:
        description["uses"] = raised
    return description


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
        return
    yield value
    if _is_estimator(value):
        yield from _parts(_parameters(value))


def is_versioned(estimator: Any) -> bool:
    """Whether all its code is ours or scikit-learn's, so that its key changes when it does."""
    known = (*_VERSIONED, "numpy", "builtins")
    return all(
        _package(type(part)) in known
        and (_is_estimator(part) or not callable(part))
        and not isinstance(part, FrozenEstimator)
        for part in _parts(estimator)
    )


def data_checksum(data: Dataset) -> str:
    """A fingerprint of a user's bags, labels, groups and feature names."""
    digest = hashlib.sha256()
    for bag in data.bags:
        digest.update(joblib.hash(bag, coerce_mmap=True).encode())
    for column in (data.y, data.groups, data.feature_names):
        digest.update(repr(np.asarray(column).tolist()).encode())
    return digest.hexdigest()[:16]
