"""Warnings that point at the caller's line, however deep in the package they arise."""

import inspect
import os
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE = os.path.dirname(__file__) + os.sep
_Held = list[tuple[str, type[Warning]]]
_held: ContextVar[_Held | None] = ContextVar("held", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Python shows a warning once for each line, so a line of ours would hide a second fit's."""
    if (held := _held.get()) is not None:
        held.append((message, category))
        return
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    depth = next((n for n, file in enumerate(files, 1) if not file.startswith(_PACKAGE)), 1)
    warnings.warn(message, category, stacklevel=depth)


@contextmanager
def held_back() -> Iterator[_Held]:
    """Collect this thread's calls of `warn`, for a fit that may be thrown away."""
    held: _Held = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
