"""Sentences that hold a run's numbers."""

import re
import textwrap
from collections.abc import Iterable


class Prose(str):
    """Markdown that shows itself in a notebook, and reads as text anywhere else."""

    def _repr_markdown_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return str(self)


def say(text: str) -> None:
    """Show Markdown below the cell, with true minus signs in its numbers."""
    from IPython.display import display

    text = textwrap.dedent(text).strip()
    display(Prose(re.sub(r"(?<=[ (])-(?=\d)", "−", text)))


def listed(words: Iterable[object]) -> str:
    """Some words as a sentence lists them.

    >>> listed(["MILES", "MILD", "MILIS"])
    'MILES, MILD and MILIS'
    """
    *others, last = [str(word) for word in words] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
