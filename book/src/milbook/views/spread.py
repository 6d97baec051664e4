"""Each published figure against the whole spread of our readings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from milbook import published, readings
from milbook.claims.rules import MARGIN, largest_gap, nearest_reading, reaching
from milbook.groups import AS_PRINTED, BINARY, COREL, MUSK, MUSK_FORMS
from milbook.results import Results
from milbook.views.style import FAINT, INK, legend_below, marks, panels, picture
from milbook.views.table import MISSING, Markup, Table, noted, number, title, with_interval

_PROTOCOLS = (readings.NESTED, readings.ON_TEST_FOLDS)
_BOLD = f"Bold figures lie within {MARGIN:g} points of the paper's."


def _sets(results: Results, names: Sequence[str] = BINARY) -> list[str]:
    return [name for name in names if name in results.datasets]


def _accuracy(results: Results, row: str, dataset: str) -> Markup | str:
    cell = with_interval(results.mean(row, dataset), results.half_width(row, dataset))
    if isinstance(cell, Markup) and reaching(results, [row], dataset):
        return cell.bold()
    return cell


def _paper(method: str, sets: Sequence[str]) -> dict[str, Any]:
    return {title(name): number(published.value(method, name)) for name in sets}


def table(results: Results, method: str, protocol: str) -> Table:
    """Every reading of a paper's own method under one protocol."""
    sets = _sets(results)
    body = {"The paper": _paper(method, sets)}
    for reading in readings.READINGS[method]:
        if reading.protocol == protocol and reading.row in results.rows:
            cells = {title(name): _accuracy(results, reading.row, name) for name in sets}
            varied = (
                choice for factor, choice in reading.choices.items() if factor != "Prototypes"
            )
            name = ", ".join(varied).capitalize()
            body[name] = cells | {"Largest gap": number(largest_gap(results, reading.row, sets))}
    caption = f"{method}, {protocol}: accuracy in %, with the 95% interval over repeats. {_BOLD}"
    return Table(caption, body, "Reading")


def counts(results: Results, method: str) -> Table:
    """How many readings reach each published figure, and the span of them all."""
    sets = _sets(results)
    body = {"The paper": _paper(method, sets)}
    for protocol in _PROTOCOLS:
        rows = [row for row in readings.rows(method, protocol) if row in results.rows]
        if rows:
            body[protocol.capitalize()] = {title(s): _count(results, rows, s) for s in sets}
    caption = (
        f"How many readings of {method} come within {MARGIN:g} points of the paper, and the lowest "
        "and highest accuracy among them all, in %."
    )
    return Table(caption, body, "Protocol")


def _count(results: Results, rows: Sequence[str], dataset: str) -> Markup:
    means = [results.mean(row, dataset) for row in rows]
    span = f"{number(np.min(means))}–{number(np.max(means))}"
    return noted(f"{reaching(results, rows, dataset)} of {len(rows)}", span)


@picture
def strips(results: Results, methods: Sequence[str]) -> Figure:
    """Each reading's distance from the published figure, one panel for each method."""
    figure, axes = panels(1, len(methods), 3.6, sharex=True, sharey=True)
    for ax, method in zip(axes, methods, strict=True):
        ax.axvspan(-MARGIN, MARGIN, color=FAINT, label=f"within {MARGIN:g} points")
        ax.axvline(0, color=INK, lw=0.8)
        for shift, protocol in zip((-0.17, 0.17), _PROTOCOLS, strict=True):
            look = marks(method) | {"linestyle": "", "marker": "o", "markersize": 5, "alpha": 0.8}
            fill = look["color"] if protocol == readings.NESTED else "white"
            for line, name in enumerate(BINARY):
                gaps = [results.gap(row, name) for row in readings.rows(method, protocol)]
                ax.plot(gaps, np.full(len(gaps), line + shift), mfc=fill, **look)
            key = INK if protocol == readings.NESTED else "white"
            ax.plot([], [], "o", color=INK, mfc=key, label=protocol)
        ax.set(title=method, xlabel="Ours minus published, points")
        ax.set_yticks(range(len(BINARY)), map(title, BINARY))
        ax.set_ylim(len(BINARY) - 0.5, -0.5)
    legend_below(figure, axes)
    return figure


