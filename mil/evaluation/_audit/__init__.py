"""`audit`: what data do, before any model, that would make a score mislead."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # pandas is slow to import
    import pandas as pd


def audit(data: Any, *, regression: bool | None = None) -> "pd.DataFrame":
    """Look for flaws that would make a cross-validated score mislead. No model is fitted.

    ==================== ====================================================== =================
    `check`              What it finds                                          `value`
    ==================== ====================================================== =================
    copies               Identical bags, in any order of rows, not by chance    Bags
    near copies          Bags that differ only as by rounding or slight noise   Bags
    shared instances     Instances in several groups, and not by chance         % of instances
    padding              Bags filled up with zeros or repeated rows             % of instances
    single instances     Bags of one instance throughout                        % of bags
    numbering            A feature that numbers the rows, bags or patients      Distinct values
    label in a feature   A feature, or its gaps, that gives the label away      Agreement, %
    bag size             A number of instances that predicts the label          AUC, %
    neighbours           Like labels side by side, in a file that is not sorted Agreement, %
    few bags             Under 10 bags or groups of a class, or 20 in all       Bags or groups
    ==================== ====================================================== =================

    Agreement is 0 if bags that are next to each other share their label only by chance, and 100
    if they always do. Real labels are cut at their median.

    Parameters
    ----------
    data : Dataset, tuple or str
        A `Dataset`, `(bags, y)`, `(bags, y, groups)` or the name of a benchmark set, in the order
        of its file. Bags may be DataFrames with gaps and text. If `y` is None, the checks that
        need labels are left out.
    regression : bool or None, default=None
        None means that labels with fractions are real, and others classes.

    Returns
    -------
    DataFrame
        One row for each finding, and none for clean data. `bags` lists the positions of the bags
        concerned, and `advice` says what was found and what to do.

    Examples
    --------
    >>> from mil.datasets import load
    >>> from mil.evaluation import audit
    >>> musk = load("musk1")
    >>> audit(musk).empty
    True
    >>> audit(([*musk.bags, musk.bags[3]], [*musk.y, musk.y[3]]))[["check", "bags"]]
        check     bags
    0  copies  [3, 92]
    """
    import pandas as pd

    from mil.evaluation._audit import labels, numbering, repeats
    from mil.evaluation._audit.facts import Facts, Finding

    facts = Facts(data, regression)
    checks = (
        repeats.copies, repeats.near_copies, repeats.shared_instances, repeats.padding,
        numbering.single_instances, numbering.counters,
        labels.giveaways, labels.bag_size, labels.neighbours, labels.few_bags,
    )  # fmt: skip
    found = [finding for check in checks for finding in check(facts)]
    return pd.DataFrame(found, columns=list(Finding._fields)).astype({"value": float})
