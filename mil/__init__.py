"""Multiple-instance learning for scikit-learn.

The public interface is the names below and those of `mil.datasets`. All else is private.
"""

from mil.bags import BagScaler
from mil.ismil._milpis import MILPIS

__all__ = [
    "MILPIS",
    "BagScaler",
]
