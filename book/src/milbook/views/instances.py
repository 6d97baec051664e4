"""How well methods rank instances whose true labels are known."""

import pandas as pd

from milbook import published
from milbook.views.table import Table, number

_COLUMNS = {"bags": "bags", "instances": "instances", "within": "within a bag"}


def table(means: pd.DataFrame, source: str) -> Table:
    """One source's three AUCs by method, the best at instances first; the survey has the birds."""
    body = {}
    for method, row in means.loc[source].sort_values("instances", ascending=False).iterrows():
        body[method] = {("Our AUC, %", name): number(row[c]) for c, name in _COLUMNS.items()}
        if source == "Birds":
            theirs = published.value(method, "birds", measure="instance AUC in the survey")
            body[method]["Survey", "instances"] = number(theirs)
    captions = {
        "Birds": "The birds' segments: the mean over 13 species, on one split into halves.",
        "Hockey": "The hockey posts: the mean over five splits into halves.",
    }
    return Table(captions[source], body, "Method")
