"""The tables of the run on fresh splits."""

from collections.abc import Mapping, Sequence
from typing import Any

from milbook import published
from milbook.claims.rules import MARGIN, largest_gap, percent
from milbook.fresh import ELM_CONTROL, PAIR_CONTROLS, Fresh
from milbook.groups import BINARY, COREL
from milbook.views.table import Table, number, title, with_interval


def accuracy(run: Fresh, method: str) -> Table:
    """A paper's figures, and those of its chosen reading and of its controls."""
    body: dict[str, dict[str, Any]] = {
        "Published": {title(name): number(published.value(method, name)) for name in BINARY}
    }
    for row in (method, *(PAIR_CONTROLS if method == "MILPIS" else [ELM_CONTROL])):
        body[row] = {
            title(name): with_interval(run.mean(row, name), run.half_width(row, name))
            for name in BINARY
        } | {"Largest gap": number(largest_gap(run, row, BINARY))}
    if method == "ELM-MIL":
        figures: dict[str, Any] = {name: published.find(method, name) for name in BINARY}
        body["Deviation, published"] = {title(n): number(f.deviation) for n, f in figures.items()}
        body["Deviation, ours"] = {title(n): number(run.deviation(method, n)) for n in BINARY}
    caption = f"{method} on fresh splits: accuracy in %, with the 95% interval over runs."
    return Table(caption, body)


def margins(run: Any, pairs: Mapping[tuple[str, str], Sequence[str]], caption: str) -> Table:
    """Mean leads on new bags, and the chance that each lies beyond the margin on either side."""
    body = {}
    for (row, other), sets in pairs.items():
        lead = run.lead(row, other, *sets, new_bags=True)
        worse, _, better = lead.chances(MARGIN)
        body[f"{row} over {other.removeprefix(f'{row}, ')}"] = {
            "Lead": with_interval(lead.mean, lead.half_width(), "+.1f"),
            f"Under −{MARGIN:g}, %": percent(worse),
            f"Over +{MARGIN:g}, %": percent(better),
        }
    ending = (
        "Leads are in points, with the 95% interval for new bags, and the chances of each side."
    )
    return Table(f"{caption} {ending}", body, "Comparison")


def controls(run: Fresh) -> Table:
    """Each paper's selection against its controls."""
    pairs: dict[tuple[str, str], Sequence[str]] = {
        ("MILPIS", control): BINARY + COREL for control in PAIR_CONTROLS
    }
    pairs["ELM-MIL", ELM_CONTROL] = BINARY
    return margins(run, pairs, "Each paper's selection against its controls, over all its sets.")
