"""Which stored folds a build computes again, and the thorough recheck of all experiments."""

import pytest

import mil
from mil.evaluation._adapter import missing_package
from mil.evaluation._checking import MAX_SECONDS, disagreement, sample
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._runner import missing_data
from mil.evaluation._store import reference_store
from milbook import reference
from milbook.groups import BIRDS, method_of
from milbook.site.reproduce import CHAPTERS, METHODS

THOROUGH_SECONDS = 10.0
LINES = reference.index().query("experiment != 'timing'").drop_duplicates("key")


def stored_folds(evaluation):
    stored = reference_store().folds(evaluation)
    return [stored[fold_id] for fold_id in evaluation.fold_ids]


def test_the_sample_has_the_quickest_of_each_row_and_set():
    seconds = {
        "A": {"musk1": 0.1, "musk2": 0.5, "fox": 0.9},
        "B": {"musk1": 0.4, "musk2": 0.3, "fox": 1.0},
        "slow": {"musk1": MAX_SECONDS + 1},
    }
    folds = {
        Evaluation(name, row, None): {"seconds": {"total": total}}
        for row, times in seconds.items()
        for name, total in times.items()
    }
    assert [f"{e.row} {e.dataset}" for e in sample(folds)] == [
        "A musk1", "B musk2", "A fox",
    ]  # fmt: skip


@pytest.mark.slow
def test_every_method_has_a_fold_that_is_quick_enough_for_the_sample():
    left = {model for name in mil.__all__ if hasattr(model := getattr(mil, name), "predict")}
    for evaluation in reference.evaluations(LINES):
        kind = type(evaluation.estimator)
        if kind in left and sample({evaluation: stored_folds(evaluation)[0]}):
            left.remove(kind)
    assert not left


@pytest.mark.slow
@pytest.mark.parametrize("experiment", LINES.experiment.unique())
def test_an_experiment_is_rechecked_thoroughly(experiment):
    """The first fold of each evaluation, unless it is very slow or `make reproduce` computes it."""
    own = reference.index().loc[lambda lines: lines.experiment == lines.chapter.map(CHAPTERS)]
    reproduced = own.key[own.name.map(method_of).isin(METHODS)]
    lines = LINES[(LINES.experiment == experiment) & ~LINES.key.isin(reproduced)]
    # The birds' sets have the same bags under other labels, so one species stands for them all.
    lines = lines[~lines.dataset.str.startswith(BIRDS[1:])]
    # DD-SVM only guesses on these sparse texts, and rounding decides which instances tie.
    lines = lines[~(lines.name.str.startswith("DD-SVM") & lines.dataset.str.startswith("news"))]
    declared = [e for e in reference.evaluations(lines) if not missing_package(e.estimator)]
    absent = missing_data([evaluation.dataset for evaluation in declared])
    firsts = {e: stored_folds(e)[0] for e in declared if e.dataset not in absent}
    found = {
        f"{e.row} on {e.dataset}": disagreement(e, fold)
        for e, fold in firsts.items()
        if fold["seconds"]["total"] <= THOROUGH_SECONDS
    }
    if not found:
        pytest.skip("Its data or packages are absent, or its folds are very slow or reproduced.")
    assert not {where: problem for where, problem in found.items() if problem}
