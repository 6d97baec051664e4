"""The report on a reader's own data."""

import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest

from mil._paths import source_root
from mil.datasets import make_bags
from mil.experiments.own_data.study import Study

NOTEBOOK = source_root() / "notebooks/your_data.ipynb"
IDS = ["007", "7", "=1+1", "<b>", "$x$", *(f"s{i}" for i in range(35))]
LABELS = np.array(["$x^$ <b>", "=ill"])
BAGS, Y, TRUTH = make_bags(
    40, n_features=3, separation=8, return_instance_labels=True, random_state=0
)


def rows(labels=LABELS[Y]):
    frames = (
        pd.DataFrame(bag, columns=["area", "hue", "depth"]).assign(
            slide=name, diagnosis=label, patient=f"p{i // 2}"
        )
        for i, (bag, name, label) in enumerate(zip(BAGS, IDS, labels, strict=True))
    )
    return pd.concat(frames)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("slides.csv", index=False)
    rows()[["depth", "slide", "hue", "area"]].rename(columns=str.upper).assign(note="x").to_csv(
        "new.csv", index=False
    )
    return tmp_path


def study(**changes):
    values = {}
    cells = nbformat.read(NOTEBOOK, 4).cells
    exec(next(c.source for c in cells if "parameters" in c.metadata.get("tags", ())), {}, values)
    usual = {"path": "slides.csv", "bag": "slide", "label": "diagnosis", "group": "patient"}
    return Study(values | usual | {"methods": "MILES", "jobs": 1} | changes)


def test_the_whole_report_through_papermill(files):
    settings = {
        "path": "slides.csv", "bag": "slide", "label": "diagnosis", "group": "patient",
        "methods": "MILES,Citation-kNN", "predict": "new.csv", "jobs": "1",
    }  # fmt: skip
    arguments = [part for item in settings.items() for part in ("-p", *item)]
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "report.ipynb", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv("predictions.csv", dtype={"bag": str})
    assert table.bag[:5].tolist() == ["007", "7", "'=1+1", "<b>", "$x$"]
    assert table.prediction.tolist() == [["$x^$ <b>", "'=ill"][label] for label in Y]
    assert all(
        truth[top] for truth, top in zip(TRUTH, table.top_instance, strict=True) if truth.any()
    )
    cells = nbformat.read("report.ipynb", 4).cells
    html = "".join(
        o.get("data", {}).get("text/html", "") for c in cells for o in c.get("outputs", ())
    )
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "$" not in html.replace("<span>$</span>", "")  # or MathJax would pair them up


def test_groups_stay_whole_and_the_baseline_is_chance(files):
    made = study()
    for train, test in made.splits:
        assert not set(made.data.groups[train]) & set(made.data.groups[test])
    assert made.scores.loc["MILES"].min() > 90
    assert made.scores.loc["Majority class", "AUC, %"] == 50
    assert made.scores.loc["Majority class", "Balanced accuracy, %"] <= 50


def test_regression_and_several_classes(files):
    rows([bag[:, 0].max() for bag in BAGS]).to_csv("slides.csv", index=False)
    made = study(methods="ELM-MIL", predict="new.csv")
    assert made.scores["R²"]["ELM-MIL"] > 0.5 > 0 > made.scores["R²"]["Mean label"]
    made.predict(made.fit_best())
    assert list(pd.read_csv("predictions.csv")) == ["bag", "prediction", "top_instance"]
    rows(np.where(Y, np.arange(40) % 2 + 1, 0)).to_csv("slides.csv", index=False)
    assert 60 < study().scores["AUC, %"]["MILES"] < 100


def test_no_file_is_overwritten_unasked(files):
    made = study(predict="new.csv")
    (files / "predictions.csv").write_text("mine")
    with pytest.raises(FileExistsError):
        made.predict(made.fit_best())
    with pytest.raises(FileExistsError, match="overwrite=True"):
        study(predict="new.csv")
    assert (files / "predictions.csv").read_text() == "mine"
    with pytest.raises(ValueError, match="one of the input files"):
        study(predict="new.csv", predictions="slides.csv", overwrite=True)
    made = study(predict="new.csv", overwrite=True)
    made.predict(made.fit_best())
    assert len(pd.read_csv("predictions.csv")) == 40


def test_a_second_file_without_names_goes_by_position(files):
    for name in ("slides.csv", "new.csv"):
        rows().to_csv(name, index=False, header=False)
    made = study(bag=3, label=4, group=5, predict="new.csv")
    np.testing.assert_array_equal(np.vstack(made.new.bags), np.vstack(made.data.bags))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predict": "short.csv"}, r"short\.csv.*no column 'hue'"),
        ({"overwrite": "false"}, "overwrite must be"),
        ({"methods": "SVM"}, "methods must be"),
        ({"folds": 30}, "only 20 groups"),
        ({"group": "diagnosis", "ignore": "patient", "folds": 2}, "too few groups"),
        ({"task": "regression"}, "not numbers"),
        ({"path": None}, "path is not set"),
    ],
)
def test_mistakes_stop_it_before_any_fit(files, changes, message):
    rows().drop(columns="hue").to_csv("short.csv", index=False)
    with pytest.raises(ValueError, match=message):
        study(**changes)
