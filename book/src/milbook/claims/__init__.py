"""The ledger: each claim of the two papers, with the checks that decide its verdict."""

from milbook._lazy import submodules

__getattr__ = submodules(__name__)