def forms(results: Results) -> Table:
    """MILPIS on each form of MUSK, without and with our scaling."""
    rows = {"no scaling": AS_PRINTED, "scaled": "MILPIS"}
    body: dict[str, dict[Any, Any]] = {}
    for form, names in MUSK_FORMS.items():
        body[form] = {
            (title(plain), label): with_interval(results.mean(row, s), results.half_width(row, s))
            for plain, s in zip(MUSK, names, strict=True)
            for label, row in rows.items()
        }
    for name, value in {"The paper": _published, "The larger class": results.majority}.items():
        body[name] = {(title(s), label): number(value(s)) for s in MUSK for label in rows}
    caption = "MILPIS's accuracy in % on each form of MUSK, without and with a scaled embedding."
    return Table(caption, body, "Form of the features")


def _published(dataset: str) -> float:
    return published.value("MILPIS", dataset)


def run_ranges(results: Results) -> Table:
    """The lowest and highest of MILPIS's runs, beside the paper's."""
    rows = {"Nearest reading": nearest_reading(results, "MILPIS"), "Our default": "MILPIS"}
    body: dict[str, dict[str, str]] = {"The paper": {}} | {label: {} for label in rows}
    for name in _sets(results):
        theirs = published.find("MILPIS", name, measure="range over runs")
        assert theirs is not None
        body["The paper"][title(name)] = f"{theirs.low}–{theirs.high}"
        for label, row in rows.items():
            runs = results.runs(row, name)
            span = f"{number(runs.min())}–{number(runs.max())}" if len(runs) else MISSING
            body[label][title(name)] = span
    return Table("The lowest and highest accuracy among MILPIS's runs, in %.", body)


def deviations(results: Results, rows: Mapping[str, str]) -> Table:
    """Some rows' standard deviation over runs, under the ELM-MIL paper's brackets."""
    figures = published.figures().query("method == 'ELM-MIL'").set_index("dataset").deviation
    body = {"The paper's brackets": {title(s): number(figures[s]) for s in _sets(results)}}
    for label, row in rows.items():
        body[label] = {title(s): number(results.deviation(row, s)) for s in _sets(results)}
    return Table("The standard deviation of accuracy over runs, in points.", body)


def one_point(results: Results) -> Table:
    """Every reading of ELM-MIL on MUSK, with one grid point for all its runs."""
    runs = results.measured("one-grid-point").set_index(["row", "dataset"]).runs
    figures = published.figures().query("method == 'ELM-MIL'").set_index("dataset")

    def cell(mean: float, deviation: float) -> Markup:
        return noted(number(mean), number(deviation), deviation=deviation)

    body = {"The paper": {title(s): cell(figures.value[s], figures.deviation[s]) for s in MUSK}}
    for reading in readings.READINGS["ELM-MIL"]:
        if reading.protocol == readings.ON_TEST_FOLDS:
            body[reading.name.capitalize()] = {
                title(s): cell(np.mean(runs[reading.row, s]), np.std(runs[reading.row, s], ddof=1))
                for s in MUSK
            }
    caption = (
        "ELM-MIL at the one grid point that is best over all runs' test folds: accuracy in %, "
        "with the standard deviation over runs."
    )
    return Table(caption, body, "Reading")


def rivals(results: Results) -> Table:
    """Every reading of MILPIS's rivals, on the sets where it was run."""
    sets, body = _sets(results, BINARY + COREL), {}
    for method, rows in readings.RIVAL_READINGS.items():
        if ran := [row for row in rows if row in results.rows]:
            body[f"{method}, the paper's figures"] = _paper(method, sets)
            body |= {row: {title(s): _accuracy(results, row, s) for s in sets} for row in ran}
    return Table(f"Accuracy in %, with the 95% interval over repeats. {_BOLD}", body, "Reading")
