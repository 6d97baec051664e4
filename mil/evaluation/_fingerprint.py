"""A digest of all that an outside estimator holds, and of the user's own code that it reaches.

Stored keys see less, and may not change. So this is kept beside each fold, and checked on reading.
"""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_OURS = ("mil", "milbook")
_ADDING = ("append", "extend", "add")


class UnkeyableError(ValueError):
    """Part of an estimator has a state that cannot be read."""


def _is_users(value: Any) -> bool:
    """Whether a function, class or module is code that the user may edit between two calls."""
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__"
    if name.partition(".")[0] in (*_OURS, *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name == "__main__" or not file.startswith(_INSTALLED)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _globals_read(function: Any) -> dict[str, Any]:
    """Without those that it keeps a log or a count in, as they change with every call."""
    steps, read, written = list(_instructions(function.__code__)), {}, set()
    for step, then, after in zip(steps, steps[1:], [*steps[2:], steps[-1]], strict=False):
        is_global = step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__
        adds = then.argval in _ADDING or after.opname in ("COPY", "STORE_SUBSCR")
        value = function.__globals__[step.argval] if is_global else None
        if step.opname == "STORE_GLOBAL" or (adds and isinstance(value, list | set | dict)):
            written.add(step.argval)
        elif isinstance(value, ModuleType):
            if _is_users(value) and isinstance(then.argval, str):
                read[f"{step.argval}.{then.argval}"] = getattr(value, then.argval, None)
        elif is_global:
            read[step.argval] = value
    return {name: value for name, value in read.items() if name not in written}


def _members(kind: type) -> dict[str, Any]:
    """A class's own methods, of whatever sort, and its constants."""
    members = {}
    for name, member in vars(kind).items():
        inner = (getattr(member, part, None) for part in ("__func__", "fget", "func"))
        member = next(filter(inspect.isfunction, inner), member)
        is_constant = isinstance(member, str | int | float | tuple | dict | np.ndarray)
        if inspect.isfunction(member) or (is_constant and not name.startswith("__")):
            members[name] = member
    return members


def _is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def _contents(value: Any) -> Any:
    """What decides a value's behaviour, one level down."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if inspect.isfunction(value):
        held = inspect.getclosurevars(value).nonlocals
        if not _is_users(value):  # but a library's decorator may hold a function of the user's
            return value.__module__, value.__qualname__, list(filter(callable, held.values()))
        return value.__code__, value.__defaults__, value.__kwdefaults__, held, _globals_read(value)
    if isinstance(value, type):
        own = [_members(base) for base in value.__mro__ if _is_users(base)]
        return value.__module__, value.__qualname__, own
    if isinstance(value, ModuleType):
        return value.__name__
    if hasattr(value, "get_params") and not (
        isinstance(value, FrozenEstimator) or _is_fitted(value)
    ):
        given = value.get_params(deep=False).items()
        return type(value), {k: v for k, v in given if k not in ("n_jobs", "verbose")}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic | pd.DataFrame | pd.Series):
        return joblib.hash(value, coerce_mmap=True)
    if hasattr(value, "__wrapped__"):  # such as a cached or a compiled function
        return value.__wrapped__
    try:
        parts = value.__reduce_ex__(4)  # what pickle would store, which may hold lambdas
    except Exception as error:  # an outside object may raise anything
        raise UnkeyableError(f"it holds a {type(value).__name__}, whose state is hidden") from error
    return (
        parts if isinstance(parts, str) else [[*p] if isinstance(p, Iterator) else p for p in parts]
    )


def _digest(value: Any, seen: dict[int, tuple[Any, str]]) -> str:
    if value is None or isinstance(value, str | bytes | int | float | complex):
        return repr(value)
    if id(value) not in seen:
        seen[id(value)] = value, "itself"  # holding the value keeps its id from being reused
        if type(value) in (list, tuple):
            parts = [_digest(item, seen) for item in value]
        elif isinstance(value, set | frozenset):
            parts = sorted(_digest(item, seen) for item in value)
        elif isinstance(value, Mapping):
            parts = [_digest(item, seen) for item in value.items()]
        else:
            parts = [_digest(_contents(value), seen)]
        seen[id(value)] = (
            value,
            hashlib.sha256(repr([type(value).__name__, parts]).encode()).hexdigest(),
        )
    return seen[id(value)][1]


def fingerprint(value: Any) -> str:
    """A digest that changes when the value, or code of the user's that it names, does."""
    try:
        return _digest(value, {})[:16]
    except RecursionError:
        raise UnkeyableError("it holds objects that are nested too deeply") from None
