"""A saved model on next week's file, in Python and through `mil-book predict`."""

import os
import pickle
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from click.testing import CliRunner
from report_runs import rows, run
from sklearn.linear_model import LogisticRegression

from mil import _saving
from mil._paths import source_root
from mil.datasets import Dataset
from milbook.cli import main
from milbook.own_data import outputs
from milbook.own_data.features import Features

GRADES = np.array(["01", "02", "9A"])
RELEASE = source_root() / "tests/release_8471eca/files.zip"


def graded(seed):
    """Only the grade tells the label, and only the third grade has a letter."""
    kinds, bags = np.arange(40) % 3, np.random.default_rng(seed).normal(10, 1, (40, 4, 3))
    return rows(1 * (kinds == 1), bags).assign(grade=np.repeat(GRADES[kinds], 4))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    graded(0).to_csv(folder / "slides.csv", index=False)
    given = {"path": str(folder / "slides.csv"), "resume": str(folder / "folds")}
    return pickle.dumps(run("model", methods="Pooled linear", **given).model)


@pytest.fixture(autouse=True)
def model(saved, tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    Path("model.pkl").write_bytes(saved)
    return pickle.loads(saved)


def predict(table, *options, model="model.pkl"):
    if table is not None:
        table.to_csv("new.csv", index=False)
    return CliRunner().invoke(main, ["predict", model, "new.csv", *options])


def written():
    return pd.read_csv("predictions.csv", dtype={"bag": str})


def test_codes_keep_their_meaning_without_a_letter(model):
    table = graded(1)
    assert "Accuracy: 100.0%, or 40 of 40 bags" in predict(table).stdout
    expected = written().probability_1[np.arange(40) % 3 < 2]
    assert predict(table[table.grade != "9A"].iloc[:, ::-1], "--overwrite").stderr == ""
    np.testing.assert_allclose(written().probability_1, expected)
    frames = [
        bag for _, bag in pd.read_csv("new.csv", dtype={"slide": str}).groupby("slide", sort=False)
    ]
    assert frames[0].grade.dtype.kind == "i"
    np.testing.assert_allclose(model.predict_proba(frames)[:, 1], expected)


def test_the_fitted_method_and_its_steps_are_within_reach(model):
    graded(1).to_csv("new.csv", index=False)
    bags = model.read("new.csv").bags
    assert model.feature_names_in_.tolist() == ["area", "hue", "depth", "grade"]
    by_steps = model[-1].decision_function(model[:-1].transform(bags))
    np.testing.assert_allclose(model.decision_function(bags), by_steps)
    model.threshold = 1.0
    assert not model.predict(bags).any()


def test_a_number_that_two_codes_share_is_refused():
    old = Dataset(
        [pd.DataFrame({"grade": ["1", "01", "X"]})], None, np.array(["a"]), None, ("grade",)
    )
    with pytest.raises(ValueError, match=r"'grade' has 1, which could be any of"):
        Features.of(old).conform([pd.DataFrame({"grade": [1]})])


def test_training_bags_do_not_count_as_a_test():
    assert "trained on these bags" in predict(graded(0)).stdout
    both = pd.concat([graded(0)[:40], graded(1)[40:].eval("diagnosis = 1 - diagnosis")])
    said = predict(both, "--overwrite").stdout
    assert "10 bags are not scored" in said
    assert "0 of 30 bags" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grade": "new"}, "'grade' has only new categories"),
        ({"hue": lambda table: 1000 * table.hue}, "'hue' may be in other units"),
        ({"hue": np.nan}, "'hue' is empty"),
        ({"hue": lambda table: table.hue.where(table.index > 0)}, "stands in: 'hue'"),
    ],
)
def test_a_changed_column_is_named(change, message):
    assert message in predict(graded(1).assign(**change)).stderr
    assert written().probability.between(0, 1).all()


