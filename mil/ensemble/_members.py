"""The candidates for the ensemble, each with the scaling of instances that it is given."""

from typing import Any

from mil.elm import ELMMILClassifier
from mil.ensemble._summaries import BagStatistics, SetKernel
from mil.ismil._mild import MILD
from mil.ismil._miles import MILES
from mil.ismil._milpis import MILPIS


def candidates() -> dict[str, tuple[str, Any]]:
    """Every member scales each feature, so no unit of measurement can change a result."""
    return {
        "MILPIS, standard": ("standard", MILPIS(max_prototypes=2000)),
        "MILPIS, range": ("range", MILPIS(max_prototypes=2000)),
        "MILD": ("standard", MILD(max_prototypes=1000)),
        "MILES": ("standard", MILES(C=(0.25, 1, 4, 16), gamma=(1, 4), max_prototypes=2000)),
        "ELM-MIL": ("standard", ELMMILClassifier(n_hidden=400, n_passes=5, instance_scaling=None)),
        "statistics": ("standard", BagStatistics()),
        "set kernel, standard": ("standard", SetKernel()),
        "set kernel, range": ("range", SetKernel()),
    }
