"""Every reading of a paper as one table, which the site turns into switches and a chart."""

import json
from html import escape
from typing import Any

from milbook import published, readings
from milbook.claims.rules import MARGIN, nearest_reading
from milbook.groups import BINARY
from milbook.results import Results
from milbook.views.table import Table, number, title

# The choices that we tried first.
_FIRST = {
    "MILPIS": "unscaled instances, unscaled embedding, closest pair, nested",
    "ELM-MIL": "standard inputs, small weights, largest output, nested",
}
_SCALINGS = {
    "unscaled": "unscaled",
    "standard": "standardised",
    "range": "to [0, 1]",
    "median": "by median",
}


def first_reading(method: str) -> str:
    """The row of the reading that we tried first."""
    return f"{method}, {_FIRST[method]}"


def _switches(reading: readings.Reading) -> dict[str, str]:
    """A reading's choices, worded to stand under their factor's name."""
    choices = reading.choices | {"Tuning": reading.protocol}
    return {factor: _SCALINGS.get(choice.split()[0], choice) for factor, choice in choices.items()}


class Explorer:
    """A method's readings. Without the site's script, they show as `table`."""

    def __init__(self, results: Results, method: str) -> None:
        controls = readings.RANDOM_PAIRS if method == "MILPIS" else [readings.RANDOM_WINNER]
        ran = [r for r in readings.READINGS[method] + controls if r.row in results.rows]
        sets = [name for name in BINARY if name in results.datasets]
        paper = {title(name): published.value(method, name) for name in sets}
        ours = {r: {title(name): results.mean(r.row, name) for name in sets} for r in ran}
        rows = {"The paper": paper} | {r.variant.capitalize(): ours[r] for r in ran}
        self.table = Table(
            f"Every reading of {method}: accuracy in %.",
            {name: {s: number(value) for s, value in row.items()} for name, row in rows.items()},
            "Reading",
        )
        self._data: dict[str, Any] = {}
        if ran:
            self._data = {
                "method": method,
                "margin": MARGIN,
                "sets": list(paper),
                "published": list(paper.values()),
                "first": first_reading(method),
                "nearest": nearest_reading(results, method, readings.NESTED),
                "readings": [
                    {
                        "row": r.row,
                        "choices": _switches(r),
                        "means": [number(mean) for mean in ours[r].values()],
                    }
                    for r in ran
                ],
            }

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        if not self._data:
            return self.table._repr_html_()
        data = escape(json.dumps(self._data, ensure_ascii=False))
        return f'<div class="mil-explorer" data-readings="{data}">{self.table._repr_html_()}</div>'
