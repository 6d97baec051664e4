"""The old name of `milbook.cli`, which a `mil-book` script that was installed earlier calls."""

from milbook.cli import main

__all__ = ["main"]
