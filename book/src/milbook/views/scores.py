"""Tables of accuracy and error."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from mil import DDSVM
from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation._statistics import Estimate
from milbook import published
from milbook.catalogue import method_of
from milbook.groups import AS_PRINTED, BINARY, NOISE_SET, SELECTORS
from milbook.results import NOISE_LIMIT, Results
from milbook.views.table import (
    MISSING,
    Markup,
    Table,
    noted,
    number,
    p_value,
    title,
    with_interval,
)

Names = Sequence[str] | None


def present(results: Results, rows: Names, datasets: Names) -> tuple[list[str], list[str]]:
    """Those of the rows and data sets that were computed; by default, all."""
    sets = [name for name in datasets or results.datasets if name in results.datasets]
    return [
        r for r in rows or results.rows if any((r, s) in results.evaluations for s in sets)
    ], sets


def cap_note(rows: Sequence[str]) -> str:
    """The words that a caption needs if DD-SVM is among the rows."""
    cap = f" DD-SVM starts at most {DDSVM().max_starts} climbs from each class."
    return cap if any(method_of(row) == "DD-SVM" for row in rows) else ""


def _has_real_labels(dataset: str) -> bool:
    return dataset in BENCHMARKS and BENCHMARKS[dataset].regression


def _ours(results: Results, row: str, dataset: str) -> Markup | str:
    spec = ".4f" if _has_real_labels(dataset) else ".1f"
    return with_interval(results.mean(row, dataset), results.half_width(row, dataset), spec)


def _theirs(row: str, dataset: str, paper: str) -> Markup | str:
    figure = published.find(method_of(row), dataset, paper)
    if figure is None:
        return MISSING
    if not np.isnan(figure.deviation):
        return noted(number(figure.value), f"s.d. {figure.deviation}", deviation=figure.deviation)
    if not np.isnan(figure.low):
        return noted(
            number(figure.value), f"{figure.low}–{figure.high}", low=figure.low, high=figure.high
        )
    return number(figure.value)


def beside_paper(
    results: Results, rows: Names = None, datasets: Names = None, paper: str = ""
) -> Table:
    """Our mean and interval beside the published figure, where there is one."""
    rows, datasets = present(results, rows, datasets)
    quoted = [s for s in datasets if any(_theirs(row, s, paper) != MISSING for row in rows)]
    body: dict[str, dict[Any, Any]] = {row: {} for row in rows}
    for row in rows:
        for name in datasets:
            body[row][title(name), "ours"] = _ours(results, row, name)
            if name in quoted:
                body[row][title(name), "paper"] = _theirs(row, name, paper)
    measure = "Mean squared error" if any(map(_has_real_labels, datasets)) else "Accuracy in %"
    note = cap_note([row for row in rows if row not in results.rows_of("starts")])
    return Table(f"{measure}, with the 95% interval over repeats.{note}", body, "Method")


def by_set(
    results: Results,
    caption: str,
    cell: Callable[[str, str], Any],
    rows: Names = None,
    datasets: Names = None,
    mean: Callable[[str, list[str]], Any] | None = None,
) -> Table:
    """Any quantity, with one column a data set and, if `mean` is given, one for their mean."""
    rows, datasets = present(results, rows, datasets)
    body = {row: {title(name): cell(row, name) for name in datasets} for row in rows}
    if mean and len(datasets) > 1:
        for row in rows:
            body[row]["Mean"] = mean(row, datasets)
    return Table(caption + cap_note(rows), body, "Method")


def accuracy(
    results: Results, rows: Names = None, datasets: Names = None, paper: str = ""
) -> Table:
    """Our accuracies and their mean, under the figures for the method of `paper` if named."""
    table = by_set(
        results,
        "Accuracy in %, with the 95% interval over repeats.",
        lambda row, name: _ours(results, row, name),
        rows,
        datasets,
        lambda row, names: number(results.mean(row, *names)),
    )
    if not paper:
        return table
    values = {title(s): published.value(paper, s) for s in present(results, rows, datasets)[1]}
    values |= {"Mean": float(np.mean(list(values.values())))} if len(values) > 1 else {}
    theirs = {f"{paper}, the paper's figures": {k: number(v) for k, v in values.items()}}
    return Table(table.caption, theirs | dict(table.rows), "Method")


def errors(results: Results) -> Table:
    """Mean squared errors of the regressors."""
    caption = "Mean squared error, with the 95% interval over repeats. Lower is better."
    return by_set(results, caption, lambda row, name: _ours(results, row, name))


def changes(results: Results, pairs: dict[str, str], datasets: Names = None) -> Table:
    """For each row of `pairs`, its gain over the row that it maps to, with the corrected test."""

    def change(row: str, name: str) -> Markup | str:
        gain, p = results.gain(row, pairs[row], name), results.p_value(row, pairs[row], name)
        text = number(gain, "+.1f")
        return text if np.isnan(p) else noted(text, f"p {p_value(p)}", p=p)

    others = set(pairs.values())
    base = f'"{others.pop()}"' if len(others) == 1 else "each method's usual row"
    return by_set(
        results,
        f"Points gained over {base}, with the p-value of the corrected paired test.",
        change,
        list(pairs),
        datasets,
        lambda row, names: number(results.gain(row, pairs[row], *names), "+.1f"),
    )


def auc(results: Results, rows: Names = None) -> Table:
    """The area under the ROC curve on the binary sets."""
    return by_set(
        results,
        "Area under the ROC curve in %, averaged over folds.",
        lambda row, name: number(results.auc(row, name)),
        rows,
        BINARY,
        lambda row, names: number(float(np.mean([results.auc(row, name) for name in names]))),
    )


def sizes(results: Results, rows: Names = None, datasets: Names = None) -> Table:
    """Accuracy beside the number of prototypes."""
    rows, datasets = present(results, rows, datasets)
    body: dict[str, dict[Any, Any]] = {row: {} for row in rows}
    for row, name in product(rows, datasets):
        body[row][title(name), "accuracy"] = _ours(results, row, name)
        body[row][title(name), "prototypes"] = number(results.n_prototypes(row, name), ",.0f")
    caption = "Accuracy in %, with the 95% interval over repeats, and the prototypes in a fold."
    return Table(caption, body, "Method")


def _estimate(estimate: Estimate) -> Markup | str:
    return with_interval(estimate.mean, estimate.half_width())


def noise(results: Results, rows: Names = None, dataset: str = NOISE_SET) -> Table:
    """Each method under label noise, in brief."""
    body = {
        row: {
            "No noise": number(results.noise_curve(row, dataset)[0]),
            "Mean with noise": number(results.noisy_mean(row, dataset)),
            f"Mean loss up to {NOISE_LIMIT:.0f}%": _estimate(results.mean_noise_loss(row, dataset)),
            f"Largest loss up to {NOISE_LIMIT:.0f}%": number(results.noise_loss(row, dataset)),
        }
        for row in rows or (*SELECTORS, AS_PRINTED)
        if len(results.noisy_runs(row, dataset))
    }
    return Table(f"Accuracy in % on {title(dataset)}.{cap_note(list(body))}", body, "Method")


def protocols(methods: Sequence[str]) -> Table:
    """How each quoted figure was obtained, as far as is known."""
    figures = published.figures().query("measure == 'accuracy' and dataset == 'musk1'")
    body: dict[str, dict[str, str]] = {method: {} for method in methods}
    for figure in figures[figures.method.isin(methods)].itertuples():
        body[figure.method][figure.source] = figure.protocol
    sources = list(figures.source.unique())
    return Table("The protocol behind each quoted figure.", body, "Method", text=sources)
