"""One contract for every estimator that `mil` exports, found without being listed."""

import inspect
import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import mil
from mil.datasets import make_bags

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*of its training bags"
)

EXPORTED = [getattr(mil, name) for name in mil.__all__ if name != "closest_pairs"]
WRAPPERS = [mil.InstanceTransformer]  # it needs an argument, and has tests of its own
ESTIMATORS = [kind for kind in EXPORTED if issubclass(kind, BaseEstimator) and kind not in WRAPPERS]
CLASSIFIERS = [kind for kind in ESTIMATORS if is_classifier(kind())]
REGRESSORS = [kind for kind in ESTIMATORS if is_regressor(kind())]
MODELS = CLASSIFIERS + REGRESSORS

ALL_BAGS, ALL_Y, WITNESSES = make_bags(
    100, bag_size=(3, 6), n_features=3, separation=6, witness_rate=0.4,
    return_instance_labels=True, random_state=0,
)  # fmt: skip
BAGS, Y, NEW, NEW_Y = ALL_BAGS[:40], ALL_Y[:40], ALL_BAGS[40:], ALL_Y[40:]
FEW, FEW_Y = BAGS[:14], Y[:14]
# Citation-kNN's closest instances, and many of DD-SVM's prototypes, lie in the background.
LOWER_FLOORS = {mil.CitationKNN: 0.8, mil.CitationKNNRegressor: 0.4, mil.DDSVM: 0.8}


def each(kinds):
    return pytest.mark.parametrize("kind", list(kinds), ids=lambda kind: kind.__name__)


def seeded(kind, seed=0):
    return kind(random_state=seed) if "random_state" in kind().get_params() else kind()


@cache
def fitted(kind, seed=0):
    return seeded(kind, seed).fit(BAGS, Y)


def output(model, bags=NEW):
    if is_classifier(model):
        return model.decision_function(bags)
    return model.predict(bags) if is_regressor(model) else np.vstack(model.transform(bags))


def test_every_export_is_covered():
    assert {*MODELS, *WRAPPERS, mil.BagPooler, mil.BagScaler} == set(EXPORTED)


@each(ESTIMATORS)
def test_constructor_only_stores(kind):
    markers = {name: object() for name in inspect.signature(kind).parameters}
    assert vars(kind(**markers)) == markers


@each(ESTIMATORS)
def test_every_parameter_is_documented(kind):
    heads = [line.split(" : ")[0] for line in inspect.getdoc(kind).splitlines() if " : " in line]
    assert set(kind().get_params(deep=False)) <= set(", ".join(heads).split(", "))


@each(ESTIMATORS)
def test_every_bad_parameter_is_named(kind):
    for name in set(kind().get_params(deep=False)) - {"verbose"}:
        with pytest.raises((ValueError, TypeError), match=name):
            kind(**{name: "nonsense"}).fit(FEW, FEW_Y)


@each(ESTIMATORS)
def test_unfitted(kind):
    with pytest.raises(NotFittedError):
        output(kind())


@each(ESTIMATORS)
def test_pickle_clone_and_refit_agree(kind):
    expected = output(fitted(kind))
    assert fitted(kind).versions_["scikit-learn"] == sklearn.__version__
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(fitted(kind)))), expected)
    model = clone(fitted(kind)).fit([bag[:, :2] * 3 for bag in FEW], FEW_Y)
    assert model.fit(BAGS, Y) is model
    np.testing.assert_allclose(output(model), expected, atol=1e-9)
    assert model.get_params() == seeded(kind).get_params()


@each(ESTIMATORS)
def test_a_series_of_labels_in_another_order_is_refused(kind):
    ids = [f"s{i}" for i in range(len(FEW))]
    with pytest.raises(ValueError, match=r"index of y .* position 2 has 's10', not 's2'"):
        kind().fit(pd.Series(FEW, ids), pd.Series(FEW_Y, ids).sort_index())


@each(ESTIMATORS)
def test_numbered_columns_in_another_order_are_refused(kind):
    with pytest.raises(ValueError, match="column 0 is 2, not 0"):
        output(fitted(kind), [pd.DataFrame(bag)[[2, 1, 0]] for bag in FEW])