def test_a_first_gap_gets_the_training_median():
    features = Features.of(Dataset([np.array([[1.0, 5], [2, 6], [9, 7]])], None, np.array(["a"])))
    new = np.array([[np.nan, 6]])
    with pytest.warns(UserWarning, match="stands in: 0"):
        assert features.conform([new])[0].tolist() == [[2, 6]]
    assert np.isnan(new[0, 0])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (graded(1).drop(columns="hue"), [], "no column 'hue'"),
        (graded(1).assign(hue="high"), [], "'hue' held numbers in training, but now has 'high'"),
        (graded(1), ["--output", "model.pkl", "--overwrite"], "one of the input files"),
        (graded(1), ["--instance-scores", "tiles.csv"], "scores no instances"),
        (graded(1), ["--label", "dx"], "no usable labels in a column 'dx'"),
        (graded(1).rename(columns={"slide": "id"}), [], "no column 'slide'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(table, options, message):
    done = predict(table, *options)
    assert done.exit_code == 1 and message in done.stderr
    assert sorted(os.listdir()) == ["model.pkl", "new.csv"]


def test_a_folder_is_predicted_and_scored_by_its_table():
    Path("slides").mkdir()
    table = graded(1)[20:]
    for name, part in table.groupby("slide"):
        part[["grade", "area", "hue", "depth"]].to_csv(f"slides/{name}.csv", index=False)
    done = CliRunner().invoke(main, ["predict", "model.pkl", "slides"])
    assert (done.stderr, "Accuracy" in done.stdout) == ("", False)
    labels = table.groupby("slide").diagnosis.first()
    assert written().set_index("bag").prediction.to_dict() == labels.to_dict()
    labels.to_csv("slides/labels.csv")
    assert (
        "35 of 35"
        in CliRunner().invoke(main, ["predict", "model.pkl", "slides", "--overwrite"]).stdout
    )


def test_a_failed_write_leaves_every_file_as_it_was(monkeypatch):
    def fill_up(descriptor):
        if os.fstat(descriptor).st_size > 3:
            raise OSError(28, "No space left on device")

    Path("a").write_text("old")
    Path("a").chmod(0o600)
    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="b could not be written: No space"):
        outputs.write({Path("a"): b"new", Path("b"): b"too long"})
    assert (Path("a").read_text(), sorted(os.listdir())) == ("old", ["a", "model.pkl"])
    outputs.write({Path("a"): b"new"})
    assert (Path("a").read_text(), Path("a").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_model_that_cannot_load_names_the_version_to_install(model, monkeypatch):
    assert model.versions["scikit-learn"] == sklearn.__version__
    monkeypatch.setattr(
        _saving, "_installed", lambda name: "0" * (name == "scikit-learn") or model.versions[name]
    )
    monkeypatch.delattr(sys.modules[LogisticRegression.__module__], "LogisticRegression")
    assert f"pip install scikit-learn=={sklearn.__version__}" in predict(graded(1)).stderr


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("automil", "raw"),
        ("miles-pipeline-threshold", "raw"),
        ("linear-threshold", "clean"),
        ("real-elm", "real"),
    ],
)
def test_an_earlier_reports_model_predicts_as_it_did(name, kind):
    with zipfile.ZipFile(RELEASE) as files:
        Path("old.pkl").write_bytes(files.read(f"reports/{name}.pkl"))
        Path("new.csv").write_bytes(files.read(f"tables/{kind}.csv"))
        expected = pickle.loads(files.read(f"expected/{name}.pickle"))["predict"]
    assert "--bag=" in predict(None, model="old.pkl").stderr
    assert predict(None, "--bag", "slide", "--label", "dx", model="old.pkl").exit_code == 0
    assert written().prediction.tolist() == pytest.approx(expected.tolist())
    assert "probability" not in written()  # those of weighted classes are for no population


@pytest.mark.slow
def test_the_command_needs_nothing_of_the_book_extra():
    graded(1).to_csv("new.csv", index=False)
    block = "sys.modules |= dict.fromkeys(['IPython', 'nbformat', 'papermill', 'yaml'])"
    code = f"import sys; {block}; from milbook.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "predict", "model.pkl", "new.csv"], check=True)
    assert len(written()) == 40


def test_the_manual_runs():
    text = (source_root() / "book/manual/using-a-model.md").read_text("utf-8")
    Path("model.pkl").unlink()
    namespace = {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if language == "python":
            exec(code, namespace)
            continue
        report, command = map(shlex.split, code.replace("\\\n", "").splitlines())
        run(group=None, **dict(zip(report[4::3], report[5::3], strict=True)))
        assert "Accuracy" in CliRunner().invoke(main, command[1:]).stdout
    assert namespace["model"].score(namespace["new"].bags, namespace["new"].y) >= 0.9
