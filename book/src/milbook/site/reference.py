"""Bringing the committed reference results up to date with the catalogue."""

from collections.abc import Iterable

from mil.evaluation._methods import write_index
from mil.evaluation._runner import Run
from mil.evaluation._store import StoreError, reference_store, user_store
from milbook import catalogue
from milbook.measure import MEASUREMENTS, measure


def add_experiments(names: Iterable[str], *, jobs: int = -1, scheduler: str | None = None) -> None:
    """Compute what the reference lacks of some experiments, add it, and rewrite the index."""
    reference, own = reference_store(), user_store()
    everything = catalogue.select(catalogue.EXPERIMENTS)
    wanted = {evaluation.key for evaluation in catalogue.select(names)}
    # Evaluations that differ only in their repeats share a file, which must hold the longest.
    by_length = sorted(everything, key=lambda evaluation: evaluation.repeats)
    declared = {e.key: e for e in by_length if e.key in wanted}
    lacking = [e for e in declared.values() if set(reference.folds(e)) != set(e.fold_ids)]
    run = Run("resume", jobs, scheduler).get(lacking)
    if run.missing_data:
        raise StoreError(
            f"The reference needs {', '.join(run.missing_data)}. Run `mil-book fetch`."
        )
    if run.missing_packages:
        raise StoreError(f"The reference needs {', '.join(run.missing_packages)}. Install it.")
    for evaluation in lacking:
        reference.put_evaluation(evaluation, own.documents(evaluation))
    write_index(e for e in everything if reference.path(e.key).exists())


def update_reference(*, jobs: int = -1, scheduler: str | None = None) -> None:
    """Add the evaluations that the reference lacks, and drop those that no experiment declares.

    Measurements in the user's store replace the reference's; any that neither has are made.
    """
    add_experiments(catalogue.EXPERIMENTS, jobs=jobs, scheduler=scheduler)
    reference, own = reference_store(), user_store()
    for name in MEASUREMENTS:
        content = own.measurement(name) or reference.measurement(name) or measure(name)
        reference.put_measurement(name, content)
    names = [evaluation.key for evaluation in catalogue.select(catalogue.EXPERIMENTS)]
    names += [f"measurements/{name}" for name in MEASUREMENTS]
    for path in set(reference.root.glob("*/*.json.gz")) - set(map(reference.path, names)):
        path.unlink()
