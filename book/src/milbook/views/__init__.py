"""Tables and figures: what the notebooks show of results."""

from milbook._lazy import submodules

__getattr__ = submodules(__name__)
