"""Tables of accuracy and error, drawn from the scores that `compare` returns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mil import DDSVM
from milbook import published, stats
from milbook.views.table import MISSING, Markup, Table, noted, number, title, with_interval

_MEASURES = {
    "accuracy": ("Accuracy in %", ".1f"),
    "auc": ("Area under the ROC curve in %", ".1f"),
    "mse": ("Mean squared error", ".4f"),
}


def cap_note(rows: Iterable[str]) -> str:
    """The words that a caption needs if the default DD-SVM is among the rows."""
    cap = f" DD-SVM starts at most {DDSVM().max_starts} searches from each class."
    return cap if "DD-SVM" in rows else ""


def _theirs(figure: pd.Series | None) -> Markup | str:
    if figure is None:
        return MISSING
    if not np.isnan(figure.deviation):
        return noted(number(figure.value), f"s.d. {figure.deviation}", deviation=figure.deviation)
    if not np.isnan(figure.low):
        return noted(
            number(figure.value), f"{figure.low}–{figure.high}", low=figure.low, high=figure.high
        )
    return number(figure.value)


def table(
    scores: pd.DataFrame,
    heading: str = "",
    *,
    paper: str | None = None,
    metric: str | None = None,
    average: bool = True,
) -> Table:
    """Each method's mean and interval on each data set, and its `average` over them.

    `paper` is a source in the published figures, such as "MILPIS Table 2". Its figures then stand
    beside ours, and "" takes any source. A variant, whose name has a comma, has none.
    """
    metric = metric or ("accuracy" if "accuracy" in scores else "mse")
    measure, spec = _MEASURES[metric]
    means = stats.means(scores, metric)
    figures = {
        (row, name): None if paper is None else published.find(row, name, paper)
        for row in means.index
        for name in means.columns
    }
    quoted = {name for (_, name), figure in figures.items() if figure is not None}
    body: dict[str, dict[Any, Any]] = {row: {} for row in means.index}

    def put(row: str, column: str, ours: Any, theirs: Any, beside: bool) -> None:
        body[row][(column, "ours") if quoted else column] = ours
        body[row] |= {(column, "paper"): theirs} if beside else {}

    for row, line in means.iterrows():
        for name, value in line.items():
            ours: Any = MISSING
            if not np.isnan(value):
                spread = stats.on_rerun(scores, row, name, metric=metric).half_width()
                ours = with_interval(value, spread, spec)
            put(row, title(name), ours, _theirs(figures[row, name]), name in quoted)
        if average and len(line) > 1:
            theirs = [getattr(figures[row, name], "value", np.nan) for name in line.index]
            ours = number(line.mean(skipna=False), spec)
            put(row, "Avg", ours, number(np.mean(theirs), spec), len(quoted) == len(line))
    interval = ", with the 95% confidence interval for a rerun" if scores.repeat.max() else ""
    return Table(f"{heading} {measure}{interval}.{cap_note(body)}".strip(), body, "Method")
