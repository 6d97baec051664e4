"""Does a fresh computation agree with a stored fold?

The rules forgive another processor's rounding, and still catch a broken algorithm.
"""

from collections.abc import Mapping

import numpy as np

from mil.datasets import Dataset
from mil.evaluation import _adapter
from mil.evaluation._evaluation import Evaluation, Fold, id_of
from mil.evaluation._folds import fit_fold

# A fold that took longer than this is not rechecked by default.
MAX_SECONDS = 3.0
# Decision values may differ by this share of the fold's largest one.
TOLERANCE = 0.01
# A non-convex search may end in another local optimum, but must rate the bags much alike:
# the root mean square difference may be this share of the stored values' deviation.
LOOSE_TOLERANCE = 0.25


def sample(stored: Mapping[Evaluation, Fold]) -> list[Evaluation]:
    """Which of some folds, one an evaluation, to compute again.

    The quickest of each row and the quickest on each data set; none that is slow.
    """
    seconds = {evaluation: fold["seconds"]["total"] for evaluation, fold in stored.items()}
    quick = sorted((e for e in stored if seconds[e] <= MAX_SECONDS), key=seconds.__getitem__)
    rows, datasets, chosen = set(), set(), []
    for evaluation in quick:
        if evaluation.row not in rows or evaluation.dataset not in datasets:
            chosen.append(evaluation)
        rows.add(evaluation.row)
        datasets.add(evaluation.dataset)
    return chosen


def disagreement(evaluation: Evaluation, stored: Fold, data: Dataset | None = None) -> str | None:
    """Compute a fold again; say how it differs from the stored one, or return None."""
    fold_id = id_of(stored)
    fresh, search = fit_fold(evaluation, fold_id, data)
    if (fresh["test"], fresh.get("truth")) != (stored["test"], stored.get("truth")):
        return "the test bags are not the same"
    if fresh["chosen"] != stored["chosen"]:  # rounding can flip a near-tie in the search
        if search is None or search.grid.keys() != stored["chosen"].keys():
            return f"the search chose {fresh['chosen']}, not {stored['chosen']}"
        allowed = 1.0 if _adapter.is_convex(evaluation.estimator) else 3.0
        if (shortfall := search.shortfall(stored["chosen"])) > allowed + 1e-9:
            return f"the stored {stored['chosen']} score {shortfall:.1f} bags below the best"
        fresh, _ = fit_fold(evaluation, fold_id, data, stored["chosen"])
    expected = np.array(stored["decision"])
    difference = np.array(fresh["decision"]) - expected
    error, limit = np.abs(difference).max(), TOLERANCE * np.abs(expected).max()
    if error > limit and not _adapter.is_convex(evaluation.estimator):
        error, limit = np.sqrt(np.mean(difference**2)), LOOSE_TOLERANCE * expected.std()
    return None if error <= limit else f"decision values differ by {error:.3g}, over {limit:.3g}"
