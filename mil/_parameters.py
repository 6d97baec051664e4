"""Checks of parameter values, with messages that say what is allowed."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_choice(name: str, value: Any, allowed: Collection[Any]) -> None:
    """Require one of a few values."""
    if not any(isinstance(value, type(option)) and value == option for option in allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def check_count(name: str, value: Any, minimum: int = 1, *, optional: bool = False) -> None:
    """Require a whole number of at least `minimum`, or None if `optional`."""
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        allowed = f"a whole number of at least {minimum}" + (", or None" if optional else "")
        raise ValueError(f"{name} must be {allowed}; got {value!r}.")


def check_jobs(name: str, value: Any) -> None:
    """Require a number of workers as joblib counts them."""
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, Integral) or not value
    ):
        raise ValueError(f"{name} must be a number of workers, or -1 for all cores; got {value!r}.")


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = np.inf, *, closed: bool = False
) -> None:
    """Require a finite number between `low` and `high`, which count only if `closed`."""
    if isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value)):
        number = float(value)
        if low < number < high or (closed and number in (low, high)):
            return
    interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
    raise ValueError(f"{name} must be a finite number in {interval}; got {value!r}.")


def check_grid(name: str, value: Any, *, whole: bool = False) -> np.ndarray:
    """Turn a tuned parameter, one positive number or several, into a rising array."""
    try:
        grid = np.atleast_1d(np.asarray(value))
    except ValueError:
        grid = np.empty(0)
    valid = grid.ndim == 1 and grid.size and grid.dtype.kind in ("iu" if whole else "iuf")
    if not (valid and np.isfinite(grid).all() and (grid > 0).all()):
        kind = "whole number" if whole else "number"
        raise ValueError(
            f"{name} must be a positive {kind}, or a sequence of them to search; got {value!r}."
        )
    return np.unique(grid.astype(int if whole else float))
