"""Protocols, keys, and the check of stored folds."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import mil
from mil.cli import main
from mil.datasets import Dataset
from mil.experiments import catalogue, runner
from mil.experiments.cells import Cell, fit_fold
from mil.experiments.checking import disagreement, folds_to_check
from mil.experiments.measure import MEASUREMENTS
from mil.experiments.protocols import NOISE_SET, Protocol, prepare
from mil.experiments.results import Results
from mil.experiments.store import reference_store
from mil.ismil import _milpis

CELL = Cell("musk1", "MILPIS", mil.MILPIS(), repeats=1)
EVERY_CELL = catalogue.select(catalogue.EXPERIMENTS)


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
    fold, _ = fit_fold(Cell(NOISE_SET, "MILPIS", mil.MILPIS(), protocol=Protocol(1, 30)), (0, 0))
    assert fold["truth"] == prepare(NOISE_SET).y[fold["test"]].tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", catalogue.CLASSIFIERS)
def test_test_bags_cannot_influence_a_fit(method):
    """All test bags but one are replaced by wild ones, and that one's decision must not move."""
    bags, y = mil.datasets.make_bags(30, bag_size=3, separation=3, random_state=0)
    cell = Cell("musk1", method, catalogue.estimator(method), protocol=Protocol(3))
    before, _ = fit_fold(cell, (0, 0), Dataset(bags, y, y))
    wild = [1000 * bag[::-1] + 5 if i in before["test"][1:] else bag for i, bag in enumerate(bags)]
    after, _ = fit_fold(cell, (0, 0), Dataset(wild, y, y))
    assert after["chosen"] == before["chosen"]
    assert after["decision"][0] == pytest.approx(before["decision"][0], rel=1e-4)
    assert after["decision"][1:] != before["decision"][1:]


def test_the_key_covers_all_that_decides_a_fold(monkeypatch):
    others = [
        replace(CELL, dataset="musk2"),
        replace(CELL, seed=1),
        replace(CELL, protocol=Protocol(5)),
        replace(CELL, estimator=mil.MILPIS(n_pairs=2)),
        replace(CELL, estimator=mil.MILPIS(embedding_scaling=None)),
    ]
    assert len({cell.key for cell in [CELL, *others]}) == 6
    assert replace(CELL, repeats=3, variant="x", estimator=mil.MILPIS(n_jobs=2)).key == CELL.key
    monkeypatch.setattr(mil.MILPIS, "_version", 99)
    assert replace(CELL).key != CELL.key


def test_the_reference_is_complete_sound_and_small():
    store = reference_store()
    for cell in EVERY_CELL:
        folds = store.folds(cell)
        assert list(folds) == cell.fold_ids, cell.key
        for fold in (fold for fold in folds.values() if "truth" in fold):
            decisions = np.array(fold["decision"])
            if decisions.ndim == 1:
                assert ((decisions > 0) == fold["predicted"]).all()
            right = np.equal(fold["truth"], fold["predicted"])
            assert fold["score"] == pytest.approx(100 * right.mean())
    files = set(store.root.rglob("*.gz"))
    names = [cell.key for cell in EVERY_CELL] + [f"measurements/{name}" for name in MEASUREMENTS]
    assert files == set(map(store.path, names))
    assert sum(file.stat().st_size for file in files) < 10**7


def test_every_method_is_rechecked_on_real_data():
    store = reference_store()
    checked = {
        type(cell.estimator) for cell in EVERY_CELL if folds_to_check(cell, store.folds(cell))
    }
    assert checked >= {getattr(mil, name) for name in mil.__all__} - {mil.BagScaler}


def test_milpis_reaches_its_floor_on_the_five_sets():
    cells = catalogue.select(["musk", "images"], methods="MILPIS")
    assert Results(cells, runner.run_cells(cells, "none")).mean("MILPIS", *catalogue.BINARY) >= 80.7


