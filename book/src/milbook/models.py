"""The models that several chapters and measurements share, each defined once."""

from typing import Any

from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline, make_pipeline

import mil
from mil.evaluation._methods import CLASSIFIERS, REGRESSORS
from milbook.attention import AttentionPooling
from milbook.variants import PairRule


def defaults(*, regression: bool = False) -> dict[str, Any]:
    """Every classifier of the package, or every regressor, by its name in the book."""
    return {name: kind() for name, kind in (REGRESSORS if regression else CLASSIFIERS).items()}


def seeded(model: Any, seed: int) -> Any:
    """An unfitted copy, with this seed in all its parts."""
    names = [name for name in model.get_params() if name.endswith("random_state")]
    return clone(model).set_params(**dict.fromkeys(names, seed))


def pooled_forest(*, regression: bool = False, **parameters: Any) -> Pipeline:
    """The control: extra trees on each feature's mean, maximum, minimum and standard deviation."""
    trees = ExtraTreesRegressor if regression else ExtraTreesClassifier
    return make_pipeline(mil.BagPooler(), trees(300, **parameters))


def wider_models() -> dict[str, Any]:
    """The models of the wider benchmark. Each has one setting for all tasks."""
    standard: dict[str, Any] = {"instance_scaling": "standard"}
    return {
        "MILPIS": mil.MILPIS(),
        "MILPIS, standardised features": mil.MILPIS(**standard),
        "MILPIS, standardised features, random pair": PairRule(rule="random", **standard),
        "DD-SVM, 50 starts": mil.DDSVM(max_starts=50),
        "MILES, standardised features, 1000 prototypes": make_pipeline(
            mil.BagScaler(), mil.MILES(max_prototypes=1000)
        ),
        "MILD, standardised features": mil.MILD(**standard),
        "MILIS, standardised by BagScaler": make_pipeline(mil.BagScaler(), mil.MILIS()),
        "ELM-MIL": mil.ELMMILClassifier(),
        "EM-DD, 50 starts": mil.EMDD(max_starts=50),
        "Citation-kNN, standardised features": mil.CitationKNN(**standard),
        "APR, standardised features": make_pipeline(mil.BagScaler(), mil.APR()),
        "Diverse Density": mil.DiverseDensity(),
        "MI-SVM, standardised features": mil.BagMarginSVM(**standard),
        "BP-MIP": mil.BPMIPClassifier(),
        "C4.5": mil.SingleInstanceClassifier(),
        "Pooled forest": pooled_forest(),
        "MInD": mil.MInD(),
        "MILEnsemble": mil.MILEnsemble(),
        "AutoMIL": mil.AutoMILClassifier(),
        "Attention": AttentionPooling(),
    }
