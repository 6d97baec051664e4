"""Getting the folds of a list of cells: from a store where allowed, else by computing them."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from mil.datasets import Dataset
from mil.experiments.cells import Cell, Fold, FoldId, fit_fold
from mil.experiments.checking import disagreement, folds_to_check
from mil.experiments.protocols import prepare
from mil.experiments.store import Store, provenance, reference_store, user_store
from mil.experiments.workers import run_tasks

# Less work than this is done sooner than workers can start.
_SERIAL_SECONDS = 20.0


@dataclass
class Run:
    """The folds of some cells, by key, and how they were come by."""

    folds: dict[str, dict[FoldId, Fold]] = field(default_factory=dict)
    computed: int = 0
    resumed: int = 0
    replayed: int = 0
    checked: int = 0
    unchecked: list[Cell] = field(default_factory=list)
    missing_data: list[str] = field(default_factory=list)


def missing_data(names: Sequence[str]) -> list[str]:
    """The sets that have not been fetched; under MIL_REQUIRE_DATA=1, an error."""
    missing = []
    for name in dict.fromkeys(names):
        try:
            prepare(name)
        except FileNotFoundError:
            if os.environ.get("MIL_REQUIRE_DATA") == "1":
                raise
            missing.append(name)
    return missing


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _compute_one(cell: Cell, fold_id: FoldId, data: Dataset | None) -> tuple[Fold, dict[str, Any]]:
    return fit_fold(cell, fold_id, data)[0], provenance()


def _compute(
    tasks: list[tuple[Cell, FoldId]], run: Run, store: Store, jobs: int, scheduler: str | None
) -> None:
    reference = reference_store()
    costs = {cell: reference.seconds_a_fold(cell) or 1.0 for cell in {cell for cell, _ in tasks}}
    total = sum(costs[cell] for cell, _ in tasks)
    print(f"Computing {len(tasks):,} folds: about {duration(total)} on one core.", file=sys.stderr)
    layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"
    with tqdm(total=total * (1 + 1e-9), bar_format=layout, mininterval=1, smoothing=0) as bar:
        jobs = jobs if total > _SERIAL_SECONDS else 1
        for position, (fold, origin) in run_tasks(_compute_one, tasks, jobs, scheduler):
            cell, fold_id = tasks[position]
            store.put_fold(cell, fold, origin)
            run.folds[cell.key][fold_id] = fold
            run.computed += 1
            bar.set_postfix_str(f"{run.computed} folds, {cell.row}, {cell.dataset}", refresh=False)
            bar.update(costs[cell])


def _check(tasks: list[tuple[Cell, Fold]], jobs: int, scheduler: str | None) -> None:
    jobs = jobs if sum(fold["seconds"]["total"] for _, fold in tasks) > 3 * _SERIAL_SECONDS else 1
    problems = []
    for position, problem in run_tasks(disagreement, tasks, jobs, scheduler):
        cell, fold = tasks[position]
        if problem:
            where = f"{cell.row} on {cell.dataset}, repeat {fold['repeat']}, fold {fold['fold']}"
            problems.append(f"{where}: {problem}")
    if problems:
        raise RuntimeError(
            f"{len(problems)} of {len(tasks)} folds disagree with the reference results:\n  "
            + "\n  ".join(sorted(problems)[:10])
            + "\nIf the method was meant to change, raise its _version and run `make refresh`."
        )


def run_cells(
    cells: Sequence[Cell],
    recompute: str = "resume",
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    checked: Sequence[Cell] | None = None,
) -> Run:
    """Get every fold of the cells.

    `recompute` says what is trusted: the reference alone ("none"); the reference, spot-checked,
    and then the user's store ("check"); the user's store alone ("resume"); or nothing ("all").
    Cells whose data have not been fetched show the reference, or stay empty if it lacks them.
    `checked` narrows the spot checks to some of the cells.
    """
    store, reference, run = user_store(fresh=recompute == "all"), reference_store(), Run()
    if recompute != "none":
        run.missing_data = missing_data([cell.dataset for cell in cells])
    to_compute: list[tuple[Cell, FoldId]] = []
    to_check: list[tuple[Cell, Fold]] = []
    for cell in sorted(cells, key=lambda cell: not cell.main):
        if cell.key in run.folds:
            continue
        absent = cell.dataset in run.missing_data
        stored = reference.folds(cell) if absent or recompute in ("none", "check") else {}
        run.folds[cell.key] = folds = {i: stored[i] for i in cell.fold_ids if i in stored}
        run.replayed += len(folds)
        if recompute == "check" and folds and not absent and (checked is None or cell in checked):
            chosen = folds_to_check(cell, folds)
            to_check += [(cell, fold) for fold in chosen]
            run.unchecked += [] if chosen else [cell]
        wanted = [fold_id for fold_id in cell.fold_ids if fold_id not in folds]
        if wanted and recompute == "none":
            raise ValueError(
                f'recompute="none", but the reference lacks {cell.row} on {cell.dataset} with '
                'these parameters. Use recompute="check" to compute it.'
            )
        if wanted and not absent:
            own = store.folds(cell)
            folds |= {i: own[i] for i in wanted if i in own}
            run.resumed += sum(i in own for i in wanted)
            to_compute += [(cell, i) for i in wanted if i not in own]
    _check(to_check, jobs, scheduler)
    run.checked = len(to_check)
    if to_compute:
        _compute(to_compute, run, store, jobs, scheduler)
    return run
