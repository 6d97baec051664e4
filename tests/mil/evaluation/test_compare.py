"""`compare` and `splits`, against scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import mil
from mil.datasets import Dataset, make_bags
from mil.evaluation import compare, splits
from mil.evaluation._evaluation import Evaluation
from milbook import variants

BAGS, Y = make_bags(60, separation=2, random_state=0)
GROUPS = np.arange(60) // 3
pytestmark = pytest.mark.usefixtures("cache")


def means(bags):
    return np.array([bag.mean(axis=0) for bag in bags])


def pooled(estimator):
    return make_pipeline(FunctionTransformer(means), estimator)


class Watched(ClassifierMixin, BaseEstimator):
    """Records the groups of each fit, and fails at the fit whose number is in `fail_at`."""

    fits, fail_at = [], []

    def fit(self, X, y, groups=None):
        if len(self.fits) in self.fail_at:
            raise KeyError("no such thing")
        self.fits.append(groups)
        self.model_ = pooled(GaussianNB()).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture
def fits(monkeypatch):
    monkeypatch.setattr(Watched, "fits", [])
    return Watched.fits


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB()])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_are_scikit_learns(estimator, n_classes):
    bags, y = make_bags(60, n_classes=n_classes, separation=2, random_state=0)
    data = Dataset(bags, np.array(["well", "ill", "odd"])[y], np.arange(60).astype(str))
    result = compare({"Mine": pooled(estimator)}, {"own": data})
    scoring = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy"}
    if n_classes == 2 or not hasattr(estimator, "decision_function"):
        scoring["auc"] = "roc_auc" if n_classes == 2 else "roc_auc_ovr"
    expected = cross_validate(pooled(estimator), bags, data.y, cv=splits(data), scoring=scoring)
    for name in scoring:
        np.testing.assert_allclose(result.scores[name], 100 * expected[f"test_{name}"])
    table = result.predictions
    assert (table.truth == data.y[table.bag]).all()
    assert result.summary()["mean"].item() == pytest.approx(
        100 * (table.truth == table.predicted).mean()
    )
    assert (
        table.filter(like="probability").idxmax(axis=1) == "probability_" + table.predicted
    ).all()


def test_regression_keeps_every_digit_and_less_error_leads():
    y = 1e6 + means(BAGS)[:, 0]
    result = compare({"Good": pooled(Ridge(1e-3)), "Bad": pooled(Ridge(1e6))}, {"own": (BAGS, y)})
    expected = cross_validate(
        pooled(Ridge(1e-3)), BAGS, y, cv=splits((BAGS, y)), scoring="neg_mean_squared_error"
    )
    good = result.scores.query("method == 'Good'")
    np.testing.assert_allclose(good.mse, -expected["test_score"], rtol=1e-6)
    assert result.paired("Good").lead.item() > 0
    assert result.ranks().index.tolist() == ["Good", "Bad"]


def test_stored_rivals_cost_no_fitting_and_saw_the_same_splits(monkeypatch, musk1):
    monkeypatch.setattr(mil.MILPIS, "fit", None)
    against = ["MILPIS", "MILPIS, unscaled embedding"]
    result = compare({"Mine": pooled(GaussianNB())}, "MUSK1", against=against, repeats=2)
    tests = np.concatenate([test for _, test in splits("musk1", repeats=2)])
    for _, table in result.predictions.groupby("method"):
        assert table.bag.tolist() == tests.tolist()
        assert (table.truth == musk1.y[tests]).all()
    paired = result.paired("MILPIS", margin=3).loc["musk1", "MILPIS, unscaled embedding"]
    assert paired.low < paired.lead < paired.high
    assert paired.holm < 0.001 < 0.999 < paired.better
    assert paired.lead > paired.detectable > paired.high - paired.lead


def test_tables_go_to_latex_and_the_figure_to_pdf(tmp_path):
    result = compare({"$a^$": pooled(GaussianNB())}, {"$x^$": (BAGS, Y)}, against=["MILD"])
    assert "MILD" in result.summary("auc").to_latex()
    result.plot().savefig(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(mil.BagScaler(), m)])
def test_groups_stay_whole_and_reach_fit(fits, wrap):
    result = compare({"Mine": wrap(Watched())}, {"own": (BAGS, Y, GROUPS)})
    folds = result.predictions.groupby(["repeat", "fold"]).bag
    for trained, (_, tested) in zip(fits, folds, strict=True):
        assert len(trained) + len(tested) == 60
        assert not set(trained) & set(GROUPS[tested])


def test_a_failure_is_located_and_finished_folds_are_kept(fits, monkeypatch, tmp_path):
    def run():
        return compare({"Mine": Watched()}, {"slides": (BAGS, Y)}, folder=tmp_path / "folds")

    monkeypatch.setattr(Watched, "fail_at", [7])
    with pytest.raises(RuntimeError, match=r"Mine failed on slides, repeat 1, fold 2\. KeyE") as e:
        run()
    assert len(e.value.result.scores) == 7
    monkeypatch.setattr(Watched, "fail_at", [])
    resumed = run()
    assert len(fits) == 11  # one stored fold is fitted again
    fresh = compare({"Mine": Watched()}, {"slides": (BAGS, Y)})
    pd.testing.assert_frame_equal(resumed.predictions, fresh.predictions)


def test_other_data_under_the_same_name_are_not_resumed(fits, tmp_path):
    for bags, y in [(BAGS, Y), (BAGS, 1 - Y), ([BAGS[0] + 1, *BAGS[1:]], Y), (BAGS, Y)]:
        compare({"Mine": Watched()}, {"own": (bags, y)}, folder=tmp_path, repeats=1)
    assert len(fits) == 16


def test_nothing_of_an_outside_estimator_is_stored_unasked(cache, capsys):
    compare({"Mine": pooled(GaussianNB())}, ["musk1"], repeats=1)
    assert not list(cache.rglob("*.gz"))
    assert "10 folds" in capsys.readouterr().err


def test_local_workers_change_nothing():
    models, data = {"Mine": make_pipeline(mil.BagPooler(), GaussianNB())}, {"own": (BAGS, Y)}
    serial, parallel = (compare(models, data, n_jobs=n).predictions for n in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel)


def test_warnings_in_folds_reach_the_user():
    blind = mil.MILPIS(C=1e-6, gamma=1)
    with pytest.warns(UserWarning, match=r"Blind on own, in \d+ of 10 folds"):
        compare({"Blind": blind}, {"own": (BAGS, np.arange(60) < 10)})


def key(estimator):
    return Evaluation("musk1", "", estimator).key


def test_a_members_version_is_part_of_the_key(monkeypatch):
    wrappers = [mil.MILEnsemble(), variants.ScalingByInnerCV(), make_pipeline(mil.MILPIS())]
    before = list(map(key, wrappers))
    monkeypatch.setattr(mil.MILPIS, "_version", 2)
    assert not set(before) & set(map(key, wrappers))


def test_seeds_and_nested_estimators_are_part_of_the_key():
    models = [
        mil.MILPIS(),
        mil.MILPIS(random_state=0),
        mil.MILPIS(random_state=1),
        mil.MILPIS(random_state=np.random.RandomState(1)),
        mil.MILPIS(classifier=LinearSVC()),
        mil.MILPIS(classifier=LinearSVC(C=2)),
        mil.MILPIS(classifier=LinearSVC(random_state=1)),
        mil.MILPIS(C=np.array([1.0, 2])),
    ]
    assert len(set(map(key, models))) == len(models)
    assert key(mil.MILPIS(classifier=LinearSVC())) == key(models[4])


@pytest.mark.parametrize("base", [mil.MILPIS, Watched])
def test_an_outside_class_named_milpis_is_not_handed_our_folds(base, fits, capsys):
    outside = type("MILPIS", (base,), {"__module__": "__main__"})
    compare({"MILPIS": outside()}, ["musk1"], repeats=1)
    assert "Computing 10 folds" in capsys.readouterr().err
    assert key(outside()) != key(mil.MILPIS())


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"against": ["MILPS"]}, ValueError, "no method 'MILPS' for musk1. Did you mean 'MILPIS'"),
        ({"against": ["MILPIS, unscaled embedding"], "seed": 1}, ValueError, "book's own protocol"),
        ({"against": ["Mine"]}, ValueError, "both a model and a rival"),
        ({"datasets": ["musk"]}, ValueError, "no data set 'musk'"),
        ({"datasets": []}, ValueError, "at least one data set"),
        ({"models": {}, "strict": False}, ValueError, "at least one model"),
        ({"datasets": ["lj-16.30.2"]}, ValueError, "real labels, but the models are classifiers"),
        ({"datasets": {"own": (BAGS, Y[:5])}}, ValueError, "60 bags, but labels"),
        ({"datasets": {"own": (BAGS, [None, *Y[1:]])}}, ValueError, "missing labels"),
        ({"datasets": {"own": (BAGS, Y, Y)}}, ValueError, "only 2 groups"),
        ({"datasets": {"own": (BAGS, np.arange(60) == 0)}}, ValueError, "too few bags"),
        ({"datasets": {"own": (BAGS, np.zeros(60))}}, ValueError, "one class"),
        ({"models": {"Mine": mil.MILPIS}}, TypeError, "an\\s+instance"),
        ({"models": mil.MILPIS()}, TypeError, "dict of estimators"),
        ({"models": {"A": mil.MILD(), "B": mil.ELMMILRegressor()}}, ValueError, "mix"),
        ({"tuning": "test"}, ValueError, "search of mil's models"),
        ({"datasets": ["corel10"], "noise": 10}, ValueError, "two classes"),
        ({"datasets": {"own": (BAGS, Y)}, "pos_label": "1"}, ValueError, "a class of own"),
        ({"folds": 1}, ValueError, "folds must be"),
    ],
)
def test_mistakes_stop_it_before_any_fit(fits, changes, error, message):
    with pytest.raises(error, match=message):
        compare(**{"models": {"Mine": Watched()}, "datasets": ["musk1"]} | changes)
    assert not fits


def test_a_set_that_is_not_fetched_is_an_error_unless_all_is_stored(monkeypatch, fits):
    monkeypatch.delenv("MIL_DATA", raising=False)
    monkeypatch.delenv("MIL_REQUIRE_DATA", raising=False)
    assert len(compare({"Ours": mil.MILPIS()}, ["fox"]).predictions) == 2000
    with pytest.raises(FileNotFoundError, match="mil-book fetch"):
        compare({"Mine": Watched()}, ["musk1", "fox"])
    assert not fits


def test_an_estimator_that_writes_to_its_bags_harms_no_other():
    def erase(bags):
        for bag in bags:
            bag *= 0
        return means(bags)

    before = [bag.copy() for bag in BAGS]
    compare({"Eraser": make_pipeline(FunctionTransformer(erase), LinearSVC())}, {"own": (BAGS, Y)})
    np.testing.assert_array_equal(np.vstack(BAGS), np.vstack(before))


@pytest.mark.parametrize(
    ("names", "pos_label"),
    [(["normal", "cancer"], "cancer"), (["normal", "cancer"], None), (["-", "+"], None)],
)
def test_the_names_of_the_classes_do_not_hinder_a_rival(names, pos_label):
    bags, y = make_bags(40, random_state=0)
    data, models = {"own": (bags, np.array(names)[y])}, {"Mine": pooled(GaussianNB())}
    result = compare(models, data, against=["MILD"], pos_label=pos_label, repeats=1)
    assert result.summary().loc[("own", "MILD"), "mean"] > 90


def test_series_in_other_orders_and_codes_for_missing_are_refused():
    ids = [f"s{i}" for i in range(60)]
    bags, y, groups = (pd.Series(list(column), ids) for column in (BAGS, Y, GROUPS))
    for data in [(bags, y.sort_index()), (bags, y, groups.sort_index())]:
        with pytest.raises(ValueError, match="another order"):
            compare({"Mine": Watched()}, {"own": data})
    with pytest.raises(ValueError, match="-9999"):
        compare({"Mine": pooled(Ridge())}, {"own": (BAGS, np.r_[-9999, means(BAGS)[1:, 0]])})


def test_origin_counts_the_folds_and_a_recheck_can_fail(monkeypatch):
    def run(recompute):
        models = {"Ours": mil.MILPIS()}
        return compare(models, ["musk1"], against=["MILD"], repeats=2, recompute=recompute)

    def counts(result):
        return [result.origin[name] for name in ("stored", "rechecked", "computed", "resumed")]

    result = run("check")
    assert counts(result) == [40, 1, 0, 0]
    result.recheck("Ours", repeats=1)
    assert counts(result) == [40, 10, 0, 0]
    assert [counts(run("resume")) for _ in range(2)] == [[0, 0, 40, 0], [0, 0, 0, 40]]
    assert result.chosen.n_prototypes.notna().all()
    assert result.scores.n_test.sum() == 4 * 92
    lead = result.estimate("Ours", "musk1", over="MILD")
    assert lead.mean == result.paired("Ours").lead.item()
    with pytest.raises(ValueError, match="Did you mean 'MILD'"):
        result.estimate("MILDD", "musk1")
    usual = mil.MILPIS.decision_function
    monkeypatch.setattr(mil.MILPIS, "decision_function", lambda *args: -usual(*args))
    with pytest.raises(RuntimeError, match="10 of 10 folds disagree"):
        result.recheck("Ours")


def test_any_corel_categories_are_split_in_halves_and_stored():
    def run(name):
        return compare({"Mine": make_pipeline(mil.BagPooler(), GaussianNB())}, [name], repeats=1)

    assert run("food-beach-horses").scores[["dataset", "n_test"]].values.tolist() == [
        ["beach-horses-food", 150]
    ]
    assert run("beach-horses-food").origin["resumed"] == 1
    assert run("beach-horses-dogs").origin["resumed"] == 0


def test_each_form_of_a_set_is_served_its_own_stored_folds():
    def stored_as(name):
        result = compare({"A": mil.AutoMILClassifier()}, [name], recompute="none")
        return result._evaluations[0].key.partition("/")[0]

    assert stored_as("mutagenesis1") == stored_as("mutagenesis1-sound") == "mutagenesis1-sound"
    assert stored_as("mutagenesis1-ungrouped") == "mutagenesis1"


def test_grouped_splits_are_those_of_scikit_learn_1_9_on_every_release():
    y, groups = np.arange(24) % 5 // 3, np.arange(24) % 9
    tests = [test.tolist() for _, test in splits((BAGS[:24], y, groups), repeats=1, folds=3)]
    assert tests == [
        [0, 2, 8, 9, 11, 17, 18, 20],
        [1, 5, 7, 10, 14, 16, 19, 23],
        [3, 4, 6, 12, 13, 15, 21, 22],
    ]


def test_a_key_does_not_depend_on_the_release_of_scikit_learn():
    model = make_pipeline(mil.BagPooler(), LogisticRegression(C=3, class_weight="balanced"))
    assert key(model) == "musk1/Pipeline-68de3d032894851e"
    assert key(mil.MILPIS(classifier=LinearSVC(max_iter=5))) != key(
        mil.MILPIS(classifier=LinearSVC())
    )


def test_a_stored_rival_must_share_the_noise():
    models, rival = {"Mine": mil.MILD()}, ["Bag size"]
    with pytest.raises(ValueError, match="noise="):
        compare(models, "buses-dinosaurs", against=rival, noise=21)
    assert len(compare(models, "buses-dinosaurs", against=rival, noise=20).scores) == 10


def test_a_search_on_all_bags_is_not_carried_over_to_other_data():
    def scores(name, seed):
        data = {name: make_bags(40, separation=1 + seed, random_state=seed)}
        result = compare({"M": mil.MILD()}, data, tuning="whole", folds=2, repeats=1)
        return result.predictions.score.tolist()

    scores("own", 2)
    assert scores("own", 0) == scores("other", 0)


def test_what_a_frozen_model_has_learnt_is_part_of_the_key():
    def key(y):
        frozen = FrozenEstimator(pooled(LogisticRegression()).fit(BAGS, y))
        return Evaluation("musk1", "Mine", frozen).key

    assert key(Y) == key(Y) != key(1 - Y)


@pytest.mark.parametrize("counts", [(57, 3), (29, 29, 2)])
def test_balanced_accuracy_counts_a_class_that_some_folds_lack(counts):
    y = np.repeat(range(len(counts)), counts)
    with pytest.warns(UserWarning, match="test folds lack a class"):
        result = compare({"Mine": pooled(KNeighborsClassifier(1))}, {"own": (BAGS, y)})
    expected = balanced_accuracy_score(result.predictions.truth, result.predictions.predicted)
    mean, low, high = result.summary("balanced_accuracy").iloc[0]
    assert mean == pytest.approx(100 * expected)
    assert low < mean < high


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("a", pooled(GaussianNB())), ("b", pooled(LinearSVC()))]),
        CalibratedClassifierCV(pooled(LinearSVC()), cv=GroupKFold(3)),
    ],
)
def test_scikit_learns_wrappers_on_grouped_bags(model):
    data = (BAGS, Y, GROUPS)
    result = compare({"Mine": model}, {"own": data}, repeats=1)
    train, test = splits(data, repeats=1)[0]
    routed = {"groups": GROUPS[train]} if hasattr(model, "method") else {}
    with config_context(enable_metadata_routing=bool(routed)):
        model.fit([BAGS[i] for i in train], Y[train], **routed)
    expected = model.predict_proba([BAGS[i] for i in test])[:, 1]
    np.testing.assert_allclose(result.predictions.probability_1[: len(test)], expected)


def test_an_inner_splitter_without_a_seed_gets_one():
    model = CalibratedClassifierCV(pooled(LinearSVC()), cv=KFold(3, shuffle=True))
    first, second = (compare({"Mine": model}, {"own": (BAGS, Y)}, repeats=1) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert model.cv.random_state is None
