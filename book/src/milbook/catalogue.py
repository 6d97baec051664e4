"""Every experiment of the book by name, and the choice of evaluations among them.

An experiment is declared once, where the reader sees it: in the cells of its notebook that are
tagged `experiments`. Those cells are run here, so they may only import and declare.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from mil._paths import source_root
from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._methods import CLASSIFIERS, REGRESSORS, estimator
from mil.evaluation._protocols import Protocol
from milbook import retired
from milbook.experiment import Experiment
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

# Readers' copies of the first release's notebooks import these from here.
__all__ = [
    "AS_PRINTED", "BASELINES", "BINARY", "CLASSIFIERS", "COREL", "ENSEMBLE_AIM", "EXPERIMENTS",
    "IMAGES", "MOLECULES", "MUSK", "REGRESSORS", "SELECTORS", "choose", "estimator", "select",
]  # fmt: skip
ENSEMBLE_AIM = 83.0

# The parameters that `select` takes.
SELECTING = ("datasets", "methods", "repeats", "folds", "seed")

# The run that confirms the verdicts keeps the seeds and repeats that were fixed beforehand.
_RUN_ONCE = "fresh"

# Each paper's own row, in the experiments behind its main tables.
_MAIN = {("musk", "MILPIS"), ("images", "MILPIS"), ("corel", "MILPIS"), ("elm", "ELM-MIL")}


def declared_in(notebook: Path) -> list[Experiment]:
    """What a notebook's tagged cells leave in a list called `experiments`, cell by cell."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    found: list[Experiment] = []
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if "experiments" in cell["metadata"].get("tags", ()):
            try:
                exec(compile("".join(cell["source"]), notebook.name, "exec"), namespace)
            except Exception as error:
                raise RuntimeError(
                    f"The cells of {notebook} that are tagged `experiments` must run alone, "
                    f"but gave {error!r}. Put code of your own in another cell."
                ) from error
            found += namespace.pop("experiments", [])
    return found


def evaluations(experiment: Experiment) -> Iterator[Evaluation]:
    """One for each model on each data set."""
    for row, model in experiment.rows.items():
        method, _, variant = row.partition(", ")
        for name in experiment.datasets:
            record = BENCHMARKS[name]
            folds = experiment.folds if experiment.folds and record.folds > 1 else record.folds
            yield Evaluation(
                name,
                method,
                model,
                variant or experiment.listed_as,
                Protocol(folds, experiment.noise, experiment.tuning),
                experiment.repeats or record.repeats,
                experiment.seed,
                main=(experiment.name, row) in _MAIN,
            )


@cache
def _declared() -> dict[str, list[Evaluation]]:
    notebooks = sorted(source_root().glob("notebooks/*.ipynb"))
    by_name: dict[str, list[Evaluation]] = {}
    for experiment in [*(e for path in notebooks for e in declared_in(path)), *retired.EXPERIMENTS]:
        by_name.setdefault(experiment.name, []).extend(evaluations(experiment))
    return dict(sorted(by_name.items()))


class _Experiments(Mapping[str, Any]):
    """A function for each experiment, which lists its evaluations. Notebooks are read at need."""

    def __getitem__(self, name: str) -> Any:
        return _declared()[name].copy

    def __iter__(self) -> Iterator[str]:
        return iter(_declared())

    def __len__(self) -> int:
        return len(_declared())


EXPERIMENTS = _Experiments()


def wider_models() -> dict[str, Any]:
    """Each method as the wider benchmark sets it up."""
    return {e.method: e.estimator for e in _declared()["wider"] if e.variant == "wider"}


@cache
def _methods() -> dict[str, str]:
    return {e.row: e.method for declared in _declared().values() for e in declared}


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
    fixed = set(_declared().get(_RUN_ONCE, ()))
    return [
        e
        if e in fixed
        else replace(
            e,
            protocol=replace(e.protocol, folds=folds)
            if folds and e.protocol.folds > 1
            else e.protocol,
            repeats=repeats or e.repeats,
            seed=e.seed + seed,
        )
        for e in chosen
    ]
