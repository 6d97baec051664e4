"""Compare any estimator of bags with others, on the book's splits or on your own data."""

from mil.evaluation._audit import audit
from mil.evaluation._compare import compare, splits
from mil.evaluation._comparison import Comparison
from mil.evaluation._importance import permutation_importance
from mil.evaluation._statistics import Estimate

__all__ = ["Comparison", "Estimate", "audit", "compare", "permutation_importance", "splits"]
