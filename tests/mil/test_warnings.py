"""A fit that may have gone wrong says so, and a sound one is silent."""

import warnings

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import mil
from mil._warn import warn
from mil.datasets import make_bags

pytestmark = pytest.mark.filterwarnings("error")

BAGS, Y = make_bags(40, separation=6, random_state=0)
SICK = np.array(["normal", "cancer"])[Y]


@pytest.mark.parametrize("kind", [mil.MILD, mil.MILPIS])
def test_explain_names_a_positive_class_that_nobody_gave(kind):
    model = kind(random_state=0).fit(BAGS, SICK)
    with pytest.warns(UserWarning, match="evidence for 'cancer'.*pos_label='normal'"):
        model.explain(BAGS)
    assert model.set_params(pos_label="cancer").fit(BAGS, SICK).explain(BAGS)


@pytest.mark.parametrize("names", [("no", "Yes"), ("-", "+"), ("-1", "+1"), (3, 7)])
def test_plain_labels_are_silent(names):
    assert mil.MILD(random_state=0).fit(BAGS, np.array(names)[Y]).explain(BAGS)


def test_only_the_direction_that_is_kept_may_warn(monkeypatch):
    fit = mil.MILD._fit

    def talking(self, bags, y):
        warn(f"Fitting towards {self.pos_label_}.")
        fit(self, bags, y)

    monkeypatch.setattr(mil.MILD, "_fit", talking)
    with pytest.warns(UserWarning) as caught:
        mil.MILD(random_state=0).fit(BAGS, SICK)
    assert [str(warning.message) for warning in caught] == ["Fitting towards cancer."]


def test_pos_label_keeps_scorers_and_class_weights_right():
    named = mil.MILD(pos_label="cancer", class_weight={"cancer": 5}, random_state=0)
    plain = mil.MILD(class_weight={1: 5}, random_state=0).fit(BAGS, Y)
    decisions = named.fit(BAGS, SICK).decision_function(BAGS)
    np.testing.assert_array_equal(decisions, -plain.decision_function(BAGS))
    assert roc_auc_score(SICK, decisions) > 0.9
    assert cross_val_score(named, BAGS, SICK, cv=2, scoring="roc_auc").min() > 0.9


def test_with_several_classes_explain_speaks_for_pos_label():
    bags, y = make_bags(45, n_classes=3, separation=6, random_state=0)
    model = mil.ELMMILClassifier(pos_label=1, n_passes=5, random_state=0).fit(bags, y)
    largest = [scores.max() for scores in model.explain(bags)]
    np.testing.assert_allclose(largest, model.decision_function(bags)[:, 1])


def test_one_class_for_every_training_bag():
    bags, y = make_bags(60, positive_rate=0.1, random_state=0)
    model = mil.MILPIS(C=0.1, gamma=0.1, pos_label="rare")
    labels = np.array(["usual", "rare"])[y]
    with pytest.warns(UserWarning, match="predicts 'usual' for all 60 .*\"balanced\""):
        model.fit(bags, labels)
    assert len(set(model.set_params(class_weight="balanced").fit(bags, labels).predict(bags))) == 2


def test_an_ensemble_whose_members_outvote_a_rare_class():
    bags, y = make_bags(60, positive_rate=0.1, separation=1.5, random_state=0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        mil.MILEnsemble(random_state=0).fit(bags, y)
    assert "members never predict the rare class 1" in str(caught[0].message)
    assert mil.MILEnsemble(class_weight="balanced", random_state=0).fit(bags, y).predict(bags).any()


def test_the_remedy_names_only_what_the_method_has():
    with pytest.warns(UserWarning, match="use a method that takes class_weight"):
        mil.SingleInstanceClassifier(classifier=DummyClassifier()).fit(BAGS, Y)


def test_one_value_for_every_training_bag():
    same = [BAGS[0]] * 12
    with pytest.warns(UserWarning, match="for all 12 of its training bags"):
        mil.CitationKNNRegressor().fit(same, np.arange(12.0))
    assert mil.CitationKNNRegressor().fit(same, np.ones(12)).predict(same[:1]) == 1


def test_the_check_reads_few_bags_of_a_useful_model_and_misses_none(monkeypatch):
    seen = []

    def outputs(self, bags):
        seen.extend(bags.arrays)
        return np.array([[1.0 if bag is positive else -1.0] for bag in bags.arrays])

    monkeypatch.setattr(mil.MILPIS, "_outputs", outputs)
    for position, n_read in ((0, 2), (-1, 40)):
        seen.clear()
        positive = BAGS[np.flatnonzero(Y)[position]]
        mil.MILPIS(C=1, gamma=1).fit(BAGS, Y)
        assert len(seen) == n_read


@pytest.mark.parametrize("kind", [mil.MILD, mil.MILEnsemble, mil.AutoMILClassifier])
def test_a_warning_points_at_the_callers_line(kind):
    with pytest.warns(UserWarning, match="evidence for 'cancer'") as caught:
        kind(random_state=0).fit(BAGS, SICK).explain(BAGS)
    assert {warning.filename for warning in caught} == {__file__}
