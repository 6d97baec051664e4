"""The papers' own figures. `published.csv` is their only home, and names each one's source."""

from functools import cache
from pathlib import Path

import pandas as pd

from milbook.groups import RIVALS, method_of


@cache
def figures() -> pd.DataFrame:
    """Every published figure, one a row."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def find(method: str, dataset: str, paper: str = "", measure: str = "accuracy") -> pd.Series | None:
    """The figure that a paper ("MILPIS" or "ELM-MIL"; by default the first that has one) gives."""
    table = figures()
    rows = table[
        (table.method == method)
        & (table.dataset == dataset)
        & (table.measure == measure)
        & table.source.str.startswith(paper)
    ]
    return rows.iloc[0] if len(rows) else None


def value(method: str, dataset: str, paper: str = "", measure: str = "accuracy") -> float:
    """That figure's value, which must exist."""
    if (row := find(method, dataset, paper, measure)) is None:
        raise KeyError(f"No published figure gives the {measure} of {method} on {dataset}.")
    return float(row.value)


def gaps(means: pd.DataFrame) -> pd.DataFrame:
    """Our mean accuracies, variants by data sets, minus the figures published for their methods."""
    theirs = [[value(method_of(row), name) for name in means.columns] for row in means.index]
    # Rounding keeps a gap of exactly three points from counting as more.
    return (means - pd.DataFrame(theirs, means.index, means.columns)).round(9)


def comparisons(method: str) -> list[tuple[str, str]]:
    """Each (rival, data set) that a method's own paper compares it with; for MILPIS, by a rerun."""
    table = figures().query("measure == 'accuracy'")
    table = table[table.source.str.startswith(method) & (table.method != method)]
    table = table[table.method.isin(RIVALS)] if method == "MILPIS" else table
    return list(zip(table.method, table.dataset, strict=True))


def wins(method: str) -> list[tuple[str, str]]:
    """Those comparisons in which the paper has its own method ahead."""
    return [
        (rival, name)
        for rival, name in comparisons(method)
        if value(method, name, method) > value(rival, name, method)
    ]
