"""The box that says where a page's results came from: one line, with the detail folded."""

from collections.abc import Sequence
from html import escape
from typing import Any

from milbook.prose import listed
from milbook.views.table import title


def show_box(line: str, details: Sequence[str] = ()) -> None:
    """Show a sentence in the status box, and any more of them when the reader unfolds it."""
    from IPython.display import HTML, display

    body = escape(line)
    if details:
        body = f"<details><summary>{body}</summary>{escape(' '.join(details))}</details>"
    display(HTML(f'<div class="mil-status">{body}</div>'))


def combined(origins: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Several comparisons' `origin` as one: counts are added, and lists are joined."""
    return {
        name: sum(origin[name] for origin in origins)
        if isinstance(first, int)
        else list(dict.fromkeys(item for origin in origins for item in origin[name]))
        for name, first in origins[0].items()
    }


def show_folds(origin: dict[str, Any]) -> None:
    """Say how many folds were stored, rechecked and computed, and what could not be."""
    absent = listed(map(title, origin["missing_data"]))
    counts = {
        "stored": "stored with the book",
        "rechecked": "rechecked just now",
        "computed": "computed just now",
        "resumed": "from your earlier runs",
    }
    line = "; ".join(f"{origin[name]:,} {words}" for name, words in counts.items() if origin[name])
    details = {
        "stored": "Each fold of a cross-validation gives one result for each method. The stored "
        "ones were computed earlier by this code.",
        "rechecked": "The rechecked folds were computed again, and agree with the stored ones.",
        "unchecked": f"Too slow to recheck by default: {'; '.join(origin['unchecked'])}.",
        "missing_data": f"Nothing could be computed on {absent}, as the data are absent. To get "
        "them, run: mil-book fetch.",
        "missing_packages": f"The rows that need {listed(origin['missing_packages'])} could not be "
        "computed, as it is not installed.",
    }
    warning = " Some data are absent." if origin["missing_data"] else ""
    show_box(
        f"Folds: {line or 'none'}.{warning}",
        [sentence for name, sentence in details.items() if origin[name]],
    )
