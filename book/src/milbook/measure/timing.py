"""The timings that tables compare: one repeat, serial, one thread, nothing shared by folds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from mil.datasets import Dataset
from mil.evaluation import Comparison
from mil.evaluation._folds import fit_fold
from milbook import measure, reference
from milbook.reference import Evaluation

# A short timing is repeated until it has had this long, or this many trials.
ENOUGH_SECONDS, MAX_TRIALS = 2.0, 9


def _trial(evaluation: Evaluation, data: Dataset | None) -> dict[str, float]:
    seconds: Counter[str] = Counter()
    for fold in range(evaluation.protocol.folds):
        seconds.update(fit_fold(evaluation, (0, fold), data)[0]["seconds"])
    return {phase: round(value, 5) for phase, value in seconds.items()}


def _timed(evaluations: Sequence[Evaluation], own: Mapping[str, Dataset]) -> list[dict[str, Any]]:
    """The processor time of one repeat of each evaluation, phase by phase, in several trials."""
    trials: dict[Evaluation, list[dict[str, float]]] = {e: [] for e in evaluations}
    for e in {type(e.estimator): e for e in reversed(trials)}.values():
        fit_fold(e, (0, 0), own.get(e.dataset))  # compiling and loading is no part of a method
    for _ in range(MAX_TRIALS):
        for e, done in trials.items():  # in turns, so that a drift touches all alike
            if sum(trial["total"] for trial in done) < ENOUGH_SECONDS:
                done.append(_trial(e, own.get(e.dataset)))
    return [
        {"row": e.row, "dataset": e.dataset, "key": e.key, "trials": done}
        for e, done in trials.items()
    ]


def of_the_book() -> list[dict[str, Any]]:
    """Every timing that a chapter shows."""
    timed = reference.evaluations(reference.index().query("experiment == 'timing'"))
    return _timed(list({evaluation.key: evaluation for evaluation in timed}.values()), {})


def times(
    run: Comparison, methods: Iterable[str] | None, recompute: str
) -> tuple[pd.DataFrame, bool]:
    """One row for each trial of each method and set, and whether they are the book's own timings.

    Times can be compared only within one run, so all are measured anew unless the book has every
    one of them under the same settings.
    """
    seconds, own = reference.to_time(run, methods)
    reference.declare("timing", run, seconds)
    at_hand = {e: s for e, s in seconds.items() if e.dataset not in run.origin["missing_data"]}
    content = measure.replay("timing")
    stored = {row["key"] for row in content["value"]} >= {e.key for e in seconds}
    stored = stored and (recompute != "all" or at_hand != seconds)
    if not stored and recompute == "none":
        raise ValueError(
            'recompute="none", but the reference has no timings for these parameters. '
            'Use recompute="check" to measure them.'
        )
    if not stored:
        seconds, content = at_hand, _measured(at_hand, own, fresh=recompute == "all")
    trials = {row["key"]: row["trials"] for row in content["value"]}
    rows = [
        {"method": e.row, "dataset": e.dataset, "trial": number} | phases
        for e in seconds
        for number, phases in enumerate(trials[e.key])
    ]
    return pd.DataFrame(rows).fillna(0.0), stored  # a method spends nothing in a phase it lacks


def _measured(
    seconds: Mapping[Evaluation, float], own: Mapping[str, Dataset], *, fresh: bool
) -> dict[str, Any]:
    """The user's own timing of some evaluations, given about what one repeat of each takes."""
    name = measure.own_name("timing", sorted(evaluation.key for evaluation in seconds))
    can_reuse = not fresh and all(evaluation.shareable for evaluation in seconds)
    if earlier := can_reuse and measure.user_store().measurement(name):
        return earlier
    expected = sum(max(s, min(s * MAX_TRIALS, ENOUGH_SECONDS)) for s in seconds.values())
    measure.announce("the methods' times", expected)
    return measure.keep(name, partial(_timed, list(seconds), own))
