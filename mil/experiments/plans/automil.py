"""What a released notebook imports from here."""

from milbook.groups import DESIGN_BIRDS

__all__ = ["DESIGN_BIRDS"]
