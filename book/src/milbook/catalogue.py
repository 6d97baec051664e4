"""Every experiment of the book by name, and the choice of evaluations among them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from mil.evaluation._evaluation import Evaluation
from mil.evaluation._methods import CLASSIFIERS, REGRESSORS, estimator
from milbook.groups import (
    AS_PRINTED,
    BASELINES,
    BINARY,
    COREL,
    IMAGES,
    MOLECULES,
    MUSK,
    SELECTORS,
)
from milbook.parameters import choose
from milbook.plans import automil, elm_mil, milpis, wider

# Readers' copies of the first release's notebooks import these from here.
__all__ = [
    "AS_PRINTED", "BASELINES", "BINARY", "CLASSIFIERS", "COREL", "ENSEMBLE_AIM", "EXPERIMENTS",
    "IMAGES", "MOLECULES", "MUSK", "REGRESSORS", "SELECTORS", "choose", "estimator", "select",
]  # fmt: skip
ENSEMBLE_AIM = 83.0

# The parameters that `select` takes.
SELECTING = ("datasets", "methods", "repeats", "folds", "seed")

EXPERIMENTS: dict[str, Callable[[], list[Evaluation]]] = {
    **milpis.EXPERIMENTS,
    **elm_mil.EXPERIMENTS,
    **wider.EXPERIMENTS,
    **automil.EXPERIMENTS,
}


@cache
def _methods() -> dict[str, str]:
    return {e.row: e.method for plan in EXPERIMENTS.values() for e in plan()}


def method_of(row: str) -> str:
    """The method that a row was declared with; a reader's own row is its own method."""
    return _methods().get(row, row)


def select(
    experiments: Iterable[str],
    *,
    datasets: Any = None,
    methods: Any = None,
    repeats: int | None = None,
    folds: int | None = None,
    seed: int = 0,
) -> list[Evaluation]:
    """The evaluations of some experiments, narrowed or changed; None keeps the papers' choice."""
    declared = [evaluation for name in experiments for evaluation in EXPERIMENTS[name]()]
    datasets = choose("datasets", datasets, (e.dataset for e in declared))
    methods = choose("methods", methods, (e.method for e in declared))
    chosen = [e for e in declared if e.dataset in datasets and e.method in methods]
    if declared and not chosen:
        raise ValueError(
            f"Nothing is selected: none of {', '.join(methods)} runs on {', '.join(datasets)} here."
        )
    return [
        replace(
            e,
            protocol=replace(e.protocol, folds=folds)
            if folds and e.protocol.folds > 1
            else e.protocol,
            repeats=repeats or e.repeats,
            seed=seed,
        )
        for e in chosen
    ]
