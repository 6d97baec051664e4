"""One way to compile the inner loops."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np

# Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the machine code on disk.

    Numba caches beside the source or, if that is read-only, in the user's cache folder. It
    notices changes to one file only, so compiled functions call none from another file
    but `exp`. After a change to this file, delete the cached code.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write at all: compile in each process
        return numba.njit(**options)(function)


@numba.njit(fastmath={"contract"}, error_model="numpy")
def exp(x: float) -> float:
    """e to the `x`, for `x` within ±700, in a form that lets a loop use vector instructions."""
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - power * 0.6931471803691238 - power * 1.9082149292705877e-10  # log(2) in two parts
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int32(power) + 1023) << 52).view(np.float64)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C during a compiled loop arrive as a `KeyboardInterrupt`.

    Numba meets the signal while it returns an array, and wraps it in a `SystemError`, which
    cross-validation would take for a failed fit and carry on.
    """
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
