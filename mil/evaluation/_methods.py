"""The package's methods by their names in the literature, and the reference's index."""

import csv
from functools import cache
from typing import Any

import mil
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


@cache
def stored() -> list[dict[str, str]]:
    """The lines of the reference's index: each a name on a data set, its key and its protocol."""
    with (reference_store().root / "index.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
