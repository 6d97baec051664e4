"""The report on a reader's own data."""

import pickle
import re
import subprocess
import sys
import warnings
from types import SimpleNamespace

import h5py
import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from mil import BagPooler
from mil._paths import source_root
from mil.datasets import Dataset, make_bags, read_bags
from mil.evaluation import compare
from milbook.own_data import methods, outcomes
from milbook.own_data.request import Request
from milbook.own_data.study import Study
from milbook.views import report

pytestmark = pytest.mark.filterwarnings("ignore:The positive class is taken", "error:.*by position")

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
def files(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("slides.csv", index=False)
    rows()[["depth", "slide", "hue", "area"]].rename(columns=str.upper).assign(note="x").to_csv(
        "new.csv", index=False
    )
    return tmp_path


def tiles(labels=LABELS[Y]):
    table = rows(labels)
    return table.assign(
        tile=[f"@t{i}" for i in range(len(table))], u=table.index % 3, v=table.index // 3
    )


def cells():
    return [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]


def parameters(**changes):
    values = {}
    exec(cells()[0], {}, values)
    del values["__annotations__"]
    usual = {"path": "slides.csv", "bag": "slide", "label": "diagnosis", "group": "patient"}
    return values | usual | {"methods": "MILES", "jobs": 1} | changes


def study(**changes):
    return Study(parameters(**changes))


def run(**changes):
    """The notebook's variables after all its cells, without the cost of a kernel."""
    namespace = parameters(**{"folds": 3} | changes)
    for source in cells()[1:]:
        exec(source, namespace)
    return SimpleNamespace(**namespace)


def test_the_whole_report_through_papermill(files):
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

    folds = pd.read_csv("folds.csv", dtype={"bag": str}).query("method == 'MILD'")
    assert sorted(folds.bag) == sorted(predicted.bag)
    assert (folds.groupby("group").fold.nunique() == 1).all()
    assert folds.nlargest(10, "score").truth.eq(LABELS[0]).all()

    model = pickle.loads((files / "model.pkl").read_bytes())
    new = read_bags("new.csv", bag="slide", label=False, ignore=["patient", "tile", "u", "v"])
    with pytest.raises(ValueError, match="another order"):
        model.predict(new.bags)
    ordered = [bag[model.feature_names_in_] for bag in new.bags]
    np.testing.assert_array_equal(model.predict(ordered), LABELS[1 - Y])

    outputs = [o for cell in nbformat.read("out.ipynb", 4).cells for o in cell.get("outputs", ())]
    page = (files / "report.html").read_text("utf-8")
    for html in (page, "".join(o.get("data", {}).get("text/html", "") for o in outputs)):
        assert "Use MILD." in html
        assert "&lt;b&gt;" in html
        assert "<b>" not in html
        assert "$" not in html.replace("<span>$</span>", "")  # or MathJax would pair them up
    assert re.findall(r'(?:src|href)="(\w+:)', page) == ["data:"] * 4


def test_a_second_run_resumes_and_other_labels_do_not(files, capsys):
    first = run()
    assert "Computing 6 folds" in capsys.readouterr().err
    pd.testing.assert_frame_equal(run().held_out, first.held_out)
    assert "Computing" not in capsys.readouterr().err
    assert {path.name for path in files.iterdir()} == {"slides.csv", "new.csv", "cache"}
    rows(LABELS[np.arange(40) // 2 % 2]).to_csv("slides.csv", index=False)
    verdict = run().verdict
    assert verdict.caption.startswith("Do not rely") and set(verdict.Clear) == {"no"}


def test_real_labels_get_intervals(files):
    y = np.array([bag[:, 0].max() for bag in BAGS])
    rows(y).to_csv("slides.csv", index=False)
    made = run(methods="AutoMIL", predict="new.csv")
    assert made.scores["R²"]["AutoMIL"] > 0.5 > 0 > made.scores["R²"]["Mean label"]
    table = pd.read_csv("predictions.csv")
    assert ((table.low < y) & (y < table.high)).mean() > 0.8


def test_several_classes_and_a_winner_that_scores_no_instances(files):
    rows(np.where(Y, np.arange(40) % 2 + 1, 0)).to_csv("slides.csv", index=False)
    made = run(methods="Pooled linear", html="report.html")
    assert list(made.rates.index) == ["0", "1", "2"]
    assert made.maps is None
    np.testing.assert_allclose(made.predicted.score, made.model.predict_proba(BAGS).max(axis=1))


def test_a_folder_of_slides_gives_a_map_and_scores_one_new_slide(files):
    (files / "slides").mkdir()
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


def test_one_more_csv_of_a_folder_is_one_bag(files):
    (files / "slides").mkdir()
    for i, bag in enumerate(BAGS):
        pd.DataFrame(bag, columns=list("abc")).to_csv(f"slides/s{i}.csv", index=False)
    pd.DataFrame({"slide": [f"s{i}" for i in range(40)], "diagnosis": Y}).to_csv(
        "y.csv", index=False
    )
    pd.DataFrame(BAGS[0][:, ::-1], columns=list("cba")).to_csv("new.csv", index=False)
    new = study(path="slides", table="y.csv", group=None, predict="new.csv").new
    assert new.bag_ids.tolist() == ["new"]
    np.testing.assert_allclose(new.bags[0], BAGS[0])


def test_methods_are_left_out_by_size_unless_named(files):
    large = Dataset([np.broadcast_to(0.0, (1600, 384))] * 120, np.arange(120) % 2, np.arange(120))
    made = run()
    for data, named, left_out in (
        (made.data, None, set()),
        (large, None, {"MILES", "ELM-MIL"}),
        (large, list(made.candidates), set()),
    ):
        models, _ = methods.select(made.candidates, data, Request(parameters(methods=named)), 1)
        assert set(made.candidates) - set(models) == left_out


def test_probabilities_are_for_the_classes_as_common_as_they_are(files):
    rows(Y * (np.arange(40) % 3 > 0)).to_csv("slides.csv", index=False)
    made = run(methods="AutoMIL", sensitivity=0.8, pos_label=0)
    plain = clone(made.fitted).set_params(class_weight=None)
    data = made.data
    expected = plain.fit(data.bags, data.y, groups=data.groups).predict_proba(data.bags)[:, 0]
    np.testing.assert_allclose(made.predicted.probability, expected, atol=1e-6)
    assert (made.predicted.prediction == 0).equals(made.predicted.score >= made.threshold)
    assert (made.own_rows.probability_0 > made.own_rows.score).all()


def test_the_threshold_keeps_its_promise_on_new_bags():
    rng, found = np.random.default_rng(0), []
    truth = np.arange(87) < 29
    for _ in range(300):
        held = pd.DataFrame({"truth": truth, "score": rng.normal(size=87) + truth, "repeat": 0})
        found.append(np.mean(rng.normal(1, 1, 500) >= outcomes.threshold_for(0.9, held, True)))
    assert 0.9 <= np.mean(found) <= 0.92


def test_a_folds_threshold_comes_from_the_other_folds():
    held = pd.DataFrame(
        {"truth": [0, 1] * 3, "score": [0, 9, 0, 8, 0, 1], "fold": [0, 0, 1, 1, 2, 2], "repeat": 0}
    )
    assert outcomes.found_at(1, held, 1).tolist() == [False, True, False, True, False, False]


def test_copies_of_a_bag_in_one_group_do_not_narrow_an_interval():
    correct = pd.Series(np.arange(20) < 17)
    exact = binomtest(17, 20).proportion_ci()
    expected = pytest.approx([85, 100 * exact.low, 100 * exact.high])
    assert outcomes.share_with_interval(correct, pd.DataFrame({"bag": range(20)})) == expected
    copies = pd.DataFrame({"bag": range(100), "group": np.repeat(range(20), 5)})
    assert outcomes.share_with_interval(correct.repeat(5), copies) == expected


def test_a_number_is_a_name_before_it_is_a_position(files, capsys):
    rows().rename(columns={"diagnosis": "1", "area": "2"}).to_csv("slides.csv", index=False)
    data = study(label=1, ignore="2").data
    assert re.search("label=1 is taken as the column named '1'.*'hue'", capsys.readouterr().err)
    assert (data.y.tolist(), data.feature_names) == (LABELS[Y].tolist(), ("hue", "depth"))
    assert study(label="1", bag="3", ignore=-6).data.feature_names == ("hue", "depth")


def test_a_sheet_may_be_named_by_a_number(files):
    with pd.ExcelWriter("slides.xlsx") as workbook:
        rows().head(3).to_excel(workbook, sheet_name="2023", index=False)
        rows(Y).query("slide != '=1+1'").to_excel(workbook, sheet_name="2024", index=False)
    assert len(study(path="slides.xlsx", key=2024).data.bags) == 39


def test_both_files_are_read_in_the_given_encoding(files):
    names = np.array(["здоров", "болен"])
    rows(names[Y]).rename(columns={"hue": "цвет"}).to_csv(
        "slides.csv", index=False, encoding="cp1251"
    )
    made = study(encoding="cp1251", pos_label="болен", predict="slides.csv")
    assert made.new.feature_names == ("area", "цвет", "depth")


def test_a_sparse_second_file_may_end_at_another_feature(files):
    for name, more in (("old.txt", " 3:1"), ("new.txt", "")):
        (files / name).write_text("".join(f"0:{i}:{i % 2} 1:{i} 2:1{more}\n" for i in range(10)))
    made = study(path="old.txt", predict="new.txt", bag=None, label=None, group=None)
    assert made.new.bags[4].tolist() == [[4, 1, 0]]


def test_an_unclear_positive_class_is_named(files):
    with pytest.warns(UserWarning, match="taken to be '=ill'"):
        assert study().positive == "=ill"
    with warnings.catch_warnings(action="default"):
        run(html="report.html")
    assert "taken to be &#x27;=ill&#x27;" in (files / "report.html").read_text("utf-8")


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
        ({"pos_label": "ill"}, "pos_label must be one of"),
        ({"sensitivity": 90}, "sensitivity must be"),
        ({"coordinates": "area"}, "two columns"),
        ({"html": "a", "save_model": "./a"}, "also the file of"),
        ({"out_of_fold": "slides.csv", "overwrite": True}, "one of the input files"),
    ],
)
def test_mistakes_stop_it_before_any_fit(files, changes, message):
    rows().drop(columns="hue").to_csv("short.csv", index=False)
    with pytest.raises(ValueError, match=message):
        study(**changes)


def test_the_manual_on_saved_models_runs(files):
    text = (source_root() / "book/manual/using-a-model.md").read_text("utf-8")
    namespace = {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)), namespace)
    assert namespace["model"].predict(namespace["new"]) == ["normal", "cancer"][namespace["y"][60]]


