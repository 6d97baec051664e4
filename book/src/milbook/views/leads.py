"""Tables of leads: on the same bags, on new ones, and against a margin."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from mil.evaluation._statistics import Estimate
from milbook.catalogue import method_of
from milbook.claims.rules import MARGIN
from milbook.results import Results
from milbook.views.table import Markup, Table, noted, number, title, with_interval

Pair = tuple[str, str]  # a row, and the one that it is compared with
_SAME = "a rerun on the same bags"
_NEW = "new bags from the same source"


def _lead(estimate: Estimate) -> Markup | str:
    cell = with_interval(estimate.mean, estimate.half_width(), "+.1f")
    if isinstance(cell, Markup) and abs(estimate.mean) > estimate.half_width():
        return cell.bold()
    return cell


def _caption(meaning: str) -> str:
    return f"Leads in points, with the 95% interval for {meaning}. Bold ones exclude zero."


def _line(results: Results, pair: Pair, sets: Sequence[str], new_bags: bool) -> dict[str, Any]:
    columns = {title(name): [name] for name in sets} | ({"Mean": sets} if len(sets) > 1 else {})
    return {
        c: _lead(results.lead(*pair, *names, new_bags=new_bags)) for c, names in columns.items()
    }


def _shared(results: Results, pair: Pair, datasets: Sequence[str]) -> list[str]:
    return [name for name in datasets if all((row, name) in results.evaluations for row in pair)]


def same_bags(
    results: Results, rows: Sequence[str], rivals: Sequence[str], datasets: Sequence[str]
) -> Table:
    """Each row's lead over each rival. The interval covers only the luck of the splits."""
    body = {}
    for row, rival in product(rows, rivals):
        if row != rival and (sets := _shared(results, (row, rival), datasets)):
            name = rival if len(rows) == 1 else f"{row} over {rival}"
            body[name] = _line(results, (row, rival), sets, False)
    return Table(
        _caption(_SAME), body, f"{method_of(rows[0])} over" if len(rows) == 1 else "Comparison"
    )


def both_ways(results: Results, pairs: Mapping[str, Pair], datasets: Sequence[str]) -> Table:
    """Leads by label, with the interval for the same bags and with that for new ones."""
    body = {
        f"{label}, {bags} bags": _line(results, pair, sets, bags == "new")
        for label, pair in pairs.items()
        if (sets := _shared(results, pair, datasets))
        for bags in ("same", "new")
    }
    return Table(_caption(f"{_SAME}, and for {_NEW}"), body, "Comparison")


def under_noise(results: Results, rows: Sequence[str], dataset: str) -> Table:
    """Each row's lead over each other, averaged over the levels of label noise."""
    runs = {row: values for row in rows if len(values := results.noisy_runs(row, dataset))}
    body = {a: {b: _lead(Estimate.of(runs[a] - runs[b])) for b in runs if b != a} for a in runs}
    ordered = {a: {b: line.get(b, number(np.nan)) for b in runs} for a, line in body.items()}
    return Table(_caption(_SAME), ordered, "Row over column")


def comparable(
    results: Results, row: str, rivals: Sequence[str], groups: Mapping[str, Sequence[str]]
) -> Table:
    """The chances that a row's mean on new bags is worse than a rival's, or level with it."""
    body: dict[str, dict[str, Any]] = {rival: {} for rival in rivals}
    for rival, (group, sets) in product(rivals, groups.items()):
        worse, level, _ = results.lead(row, rival, *sets, new_bags=True).chances(MARGIN)
        note = f"level {number(100 * level, '.0f')}"
        body[rival][group] = noted(number(100 * worse), note, level=100 * level)
    caption = (
        f"The chance in % that {row} trails a rival by more than {MARGIN:g} points on new bags, "
        "and the chance that the two are level within that margin."
    )
    return Table(caption, body, "Rival")
