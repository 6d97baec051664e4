"""The box that says where a page's results came from."""

from collections.abc import Sequence
from html import escape
from typing import Any

from mil.evaluation._checking import MAX_SECONDS
from mil.evaluation._runner import Run
from milbook.measure import measure, replay
from milbook.views.table import title


def show_box(notes: Sequence[str]) -> None:
    """Show some sentences in the status box."""
    from IPython.display import HTML, display

    display(HTML(f'<div class="mil-status">{escape(" ".join(notes))}</div>'))


def fold_notes(runs: Sequence[Run]) -> list[str]:
    """What was stored, rechecked and computed."""
    replayed, checked, computed, resumed = (
        sum(getattr(run, count) for run in runs)
        for count in ("replayed", "checked", "computed", "resumed")
    )
    slow = "; ".join(f"{e.row} on {title(e.dataset)}" for run in runs for e in run.unchecked)
    absent = ", ".join({title(name): None for run in runs for name in run.missing_data})
    packages = ", ".join(sorted({name for run in runs for name in run.missing_packages}))
    notes = {
        f"The tables below show stored results: {replayed:,} folds that were computed earlier by "
        "this code, and that ship with the book.": replayed,
        f"To check them, {checked:,} were computed again for this page, and they agree.": checked,
        "This page did not compute any of them again.": replayed and not checked,
        f"Not checked, as one fold takes over {MAX_SECONDS:.0f} s: {slow}.": slow,
        f"{computed:,} folds were computed just now.": computed,
        f"{resumed:,} folds come from your earlier runs.": resumed,
        f"Not checked or computed, as the data are absent: {absent}. To get them, run: "
        "mil-book fetch.": absent,
        f"Not checked or computed: the rows that need {packages}, which is absent.": packages,
    }
    return [note for note, applies in notes.items() if applies]


def get_measurements(names: Sequence[str], recompute: str) -> tuple[dict[str, Any], list[str]]:
    """Measurements by name, made anew under "all", and what to say of them."""
    measurements, notes = {}, []
    for name in names:
        try:
            measurements[name] = measure(name) if recompute == "all" else replay(name)
        except (FileNotFoundError, ModuleNotFoundError) as error:
            notes.append(f"The measurement {name} is the stored one. {error}")
            measurements[name] = replay(name)
    if names and recompute != "all":
        notes.append(
            "Measurements, such as times, are stored results. To make them again, run: "
            f"mil-book measure {' '.join(names)}"
        )
    return measurements, notes