@each(ESTIMATORS)
def test_input_is_not_modified(kind):
    bags, y = [bag.copy() for bag in FEW], FEW_Y.copy()
    for array in (*bags, y):
        array.flags.writeable = False
    model = seeded(kind).fit(bags, y)
    output(model, bags[:1])
    np.testing.assert_array_equal(np.vstack(bags), np.vstack(FEW))
    before = output(model)
    for bag in bags:  # nor does the model keep a view of it
        bag.flags.writeable = True
        bag += 100
    np.testing.assert_array_equal(output(model), before)


@each(MODELS)
def test_a_bag_is_scored_alone_and_in_any_order(kind):
    model = fitted(kind)
    alone = np.concatenate([output(model, [bag[::-1]]) for bag in NEW[:6]])
    np.testing.assert_allclose(alone, output(model)[:6], rtol=1e-5, atol=1e-5)


@each(MODELS)
def test_learns_a_planted_concept(kind):
    scores = [fitted(kind, seed).score(NEW, NEW_Y) for seed in range(3)]
    if kind in (mil.ELMMILClassifier, mil.ELMMILRegressor):
        # It picks its winners blindly, and now and then misses.
        assert np.median(scores) >= (0.85 if kind in CLASSIFIERS else 0.5)
    else:
        assert min(scores) >= LOWER_FLOORS.get(kind, 0.95 if kind in CLASSIFIERS else 0.9)


@each(MODELS)
def test_chosen_parameters_give_the_same_model(kind):
    """The check of stored results relies on this."""
    model = fitted(kind)
    chosen = model._search.best if model._search else {}
    again = seeded(kind).set_params(**chosen).fit(BAGS, Y)
    assert again._search is None
    np.testing.assert_allclose(output(again), output(model), atol=1e-6)


