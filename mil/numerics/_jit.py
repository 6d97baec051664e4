"""One way to compile the inner loops."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

# Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
# The Taylor series of expm1(x) / x as pairs of odd and even terms, from the highest down.
_SERIES = tuple((1 / math.factorial(k + 2), 1 / math.factorial(k + 1)) for k in range(10, -1, -2))
# Adding this rounds to a whole number, and leaves it in the last bits with an exponent's bias.
_ROUNDER = 1.5 * 2**52 + 1023


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL, and keep the machine code on disk.

    Numba caches beside the source or, if that is read-only, in the user's cache folder. It
    notices changes to one file only, so compiled functions call none from another file,
    except this one and `_lanes`. After a change to either, delete the cached code.
    """
    # Without `_nrt`, a function would inherit the setting of an `uncounted` caller.
    options: dict[str, Any] = _OPTIONS | {"nogil": True, "_nrt": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write at all: compile in each process
        return numba.njit(**options)(function)


def uncounted(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a short function that only compiled code calls, and that allocates nothing.

    Numba then keeps no count of references to its arrays, which can take a tenth of its time.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


@numba.njit(fastmath={"contract"})
def decay(q: float) -> tuple[float, float]:
    """exp(-q), and 1 - exp(-q) without cancellation, for `q` within ±700.

    Unlike `math.exp`, it lets a loop use vector instructions.
    """
    rounded = np.float64(_ROUNDER - q * (1 / math.log(2)))
    power = _ROUNDER - rounded
    rest = power * 0.6931471803691238 - q + power * 1.9082149292705877e-10  # log(2) in two parts
    square, (odd, even) = rest * rest, _SERIES[0]
    for terms in _SERIES[1:]:
        odd, even = odd * square + terms[0], even * square + terms[1]
    scale = float(np.int64(rounded.view(np.int64) << 52).view(np.float64))
    excess = scale * rest * (odd * rest + even)
    return scale + excess, 1 - scale - excess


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
