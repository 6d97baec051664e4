"""A stored fold is used again only if the model would still give it."""

import functools

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

import mil
from mil.evaluation import _store, compare

Y = np.arange(30) % 2
BAGS = list(np.random.default_rng(0).normal(size=(30, 4, 2)) + np.c_[3 * Y, 0 * Y][:, None])
# Only column 0 tells the label. No key can see these.
SETTINGS = {}


def describe(bags, scale=1):
    SETTINGS["calls"] += 1
    if SETTINGS["calls"] == SETTINGS.get("fail_at"):
        raise MemoryError
    return [scale * bag[:, [SETTINGS["column"]]].mean(axis=0) for bag in bags]


MINE = make_pipeline(FunctionTransformer(describe), LogisticRegression())


@pytest.fixture
def run(tmp_path):
    def run(model=MINE, data=(BAGS, Y), *, folder=tmp_path, repeats=1, **settings):
        SETTINGS.clear()
        SETTINGS.update({"calls": 0, "column": 0} | settings)
        options = {"folder": folder, "repeats": repeats, "progress": False, "audit": False}
        return compare({"Mine": model}, {"own": data}, **options)

    return run


def counts(result):
    return result.origin["computed"], result.origin["resumed"]


def make_old(folder, change=lambda content: None, key_suffix=""):
    """Rewrite a folder's files as an earlier release would have written them."""
    for path in list(folder.rglob("*.gz")):
        content = _store.read(path)
        del content["batch"]
        change(content)
        path.unlink()
        _store._write(path.parent.with_name(path.parent.name + key_suffix) / path.name, content)


def test_a_model_resumes_until_its_outputs_change(run):
    assert counts(run(column=1)) == (5, 0)
    assert counts(run(column=1)) == (0, 5)
    assert SETTINGS["calls"] <= 4  # those of one fold
    changed = run(column=0)
    assert counts(changed) == (5, 0)
    pd.testing.assert_frame_equal(changed.predictions, run(folder=None).predictions)


def test_a_changed_model_that_is_interrupted_does_not_vouch_for_the_old_folds(run):
    run(column=1, repeats=2)
    with pytest.raises(RuntimeError, match="fold 2"):
        run(fail_at=9)
    assert counts(run()) == (3, 2)
    longer = run(repeats=2)
    assert counts(longer) == (5, 5)
    pd.testing.assert_frame_equal(longer.predictions, run(folder=None, repeats=2).predictions)


def test_a_change_inside_an_object_that_cannot_be_pickled_is_noticed(run):
    def model(scale):
        step = FunctionTransformer(functools.partial(lambda bags, s: describe(bags, s), s=scale))
        return make_pipeline(step, LogisticRegression())

    assert [counts(run(model(scale))) for scale in (1, 1, 1.01)] == [(5, 0), (0, 5), (5, 0)]


@pytest.mark.parametrize(("column", "expected"), [(0, (0, 5)), (1, (5, 0))])
def test_folds_under_a_key_with_a_digest_of_code_are_found_and_checked(
    run, tmp_path, column, expected
):
    def add_digests(content):
        step = content["cell"]["parameters"]["steps"][0][1]["parameters"]
        step["func"] = [step["func"], "0123456789abcdef"]
        content["code"] = "fedcba9876543210"

    run()
    make_old(tmp_path, add_digests, "0")
    assert counts(run(column=column)) == expected


def test_old_folds_in_which_a_feature_was_constant_are_computed_again(run, tmp_path):
    data = [np.c_[bag, np.full(4, i == 7)] for i, bag in enumerate(BAGS)], Y
    model = mil.MILD(C=1, gamma=1, instance_scaling="standard")
    run(model, data)
    make_old(tmp_path)
    assert [counts(run(model, data)) for _ in range(2)] == [(1, 4), (0, 5)]


@pytest.mark.parametrize(
    ("names", "expected"), [(["no", "yes"], (0, 5)), (["-", "+"], (5, 0)), (["a", "b"], (5, 0))]
)
def test_old_folds_that_guessed_the_positive_class_are_computed_again(
    run, tmp_path, names, expected
):
    model, data = mil.MILD(C=1, gamma=1), (BAGS, np.array(names)[Y])
    run(model, data)
    make_old(tmp_path)
    assert counts(run(model, data)) == expected


@pytest.mark.parametrize(("shift", "expected"), [(0, (0, 5)), (1, (5, 0))])
def test_folds_of_another_scikit_learn_are_checked(run, monkeypatch, shift, expected):
    model = make_pipeline(mil.BagPooler(), StandardScaler(), LogisticRegression())
    run(model)
    usual = LogisticRegression.decision_function
    monkeypatch.setattr(LogisticRegression, "decision_function", lambda *a: usual(*a) + shift)
    monkeypatch.setattr(sklearn, "__version__", "2.0.0")
    assert counts(run(model)) == expected


def test_old_folds_that_leaked_through_a_target_encoder_are_computed_again(
    run, tmp_path, monkeypatch
):
    model = make_pipeline(
        mil.InstanceTransformer(TargetEncoder()), mil.BagPooler(), LogisticRegression()
    )
    data = [bag.round(1) for bag in BAGS], Y
    with monkeypatch.context() as patch:
        patch.setattr(
            mil.InstanceTransformer, "fit_transform", lambda s, X, y: s.fit(X, y).transform(X)
        )
        run(model, data)
    make_old(tmp_path)
    assert counts(run(model, data)) == (5, 0)
