"""What users of scikit-learn expect: groups, feature names, set_output, weights and Ctrl-C."""

import copy
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import mil
from mil._named import with_names
from mil._search import class_splits
from mil.datasets import make_bags
from mil.ismil import _gaussian_svm

BAGS, Y = make_bags(40, n_features=3, positive_rate=0.25, random_state=0)
NAMED = [with_names(bag, "abc") for bag in BAGS]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5)), min_size=2, max_size=20))
def test_inner_folds_keep_groups_whole_and_train_on_every_class(rows):
    labels, groups = np.transpose(rows)
    classes, codes = np.unique(labels, return_inverse=True)
    for train, held in class_splits(codes, classes, 0, groups):
        assert set(codes[train]) == set(codes)
        assert len(train) == len(held) == len(codes) or set(groups[train]).isdisjoint(groups[held])


def test_groups_stop_the_search_from_rewarding_memory():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(20), 4)
    centres = rng.normal(size=(20, 5))
    bags, y = [centres[p] + rng.normal(0, 0.01, (3, 5)) for p in patients], patients % 2
    model = mil.MILPIS(random_state=0)
    assert model.fit(bags, y)._search.scores.max() >= 70
    assert model.fit(bags, y, groups=patients)._search.scores.max() <= 60


@pytest.mark.parametrize("kind", [mil.MILPIS, mil.CitationKNNRegressor])
def test_too_few_groups_warn(kind):
    with pytest.warns(UserWarning, match="single group"):
        kind().fit(BAGS, Y, groups=["one"] * 40)


def test_bad_groups():
    with pytest.raises(ValueError, match="each of the 40 bags"):
        mil.MILPIS().fit(BAGS, Y, groups=[1, 2])
    with pytest.raises(ValueError, match="Bag 39 has a missing group"):
        mil.MILPIS().fit(BAGS, Y, groups=["a"] * 39 + [np.nan])


def test_routed_groups_reach_a_pipelines_model_and_the_ensembles_members():
    groups = np.arange(40) // 2
    pipeline = make_pipeline(mil.BagScaler(), mil.MILEnsemble(random_state=0))
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            pipeline, BAGS, Y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    for _, member, _ in found["estimator"][0][-1]._members:
        assert member._groups.tolist() == [i // 2 for i in range(20)]


@pytest.mark.parametrize(
    "journey",
    [
        lambda bags: bags,
        lambda bags: train_test_split(bags, random_state=0)[0],
        lambda bags: pickle.loads(pickle.dumps(bags)),
        copy.deepcopy,
        lambda bags: [bag[:2].astype(np.float32).copy() for bag in bags],
        lambda bags: mil.BagScaler().fit_transform(bags),
    ],
)
def test_reordered_columns_are_caught(journey):
    model = mil.MILPIS(C=4, gamma=1).fit(NAMED, Y)
    moved = journey([with_names(bag[:, [1, 0, 2]], "bac") for bag in BAGS])
    with pytest.raises(ValueError, match="column 0 is 'b', not 'a'"):
        model.predict(moved)
    mended = [bag[model.feature_names_in_] for bag in moved]
    np.testing.assert_array_equal(mended[0], np.asarray(moved[0])[:, [1, 0, 2]])
    assert len(model.predict(mended)) == len(moved)


def test_wholly_other_names_are_taken_by_position_with_a_warning():
    model = mil.MILPIS(C=4, gamma=1).fit(NAMED, Y)
    with pytest.warns(UserWarning, match="by position"):
        found = model.predict([with_names(bag, "xyz") for bag in BAGS])
    np.testing.assert_array_equal(found, model.predict(BAGS))


def test_names_follow_their_columns_or_are_dropped():
    bag = with_names(np.arange(9.0).reshape(3, 3), "abc")
    assert bag[:, ::-1].feature_names == ("c", "b", "a")
    assert bag[np.ix_([0, 1], [2, 0])].feature_names == ("c", "a")
    assert bag[bag[:, 0] > 0].feature_names == ("a", "b", "c")
    for other in (bag.T, np.roll(bag, 1, axis=1), bag @ bag, bag[0], bag.take([1, 0, 2], axis=1)):
        assert getattr(other, "feature_names", None) is None
    assert type(bag.mean()) is np.float64
    assert type(bag * 2) is np.ndarray


def test_set_output():
    pipeline = make_pipeline(mil.BagScaler(), mil.MILD(C=4, gamma=1))
    expected = clone(pipeline).fit_transform(NAMED, Y)
    pipeline = clone(pipeline.set_output(transform="pandas"))
    found = pipeline.fit_transform(NAMED, Y)
    np.testing.assert_allclose(found, expected)
    assert list(found) == list(pipeline.get_feature_names_out()) == [f"mild{k}" for k in range(10)]
    scaled = pipeline[0].transform(NAMED)[0]
    assert isinstance(scaled, pd.DataFrame)
    assert list(scaled) == ["a", "b", "c"]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.filterwarnings("ignore:.*does not support sample_weight")
def test_class_weight_reaches_the_end_of_a_wrapped_pipeline(routing, searched):
    def decisions(outer, inner):
        # With routing, scikit-learn 1.10 hands weights to every step that can take them.
        scaler = MinMaxScaler() if routing else StandardScaler()
        wrapped = make_pipeline(scaler, LogisticRegression(class_weight=inner))
        if searched:
            wrapped = GridSearchCV(wrapped, {"logisticregression__max_iter": [100]}, cv=2)
        model = mil.MILPIS(class_weight=outer, classifier=wrapped)
        return model.fit(BAGS, Y).decision_function(BAGS)

    with config_context(enable_metadata_routing=routing):
        weighted = decisions("balanced", None)
    np.testing.assert_allclose(weighted, decisions(None, "balanced"), atol=1e-6)
    assert not np.allclose(weighted, decisions(None, None), atol=0.01)


def test_class_weight_needs_a_classifier_that_takes_weights():
    with pytest.raises(ValueError, match="KNeighborsClassifier does not"):
        mil.MILPIS(class_weight="balanced", classifier=KNeighborsClassifier()).fit(BAGS, Y)


@pytest.mark.parametrize(
    "y",
    [
        Y.astype(object),
        Y.astype(bool).astype(object),
        np.array([b"a", b"b"])[Y],
        np.array(["2020", "2021"], "datetime64[Y]")[Y],
        pd.Series(Y, dtype="Int64"),
        pd.Categorical(Y),
        Y[:, None],
    ],
)
def test_score_takes_the_labels_that_fit_takes(y):
    model = mil.MILPIS(C=1, gamma=1)
    correct = model.fit(BAGS, Y).predict(BAGS) == Y
    assert model.fit(BAGS, y).score(BAGS, y) == correct.mean()
    assert model.score(BAGS, y, sample_weight=Y) == correct[Y == 1].mean()


def test_score_refuses_labels_of_another_type():
    with pytest.raises(ValueError, match="same type as in fit"):
        mil.MILPIS().fit(BAGS, Y).score(BAGS, Y.astype(str))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a POSIX timer")
def test_ctrl_c_in_a_compiled_loop_stops_cross_validation(monkeypatch):
    bags, y = make_bags(2000, separation=0.5, random_state=0)
    model = mil.MILPIS(C=[512, 1024], gamma=0.25, max_prototypes=50, random_state=0)
    model.fit(bags[:40], y[:40])  # compiles
    solve = _gaussian_svm.svm_path

    def interrupted(*arguments):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        return solve(*arguments)

    monkeypatch.setattr(_gaussian_svm, "svm_path", interrupted)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cross_validate(model, bags, y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
