"""Checks for ids in the wrong place: taken for features, or naming rows where bags were meant."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from mil.evaluation._audit.facts import Facts, Finding

# Fewer values than this are a category, whatever their order.
_FEWEST_IDS = 8


def single_instances(facts: Facts) -> Iterator[Finding]:
    """Bags of one instance throughout."""
    single = np.flatnonzero(facts.sizes == 1)
    if len(single) >= 0.95 * facts.n_bags:
        advice = (
            f"{len(single):,} of {facts.n_bags:,} bags have a single instance. The bag ids may "
            "name rows, so that one subject's rows fall into different folds. Check the id column."
        )
        yield Finding("single instances", 100 * len(single) / facts.n_bags, single.tolist(), advice)


def _are_ids(values: np.ndarray, text: bool, most_repeats: int) -> bool:
    """Whether values, in the file's order, behave as ids that each occur a few times at most."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < max(_FEWEST_IDS, len(values) / most_repeats) or (values % 1).any():
        return False
    steps = np.diff(values)
    if (steps >= 0).all() or (steps <= 0).all():  # text is coded in the order of its first use
        return not text or len(values) >= 2 * _FEWEST_IDS
    if text:
        return len(distinct) >= max(2 * _FEWEST_IDS, len(values) / 2) and counts.std() < 0.5
    if distinct[-1] - distinct[0] > 2**53:
        return False
    gaps = np.diff(distinct).astype(np.int64)
    gaps //= np.gcd.reduce(gaps)
    # Measurements would hardly ever recur if they lay so far apart.
    if np.median(gaps) >= 100 and np.mean(counts > 1) >= 0.5:
        return True
    # Measurements collide and leave holes, where ids fill their range more evenly than chance.
    cells = gaps.sum() + 1
    pearson = np.square(counts).sum() * (cells / len(values)) - len(values)
    return bool(stats.chi2.cdf(pearson, cells - 1) < 1e-5)


def counters(facts: Facts) -> Iterator[Finding]:
    """Features that merely number the rows, the bags or the patients."""
    low, _, high, gaps = facts.summaries
    whole = ((low % 1 == 0) & (high % 1 == 0) & (gaps == 0)).all(axis=0)
    constant = (low == high).all(axis=0)
    # If no two rows share a value, each bag spans as many numbers as it has rows.
    spread = (high - low >= facts.sizes[:, None] - 1).all(axis=0)
    for j in np.flatnonzero(whole & (constant | spread)).tolist():
        values = low[:, j] if constant[j] else facts.column(j)
        n_distinct, what = len(np.unique(values)), "rows"
        if constant[j]:
            what = "bags" if n_distinct == facts.n_bags else "patients or other groups of bags"
            # A patient's age recurs in all their bags, so each known unit has its say once.
            values = values[
                np.sort(np.unique(np.c_[facts.units, values], axis=0, return_index=True)[1])
            ]
        if _are_ids(values, j in facts.texts, 10 if constant[j] else 1):
            remedy = ", and pass it as the groups" if what.startswith("patients") else ""
            advice = (
                f"{facts.feature(j)} seems only to number the {what}. A model can learn from it "
                f"which bag is which, or how the file was sorted. Drop it{remedy}."
            )
            yield Finding("numbering", n_distinct, facts.everything(), advice)
