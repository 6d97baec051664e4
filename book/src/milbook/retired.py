"""Rows that no chapter shows, but that released notebooks and commands still ask for."""

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline

from mil import MILPIS, AutoMILClassifier, BagPooler, ELMMILClassifier, MILEnsemble
from milbook.experiment import Experiment
from milbook.groups import BINARY, MUSK, WIDER_SETS
from milbook.variants import SCALINGS, WinnerAtTestTime

_SCALINGS = {
    f"MILPIS, {f'{instances}/{embedding}'.lower()}": MILPIS(
        instance_scaling=instances, embedding_scaling=embedding
    )
    for instances, embedding in SCALINGS
}
_ELM = {"ELM-MIL": ELMMILClassifier()}
_SINGLE_CHANGES = {
    "ELM-MIL, inputs in [0, 1]": ELMMILClassifier(instance_scaling="range"),
    "ELM-MIL, raw inputs": ELMMILClassifier(instance_scaling=None),
    "ELM-MIL, weights in ±1": ELMMILClassifier(weight_range=1.0),
    "ELM-MIL, inputs in [0, 1], weights in ±1": ELMMILClassifier(
        instance_scaling="range", weight_range=1.0
    ),
    "ELM-MIL, winner at test time too": WinnerAtTestTime(),
}
_POSITIVE = {"MILPIS": MILPIS(embedding_scaling=None, prototypes_from="positive")}
_WIDER = {
    "AutoMIL": AutoMILClassifier(),
    "Pooled forest": make_pipeline(BagPooler(), ExtraTreesClassifier(300)),
    "MILEnsemble": MILEnsemble(),
}

EXPERIMENTS = [
    Experiment("automil-wider", _WIDER, WIDER_SETS, suffix="wider"),
    Experiment("musk", _POSITIVE, MUSK, suffix="as printed, positive prototypes"),
    Experiment("scaling", _SCALINGS, BINARY),
    Experiment("elm", {"ELM-MIL, five passes": ELMMILClassifier(n_passes=5)}, BINARY),
    Experiment("readings", _ELM | _SINGLE_CHANGES, BINARY),
    Experiment(
        "readings", _ELM, BINARY, tuning="test", suffix="best cell on each run's test folds"
    ),
    Experiment("readings", _ELM, BINARY, tuning="fold", suffix="best cell on each test fold"),
]
