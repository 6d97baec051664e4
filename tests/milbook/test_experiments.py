"""Protocols, keys, and the check of stored folds."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import mil
from mil.datasets import Dataset
from mil.evaluation import compare
from mil.evaluation._checking import disagreement
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._folds import fit_fold
from mil.evaluation._methods import CLASSIFIERS
from mil.evaluation._protocols import Protocol, prepare
from mil.evaluation._runner import Run
from mil.evaluation._store import reference_store
from mil.numerics import pairs
from milbook import reference, stats
from milbook.cli import main
from milbook.groups import BINARY, MOLECULES, NOISE_SET
from milbook.measure import MEASUREMENTS
from milbook.measure.grid_point import at_one_point

EVALUATION = Evaluation("musk1", "MILPIS", mil.MILPIS(), repeats=1)
INDEX = reference.index()


def test_splits_are_stratified_partitions(musk1):
    splits = Protocol().splits(musk1.y, 0, 0)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(92))
    assert all(
        musk1.y[test].sum() in (4, 5) and not set(train) & set(test) for train, test in splits
    )
    assert not np.array_equal(splits[0][1], Protocol().splits(musk1.y, 0, 1)[0][1])
    y = prepare("corel10").y
    ((train, _),) = Protocol(1).splits(y, 0, 0)
    assert np.bincount(y[train]).tolist() == [50] * 10


def test_noise_flips_training_labels_only():
    y = np.arange(100) % 2
    flipped = Protocol(1, noise=24).training_labels(y, 0)
    assert np.bincount(y[flipped != y]).tolist() == [12, 12]
    fold, _ = fit_fold(
        Evaluation(NOISE_SET, "MILPIS", mil.MILPIS(), protocol=Protocol(1, 30)), (0, 0)
    )
    assert fold["truth"] == prepare(NOISE_SET).y[fold["test"]].tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", CLASSIFIERS)
def test_test_bags_cannot_influence_a_fit(method):
    """All test bags but one are replaced by wild ones, and that one's decision must not move."""
    bags, y = mil.datasets.make_bags(30, bag_size=3, separation=3, random_state=0)
    evaluation = Evaluation("musk1", method, CLASSIFIERS[method](), protocol=Protocol(3))
    before, _ = fit_fold(evaluation, (0, 0), Dataset(bags, y, y))
    wild = [1000 * bag[::-1] + 5 if i in before["test"][1:] else bag for i, bag in enumerate(bags)]
    after, _ = fit_fold(evaluation, (0, 0), Dataset(wild, y, y))
    assert after["chosen"] == before["chosen"]
    assert after["decision"][0] == pytest.approx(before["decision"][0], rel=1e-4)
    assert after["decision"][1:] != before["decision"][1:]


def test_the_key_covers_all_that_decides_a_fold(monkeypatch):
    others = [
        replace(EVALUATION, dataset="musk2"),
        replace(EVALUATION, seed=1),
        replace(EVALUATION, protocol=Protocol(5)),
        replace(EVALUATION, estimator=mil.MILPIS(n_pairs=2)),
        replace(EVALUATION, estimator=mil.MILPIS(embedding_scaling=None)),
    ]
    assert len({evaluation.key for evaluation in [EVALUATION, *others]}) == 6
    assert (
        replace(EVALUATION, repeats=3, method="x", estimator=mil.MILPIS(n_jobs=2)).key
        == EVALUATION.key
    )
    monkeypatch.setattr(mil.MILPIS, "_version", 99)
    assert replace(EVALUATION).key != EVALUATION.key


@pytest.mark.slow
def test_the_reference_is_complete_sound_and_small():
    store = reference_store()
    longest = INDEX.sort_values("repeats").drop_duplicates("key", keep="last")
    for key, evaluation in zip(longest.key, reference.evaluations(longest), strict=True):
        assert evaluation.key == key  # so the command line rebuilds the very model of the notebook
        folds = store.folds(evaluation)
        assert folds.keys() >= set(evaluation.fold_ids), key
        for fold in (fold for fold in folds.values() if "truth" in fold):
            decisions = np.array(fold["decision"])
            if decisions.ndim == 1 and hasattr(evaluation.estimator, "decision_function"):
                assert ((decisions > 0) == fold["predicted"]).all()
            right = np.equal(fold["truth"], fold["predicted"])
            assert fold["score"] == pytest.approx(100 * right.mean())
    files = set(store.root.rglob("*.gz"))
    names = list(INDEX.key) + [f"measurements/{name}" for name in MEASUREMENTS]
    assert files == set(map(store.path, names))
    assert sum(file.stat().st_size for file in files) < 25 * 10**6


@pytest.mark.slow
def test_one_name_is_one_model_and_a_plain_name_is_the_default():
    lines = INDEX.drop_duplicates(["name", "key"])
    models = {}
    for line in lines.itertuples():
        cell = reference.stored(line.key)["cell"]
        model = json.dumps([cell["estimator"], cell["parameters"]])
        models.setdefault((line.name, line.dataset in MOLECULES), set()).add(model)
    assert not [name for name, found in models.items() if len(found) > 1]
    plain = lines[lines.name.isin(CLASSIFIERS) & ~lines.dataset.isin(MOLECULES)]
    for evaluation in reference.evaluations(plain.drop_duplicates("name")):
        default = replace(evaluation, estimator=CLASSIFIERS[evaluation.row]())
        assert default.key == evaluation.key, evaluation.row


def test_a_run_that_selects_nothing_is_an_error():
    done = CliRunner().invoke(
        main, ["run", "starts", "regression", "--datasets", "musk1", "--methods", "BP-MIP"]
    )
    assert done.exit_code == 1
    assert "Nothing is selected" in done.stderr


