"""Tables of the measurements: benchmarks, witnesses and the ensemble's design."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from mil.evaluation._evaluation import Evaluation
from mil.evaluation._store import reference_store
from milbook.catalogue import CLASSIFIERS, EXPERIMENTS
from milbook.measure import MEASUREMENTS, replay
from milbook.measure.scale import USUAL_BAGS
from milbook.results import Results
from milbook.views.table import Table, noted, number, significant, title


def _times(ratio: float) -> str:
    return f"{significant(ratio)}×"


def _hardware(origin: dict[str, Any]) -> str:
    return (
        f"{origin['cores']} cores ({origin['processor']}) with "
        f"{origin['memory_gb']} GB of memory, under {origin['system']}"
    )


def machine(results: Results, name: str) -> str:
    """The hardware of a measurement."""
    return _hardware(results.measurements[name]["provenance"][0])


def origins(evaluations: Sequence[Evaluation]) -> Table:
    """The hardware and software behind these evaluations of the reference, and its measurements."""
    documents = [
        document
        for evaluation in evaluations
        for document in reference_store().documents(evaluation)
    ]
    found: dict[str, set[str]] = {}
    for document in documents + list(map(replay, MEASUREMENTS)):
        for origin in document["provenance"]:
            facts = {"Hardware": _hardware(origin), "Date": origin["date"]} | origin["versions"]
            for name, value in facts.items():
                found.setdefault(name, set()).add(value)
    body = {name: {"Value": "; ".join(sorted(values))} for name, values in found.items()}
    return Table("What made the reference results.", body, text=["Value"])


def plain_milpis(results: Results) -> Table:
    """MILPIS against SciPy and `GridSearchCV`."""
    body = {}
    for name, fits in results.measured("plain-milpis").groupby("dataset", sort=False):
        body[title(str(name))] = {
            ("Seconds per fit", "plain"): significant(fits.plain_fit.mean()),
            ("Seconds per fit", "mil"): significant(fits.fit.mean()),
            ("Speed-up", "search"): _times(fits.plain_search.sum() / fits.search.sum()),
            ("Speed-up", "whole fit"): _times(fits.plain_fit.sum() / fits.fit.sum()),
            "Same choice": f"{fits.same_cell.sum()} of {len(fits)}",
        }
    return Table("MILPIS against the plain version, on one thread.", body, "Data set")


def speed_up(results: Results, name: str, dataset: str | None = None) -> float:
    """The peer's time over ours."""
    rows = results.measured(name)
    rows = rows if dataset is None else rows[rows.dataset == dataset]
    return float(rows.peer.sum() / rows.ours.sum())


def peers(results: Results) -> Table:
    """The embeddings, the linear programmes and the reader against their peers."""
    labels = {
        "embedding": "MILPIS's embedding, against bare products",
        "pymiles": "MILES's embedding, against pymiles",
        "linprog": "MILES's search, against linprog: ",
        "reading": "read_bags, against pandas.read_csv",
    }
    body = {}
    for name, label in labels.items():
        for row in results.measurements[name]["value"]:
            body[label + title(row.get("dataset", ""))] = {
                ("Seconds", "peer"): significant(row["peer"]),
                ("Seconds", "mil"): significant(row["ours"]),
                "Speed-up": _times(row["peer"] / row["ours"]),
                "Largest difference": number(row.get("difference", np.nan), ".0e"),
            }
    return Table("More comparisons. All but the reading are on one thread.", body, "Work")


def overhead(results: Results) -> Table:
    """`compare` against `cross_validate`."""
    body = {
        f"{row['model']}, on {title(row['dataset'])}": {
            ("Seconds", "cross_validate"): number(row["peer"], ".2f"),
            ("Seconds", "compare"): number(row["ours"], ".2f"),
            "Overhead, %": number(100 * (row["ours"] / row["peer"] - 1), "+.0f"),
        }
        for row in results.measurements["overhead"]["value"]
    }
    return Table("Ten runs of 10-fold cross-validation on one thread; best of five.", body, "Model")


def large(results: Results) -> Table:
    """Large problems: their time, memory and accuracy."""
    body = {
        noted(row["case"], row["shape"]): {
            "Seconds": significant(row["seconds"]),
            "GB": significant(row["gb"]),
            "Accuracy, %": number(row["accuracy"]),
        }
        for row in results.measurements["large"]["value"]
    }
    caption = "Problems of so many bags × instances × features, on two cores."
    return Table(caption, body, "Method")


def tenfold(results: Results) -> Table:
    """Each method at one and at ten times the usual size."""
    body = {
        row["method"]: {
            (unit, f"{factor * USUAL_BAGS:,} bags"): show(row[f"{field}_{factor}"])
            for unit, field, show in (
                ("Seconds", "seconds", significant),
                ("Added memory, MB", "mb", "{:,.0f}".format),
            )
            for factor in (1, 10)
        }
        for row in results.measurements["tenfold"]["value"]
    }
    return Table("One fit with the defaults, search included, on one thread.", body, "Method")


def core_minutes(results: Results) -> dict[str, float]:
    """The stored folds' times, summed by method; an evaluation that chapters share counts once."""
    minutes: dict[str, float] = defaultdict(float)
    for evaluation in {e.key: e for e in results.evaluations.values()}.values():
        folds = results.folds(evaluation.row, evaluation.dataset)
        minutes[evaluation.method] += sum(fold["seconds"]["total"] for fold in folds) / 60
    return dict(sorted(minutes.items(), key=lambda item: -item[1]))


def budget(results: Results) -> Table:
    """Where the time of a full rerun goes."""
    minutes = core_minutes(results)
    total = sum(minutes.values())
    body = {
        method: {"Core-minutes": number(value), "Share, %": number(100 * value / total, ".0f")}
        for method, value in (minutes | {"Total": total}).items()
    }
    return Table(f"The processor time of all {len(EXPERIMENTS)} experiments.", body, "Method")


def witness_rate(results: Results, task: str, method: str) -> float:
    """The per cent of correctly classified positive bags whose top instance is a witness."""
    return float(results.measured("witnesses").set_index(["task", "method"]).hits[task, method])


def witnesses(results: Results) -> Table:
    """Accuracy and hit rate of each method that explains."""
    body: dict[str, dict[Any, str]] = {}
    for row in results.measurements["witnesses"]["value"]:
        body.setdefault(row["method"], {}).update(
            {
                (row["task"], "accuracy"): number(row["accuracy"], ".0f"),
                (row["task"], "hits"): number(np.float64(row["hits"]), ".0f"),  # None is NaN
            }
        )
    caption = "Test bags correctly classified, and hits among the positive ones of those, in %."
    return Table(caption, {m: body[m] for m in CLASSIFIERS if m in body}, "Method")


def design_accuracy(results: Results, name: str, *datasets: str) -> float:
    """A candidate's or design's mean accuracy on these design sets; by default on all."""
    rows = results.measured("ensemble-design").set_index(["name", "dataset"]).accuracy[name]
    return float((rows[list(datasets)] if datasets else rows).mean())


def designs(results: Results, kind: str) -> Table:
    """The ensemble's candidates (kind "member") or designs (kind "design") on the design sets."""
    table = results.measured("ensemble-design")
    body = {
        name: dict(zip(rows.dataset, map(number, rows.accuracy), strict=True))
        | {"Mean": number(rows.accuracy.mean()), "Mean AUC": number(rows.auc.mean())}
        for part in (kind, "floor")
        for name, rows in table[table.kind == part].groupby("name", sort=False)
    }
    return Table("Accuracy in %, over two runs of 5-fold cross-validation.", body, kind.title())