@pytest.mark.parametrize("n_bags", [1, 2, 3])
def test_the_map_of_a_few_new_bags_fits_a_phone(n_bags):
    info = [pd.DataFrame({"x": range(len(bag)), "y": 0}) for bag in BAGS[:n_bags]]
    data = Dataset(BAGS[:n_bags], None, np.array(IDS[:n_bags]), instance_info=info)
    maps = report.evidence(data, [bag[:, 0] for bag in data.bags], ["x", "y"], "MILES")
    assert sum(ax.get_title().startswith("Bag") for ax in maps.axes) == n_bags
    maps._ipython_display_()


def test_large_amounts_keep_the_digits_that_differ():
    table = pd.DataFrame({"bag": ["a", "b"], "prediction": [500_123.4, 500_987.6]})
    assert "500,123" in report.predictions(table, None)._repr_html_()


def test_one_new_bag_needs_neither_an_id_nor_the_first_files_sheet(files):
    with pd.ExcelWriter("slides.xlsx") as book:
        rows()[:1].to_excel(book, sheet_name="About", index=False)
        rows(Y).query("slide != '=1+1'").to_excel(book, sheet_name="Tiles", index=False)
    pd.DataFrame(BAGS[0][:, ::-1], columns=["depth", "hue", "area"]).to_excel(
        "new.xlsx", index=False
    )
    new = study(path="slides.xlsx", key="Tiles", predict="new.xlsx").new
    assert new.bag_ids.tolist() == ["new"]
    np.testing.assert_allclose(new.bags[0], BAGS[0])