def test_milpis_reaches_its_floor_on_the_five_sets():
    scores = compare({"MILPIS": mil.MILPIS()}, BINARY, recompute="none", strict=False).scores
    assert stats.mean(scores, "MILPIS", *BINARY) >= 80.7


def test_the_check_catches_a_broken_algorithm(monkeypatch, cache):
    assert len(Run("check").get([EVALUATION]).checked) == 1
    closest = pairs.closest_pairs
    monkeypatch.setattr(pairs, "closest_pairs", lambda X, *rest: closest(X[::-1].copy(), *rest))
    with pytest.raises(RuntimeError, match="disagree with the reference"):
        Run("check").get([EVALUATION])


def test_the_check_forgives_a_near_tie_and_nothing_more():
    fold, search = fit_fold(EVALUATION, (0, 0))
    assert (
        disagreement(EVALUATION, fold | {"decision": [1.005 * v for v in fold["decision"]]}) is None
    )
    assert "differ" in disagreement(
        EVALUATION, fold | {"decision": [1.05 * v for v in fold["decision"]]}
    )
    evaluations = [
        {"C": C, "gamma": g}
        for C in search.grid["C"].tolist()
        for g in search.grid["gamma"].tolist()
    ]
    near = next(evaluation for evaluation in evaluations if search.shortfall(evaluation) == 1)
    far = min(
        (evaluation for evaluation in evaluations if search.shortfall(evaluation) > 1),
        key=search.shortfall,
    )
    assert disagreement(EVALUATION, fit_fold(EVALUATION, (0, 0), fixed=near)[0]) is None
    assert "below the best" in disagreement(EVALUATION, fit_fold(EVALUATION, (0, 0), fixed=far)[0])


def test_the_check_catches_milis_without_its_swaps():
    evaluation = Evaluation("musk2", "MILIS", mil.MILIS())
    fold = reference_store().folds(evaluation)[0, 0]
    assert disagreement(replace(evaluation, estimator=mil.MILIS(max_iter=0)), fold)


def test_the_looser_rule_catches_a_search_that_never_climbs():
    evaluation = Evaluation("musk1", "Diverse Density", mil.DiverseDensity())
    fold = reference_store().folds(evaluation)[0, 0]
    broken = replace(evaluation, estimator=mil.DiverseDensity(max_iter=1, trial_iter=1))
    assert "differ" in disagreement(broken, fold)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel named is for x86-64")
def test_the_check_passes_under_another_blas_kernel_and_thread_count(cache):
    code = """
from mil.evaluation._runner import Run
from milbook import reference
lines = reference.index().query("experiment in ('musk', 'baselines', 'ensemble')")
lines = lines[lines.dataset == "musk1"]
print(len(Run("check").get(reference.evaluations(lines)).checked))
"""
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", code], env=other, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 15


def test_unfetched_data_show_the_reference_unless_required(cache, monkeypatch):
    monkeypatch.delenv("MIL_DATA", raising=False)
    monkeypatch.delenv("MIL_REQUIRE_DATA", raising=False)
    prepare.cache_clear()
    evaluations = [replace(EVALUATION, dataset="fox"), replace(EVALUATION, dataset="fox", seed=7)]
    run = Run("all").get(evaluations)
    assert (len(run.replayed), run.computed, run.missing_data) == (10, 0, ["fox"])
    monkeypatch.setenv("MIL_REQUIRE_DATA", "1")
    with pytest.raises(FileNotFoundError, match="mil-book fetch"):
        Run("check").get(evaluations)


def test_only_replotting_needs_the_reference():
    with pytest.raises(ValueError, match="reference lacks"):
        Run("none").get([replace(EVALUATION, seed=7)])


def test_the_command_computes_resumes_and_starts_afresh(cache):
    def run(*more):
        return CliRunner().invoke(
            main,
            ["run", "elm", "--datasets", "musk1", "--methods", "ELM-MIL", "--repeats", "1", *more],
        )

    first = run()
    assert "20 folds computed, 0 taken" in first.stdout
    assert "paper" not in first.stdout  # one repeat is not its protocol
    assert "left" in first.stderr
    assert "0 folds computed, 20 taken" in run().stdout
    assert "20 folds computed, 0 taken" in run("--fresh").stdout
    whole = CliRunner().invoke(main, ["run", "musk", "--datasets", "musk1", "--methods", "MILPIS"])
    assert "86.9 (86.2–87.5)" in whole.stdout
    known = INDEX.query("experiment == 'elm'").name.str.split(", ").str[0].unique()
    wrong = run("--methods", "MILPS")
    assert (wrong.exit_code, wrong.stderr) == (
        1,
        f"Error: methods must be one or more of {', '.join(known)}; got 'MILPS'.\n",
    )


def test_one_grid_point_is_the_best_of_all_points_refitted():
    model = mil.ELMMILClassifier(C=[0.01, 100], n_hidden=[10, 60])
    evaluation = Evaluation("musk1", "ELM-MIL", model, protocol=Protocol(3, 0, "test"), repeats=2)

    def accuracy(point):
        folds = [fit_fold(evaluation, fold_id, fixed=point)[0] for fold_id in evaluation.fold_ids]
        return 100 * np.concatenate([np.equal(f["truth"], f["predicted"]) for f in folds]).mean()

    refitted = [accuracy({"C": C, "n_hidden": n}) for C in model.C for n in model.n_hidden]
    assert min(refitted) < max(refitted) == pytest.approx(np.mean(at_one_point(evaluation)["runs"]))
