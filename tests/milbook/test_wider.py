"""The wider benchmark's models, the measurements, and the tables to download."""

import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from mil import MILPIS, InstanceMarginSVM
from mil._paths import source_root
from mil.datasets import benchmarks, make_bags, read_bags
from mil.evaluation import compare, splits
from milbook import measure
from milbook.attention import AttentionPooling
from milbook.measure import first_instance, peeking, replay, shortcuts, weka
from milbook.measure.instances import instance_aucs
from milbook.models import defaults, wider_models
from milbook.views.benchmarks import table
from milbook.views.table import significant

MANUAL = source_root() / "book/manual"


def test_in_the_wider_benchmark_a_plain_name_is_a_default_and_no_other_is():
    usual = {name: repr(model) for name, model in defaults().items()}
    for name, model in wider_models().items():
        if (method := name.partition(", ")[0]) in usual:
            assert (repr(model) == usual[method]) == (name == method), name


@pytest.mark.parametrize("name", measure.MEASUREMENTS)
def test_every_measurement_is_stored_and_has_its_function(name):
    assert callable(measure._maker(name))
    assert replay(name)["value"]


def test_a_measurement_says_how_long_it_takes_before_it_starts(cache, monkeypatch):
    events = []
    monkeypatch.setitem(measure.MEASUREMENTS, "peeking", ("peeking.on_the_five_sets", 7))
    monkeypatch.setattr(measure, "announce", lambda name, seconds: events.append(seconds))
    monkeypatch.setattr(peeking, "on_the_five_sets", lambda n=1: events.append("started") or [])
    measure.measure("peeking")
    assert events == [420, "started"]


def test_choosing_on_the_test_fold_by_hand():
    y = np.array([0, 0, 1, 1, 1])
    # At zero, the epochs get 3, 4 and 2 bags right. At their best thresholds, 5, 4 and 3.
    scores = np.array([[1, 2, 3, 4, 5], [-1, 3, 1, 2, 4], [5, 4, -1, 1, 2]])
    expected = {"Nothing": 40, "Epoch": 80, "Threshold": 60, "Both": 100}
    assert peeking.accuracies(scores, y) == pytest.approx(expected)


@pytest.mark.slow
def test_the_first_instance_gives_the_label_away_as_stored(load_fetched, monkeypatch):
    load_fetched("lj-16.30.2")
    monkeypatch.setattr(first_instance, "MOLECULES", ["lj-16.30.2"])
    (found,), stored = first_instance.leak(), replay("audit-first-instance")["value"][0]
    assert found["first"] == pytest.approx(stored["first"], abs=0.02)
    assert found["another"] < 0.2 < 0.9 < found["first"]
    assert found["findings"] == stored["findings"]


def test_a_table_prints_text_and_numbers_and_exports_the_numbers():
    columns = {"musk1": [0.01234, np.nan], "Count": [1200, 3], "Note": ["<b>", "plain"]}
    frame = pd.DataFrame(columns, index=pd.Index(["fox", "Mine"], name="row"))
    shown = table(frame, "A caption.", significant, {"Count": ","})
    lines = [line.split() for line in repr(shown).splitlines()[1:]]
    assert lines == [
        ["Row", "MUSK1", "Count", "Note"],
        ["Fox", "0.012", "1,200", "<b>"],
        ["Mine", "–", "3", "plain"],
    ]
    assert shown.loc["Fox", "MUSK1"] == 0.01234
    assert "<b>" not in shown._repr_html_()


def test_attention_equals_its_formula_and_finds_the_witness():
    pytest.importorskip("torch")
    bags, y, truth = make_bags(120, witness_rate=0, return_instance_labels=True, random_state=0)
    model = AttentionPooling(learning_rate=0.01, weight_decay=0.001, n_steps=100, random_state=0)
    model.fit(bags[:80], y[:80])
    p = {name: value.numpy() for name, value in model._network.state_dict().items()}
    X, new = np.vstack(bags[:80]), bags[80:]
    decisions, weights = model.decision_function(new), model.explain(new)
    for bag, decision, attention in zip(new, decisions, weights, strict=True):
        scaled = (bag - X.mean(axis=0)) / X.std(axis=0)
        H = np.maximum(scaled @ p["encoder.0.weight"].T + p["encoder.0.bias"], 0)
        V, U = np.hsplit(H @ p["gates.weight"].T + p["gates.bias"], 2)
        a = softmax((np.tanh(V) * expit(U)) @ p["score.weight"][0])
        np.testing.assert_allclose(attention, a, atol=1e-4)
        assert decision == pytest.approx(a @ H @ p["head.weight"][0] + p["head.bias"][0], abs=1e-3)
    assert roc_auc_score(y[80:], decisions) > 0.95
    hits = [t[w.argmax()] for t, w in zip(truth[80:], weights, strict=True) if t.any()]
    assert np.mean(hits) > 0.9


def test_attention_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[attention\]"):
        AttentionPooling().fit(*make_bags(10, random_state=0))


