"""Getting the folds of some evaluations: from a store where allowed, else by computing them."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mil.datasets import Dataset
from mil.datasets._named_sets import benchmark
from mil.evaluation import _adapter
from mil.evaluation._checking import disagreement, sample
from mil.evaluation._evaluation import Evaluation, Fold, FoldId, id_of
from mil.evaluation._folds import fit_fold
from mil.evaluation._protocols import prepare
from mil.evaluation._resuming import Batch, batches, same_outputs
from mil.evaluation._store import Store, provenance, reference_store, user_store
from mil.evaluation._workers import Task, run_tasks

# Less work than this is done sooner than workers can start.
_SERIAL_SECONDS = 20.0


def missing_data(names: Sequence[str]) -> list[str]:
    """The sets that have not been fetched; under MIL_REQUIRE_DATA=1, an error."""
    missing = []
    for name in dict.fromkeys(names):
        try:
            benchmark(name).find()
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


def _computed(evaluation: Evaluation, fold_id: FoldId, _: None, data: Dataset | None) -> Any:
    return fit_fold(evaluation, fold_id, data)[0], provenance()


def _rechecked(evaluation: Evaluation, _: FoldId, stored: Fold, data: Dataset | None) -> Any:
    return disagreement(evaluation, stored, data)


@dataclass
class Run:
    """The folds of some evaluations, by key, and where they came from.

    `recompute` says what is trusted: the reference alone ("none"); the reference and then the
    user's store ("missing"); the same, with the reference spot-checked ("check"); the user's
    store alone ("resume"); or nothing ("all"). A `folder` takes the place of the user's store,
    and also holds the folds that are not shareable.
    """

    recompute: str = "resume"
    jobs: int | None = 1
    scheduler: str | None = None
    own: Mapping[str, Dataset] = field(default_factory=dict)
    folder: Path | None = None
    progress: bool = True

    folds: dict[str, dict[FoldId, Fold]] = field(default_factory=dict)
    computed: int = 0
    resumed: int = 0
    replayed: set[tuple[str, FoldId]] = field(default_factory=set)
    checked: set[tuple[str, FoldId]] = field(default_factory=set)
    unchecked: set[str] = field(default_factory=set)
    missing_data: list[str] = field(default_factory=list)
    missing_packages: set[str] = field(default_factory=set)

    def get(self, evaluations: Sequence[Evaluation]) -> "Run":
        """Fill `folds`. Where data or a package are absent, they hold only the reference's."""
        if self.recompute != "none":
            self._note_what_is_missing(evaluations)
        new = []
        for evaluation in (e for e in evaluations if e.key not in self.folds):
            new.append(evaluation)
            self.folds[evaluation.key] = self._from_reference(evaluation)
            if self.recompute == "none" and self._lacking(evaluation):
                raise ValueError(
                    f'recompute="none", but the reference lacks {evaluation.row} on '
                    f'{evaluation.dataset} with these parameters. Pass recompute="check".'
                )
        able = [e for e in new if not (e.stored_key or self._cannot_run(e))]
        if self.recompute == "check":
            first_folds = {e: folds[0] for e in able if (folds := self.of(e))}
            self.unchecked |= {evaluation.row for evaluation in first_folds}
            self._check([(e, first_folds[e]) for e in sample(first_folds)])
        names = self._resume(able)
        if tasks := [(e, fold_id, None) for e in able for fold_id in self._lacking(e)]:
            self._compute(tasks, names)
        return self

    def of(self, evaluation: Evaluation) -> list[Fold]:
        """An evaluation's finished folds, in order."""
        folds = self.folds.get(evaluation.key, {})
        return [folds[fold_id] for fold_id in evaluation.fold_ids if fold_id in folds]

    def recheck(self, evaluations: Sequence[Evaluation]) -> None:
        """Compute again each of their folds that came from the reference, and is not checked."""
        self._note_what_is_missing(evaluations)
        due = self.replayed - self.checked
        able = [evaluation for evaluation in evaluations if not self._cannot_run(evaluation)]
        self._check([(e, f) for e in able for f in self.of(e) if (e.key, id_of(f)) in due])

    def _note_what_is_missing(self, evaluations: Sequence[Evaluation]) -> None:
        named = [e.dataset for e in evaluations if e.checksum is None and not e.stored_key]
        self.missing_data = missing_data([*self.missing_data, *named])
        needed = (_adapter.missing_package(e.estimator) for e in evaluations if e.shareable)
        self.missing_packages.update(filter(None, needed))

    def _cannot_run(self, evaluation: Evaluation) -> bool:
        absent = evaluation.checksum is None and evaluation.dataset in self.missing_data
        return absent or _adapter.missing_package(evaluation.estimator) in self.missing_packages

    def _store(self, evaluation: Evaluation) -> Store | None:
        fresh = self.recompute == "all"
        if self.folder is not None:
            return Store(self.folder, since=float("inf" if fresh else "-inf"))
        return user_store(fresh=fresh) if evaluation.shareable else None

    def _from_reference(self, evaluation: Evaluation) -> dict[FoldId, Fold]:
        no_choice = evaluation.stored_key or self._cannot_run(evaluation)
        if not (evaluation.shareable and (no_choice or self.recompute not in ("resume", "all"))):
            return {}
        stored = reference_store().folds(evaluation)
        folds = {fold_id: stored[fold_id] for fold_id in evaluation.fold_ids if fold_id in stored}
        self.replayed |= {(evaluation.key, fold_id) for fold_id in folds}
        return folds

    def _lacking(self, evaluation: Evaluation) -> list[FoldId]:
        return [i for i in evaluation.fold_ids if i not in self.folds[evaluation.key]]

    def _earlier(self, evaluation: Evaluation) -> list[Batch]:
        """The user's stored batches that hold a fold which is lacking."""
        name, lacking = evaluation.dataset, self._lacking(evaluation)
        if not (lacking and (store := self._store(evaluation))):
            return []
        found = batches(store, evaluation, lambda: self.own.get(name) or prepare(name))
        return [batch for batch in found if batch.folds.keys() & lacking]

    def _adopt(self, evaluation: Evaluation, batch: Batch) -> None:
        usable = batch.folds.keys() & self._lacking(evaluation)
        self.folds[evaluation.key] |= {fold_id: batch.folds[fold_id] for fold_id in usable}
        self.resumed += len(usable)

    def _resume(self, evaluations: list[Evaluation]) -> dict[Evaluation, str]:
        """Take the user's stored folds. Returns the batch that each one's new folds belong to."""
        names, doubtful = {evaluation: evaluation.call for evaluation in evaluations}, []
        for evaluation in evaluations:
            for batch in sorted(self._earlier(evaluation), key=lambda batch: not batch.sure):
                if batch.sure:
                    self._adopt(evaluation, batch)
                elif usable := batch.folds.keys() & self._lacking(evaluation):
                    doubtful.append((evaluation, min(usable), batch))
        tasks: list[Task] = list(dict.fromkeys((e, fold_id, None) for e, fold_id, _ in doubtful))
        done = run_tasks(_computed, tasks, self.own, self.jobs, self.scheduler)
        fresh = {tasks[i][:2]: result for i, result in done}
        for evaluation, fold_id, batch in doubtful:
            if same_outputs(batch.folds[fold_id], fresh[evaluation, fold_id][0]):
                self._adopt(evaluation, batch)
                names[evaluation] = batch.name
        for (evaluation, fold_id), (fold, origin) in fresh.items():
            if fold_id not in self.folds[evaluation.key]:
                self._keep(evaluation, fold, origin, names[evaluation])
        return names

    def _keep(self, evaluation: Evaluation, fold: Fold, origin: Any, batch: str) -> None:
        if store := self._store(evaluation):
            store.put_fold(evaluation, fold, origin, batch)
        self.folds[evaluation.key][id_of(fold)] = fold
        self.computed += 1

    def _compute(self, tasks: Sequence[Task], names: Mapping[Evaluation, str]) -> None:
        reference, evaluations = reference_store(), {task[0] for task in tasks}
        known = {e: reference.seconds_a_fold(e) if e.shareable else None for e in evaluations}
        costs = {evaluation: seconds or 1.0 for evaluation, seconds in known.items()}
        total = sum(costs[task[0]] for task in tasks)
        jobs = 1 if all(known.values()) and total <= _SERIAL_SECONDS else self.jobs
        if self.progress:
            estimate = f": about {duration(total)} on one core" if all(known.values()) else ""
            print(f"Computing {len(tasks):,} folds{estimate}.", file=sys.stderr)
        with tqdm(
            total=total * (1 + 1e-9),
            bar_format="{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}",
            mininterval=1,
            smoothing=0,
            disable=not self.progress,
        ) as bar:
            for i, (fold, origin) in run_tasks(_computed, tasks, self.own, jobs, self.scheduler):
                evaluation = tasks[i][0]
                self._keep(evaluation, fold, origin, names[evaluation])
                where = f"{self.computed} folds, {evaluation.row}, {evaluation.dataset}"
                bar.set_postfix_str(where, refresh=False)
                bar.update(costs[evaluation])

    def _check(self, folds: list[tuple[Evaluation, Fold]]) -> None:
        tasks = [(evaluation, id_of(fold), fold) for evaluation, fold in folds]
        seconds = sum(stored["seconds"]["total"] for _, _, stored in tasks)
        jobs = self.jobs if seconds > _SERIAL_SECONDS else 1
        problems = []
        for i, problem in run_tasks(_rechecked, tasks, self.own, jobs, self.scheduler):
            evaluation, (repeat, fold), _ = tasks[i]
            if problem:
                where = f"{evaluation.row} on {evaluation.dataset}, repeat {repeat}, fold {fold}"
                problems.append(f"{where}: {problem}")
        if problems:
            raise RuntimeError(
                f"{len(problems)} of {len(tasks)} folds disagree with the reference results:\n  "
                + "\n  ".join(sorted(problems)[:10])
                + "\nIf the method was meant to change, raise its _version and run `make refresh`."
            )
        self.checked |= {(evaluation.key, fold_id) for evaluation, fold_id, _ in tasks}
        self.unchecked -= {evaluation.row for evaluation, _ in folds}