@pytest.mark.filterwarnings("ignore:On data")
def test_the_verdict_where_each_fold_is_one_patient_of_one_class():
    y, patients = np.arange(40) // 10 % 2, np.arange(40) // 10
    coin, majority = (
        make_pipeline(BagPooler("mean"), DummyClassifier(strategy=strategy))
        for strategy in ("uniform", "prior")
    )
    result = compare({"Coin": coin, "Majority": majority}, {"data": (BAGS, y, patients)}, folds=4)
    assert result.paired("Coin", "balanced_accuracy").lead.item() > 30
    verdict = report.verdict(result, "Coin", "Majority", "balanced_accuracy")
    assert "Do not rely" in verdict._repr_html_()
    assert "No test fold holds both" in report.verdict(result, "Coin", "Majority", "auc").caption


def test_new_bags_stay_apart_when_their_ids_are_also_kept(files):
    rows()[["slide", "area", "hue", "depth"]].to_csv("new.csv", index=False)
    assert study(keep="slide", predict="new.csv").new.bag_ids.tolist() == IDS


def test_a_raw_table_needs_no_cleaning(files, capsys):
    table = rows(Y).assign(site=lambda t: np.where(t.index % 2, "left", "right"))
    table.loc[table.index % 4 == 1, "hue"] = np.nan
    table.to_csv("slides.csv", index=False)
    table.assign(site="7").drop(columns="diagnosis").to_csv("new.csv", index=False)
    made = run(methods="MILD,Pooled boosting,AutoMIL", predict="new.csv", save_model="model.pkl")
    assert "used as categories: site" in capsys.readouterr().err
    assert made.verdict.caption.startswith("Use")
    assert made.shuffled[0].index[0] == "area"
    saved = pickle.loads((files / "model.pkl").read_bytes())
    assert np.mean(saved.predict(made.new.bags) == Y) > 0.8


def test_a_labelled_second_file_is_scored_without_its_copies(files, capsys):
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


def test_a_leak_is_named_beside_the_decision(files):
    rows(Y).eval("stage = 3 - 2 * diagnosis").to_csv("slides.csv", index=False)
    caption = run(methods="Pooled linear").verdict.caption
    assert caption.startswith("Do not rely on these scores")
    assert "label in a feature" in caption


def test_a_threshold_moves_only_if_that_helps():
    truth = np.arange(60) % 5 == 0
    held = pd.DataFrame({"truth": truth, "fold": np.arange(60) % 3, "repeat": 0})
    held["score"] = np.where(truth, 0.4, 0.2)
    moved = outcomes.chosen_threshold(None, held.assign(predicted=False), True)
    assert moved == pytest.approx(0.3)
    assert outcomes.chosen_threshold(None, held.assign(predicted=truth), True) is None


def test_a_stray_word_among_numbers_stops_the_report(files):
    table = rows(Y).astype({"hue": object})
    table.iloc[5, 1] = "high"
    table.to_csv("slides.csv", index=False)
    with pytest.raises(ValueError, match="Column 'hue' should hold numbers"):
        run()
