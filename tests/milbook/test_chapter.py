"""The helpers with which a chapter checks its parameters, sums up its scores and exports them."""

import json
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import mil
from mil.evaluation import compare
from milbook import Chapter, measure, say, stats, views


@pytest.fixture
def shown():
    values = []
    with mock.patch("IPython.display.display", values.append):
        yield values


@pytest.fixture(scope="module")
def run():
    models = {"MILPIS": mil.MILPIS(), "MILD": mil.MILD()}
    return compare(models, ["musk1", "musk2"], recompute="none")


def chapter_with(**parameters):
    return Chapter(dict(parameters), *parameters)


def test_a_misspelt_parameter_is_refused_but_a_readers_later_variable_is_not():
    with pytest.raises(ValueError, match=r"no parameter 'sed'\. Did you mean seed"):
        Chapter({"In": [""], "Out": {}, "seed": 0, "sed": 1}, "seed")
    namespace = {"In": [""], "_i": "", "seed": 0, "re": re, "PAPERMILL_INPUT_PATH": "in.ipynb"}
    Chapter(namespace, "seed")
    assert Chapter(namespace | {"mine": 1}, "seed").parameters == {"seed": 0}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("seed", "seven"), ("seed", -1), ("folds", 1), ("repeats", 0), ("repeats", 2.5),
        ("jobs", 0), ("recompute", False), ("scheduler", 8786), ("results", ""), ("results", True),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        chapter_with(**{name: value})


@pytest.mark.parametrize("given", ["0,10", " 10, 0 ", "[0, 10]", [10, 0, 0], ["0", 10.0]])
def test_numbers_may_be_text_or_a_list(given):
    assert chapter_with(levels=given).numbers("levels", paper=[0], low=0, high=50) == [0, 10]


@pytest.mark.parametrize("given", ["", "0,,2", "ten", 2.5, -2, 51, True, [], "0;2", float("nan")])
def test_wrong_numbers_are_refused_by_name(given):
    with pytest.raises(ValueError, match="levels must be one or more whole numbers from 0 to 50"):
        chapter_with(levels=given).numbers("levels", paper=[0], low=0, high=50)


@pytest.mark.parametrize("given", ["MILPS", ["MILD", "SVM"], [], "", 3])
def test_wrong_names_are_refused_by_name(given):
    with pytest.raises(ValueError, match="methods must be one or more of MILPIS, MILD"):
        chapter_with(methods=given).names("methods", paper=["MILPIS", "MILD"])


def test_fewer_rows_keep_the_papers_protocol_and_another_grid_does_not():
    chapter = chapter_with(methods="mild", log2_C=None, seed=7)
    chapter.names("methods", paper=["MILPIS", "MILD"])
    chapter.numbers("log2_C", paper=[0, 2], low=-9)
    assert chapter.papers_protocol and chapter.has("MILD") and not chapter.has()
    models = dict.fromkeys(["MILPIS", "MILPIS, 2 pairs", "MILD", "MILD, unscaled", "Mine"])
    assert list(chapter.only(models)) == ["MILD", "MILD, unscaled", "Mine"]
    chapter = chapter_with(methods=None, log2_C=0)
    chapter.names("methods", paper=["MILPIS", "MILD"])
    assert chapter.has()
    chapter.numbers("log2_C", paper=[0, 2], low=-9)
    assert not (chapter.papers_protocol or chapter.has() or chapter.has("MILD"))


def test_prose_has_true_minus_signs_and_keeps_its_hyphens(shown):
    say(f"""
    LJ-16 differs by {-1.25:+.2f} (-3 at worst).
    """)
    assert shown == ["LJ-16 differs by −1.25 (−3 at worst)."]


def test_means_and_intervals_agree_with_the_obvious_sums(run):
    right = run.predictions.assign(right=lambda rows: 100 * (rows.truth == rows.predicted))
    repeats = right.groupby(["method", "dataset", "repeat"]).right.mean()
    leads = (repeats["MILPIS"] - repeats["MILD"])["musk1"]
    found = stats.on_rerun(run.scores, "MILPIS", "musk1", over="MILD")
    assert found.mean == pytest.approx(leads.mean())
    assert found.half_width() == pytest.approx(2.2622 * leads.std() / np.sqrt(10), rel=1e-4)
    assert stats.means(run.scores).musk2["MILD"] == pytest.approx(repeats["MILD", "musk2"].mean())
    wide = stats.on_new_bags(run, "MILPIS", "musk1", over="MILD")
    assert wide.interval() == pytest.approx(run.paired("MILPIS").loc["musk1", "MILD"][1:3].tolist())


@pytest.mark.parametrize(("method", "dataset"), [("MILPS", "musk1"), ("MILPIS", "fox")])
def test_a_name_that_was_not_run_raises(run, method, dataset):
    with pytest.raises(KeyError, match="was not run"):
        stats.mean(run.scores, method, dataset)
    with pytest.raises(KeyError, match="was not run"):
        stats.mean(run.scores, "MILD", dataset, over=method)


def test_a_later_run_leaves_no_table_of_an_earlier_one_and_spares_other_files(run, shown, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for label in ("first", "second"):
        chapter = chapter_with(results=str(tmp_path), seed=0)
        chapter.record(musk=run)
        chapter.save_scores(run.scores)
        chapter.show(views.scores.table(run.scores, paper="MILPIS Table 2"), label)
    files = {"notes.txt", "run.json", "scores.csv", "second.csv"}
    assert {path.name for path in tmp_path.iterdir()} == files
    table = pd.read_csv(tmp_path / "second.csv", index_col="Method")
    assert table.loc["MILPIS", "MUSK1 paper"] == 86.9
    assert table.loc["MILD", "Avg ours"] == pytest.approx(
        stats.means(run.scores).loc["MILD"].mean()
    )
    described = json.loads((tmp_path / "run.json").read_text())
    assert described["computed"]["musk"]["stored"] == 400
    assert described["parameters"]["seed"] == 0 and "scikit-learn" in described["versions"]


def test_a_file_that_no_chapter_wrote_is_not_overwritten(run, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(ValueError, match="would overwrite"):
        chapter_with(results=str(tmp_path)).save_scores(run.scores)
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_stored_timing_is_shown_only_for_its_own_settings(run, shown, cache, capfd, monkeypatch):
    monkeypatch.setattr(measure.timing, "MAX_TRIALS", 1)
    chapter = chapter_with(recompute="check")
    assert set(chapter.times(run).method) == {"MILPIS", "MILD"}
    assert "stored with the book" in shown[-1].data
    for model, folds in [(mil.MILPIS(C=1, gamma=1), 10), (mil.MILPIS(), 2)]:
        other = compare({"MILPIS": model}, ["musk1"], repeats=1, folds=folds, progress=False)
        with pytest.raises(ValueError, match="no timings for these parameters"):
            chapter_with(recompute="none").times(other)
        times = chapter.times(other)
        assert len(times) == 1 and "made on this machine" in shown[-1].data
        assert re.search(r"Measuring .*: about \d+ s", capfd.readouterr().err)
        pd.testing.assert_frame_equal(chapter.times(other), times)  # so that nbval passes
