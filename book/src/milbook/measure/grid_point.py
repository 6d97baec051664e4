"""ELM-MIL tuned on the test folds, but with one grid point for all its runs."""

from dataclasses import replace
from typing import Any

import numpy as np

from mil.evaluation._folds import fit_fold
from milbook import reference
from milbook.groups import MUSK
from milbook.reference import Evaluation


def at_one_point(evaluation: Evaluation) -> dict[str, Any]:
    """The grid point that is best over all the runs' test folds, and each run's accuracy there."""
    firsts = [fold_id for fold_id in evaluation.fold_ids if fold_id[1] == 0]
    searches = [search for fold_id in firsts if (search := fit_fold(evaluation, fold_id)[1])]
    point = replace(searches[0], scores=np.sum([s.scores for s in searches], axis=0)).best
    correct: dict[int, list[bool]] = {}
    for fold_id in evaluation.fold_ids:
        fold = fit_fold(evaluation, fold_id, fixed=point)[0]
        correct.setdefault(fold["repeat"], []).extend(np.equal(fold["truth"], fold["predicted"]))
    return {"point": point, "runs": [100 * float(np.mean(run)) for run in correct.values()]}


def on_musk() -> list[dict[str, Any]]:
    """That for every variant of ELM-MIL, on both MUSK sets."""
    lines = reference.index().query("experiment == 'elm-factorial' and tuning == 'test'")
    lines = lines[lines.dataset.isin(MUSK)].drop_duplicates("key")
    return [
        {"row": evaluation.row, "dataset": evaluation.dataset} | at_one_point(evaluation)
        for evaluation in reference.evaluations(lines)
    ]