def counts(test, training, centre):
    """The numbers of instances near a centre that occur in negative and in positive bags."""
    bags, y = shortcuts.draw(test, training, np.random.default_rng(0))
    near = np.array([(np.abs(bag - centre).max(axis=1) < 0.6).sum() for bag in bags])
    return set(near[y == 0]), set(near[y == 1])


@pytest.mark.parametrize(
    ("test", "training", "centre", "expected"),
    [
        ("No poison", True, -10, ({0}, {0})),
        ("Poison", True, -10, ({1}, {0})),
        ("Poison", False, -10, ({0}, {1})),
        ("Two concepts", True, -10, ({1}, {0, 1})),
        ("Two concepts", False, -10, ({0}, {1})),
        ("Two concepts", False, 3, ({0, 1}, {1, 2, 3, 4})),
        ("Frequency", True, 2, ({0, 1}, {1})),
        ("Frequency", False, -2, ({0, 35, 36, 37, 38, 39}, {1})),
    ],
)
def test_the_shortcut_tests_have_raff_and_holts_counts(test, training, centre, expected):
    assert counts(test, training, centre) == expected


def test_the_stored_shortcut_results_are_those_of_this_code():
    fresh = pd.DataFrame(shortcuts.aucs({"MILPIS": MILPIS(), "mi-SVM": InstanceMarginSVM()}))
    both = fresh.merge(pd.DataFrame(replay("shortcuts")["value"]), on=["method", "test", "draw"])
    poison = both[both.test == "Poison"]
    assert len(poison) == 2 * shortcuts.N_DRAWS
    np.testing.assert_allclose(poison.auc_x, poison.auc_y, atol=1)


def test_instance_aucs_pass_over_unlabelled_instances():
    truth = [np.array([1, 0, -1]), np.array([0, 0]), np.array([1, 0])]
    scores = [np.array([2.0, 1, 9]), np.array([3.0, 0]), np.array([4.0, 5])]
    # Of eight pairs, the positive 2 wins two and the positive 4 three. One bag of two is in order.
    assert instance_aucs(truth, scores) == (100 * 5 / 8, 50)


def test_the_bags_that_weka_gets_read_back_exactly(tmp_path):
    bags, y = make_bags(6, random_state=0)
    (tmp_path / "bags.arff").write_text(weka.to_arff(bags, y.tolist()))
    data = read_bags(tmp_path / "bags.arff")
    np.testing.assert_array_equal(np.vstack(data.bags), np.vstack(bags))
    np.testing.assert_array_equal(data.y, y)


@pytest.mark.parametrize("method", ["Citation-kNN", "mi-SVM"])
def test_we_predict_what_weka_predicted(method):
    rows = pd.DataFrame(replay("weka")["value"]).set_index(["method", "dataset"])
    assert weka.predictions(method, "musk1") == rows.weka[method, "musk1"]


def test_a_missing_weka_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WEKA_JAR", str(tmp_path / "weka.jar"))
    with pytest.raises(FileNotFoundError, match="apt-get install weka"):
        weka.agreement()


def downloads(dataset, names, folder):
    module = runpy.run_path(str(source_root() / "book/_ext/result_tables.py"))
    shown = module["shown_rows"]()
    shown = shown[(shown.dataset == dataset) & (shown.folds == 10)].drop_duplicates("name")
    shown = shown.set_index("name", drop=False).loc[names]
    return map(pd.read_csv, module["write_tables"](dataset, shown, folder))


def test_the_downloads_hold_the_books_splits_and_predictions(tmp_path, musk1):
    tests, predictions = downloads("musk1", ["MILPIS", "MILD"], tmp_path)
    folds = [(fold.bag - 1).tolist() for _, fold in tests.groupby(["repeat", "fold"])]
    assert folds == [test.tolist() for _, test in splits("musk1")]
    assert (tests.truth == musk1.y[tests.bag - 1]).all()
    expected = compare({"MILPIS": MILPIS()}, ["musk1"], against=["MILD"]).predictions
    for column in ("method", "predicted", "score"):
        assert predictions[column].tolist() == expected[column].tolist()


def test_the_downloads_pass_on_no_real_label(tmp_path):
    tests, predictions = downloads("lj-16.30.2", ["ELM-MIL"], tmp_path)
    assert tests.truth.isna().all() and predictions.truth.isna().all()
    assert predictions.predicted.nunique() > 60


def test_the_manuals_export_numbers_bags_as_the_downloads_do(tmp_path, monkeypatch, musk1):
    monkeypatch.chdir(tmp_path)
    exec(
        re.findall(r"(?s)```python\n(.*?)```", (MANUAL / "downloads.md").read_text("utf-8"))[0], {}
    )
    table = pd.read_csv("musk1-bags.csv", index_col="bag")
    np.testing.assert_array_equal(table.loc[92], musk1.bags[91])


def test_the_manual_names_every_set():
    page = (MANUAL / "data.md").read_text("utf-8")
    names = benchmarks().index.str.removesuffix("-ungrouped")
    assert not [name for name in names if f"`{name}`" not in page]
