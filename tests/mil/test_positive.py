"""The positive class: from the names where they tell, and otherwise from the bags."""

import numpy as np
import pytest

import mil
from mil._checks import check_bags
from mil._direction import witness_lead
from mil._positive import positive_class
from mil.datasets import make_bags


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        (0, 1), (-1.0, 1.0), (False, True), ("no", "Yes"), ("FALSE", "true"), ("-", "+"),
        ("\N{MINUS SIGN}", "+"), ("Negative", "POSITIVE "), ("-1", "+1"), ("9", "10"), (b"n", b"y"),
    ],
)  # fmt: skip
def test_plain_names_tell(negative, positive):
    assert positive_class([positive, negative, positive]) == positive
    assert positive_class([positive, negative], pos_label=negative) == negative


@pytest.mark.parametrize("classes", [["cancer", "normal"], ["F", "M"], ["1", "x"], [0, 1, 2], [1]])
def test_other_names_do_not(classes):
    assert positive_class(classes) is None


def test_a_pos_label_that_is_no_class_is_refused():
    with pytest.raises(ValueError, match=r"one of the classes, \['a', 'b'\]; got 'c'"):
        positive_class(["a", "b"], "c")


@pytest.mark.parametrize("positive_rate", [0.15, 0.5, 0.85])
def test_the_class_with_witnesses_leads_however_common_it_is(positive_rate):
    bags, y = make_bags(60, positive_rate=positive_rate, random_state=0)
    lead = witness_lead(check_bags(bags), y == 1)
    assert lead == -witness_lead(check_bags(bags), y == 0) > 0.05


def test_the_training_fit_can_outweigh_the_look_of_the_bags(monkeypatch):
    monkeypatch.setattr("mil._direction.witness_lead", lambda bags, own: 0.1 - 0.2 * y[own][0])
    bags, y = make_bags(60, random_state=0)
    labels = np.array(["normal", "cancer"])[y]
    assert mil.EMDD(random_state=0).fit(bags, labels).pos_label_ == "cancer"
    assert mil.MILPIS(random_state=0).fit(bags, labels).pos_label_ == "normal"


@pytest.mark.filterwarnings("ignore:.*of its training bags")
@pytest.mark.parametrize("kind", [mil.MILD, mil.MILPIS, mil.ELMMILClassifier])
def test_names_decide_nothing_even_where_the_bags_do_not_tell(kind):
    bags, y = list(np.random.default_rng(0).normal(size=(20, 4, 3))), np.arange(20) % 2
    one, other = (
        kind(random_state=np.random.RandomState(0)).fit(bags, np.array(names)[y])
        for names in (["a", "b"], ["b", "a"])
    )
    assert one.pos_label_ != other.pos_label_
    np.testing.assert_array_equal(one.decision_function(bags), -other.decision_function(bags))
