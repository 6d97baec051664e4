"""Tables of differences in accuracy between two methods that saw the same splits."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from mil.evaluation import Comparison
from milbook import stats
from milbook.stats import Estimate
from milbook.views.table import Markup, Table, title, with_interval

Pair = tuple[str, str]  # a method, and the one that it is compared with
_RERUN = "a rerun on the same bags"


def difference(estimate: Estimate) -> Markup | str:
    """A difference with its interval, in bold if that excludes zero."""
    cell = with_interval(estimate.mean, estimate.half_width(), "+.1f")
    if isinstance(cell, Markup) and abs(estimate.mean) > estimate.half_width():
        return cell.bold()
    return cell


def _caption(meaning: str) -> str:
    return (
        f"Differences in accuracy, in percentage points, with the 95% confidence interval for "
        f"{meaning}. A bold difference has an interval that excludes zero."
    )


def _line(estimate: Callable[..., Estimate], pair: Pair, sets: Sequence[str]) -> dict[str, Any]:
    columns = {title(name): [name] for name in sets} | ({"Avg": sets} if len(sets) > 1 else {})
    return {c: difference(estimate(pair[0], *names, over=pair[1])) for c, names in columns.items()}


def same_bags(scores: pd.DataFrame, method: str) -> Table:
    """A method's lead over each other one. The interval covers only the luck of the splits."""
    sets, estimate = list(scores.dataset.unique()), partial(stats.on_rerun, scores)
    others = [other for other in scores.method.unique() if other != method]
    body = {other: _line(estimate, (method, other), sets) for other in others}
    return Table(_caption(_RERUN), body, f"{method} minus")


def both_ways(run: Comparison, pairs: Mapping[str, Pair]) -> Table:
    """Leads by label, with the interval for the same bags and with that for new ones."""
    sets = list(run.scores.dataset.unique())
    kinds = {"same": partial(stats.on_rerun, run.scores), "new": partial(stats.on_new_bags, run)}
    body = {
        f"{label}, {bags} bags": _line(estimate, pair, sets)
        for label, pair in pairs.items()
        for bags, estimate in kinds.items()
    }
    return Table(_caption(f"{_RERUN}, and for new bags from the same source"), body, "Comparison")
