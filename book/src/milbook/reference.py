"""The book's experiments as plain data: the reference results and their index.

A notebook's calls of `compare` are the only declaration of an experiment. `mil-book refresh` runs
the notebooks, and writes down what they asked for. The command line reads that index.
"""

import inspect
import os
import pickle
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import mil
from mil.datasets import Dataset
from mil.evaluation import Comparison
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._keys import sklearn_defaults
from mil.evaluation._protocols import Protocol
from mil.evaluation._runner import Run
from mil.evaluation._store import read, reference_store, user_store

__all__ = ["Evaluation"]

# Names the file in which a notebook that `mil-book` runs lists its evaluations.
JOURNAL = "_MIL_JOURNAL"
_COLUMNS = "chapter experiment dataset name key repeats seed folds noise tuning"
# A key leaves these out, as they change no result.
_UNKEYED = ("n_jobs", "verbose", "memory")


class Entry(NamedTuple):
    """An evaluation that a notebook asked for, and the score that it got in each fold."""

    experiment: str
    evaluation: Evaluation
    scores: list[float]


def declare(experiment: str, run: Comparison, only: Collection[Evaluation] | None = None) -> None:
    """Add a comparison's evaluations to the journal, if one is being kept."""
    if JOURNAL in os.environ:
        with Path(os.environ[JOURNAL]).open("ab") as file:
            for e in run._evaluations if only is None else only:
                if e.shareable and not e.stored_key:
                    scores = [fold["score"] for fold in run._run.of(e)]
                    pickle.dump(Entry(experiment, e, scores), file)


def journal(path: Path) -> list[Entry]:
    """What a notebook declared."""
    entries = []
    with path.open("rb") as file:
        while file.peek(1):
            entries.append(pickle.load(file))
    return entries


def unfinished(run: Comparison) -> set[str]:
    """The data sets on which a comparison lacks folds, because they have not been fetched."""
    lacking = {e.dataset for e in run._evaluations if len(run._run.of(e)) < len(e.fold_ids)}
    return lacking & set(run.origin["missing_data"])


def to_time(
    run: Comparison, methods: Iterable[str] | None
) -> tuple[dict[Evaluation, float], Mapping[str, Dataset]]:
    """The seconds that one repeat of each method took in a comparison, and any data of its own."""
    rows = list(run.scores.method.unique())
    wanted = rows if methods is None else list(methods)
    if unknown := [name for name in wanted if name not in rows]:
        raise KeyError(f"{unknown[0]!r} was not run. The comparison has {rows}.")
    seconds = {
        e: sum(fold["seconds"]["total"] for fold in folds) / e.repeats
        for e in run._evaluations
        if e.row in wanted and (folds := run._run.of(e))
    }
    return seconds, run._run.own


def _index_file() -> Path:
    return reference_store().root / "index.csv"


def index() -> pd.DataFrame:
    """One line for each evaluation of each experiment, with its chapter, key and protocol."""
    return pd.read_csv(_index_file(), keep_default_na=False)


def stored(key: str) -> dict[str, Any]:
    """The reference's document for one evaluation."""
    return read(reference_store().path(key))


def stored_scores(evaluation: Evaluation) -> list[float]:
    """The score of each of an evaluation's folds that the reference has."""
    folds = reference_store().folds(evaluation)
    return [folds[fold_id]["score"] for fold_id in evaluation.fold_ids if fold_id in folds]


def seconds_a_fold(key: str) -> float:
    """What one fold took when the reference was made."""
    folds = stored(key)["folds"]
    return sum(fold["seconds"]["total"] for fold in folds) / len(folds)


def folds_made_since(key: str, start: float) -> int:
    """How many of an evaluation's folds have reached the user's store since a time."""
    return sum(path.stat().st_mtime >= start for path in (user_store().root / key).glob("*.gz"))


@cache
def _classes(from_scikit_learn: bool) -> dict[str, type]:
    from sklearn.utils import all_estimators

    from milbook import attention, variants

    if from_scikit_learn:
        return dict(all_estimators())
    return vars(variants) | vars(attention) | {name: getattr(mil, name) for name in mil.__all__}


def _rebuilt(described: Any) -> Any:
    """An estimator, or one of its parameters, from its description in a stored document."""
    if isinstance(described, list):
        return [_rebuilt(item) for item in described]
    if not (isinstance(described, dict) and "estimator" in described):
        return described
    kind = _classes("package" in described)[described["estimator"]]
    # A description leaves out the parameters that are None, and has scikit-learn's of release 1.9.
    known = inspect.signature(kind).parameters.keys() - {*_UNKEYED}
    given, usual = described["parameters"], sklearn_defaults().get(kind.__name__)
    changed = known if usual is None else {n for n in known if given.get(n) != usual.get(n)}
    return kind(**{name: _rebuilt(given.get(name)) for name in changed})


def evaluations(lines: pd.DataFrame) -> list[Evaluation]:
    """The evaluations that some lines of the index stand for, ready to be computed again."""
    return [
        Evaluation(
            line["dataset"],
            line["name"],
            _rebuilt(stored(line["key"])["cell"]),
            protocol=Protocol(line["folds"], line["noise"], line["tuning"]),
            repeats=line["repeats"],
            seed=line["seed"],
        )
        for line in lines.to_dict("records")
    ]


def compute(
    wanted: Sequence[Evaluation], *, fresh: bool, jobs: int, scheduler: str | None
) -> tuple[list[pd.DataFrame], dict[str, Any]]:
    """Each evaluation's scores and their common `origin`, computed without the reference."""
    run = Run("all" if fresh else "resume", jobs, scheduler).get(wanted)
    return [Comparison([e], run).scores for e in wanted], Comparison(wanted, run).origin


def update(declared: Mapping[str, list[Entry]], *, whole_book: bool) -> list[str]:
    """Store and list what some chapters declared, and name those that had new folds.

    With the `whole_book`, any evaluation that no chapter declares is dropped.
    """
    reference, own = reference_store(), user_store()
    every = [(chapter, *entry[:2]) for chapter, entries in declared.items() for entry in entries]
    lacking = [(c, e) for c, _, e in every if not reference.folds(e).keys() >= set(e.fold_ids)]
    # Evaluations that differ only in their repeats share a file, which must hold the longest.
    for e in sorted((e for _, e in lacking), key=lambda evaluation: evaluation.repeats):
        if not (reference.folds(e) | own.folds(e)).keys() >= set(e.fold_ids):
            raise RuntimeError(
                f"The reference needs {e.row} on {e.dataset}, which could not be computed. Run "
                "`mil-book fetch`, and install what the method needs."
            )
        reference.put_evaluation(e, [*own.documents(e), *reference.documents(e)])
    lines = pd.DataFrame(
        [
            (chapter, name, e.dataset, e.row, e.key, e.repeats, e.seed, *astuple(e.protocol))
            for chapter, name, e in every
        ],
        columns=_COLUMNS.split(),
    )
    if not whole_book:
        lines = pd.concat([index()[~index().chapter.isin(declared)], lines])
    lines = lines.drop_duplicates().sort_values("chapter", kind="stable")
    partial = _index_file().with_name(f".{os.getpid()}.partial")
    lines.to_csv(partial, index=False, columns=_COLUMNS.split(), lineterminator="\n")
    partial.replace(_index_file())
    if whole_book:
        kept = {reference.path(key) for key in lines.key}
        for path in set(reference.root.glob("*/*.json.gz")) - kept:
            if path.parent.name != "measurements":
                path.unlink()
    return sorted({chapter for chapter, _ in lacking})
