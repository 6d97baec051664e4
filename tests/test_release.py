"""What users made with a release still works: models, result stores, folders and notebooks."""

import hashlib
import json
import pickle
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from notebook_runs import run_cells
from sklearn.base import clone

from mil.cli import main
from mil.evaluation._store import reference_store
from mil.experiments import catalogue

FIRST, SECOND = (Path(__file__).with_name(f"release_{commit}") for commit in ("9b1c29e", "89861ba"))
ARCHIVES = {release: zipfile.ZipFile(release / "files.zip") for release in (FIRST, SECOND)}
SECOND_SCRIPT = runpy.run_path(SECOND / "make_files.py")


def files(release, folder):
    return [name for name in ARCHIVES[release].namelist() if name.startswith(folder)]


def each_file(folder):
    cases = [
        pytest.param(archive, name, id=f"{release.name[-7:]}-{Path(name).stem}")
        for release, archive in ARCHIVES.items()
        for name in files(release, folder)
    ]
    return pytest.mark.parametrize(("archive", "name"), cases)


def assert_same_outputs(model, bags, outputs, tolerance):
    for method, expected in outputs.items():
        found, expected = np.hstack(getattr(model, method)(bags)), np.hstack(expected)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(found, expected)


def test_the_archives_are_whole():
    counts = [len(files(r, folder)) for r in ARCHIVES for folder in ("models/", "notebooks/")]
    assert counts == [36, 23, 44, 31]


@pytest.mark.filterwarnings("ignore")
@each_file("models/")
def test_a_pickled_model_predicts_the_same_and_can_be_fitted_again(archive, name):
    model, bags, y, outputs = pickle.loads(archive.read(name))
    assert_same_outputs(model, bags[24:], outputs, 1e-6)
    assert type(model).__name__ in repr(model)
    assert clone(model).get_params().keys() == model.get_params().keys()
    assert len(model.fit(bags[:24], y[:24]).predict(bags[24:])) == 6


def test_a_first_result_store_resumes_without_recomputing(cache):
    archive, stored = ARCHIVES[FIRST], files(FIRST, "cache/")
    archive.extractall(cache.parent, stored)
    settings = ["--datasets", "musk1", "--repeats", "1", "--folds", "2", "--seed", "3"]
    done = CliRunner().invoke(main, ["run", "musk", "scaling", "readings", "ensemble", *settings])
    # Only the two folds of MILIS with an intercept, a row that the release lacked, are new.
    assert f"\n2 folds computed, {len(stored)} taken from earlier runs" in done.stdout
    assert all((cache.parent / name).read_bytes() == archive.read(name) for name in stored)


def test_a_second_result_store_resumes_without_recomputing(cache):
    stored = files(SECOND, "cache/")
    ARCHIVES[SECOND].extractall(cache.parent, stored)
    done = CliRunner().invoke(main, SECOND_SCRIPT["RUN"])
    assert f"\n0 folds computed, {len(stored)} taken from earlier runs" in done.stdout


def test_a_folder_of_compare_resumes_without_fitting(tmp_path):
    archive, stored = ARCHIVES[SECOND], files(SECOND, "folder/")
    archive.extractall(tmp_path, stored)
    with mock.patch("mil.MILD.fit", side_effect=AssertionError("fitted again")):
        scores = SECOND_SCRIPT["comparison"](tmp_path / "folder").scores
    expected = pd.read_csv(archive.open("scores.csv"))
    pd.testing.assert_frame_equal(scores[expected.columns], expected)
    assert len(list(tmp_path.rglob("*.gz"))) == len(stored)


@pytest.mark.parametrize("archive", ARCHIVES.values(), ids=[path.name for path in ARCHIVES])
def test_the_reference_keeps_every_key_and_number(archive):
    """But for the methods whose version has been raised since, and for corrected numbers."""
    # In some folds of these sets, a feature that was constant in training acted through its units.
    corrected = ("elephant/", "fox/", "tiger/", "newsgroups", "web1/")
    store, raised = reference_store(), ("AutoMILClassifier", "AutoMILRegressor", "BagMarginSVM")
    declared = {store.path(e.key) for e in catalogue.select(catalogue.EXPERIMENTS)}
    for name, checksum in json.loads(archive.read("reference.json")).items():
        if not Path(name).name.startswith(raised):
            assert store.root / name in declared
            found = hashlib.sha256((store.root / name).read_bytes()).hexdigest()
            assert found == checksum or name.startswith(corrected), name


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@each_file("notebooks/")
def test_a_notebook_runs_to_its_end(archive, name, tmp_path, cache):
    assert run_cells(Path(archive.extract(name, tmp_path)), recompute="none", jobs=1)


@pytest.mark.slow
@pytest.mark.parametrize("archive", ARCHIVES.values(), ids=[path.name for path in ARCHIVES])
def test_a_notebook_takes_its_parameters_through_papermill(archive, tmp_path, cache):
    path, output = archive.extract("notebooks/musk.ipynb", tmp_path), tmp_path / "out.ipynb"
    settings = {"seed": "7", "methods": "MILPIS", "datasets": "musk1", "repeats": "1"}
    arguments = [part for item in settings.items() for part in ("-p", *item)]
    command = [sys.executable, "-m", "papermill", path, output, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"[1-9]0 folds were computed just now", output.read_text("utf-8"))


def test_a_notebook_still_refuses_a_misspelt_parameter():
    from mil.experiments.chapter import read_parameters

    with pytest.raises(ValueError, match="Did you mean seed"):
        read_parameters({"__annotations__": {"seed": int}, "In": ["# Parameters\nsead = 7"]})
