"""The report on a reader's own data, from its parameters to its page."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import h5py
import nbformat
import numpy as np
import pandas as pd
import pytest
import sklearn
from click.testing import CliRunner
from report_runs import BAGS, IDS, LABELS, NOTEBOOK, TRUTH, Y, parameters, rows, run

from mil.datasets import Dataset, make_bags, read_bags
from milbook.cli import main
from milbook.own_data import methods
from milbook.own_data.request import Request
from milbook.views import report, report_figures


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("slides.csv", index=False)
    new = rows()[["depth", "slide", "hue", "area"]].rename(columns=str.upper)
    new.assign(note="x").to_csv("new.csv", index=False)
    return tmp_path


def tiles(labels=LABELS[Y]):
    table = rows(labels)
    return table.assign(
        tile=[f"@t{i}" for i in range(len(table))], u=table.index % 3, v=table.index // 3
    )


@pytest.mark.slow
def test_the_whole_report_through_papermill():
    # The class with the witnesses sorts first, and the new file has its columns in another order.
    table = tiles(LABELS[1 - Y])
    table.to_csv("slides.csv", index=False)
    table.drop(columns="diagnosis").iloc[:, ::-1].to_csv("new.csv", index=False)
    settings = {
        "path": "slides.csv", "bag": "3", "label": "diagnosis", "group": "patient", "keep": "tile",
        "coordinates": "u,v", "pos_label": LABELS[0], "methods": "MILD,Citation-kNN",
        "predict": "new.csv", "sensitivity": "0.9", "jobs": "1", "out_of_fold": "folds.csv",
        "instance_scores": "tiles.csv", "save_model": "model.pkl", "html": "report.html",
    }  # fmt: skip
    arguments = [part for item in settings.items() for part in ("-p", *item)]
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "out.ipynb", "--log-output", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Computing 15 folds" in done.stderr

    predicted = pd.read_csv("predictions.csv", dtype={"bag": str})
    assert predicted.bag[:5].tolist() == ["007", "7", "'=1+1", "<b>", "$x$"]
    assert predicted.prediction.tolist() == [["'=ill", "$x^$ <b>"][label] for label in Y]
    assert predicted.score[Y == 1].min() > predicted.score[Y == 0].max()
    witnesses = ("'" + table.tile[np.concatenate(TRUTH).astype(bool)]).tolist()
    assert predicted.top_tile[Y == 1].isin(witnesses).all()

    instances = pd.read_csv("tiles.csv")
    assert list(instances) == ["bag", "instance", "score", "tile", "u", "v"]
    assert instances.tile.tolist() == ("'" + table.tile).tolist()
    assert instances.nlargest(10, "score").tile.isin(witnesses).all()

    arguments = [
        "predict",
        "model.pkl",
        "new.csv",
        "--output",
        "a.csv",
        "--instance-scores",
        "b.csv",
    ]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert Path("a.csv").read_bytes() == Path("predictions.csv").read_bytes()
    assert Path("b.csv").read_bytes() == Path("tiles.csv").read_bytes()

    folds = pd.read_csv("folds.csv", dtype={"bag": str}).query("method == 'MILD'")
    assert sorted(folds.bag) == sorted(predicted.bag)
    assert (folds.groupby("group").fold.nunique() == 1).all()
    assert folds.nlargest(10, "score").truth.eq(LABELS[0]).all()

    model = pickle.loads(Path("model.pkl").read_bytes())
    new = read_bags("new.csv", bag="slide", label=False, ignore=["patient", "tile", "u", "v"])
    np.testing.assert_array_equal(model.predict(new.bags), LABELS[1 - Y])
    ordered = [bag[model.feature_names_in_] for bag in new.bags]
    np.testing.assert_array_equal(model.predict(ordered), LABELS[1 - Y])

    shown = [o for cell in nbformat.read("out.ipynb", 4).cells for o in cell.get("outputs", ())]
    page = Path("report.html").read_text("utf-8")
    for html in (page, "".join(o.get("data", {}).get("text/html", "") for o in shown)):
        assert "Use MILD," in html
        assert "&lt;b&gt;" in html
        assert "<b>" not in html
        assert "$" not in html.replace("<span>$</span>", "")  # or MathJax would pair them up
    assert re.findall(r'(?:src|href)="(\w+:)', page) == ["data:"] * 4
    assert "Use MILD," in shown[0].data["text/html"]


@pytest.mark.slow
def test_what_papermill_ran_passes_nbval_and_keeps_its_files():
    given = parameters(predict="new.csv", save_model="model.pkl", html="page.html", methods="MILD")
    arguments = [part for k, v in given.items() if v for part in ("-p", k, str(v))]
    subprocess.run(
        [sys.executable, "-m", "papermill", NOTEBOOK, "out.ipynb", *arguments], check=True
    )
    saved = Path("model.pkl").read_bytes()
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "out.ipynb"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert Path("model.pkl").read_bytes() == saved


def test_a_second_run_resumes_and_other_labels_do_not(capsys):
    first = run("verdict")
    assert "Computing 6 folds" in capsys.readouterr().err
    pd.testing.assert_frame_equal(run("verdict").held_out, first.held_out)
    assert "Computing" not in capsys.readouterr().err
    assert {path.name for path in Path().iterdir()} == {"slides.csv", "new.csv", "cache"}
    rows(LABELS[np.arange(40) // 2 % 2]).to_csv("slides.csv", index=False)
    verdict = run("verdict").verdict
    assert verdict.caption.startswith("Do not rely") and set(verdict.Clear) == {"no"}


def test_the_page_opens_with_the_counts_of_the_cross_validation():
    bags, y = make_bags(40, n_features=3, separation=2.5, random_state=1)
    rows(np.array(["-", "+"])[y], bags).to_csv("slides.csv", index=False)
    made = run(methods="Pooled linear", sensitivity=0.9, html="page.html")
    called = made.decision.rows.set_index("bag").predicted[IDS].to_numpy() == "+"
    right, found, alarms = sum(called == y), sum(called & (y == 1)), sum(called & (y == 0))
    assert found >= 17 and alarms > 0
    _, record, _ = made.sentences
    assert f"right for {right} and wrong for {40 - right}: it found {found} of the 20" in record
    assert f"false alarm for {alarms} of the 20 others" in record
    assert made.rates["Precision, %"]["+"] == pytest.approx(100 * found / called.sum())
    assert "Average precision, %" in made.scores
    page = Path("page.html").read_text("utf-8")
    assert page.partition("</h1>\n")[2].startswith(report.opening(made.sentences))


def test_the_names_of_the_classes_change_no_probability():
    shares = []
    for names in (["normal", "cancer"], ["benign", "cancer"]):
        rows(np.array(names)[Y]).to_csv("slides.csv", index=False)
        made = run("made", methods="MILD")
        assert made.positive is None
        assert (made.made.table.prediction == "cancer").tolist() == (Y == 1).tolist()
        shares.append(made.made.table.probability_cancer)
    np.testing.assert_allclose(*shares, atol=0.02)


def test_real_labels_get_intervals():
    y = np.array([bag[:, 0].max() for bag in BAGS])
    rows(y).to_csv("slides.csv", index=False)
    made = run(methods="AutoMIL", predict="new.csv")
    assert made.scores["R²"]["AutoMIL"] > 0.5 > 0 > made.scores["R²"]["Mean label"]
    error = (made.decision.rows.predicted - made.decision.rows.truth).abs().mean()
    assert made.scores["Mean absolute error"]["AutoMIL"] == pytest.approx(error)
    assert f"off by {error:.3g} on average" in made.sentences[1]
    table = pd.read_csv("predictions.csv")
    assert ((table.low < y) & (y < table.high)).mean() > 0.8


def test_several_classes_and_a_winner_that_scores_no_instances():
    rows(np.where(Y, np.arange(40) % 2 + 1, 0)).to_csv("slides.csv", index=False)
    made = run(methods="Pooled linear", html="report.html")
    assert list(made.rates.index) == ["0", "1", "2"]
    assert made.maps is None
    assert not hasattr(made.model, "explain")
    shares = made.made.table[["probability_0", "probability_1", "probability_2"]]
    np.testing.assert_allclose(shares, made.model.predict_proba(BAGS))
    assert (shares.probability_0 > 0.5).tolist() == (Y == 0).tolist()


def test_a_folder_of_slides_gives_a_map_and_scores_one_new_slide():
    Path("slides").mkdir()
    for i, bag in enumerate(BAGS):
        with h5py.File(f"slides/s{i}.h5", "w") as file:
            file["features"], file["coords"] = bag, 256 * np.c_[range(len(bag)), range(len(bag))]
    pd.DataFrame({"slide": [f"s{i}" for i in range(40)], "diagnosis": Y}).to_csv(
        "y.csv", index=False
    )
    i = Y.argmax()
    made = run(path="slides", table="y.csv", group=None, predict=f"slides/s{i}.h5", pos_label="1")
    (row,) = pd.read_csv("predictions.csv").itertuples()
    assert (row.bag, row.prediction, row.top_x) == (f"s{i}", 1, 256 * row.top_instance)
    dots = made.maps.axes[0].collections[0]
    assert dots.get_offsets()[dots.get_array().argmax()].tolist() == [row.top_x, row.top_y]


def test_methods_are_left_out_by_size_unless_named():
    large = Dataset([np.broadcast_to(0.0, (1600, 384))] * 120, np.arange(120) % 2, np.arange(120))
    made = run("models")
    for data, named, left_out in (
        (made.data, None, set()),
        (large, None, {"MILES", "ELM-MIL"}),
        (large, list(made.candidates), set()),
    ):
        models, _ = methods.select(made.candidates, data, Request(parameters(methods=named)), 1)
        assert set(made.candidates) - set(models) == left_out


def test_groups_stay_whole_and_the_baseline_is_chance():
    made = run("scores")
    assert (made.held_out.groupby("group").fold.nunique() == 1).all()
    assert made.scores.loc["MILES", ["Accuracy, %", "AUC, %"]].min() > 90
    assert made.scores.loc["Majority class", "AUC, %"] == 50


def test_only_a_repeat_of_the_same_run_may_find_its_files():
    made = run(predict="new.csv", save_model="model.pkl", methods="Pooled linear")
    written = os.stat("model.pkl")
    again = Request(made.given)
    again.save(made.made, made.held_out, "")
    assert os.stat("model.pkl").st_ino == written.st_ino
    with pytest.raises(FileExistsError):  # as after a change to the notebook's models
        again.save(made.made, made.held_out.assign(score=0), "")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        Request(made.given | {"seed": 1})
    Path("predictions.csv").write_text("mine")
    with pytest.raises(FileExistsError):
        Request(made.given)
    with pytest.raises(FileExistsError):
        again.save(made.made, made.held_out, "")
    assert Path("predictions.csv").read_text() == "mine"
    Request(made.given | {"overwrite": True}).save(made.made, made.held_out, "")
    assert len(pd.read_csv("predictions.csv")) == 40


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
        ({"pos_label": "ill"}, "pos_label must be one of"),
        ({"sensitivity": 90}, "sensitivity must be"),
        ({"sensitivity": 0.9}, "Set pos_label to"),
        ({"path": "huge.csv"}, r"Column 'hue' has the value 1e\+60"),
        ({"predict": "huge.csv"}, r"Column 'hue' has the value 1e\+60"),
        ({"predict": "new.csv", "predictions": "slides.csv", "overwrite": True}, "input files"),
        ({"coordinates": "area"}, "two columns"),
        ({"html": "a", "save_model": "./a"}, "also the file of"),
        ({"out_of_fold": "slides.csv", "overwrite": True}, "one of the input files"),
    ],
)
def test_mistakes_stop_it_before_any_fit(changes, message):
    rows().drop(columns="hue").to_csv("short.csv", index=False)
    rows().assign(hue=lambda t: t.hue.where(t.index > 0, 1e60)).to_csv("huge.csv", index=False)
    with pytest.raises(ValueError, match=message):
        run("result", **changes)


@pytest.mark.parametrize("n_bags", [1, 2, 3])
def test_the_map_of_a_few_new_bags_fits_a_phone(n_bags):
    info = [pd.DataFrame({"x": range(len(bag)), "y": 0}) for bag in BAGS[:n_bags]]
    data = Dataset(BAGS[:n_bags], None, np.array(IDS[:n_bags]), instance_info=info)
    maps = report_figures.evidence(data, [bag[:, 0] for bag in data.bags], ["x", "y"], "MILES")
    assert sum(ax.get_title().startswith("Bag") for ax in maps.axes) == n_bags
    maps._ipython_display_()


def test_large_amounts_keep_the_digits_that_differ():
    table = pd.DataFrame(
        {"bag": ["a", "b"], "prediction": [500_123.4, 500_987.6], "top_instance": ""}
    )
    assert "500,123" in report.predictions(table, None)._repr_html_()


def test_the_verdict_where_each_fold_is_one_patient_of_one_class():
    noise = list(np.random.default_rng(0).normal(size=(40, 5, 3)))
    patients = np.repeat(np.arange(40) // 10, 5)
    rows(np.arange(40) // 10 % 2, noise).assign(patient=patients).to_csv("slides.csv", index=False)
    made = run(methods="Pooled linear", folds=4)
    assert made.sentences[0].startswith("Do not rely on any model")
    assert "nan" not in " ".join(made.sentences)


def test_a_raw_table_needs_no_cleaning(capsys):
    table = rows(Y).assign(site=lambda t: np.where(t.index % 2, "left", "right"))
    table.loc[table.index % 4 == 1, "hue"] = np.nan
    table.to_csv("slides.csv", index=False)
    table.assign(site="7").drop(columns="diagnosis").to_csv("new.csv", index=False)
    with sklearn.config_context(transform_output="pandas"):
        made = run(methods="MILD,Pooled linear", predict="new.csv", save_model="model.pkl")
    said = capsys.readouterr().err
    assert "used as categories: site" in said
    assert "Column 'site' has only new categories" in said
    assert made.verdict.caption.startswith("Use")
    assert made.shuffled[0].index[0] == "area"
    saved = pickle.loads(Path("model.pkl").read_bytes())
    assert np.mean(saved.predict(made.new.bags) == Y) > 0.8


def test_a_labelled_second_file_is_scored_without_its_copies(capsys):
    table, early = rows(Y), set(IDS[:24])
    table[table.slide.isin(early)].to_csv("slides.csv", index=False)
    table[~table.slide.isin(IDS[:22])].to_csv("new.csv", index=False)
    made = run(predict="new.csv")
    assert "2 of the 18 new bags are copies" in capsys.readouterr().err
    assert "on 16 bags" in made.external.caption
    assert made.external["AUC, %"].item() == 100 > made.external["AUC, % low"].item()
    table[~table.slide.isin(early)].assign(diagnosis="tbd").to_csv("new.csv", index=False)
    assert run(predict="new.csv", overwrite=True).external is None
    assert "predicted but not scored" in capsys.readouterr().err


def test_a_leak_is_named_beside_the_decision():
    rows(Y).eval("stage = 3 - 2 * diagnosis").to_csv("slides.csv", index=False)
    choice, _, trust = run("sentences", methods="Pooled linear").sentences
    assert choice.startswith("Do not rely on these scores")
    assert "label in a feature" in trust


def test_a_stray_word_among_numbers_stops_the_report():
    table = rows(Y).astype({"hue": object})
    table.iloc[5, 1] = "high"
    table.to_csv("slides.csv", index=False)
    with pytest.raises(ValueError, match="Column 'hue' should hold numbers"):
        run()