@each(MODELS)
def test_works_with_scikit_learn(kind):
    pipeline = make_pipeline(mil.BagScaler(), seeded(kind))
    grid = {"bagscaler__method": ["standard", "range"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(FEW, FEW_Y)
    assert search.predict(NEW).shape == (len(NEW),)
    assert np.isfinite(cross_val_score(seeded(kind), FEW, FEW_Y, cv=2, error_score="raise")).all()


@each(CLASSIFIERS)
def test_calibrated_probabilities(kind):
    shares = CalibratedClassifierCV(seeded(kind), cv=2).fit(BAGS, Y).predict_proba(NEW)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert np.mean((shares[:, 1] - NEW_Y) ** 2) < 0.2  # a constant scores 0.25


@each(CLASSIFIERS)
def test_labels_are_the_users_own(kind):
    for names in (np.array(["no", "yes"]), np.array([False, True])):
        model = seeded(kind).fit(BAGS, list(names[Y]))
        assert model.predict(NEW).dtype == names.dtype
        np.testing.assert_array_equal(model.predict(NEW), names[fitted(kind).predict(NEW)])


@each(CLASSIFIERS)
@pytest.mark.filterwarnings("ignore:These scores are evidence for 'cancer'")
@pytest.mark.parametrize("pos_label", ["cancer", None])
def test_the_classes_names_do_not_change_the_result(kind, pos_label):
    names, expected = np.array(["normal", "cancer"]), fitted(kind)
    model = seeded(kind).set_params(pos_label=pos_label).fit(BAGS, names[Y])
    assert model.classes_.tolist() == ["cancer", "normal"]
    assert (model.pos_label_, expected.pos_label_) == ("cancer", 1)
    np.testing.assert_array_equal(model.predict(NEW), names[expected.predict(NEW)])
    np.testing.assert_allclose(output(model), -output(expected), atol=1e-9)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(NEW), expected.predict_proba(NEW)[:, ::-1])
    if hasattr(model, "explain"):
        np.testing.assert_allclose(np.hstack(model.explain(NEW)), np.hstack(expected.explain(NEW)))


@each(MODELS)
def test_groups_stay_together_in_the_inner_splits(kind):
    groups = np.arange(len(FEW)) // 2
    splits = seeded(kind).fit(FEW, FEW_Y, groups=groups.astype(str))._inner_splits(FEW_Y)
    assert len(splits) == 2
    assert all(set(groups[train]).isdisjoint(groups[held]) for train, held in splits)


@each(MODELS)
def test_a_model_that_has_learnt_nothing_says_so(kind):
    with pytest.warns(UserWarning, match="for all 14 of its training bags"):
        seeded(kind).fit([np.ones((3, 2))] * len(FEW), FEW_Y)


@each(CLASSIFIERS)
def test_several_classes(kind):
    bags, y = make_bags(
        120, bag_size=3, n_features=3, n_classes=4, witness_rate=0.6, separation=7, random_state=1
    )
    bags, y = [bag for bag, label in zip(bags, y, strict=True) if label], y[y > 0]
    model = seeded(kind).fit(bags[:45], y[:45])
    decisions = model.decision_function(bags[45:])
    assert decisions.shape == (45, 3)
    np.testing.assert_array_equal(model.predict(bags[45:]), 1 + decisions.argmax(axis=1))
    assert model.score(bags[45:], y[45:]) >= 0.8
    if hasattr(model, "explain"):
        assert [scores.shape for scores in model.explain(bags[:2])] == [(3,), (3,)]


@each([kind for kind in MODELS if hasattr(kind, "explain")])
def test_explain_scores_witnesses_higher(kind):
    def hit_rate(model):
        scores = model.explain(NEW)
        assert [len(bag) for bag in NEW] == [len(values) for values in scores]
        pairs = zip(scores, WITNESSES[40:], strict=True)
        return np.mean([truth[values.argmax()] for values, truth in pairs if truth.any()])

    assert min(hit_rate(fitted(kind, seed)) for seed in range(3)) >= 0.95  # chance is about 0.4


@each(ESTIMATORS)
def test_containers_give_the_same_model(kind):
    block = np.stack([np.round(bag[:3] * 4) for bag in FEW])
    expected = output(seeded(kind).fit(list(block), FEW_Y), list(block))
    for bags in (
        block.astype(int),
        block.tolist(),
        pd.Series([pd.DataFrame(bag, columns=list("abc")) for bag in block], index=range(7, 21)),
        [sparse.csr_array(bag) for bag in block],
    ):
        model = seeded(kind).fit(bags, pd.Series(FEW_Y, index=range(7, 21)))
        np.testing.assert_allclose(output(model, bags), expected, atol=1e-9)


AWKWARD = {
    "one-instance bags": [bag[:1] for bag in FEW],
    "duplicates": [np.vstack([bag, bag]) for bag in FEW],
    "a constant feature": [np.c_[bag, np.full(len(bag), 0.1)] for bag in FEW],
    "nothing varies": [np.ones_like(bag) for bag in FEW],
    "one feature": [bag[:, :1] for bag in FEW],
    "float32": [bag.astype(np.float32) for bag in FEW],
    "huge values": [bag * 1e12 for bag in FEW],
}


@each(ESTIMATORS)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_bags_simply_work(kind, case):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        assert np.isfinite(output(seeded(kind).fit(AWKWARD[case], FEW_Y), AWKWARD[case])).all()


@each(CLASSIFIERS)
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_a_class_of_one_bag(kind, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = seeded(kind).fit(BAGS[: len(y)], y)
    assert np.isfinite(output(model)).all()
    if model._search:
        assert any("single bag" in str(warning.message) for warning in caught)


@each(ESTIMATORS)
def test_bad_input_is_refused_and_the_last_fit_survives(kind):
    model = pickle.loads(pickle.dumps(fitted(kind)))
    with pytest.raises(ValueError, match="Bag 1 has NaN"):
        model.fit([BAGS[0], BAGS[1] * np.nan], [0, 1])
    with pytest.raises(ValueError, match=r"2 features, but .* fitted on 3"):
        output(model, [np.ones((2, 2))])
    np.testing.assert_array_equal(output(model), output(fitted(kind)))


@each(kind for kind in CLASSIFIERS if "class_weight" in kind().get_params())
def test_weighting_a_rare_class_raises_its_recall(kind):
    bags, y = make_bags(700, bag_size=4, separation=1.5, positive_rate=0.15, random_state=0)
    models = (seeded(kind).set_params(class_weight=weight) for weight in (None, "balanced"))
    plain, weighted = (m.fit(bags[:100], y[:100]).predict(bags[100:]) for m in models)
    assert weighted[y[100:] == 1].mean() > plain[y[100:] == 1].mean() + 0.05


@each(kind for kind in MODELS if "instance_scaling" in kind().get_params())
def test_a_feature_that_was_constant_is_ignored_once_scaled(kind):
    model = seeded(kind).set_params(instance_scaling="standard")
    model.fit([np.c_[bag, np.full(len(bag), 2.0)] for bag in FEW], FEW_Y)
    same, other = ([np.c_[bag, np.full(len(bag), v)] for bag in NEW[:4]] for v in (2.0, 900.0))
    np.testing.assert_allclose(output(model, other), output(model, same))
