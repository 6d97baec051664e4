"""The package's methods by their names in the literature, and the reference's index."""

import csv
from collections.abc import Iterable
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any

import mil
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._store import reference_store

CLASSIFIERS: dict[str, type] = {
    "MILPIS": mil.MILPIS,
    "DD-SVM": mil.DDSVM,
    "MILES": mil.MILES,
    "MILD": mil.MILD,
    "MILIS": mil.MILIS,
    "ELM-MIL": mil.ELMMILClassifier,
    "APR": mil.APR,
    "Diverse Density": mil.DiverseDensity,
    "EM-DD": mil.EMDD,
    "mi-SVM": mil.InstanceMarginSVM,
    "MI-SVM": mil.BagMarginSVM,
    "Citation-kNN": mil.CitationKNN,
    "BP-MIP": mil.BPMIPClassifier,
    "C4.5": mil.SingleInstanceClassifier,
    "MILEnsemble": mil.MILEnsemble,
    "MInD": mil.MInD,
    "Set kernel": mil.SetKernelSVM,
    "miGraph": mil.MIGraph,
    "AutoMIL": mil.AutoMILClassifier,
}
REGRESSORS: dict[str, type] = {
    "ELM-MIL": mil.ELMMILRegressor,
    "BP-MIP": mil.BPMIPRegressor,
    "Diverse Density": mil.DiverseDensityRegressor,
    "Citation-kNN": mil.CitationKNNRegressor,
    "AutoMIL": mil.AutoMILRegressor,
}


def estimator(method: str, *, regression: bool = False, **parameters: Any) -> Any:
    """A method by its name."""
    return (REGRESSORS if regression else CLASSIFIERS)[method](**parameters)


def _index_file() -> Path:
    return reference_store().root / "index.csv"


@cache
def stored() -> dict[tuple[str, str], dict[str, str]]:
    """The reference's index by (name, data set): each one's key, protocol and recheck."""
    with _index_file().open(encoding="utf-8", newline="") as file:
        return {(line["name"], line["dataset"]): line for line in csv.DictReader(file)}


def write_index(evaluations: Iterable[Evaluation]) -> None:
    """List what the reference holds for seed 0."""
    evaluations = [evaluation for evaluation in evaluations if evaluation.seed == 0]
    main = {evaluation.key for evaluation in evaluations if evaluation.main}
    lines = {
        (e.dataset, e.row, e.key, e.repeats, *astuple(e.protocol), int(e.key in main))
        for e in evaluations
    }
    with _index_file().open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("dataset", "name", "key", "repeats", "folds", "noise", "tuning", "main"))
        writer.writerows(sorted(lines))
    stored.cache_clear()
