"""Tables of the comparison with Weka."""

import pandas as pd

from milbook.views.table import Table, number, significant, title


def agreement(rows: pd.DataFrame) -> Table:
    """How many bags the two programs classify alike, and each one's accuracy."""
    body = {
        f"{method} on {title(dataset)}": {
            "Bags alike": f"{row.alike} of {row.bags}",
            ("Accuracy, %", "ours"): number(row.our_accuracy),
            ("Accuracy, %", "Weka"): number(row.weka_accuracy),
        }
        for (method, dataset), row in zip(rows.index, rows.itertuples(), strict=True)
    }
    return Table("Every bag is tested once, by both programs.", body, "Method and data set")


def times(rows: pd.DataFrame) -> Table:
    """Both programs' processor times, and their ratio."""
    body = {
        f"{method} on {title(dataset)}": {
            ("Seconds", "ours"): significant(row.our_seconds),
            ("Seconds", "Weka"): significant(row.weka_seconds),
            "Weka over ours": significant(row.weka_seconds / row.our_seconds),
        }
        for (method, dataset), row in rows.iterrows()
    }
    caption = "Processor time for one 5-fold cross-validation, on one thread, all from one run."
    return Table(caption, body, "Method and data set")
