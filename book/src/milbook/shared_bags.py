"""Means over benchmark sets that have bags in common, and so are not independent samples."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from mil.evaluation._statistics import Estimate

# Two sets: (the bags that they share, the bags of each). MUSK's count of molecules is from the
# MILPIS paper, §4.1; a test counts the others in the data.
SHARED = {
    ("musk1", "musk2"): (72, 92, 102),
    ("elephant", "fox"): (47, 200, 200),
    ("elephant", "tiger"): (58, 200, 200),
    ("fox", "tiger"): (114, 200, 200),
    ("corel10", "corel20"): (1000, 1000, 2000),
}


def average(estimates: Mapping[str, Estimate]) -> Estimate:
    """The mean of each set's estimate for new bags, as if a shared bag counted alike in both."""
    independent = Estimate.average(list(estimates.values()))
    variance = independent.error**2
    for a, b in combinations(sorted(estimates), 2):
        if (a, b) in SHARED:
            shared, in_a, in_b = SHARED[a, b]
            covariance = shared / np.sqrt(in_a * in_b) * estimates[a].error * estimates[b].error
            variance += 2 * covariance / len(estimates) ** 2
    return Estimate(independent.mean, float(np.sqrt(variance)), independent.df)
