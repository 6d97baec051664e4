"""The timings that tables compare: one repeat, serial, one thread, nothing shared by folds."""

import sys
from collections import Counter
from typing import Any

import numpy as np
from tqdm import tqdm

from mil.evaluation._evaluation import Evaluation
from mil.evaluation._folds import fit_fold
from milbook import catalogue
from milbook.groups import (
    AS_PRINTED,
    BINARY,
    PAPER_CLASSIFIERS,
)

# A short timing is repeated until it has had this long, or this many trials.
ENOUGH_SECONDS, MAX_TRIALS = 2.0, 9


def _timed() -> list[Evaluation]:
    on_five = (*PAPER_CLASSIFIERS, "MILEnsemble", AS_PRINTED, "ELM-MIL, five passes")
    book = catalogue.select(["musk", "images", "elm", "baselines", "ensemble"])
    timed = [e for e in book if e.row in (*on_five, "BP-MIP, no margin") and e.dataset in BINARY]
    return timed + catalogue.select(["regression"]) + catalogue.select(["pairs"], datasets="musk1")


def _trial(evaluation: Evaluation) -> dict[str, float]:
    seconds: Counter[str] = Counter()
    for fold in range(evaluation.protocol.folds):
        seconds.update(fit_fold(evaluation, (0, fold))[0]["seconds"])
    return {phase: round(value, 5) for phase, value in seconds.items()}


def cross_validation() -> list[dict[str, Any]]:
    """Each method's processor time for one 10-fold CV on each set, phase by phase."""
    trials: dict[Evaluation, list[dict[str, float]]] = {evaluation: [] for evaluation in _timed()}
    for evaluation in {type(e.estimator): e for e in reversed(trials)}.values():
        fit_fold(evaluation, (0, 0))  # compiling and loading code is no part of a method
    for _ in tqdm(range(MAX_TRIALS), file=sys.stderr, leave=False):
        for evaluation, done in trials.items():  # in turns, so that a drift touches all alike
            if sum(trial["total"] for trial in done) < ENOUGH_SECONDS:
                done.append(_trial(evaluation))
    return [
        {
            "row": evaluation.row,
            "dataset": evaluation.dataset,
            "seconds": {phase: float(np.median([t[phase] for t in done])) for phase in done[0]},
            "trials": done,
        }
        for evaluation, done in trials.items()
    ]
