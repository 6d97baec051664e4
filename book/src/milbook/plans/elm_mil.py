"""The experiments on ELM-MIL, and on the older methods that both papers quote."""

from collections.abc import Callable, Iterable

from mil.elm import HIDDEN_GRID
from mil.evaluation._evaluation import Evaluation
from milbook import readings, variants
from milbook.groups import BASELINES, BINARY, MOLECULES, MUSK, PAPER_REGRESSORS
from milbook.plans import row, rows


def _elm() -> list[Evaluation]:
    return row(BINARY, "ELM-MIL", main=True) + row(BINARY, "ELM-MIL", "five passes", n_passes=5)


def _nodes() -> list[Evaluation]:
    return [e for n in HIDDEN_GRID for e in row(MUSK, "ELM-MIL", f"{n} nodes", n_hidden=n)]


def _of(chosen: Iterable[readings.Reading]) -> list[Evaluation]:
    return [e for r in chosen for e in row(BINARY, "ELM-MIL", r.variant, r.model, tuning=r.tuning)]


def _nearest() -> list[Evaluation]:
    """The figure of hidden nodes and the random control, under the reading nearest the paper."""
    evaluations = _of([*readings.NEAREST_ELM.values(), readings.RANDOM_WINNER])
    for n in HIDDEN_GRID:
        model = variants.WinnerAtTestTime(n_hidden=n)
        evaluations += row(MUSK, "ELM-MIL", f"nearest reading, {n} nodes", model, tuning="test")
    return evaluations


def _single_changes() -> list[Evaluation]:
    classic = "inputs in [0, 1], weights in ±1"
    return [
        *row(BINARY, "ELM-MIL"),
        *row(BINARY, "ELM-MIL", "inputs in [0, 1]", instance_scaling="range"),
        *row(BINARY, "ELM-MIL", "raw inputs", instance_scaling=None),
        *row(BINARY, "ELM-MIL", "weights in ±1", weight_range=1.0),
        *row(BINARY, "ELM-MIL", classic, instance_scaling="range", weight_range=1.0),
        *row(BINARY, "ELM-MIL", "Gaussian nodes", activation="gaussian"),
        *row(BINARY, "ELM-MIL", "targets ±1", variants.SignedTargets()),
        *row(BINARY, "ELM-MIL", "fitted threshold", variants.FittedThreshold()),
        *row(BINARY, "ELM-MIL", "winner by label", variants.WinnerByLabel()),
        *row(BINARY, "ELM-MIL", "winner at test time too", variants.WinnerAtTestTime()),
        *row(BINARY, "ELM-MIL", "random winner", variants.RandomWinner()),
        *row(BINARY, "ELM-MIL", "five passes", n_passes=5),
        *row(BINARY, "ELM-MIL", "best cell on each run's test folds", tuning="test"),
        *row(BINARY, "ELM-MIL", "best cell on each test fold", tuning="fold"),
    ]


def _regression() -> list[Evaluation]:
    return [
        *rows(MOLECULES, PAPER_REGRESSORS),
        *row(MOLECULES, "ELM-MIL", "five passes", n_passes=5),
        *row(MOLECULES, "Constant", model=variants.MeanLabel()),
    ]


def _baselines() -> list[Evaluation]:
    return rows(BINARY, BASELINES) + row(["musk1"], "BP-MIP", "no margin", margin=0.0)


EXPERIMENTS: dict[str, Callable[[], list[Evaluation]]] = {
    "elm": _elm,
    "nodes": _nodes,
    "elm-factorial": lambda: _of(readings.READINGS["ELM-MIL"]),
    "nearest": _nearest,
    "readings": _single_changes,
    "regression": _regression,
    "baselines": _baselines,
}
