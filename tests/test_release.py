"""What users made with a release still works: models, result stores and folders."""

import hashlib
import json
import pickle
import runpy
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from mil._saving import scikit_learn_release
from mil.evaluation import compare
from mil.evaluation._store import read
from milbook.reference import _rebuilt

REFERENCE = Path(__file__).parents[1] / "book" / "reference"
RELEASES = [Path(__file__).with_name(f"release_{c}") for c in ("9b1c29e", "89861ba", "8471eca")]
_, SECOND, THIRD = RELEASES
ARCHIVES = {release: zipfile.ZipFile(release / "files.zip") for release in RELEASES}
SCRIPTS = {release: runpy.run_path(release / "make_files.py") for release in (SECOND, THIRD)}
later_releases = pytest.mark.parametrize("release", SCRIPTS, ids=lambda path: path.name)


def files(release, folder):
    return [name for name in ARCHIVES[release].namelist() if name.startswith(folder)]


def each_file(folder):
    cases = [
        pytest.param(archive, name, id=f"{release.name[-7:]}-{Path(name).stem}")
        for release, archive in ARCHIVES.items()
        for name in files(release, folder)
    ]
    return pytest.mark.parametrize(("archive", "name"), cases)


def skip_a_downgrade(saved):
    """The files were made with scikit-learn 1.9 and pandas 3, whose objects need them."""
    if b"LogisticRegression" in saved and scikit_learn_release() < (1, 9):
        pytest.skip("it holds a LogisticRegression of scikit-learn 1.9")
    if b"StringDtype" in saved and pd.__version__.startswith("2."):
        pytest.skip("it holds a DataFrame of pandas 3")


def assert_same_outputs(model, bags, outputs, tolerance):
    for method, expected in outputs.items():
        found, expected = np.hstack(getattr(model, method)(bags)), np.hstack(expected)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(found, expected)


def test_the_archives_are_whole():
    counts = [len(files(r, folder)) for r in ARCHIVES for folder in ("models/", "reports/")]
    assert counts == [36, 0, 44, 0, 48, 13]


@pytest.mark.filterwarnings("ignore")
@each_file("models/")
def test_a_pickled_model_predicts_the_same_and_can_be_fitted_again(archive, name):
    skip_a_downgrade(archive.read(name))
    model, bags, y, outputs = pickle.loads(archive.read(name))
    assert_same_outputs(model, bags[24:], outputs, 1e-6)
    if "pooled" in name and scikit_learn_release() >= (1, 10):
        return  # its own LogisticRegression has gained a parameter, and can only predict
    assert type(model).__name__ in repr(model)
    assert clone(model).get_params().keys() == model.get_params().keys()
    assert len(model.fit(bags[:24], y[:24]).predict(bags[24:])) == 6


@pytest.mark.filterwarnings("ignore")
@each_file("reports/")
def test_a_model_that_the_report_saved_predicts_the_same(archive, name):
    skip_a_downgrade(archive.read(name))
    stem, script = Path(name).stem, SCRIPTS[THIRD]
    bags = script["bags_of"](archive.open(f"tables/{script['REPORTS'][stem][0]}.csv"))
    outputs = pickle.loads(archive.read(f"expected/{stem}.pickle"))
    assert "predict" in outputs
    if "forest" in stem and scikit_learn_release() >= (1, 10):  # a forest of scikit-learn's own
        with pytest.warns(UserWarning, match=r"scikit-learn==1\.9"), pytest.raises(TypeError):
            pickle.loads(archive.read(name))
        return
    assert_same_outputs(pickle.loads(archive.read(name)), bags, outputs, 1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["AutoMILClassifier", "SingleInstanceClassifier"])
def test_opening_old_trees_leaves_scikit_learn_as_it_was(kind):
    saved = ARCHIVES[THIRD].read(f"models/{kind}-text.pickle")
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    model, bags, _, outputs = pickle.loads(saved)
    with pytest.raises((EOFError, pickle.UnpicklingError)):
        pickle.loads(saved[: len(saved) // 2])
    assert pickle.loads(pickle.dumps(tree)).predict([[1]]) == 1
    assert_same_outputs(pickle.loads(pickle.dumps(model)), bags[24:], outputs, 1e-6)


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_an_old_model_says_which_class_its_scores_point_at():
    model, bags, *_ = pickle.loads(ARCHIVES[THIRD].read("models/MILD-text.pickle"))
    assert model.pos_label_ == "normal"
    with pytest.warns(UserWarning, match="evidence for 'normal'"):
        model.explain(bags)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_result_store_resumes_without_recomputing(release, cache):
    archive, stored = ARCHIVES[release], files(release, "cache/")
    archive.extractall(cache.parent, stored)
    cells = {Path(name).parent.name: read(cache.parent / name)["cell"] for name in stored}
    for key, cell in cells.items():
        settings = {"repeats": 1, "seed": cell["seed"], **cell["protocol"]}
        origin = compare({key: _rebuilt(cell)}, ["musk1"], recompute="resume", **settings).origin
        assert (origin["computed"], origin["resumed"]) == (0, 2), key
    assert 2 * len(cells) == len(stored) > 0
    assert all((cache.parent / name).read_bytes() == archive.read(name) for name in stored)


@later_releases
def test_a_folder_of_compare_resumes_without_fitting(release, tmp_path):
    archive, stored = ARCHIVES[release], files(release, "folder/")
    archive.extractall(tmp_path, stored)
    with mock.patch("mil.MILD.fit", side_effect=AssertionError("fitted again")):
        scores = SCRIPTS[release]["comparison"](tmp_path / "folder").scores
    expected = pd.read_csv(archive.open("scores.csv"))
    pd.testing.assert_frame_equal(scores[expected.columns], expected)
    assert len(list(tmp_path.rglob("*.gz"))) == len(stored)


@pytest.mark.parametrize("archive", ARCHIVES.values(), ids=[path.name for path in ARCHIVES])
def test_the_reference_keeps_every_key_and_number(archive):
    """But for the methods whose version has been raised since, and for corrected numbers."""
    # In some folds of these sets, a feature that was constant in training acted through its units.
    corrected = ("elephant/", "fox/", "tiger/", "newsgroups", "web1/")
    raised = ("AutoMILClassifier", "AutoMILRegressor", "BagMarginSVM")
    is_latest = archive is ARCHIVES[THIRD]
    # No page shows these any more.
    dropped = (Path(__file__).parent / "release_8471eca/dropped.txt").read_text().split()
    for name, checksum in json.loads(archive.read("reference.json")).items():
        if name not in dropped and (is_latest or not Path(name).name.startswith(raised)):
            found = hashlib.sha256((REFERENCE / name).read_bytes()).hexdigest()
            assert found == checksum or (name.startswith(corrected) and not is_latest), name
