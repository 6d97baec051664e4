"""The wider benchmark: every binary task, on one protocol, with one setting of each method."""

from typing import Any

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline

import mil
from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._protocols import Protocol
from milbook.attention import AttentionPooling
from milbook.groups import BINARY
from milbook.variants import PairRule

BIRDS = tuple(name for name, record in BENCHMARKS.items() if record.source == "Birds")
TEXT = ("newsgroups1", "newsgroups-hockey", "web1")
TASKS = (
    *BINARY, "buses-dinosaurs", "buildings-horses", "mutagenesis1", "mutagenesis2",
    *BIRDS, "protein", "ucsb-breast", *TEXT,
)  # fmt: skip
N_FOLDS = 5
# The book has these methods on the papers' sets too, under other settings and protocols.
VARIANT = "wider"


def models() -> dict[str, Any]:
    """Each row's estimator. A method that does not scale its features gets them standardised."""
    standard: dict[str, Any] = {"instance_scaling": "standard"}
    return {
        "MILPIS": mil.MILPIS(**standard),
        "DD-SVM": mil.DDSVM(max_starts=50),
        "MILES": make_pipeline(mil.BagScaler(), mil.MILES(max_prototypes=1000)),
        "MILD": mil.MILD(**standard),
        "MILIS": make_pipeline(mil.BagScaler(), mil.MILIS()),
        "ELM-MIL": mil.ELMMILClassifier(),
        "EM-DD": mil.EMDD(max_starts=50),
        "Citation-kNN": mil.CitationKNN(**standard),
        "APR": make_pipeline(mil.BagScaler(), mil.APR()),
        "Diverse Density": mil.DiverseDensity(),
        "MI-SVM": mil.BagMarginSVM(**standard),
        "BP-MIP": mil.BPMIPClassifier(),
        "C4.5": mil.SingleInstanceClassifier(),
        "Pooled forest": make_pipeline(mil.BagPooler(), ExtraTreesClassifier(300)),
        "MInD": mil.MInD(),
        "MILEnsemble": mil.MILEnsemble(),
        "AutoMIL": mil.AutoMILClassifier(),
        "Attention": AttentionPooling(),
    }


def _wider() -> list[Evaluation]:
    rows = [(method, VARIANT, model) for method, model in models().items()]
    rows += [
        ("MILPIS", "raw features", mil.MILPIS()),
        ("MILPIS", "two at random", PairRule(rule="random", instance_scaling="standard")),
    ]
    evaluations = []
    for method, variant, model in rows:
        for task in TASKS:
            record = BENCHMARKS[task]
            folds, repeats = (N_FOLDS, 1) if task in BINARY else (record.folds, record.repeats)
            evaluations.append(Evaluation(task, method, model, variant, Protocol(folds), repeats))
    return evaluations


EXPERIMENTS = {"wider": _wider}