def test_the_check_catches_a_broken_algorithm(monkeypatch, cache):
    assert runner.run_cells([CELL], "check").checked == 1
    closest = _milpis.closest_pairs
    monkeypatch.setattr(_milpis, "closest_pairs", lambda X, *rest: closest(X[::-1].copy(), *rest))
    with pytest.raises(RuntimeError, match="disagree with the reference"):
        runner.run_cells([CELL], "check")


def test_the_check_forgives_a_near_tie_and_nothing_more():
    fold, search = fit_fold(CELL, (0, 0))
    assert disagreement(CELL, fold | {"decision": [1.005 * v for v in fold["decision"]]}) is None
    assert "differ" in disagreement(CELL, fold | {"decision": [1.05 * v for v in fold["decision"]]})
    cells = [
        {"C": C, "gamma": g}
        for C in search.grid["C"].tolist()
        for g in search.grid["gamma"].tolist()
    ]
    near = next(cell for cell in cells if search.shortfall(cell) == 1)
    far = min((cell for cell in cells if search.shortfall(cell) > 1), key=search.shortfall)
    assert disagreement(CELL, fit_fold(CELL, (0, 0), fixed=near)[0]) is None
    assert "below the best" in disagreement(CELL, fit_fold(CELL, (0, 0), fixed=far)[0])


def test_the_check_catches_milis_without_its_swaps():
    cell = Cell("musk2", "MILIS", mil.MILIS())
    stored = reference_store().folds(cell)[0, 0]
    assert disagreement(replace(cell, estimator=mil.MILIS(max_iter=0)), stored)


def test_the_looser_rule_catches_a_search_that_never_climbs():
    cell = Cell("musk1", "Diverse Density", mil.DiverseDensity())
    stored = reference_store().folds(cell)[0, 0]
    broken = replace(cell, estimator=mil.DiverseDensity(max_iter=1, trial_iter=1))
    assert "differ" in disagreement(broken, stored)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel named is for x86-64")
def test_the_check_passes_under_another_blas_kernel_and_thread_count(cache):
    code = """
from mil.experiments import catalogue, runner
cells = catalogue.select(["musk", "elm", "baselines", "ensemble"], datasets="musk1", repeats=1)
print(runner.run_cells(cells, "check").checked)
"""
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", code], env=other, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 30


def test_unfetched_data_show_the_reference_unless_required(cache, monkeypatch):
    monkeypatch.delenv("MIL_DATA", raising=False)
    monkeypatch.delenv("MIL_REQUIRE_DATA", raising=False)
    prepare.cache_clear()
    cells = [replace(CELL, dataset="fox"), replace(CELL, dataset="fox", seed=7)]
    run = runner.run_cells(cells, "all")
    assert (run.replayed, run.computed, run.missing_data) == (10, 0, ["fox"])
    monkeypatch.setenv("MIL_REQUIRE_DATA", "1")
    with pytest.raises(FileNotFoundError, match="mil-book fetch"):
        runner.run_cells(cells, "check")


def test_only_replotting_needs_the_reference():
    with pytest.raises(ValueError, match="reference lacks"):
        runner.run_cells([replace(CELL, seed=7)], "none")


def test_the_command_computes_resumes_and_starts_afresh(cache):
    def run(*more):
        return CliRunner().invoke(
            main, ["run", "elm", "--datasets", "musk1", "--repeats", "1", *more]
        )

    first = run()
    assert "20 folds computed, 0 taken" in first.stdout
    assert "86.5 (s.d. 4.2)" in first.stdout
    assert "left" in first.stderr
    assert "0 folds computed, 20 taken" in run().stdout
    assert "20 folds computed, 0 taken" in run("--fresh").stdout
    wrong = run("--methods", "MILPS")
    assert (wrong.exit_code, wrong.stderr) == (
        1,
        "Error: methods must be one or more of ELM-MIL; got 'MILPS'.\n",
    )
