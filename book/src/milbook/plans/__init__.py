"""Experiments, each declared as a list of evaluations at its data sets' own protocols."""

from collections.abc import Iterable, Sequence
from typing import Any

from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._methods import estimator
from mil.evaluation._protocols import Protocol


def row(
    datasets: Iterable[str],
    method: str,
    variant: str = "",
    model: Any = None,
    *,
    main: bool = False,
    tuning: str = "inner",
    noise: int = 0,
    **parameters: Any,
) -> list[Evaluation]:
    """One row of a table: `model`, or else the named method with these parameters, on each set."""
    evaluations = []
    for name in datasets:
        record, own = BENCHMARKS[name], model
        if own is None:
            own = estimator(method, regression=record.regression, **parameters)
        protocol = Protocol(record.folds, noise, tuning)
        evaluations.append(
            Evaluation(name, method, own, variant, protocol, record.repeats, 0, main)
        )
    return evaluations


def rows(datasets: Sequence[str], methods: Iterable[str], **options: Any) -> list[Evaluation]:
    """One row for each named method."""
    return [evaluation for method in methods for evaluation in row(datasets, method, **options)]
