import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

from mil import MILD, MILES, MILPIS, BagScaler, MILEnsemble
from mil._checks import check_bags
from mil.datasets import make_bags
from mil.ensemble._summaries import BagStatistics, SetKernel
from milbook.measure import replay

BAGS, Y = make_bags(40, separation=3, random_state=0)


def test_units_and_threads_change_nothing():
    expected = MILEnsemble(random_state=0).fit(BAGS, Y).decision_function(BAGS)
    other = [bag * 2.0 ** np.array([-20, 0, 3, 10, 30]) for bag in BAGS]
    found = MILEnsemble(n_jobs=2, random_state=0).fit(other, Y).decision_function(other)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("class_weight", [None, {1: 3}])
def test_the_average_equals_the_slow_version(class_weight):
    seed = MILEnsemble(random_state=0).fit(BAGS, Y)._seed
    members = [
        ("standard", MILPIS()),
        ("range", MILPIS()),
        ("standard", MILD()),
        ("standard", MILES(C=(0.25, 1, 4, 16), gamma=(1, 4))),
        ("standard", BagStatistics()),
        ("standard", SetKernel()),
        ("range", SetKernel()),
    ]
    new, decisions, evidence = make_bags(10, random_state=1)[0], [], []
    for scaling, member in members:
        member.set_params(class_weight=class_weight, random_state=seed)
        pipeline = make_pipeline(BagScaler(scaling), member).fit(BAGS, Y)
        size = np.sqrt(np.mean(pipeline.decision_function(BAGS) ** 2))
        decisions.append(pipeline.decision_function(new) / size)
        if hasattr(member, "explain"):
            evidence.append(np.hstack(member.explain(pipeline[0].transform(new))) / size)
    model = MILEnsemble(class_weight=class_weight, random_state=0).fit(BAGS, Y)
    np.testing.assert_allclose(model.decision_function(new), np.mean(decisions, 0), atol=1e-6)
    np.testing.assert_allclose(np.hstack(model.explain(new)), np.mean(evidence, 0), atol=1e-6)


def test_class_weight_finds_a_rare_class():
    bags, y = make_bags(600, positive_rate=0.1, separation=1.5, random_state=0)
    rare = [bag for bag, label in zip(bags[200:], y[200:], strict=True) if label]
    plain, weighted = (
        MILEnsemble(class_weight=weight, random_state=0).fit(bags[:200], y[:200]).predict(rare)
        for weight in (None, "balanced")
    )
    assert weighted.mean() > max(0.5, plain.mean() + 0.2)


def test_with_every_instance_a_landmark_the_set_kernel_is_exact():
    model = SetKernel(random_state=0).fit(BAGS, Y)
    sums = np.array(
        [[np.exp(-cdist(a, b, "sqeuclidean") / model._width).sum() for a in BAGS] for b in BAGS]
    )
    Z = model._summarise(check_bags(BAGS))
    np.testing.assert_allclose(
        Z @ Z.T, sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal())), atol=1e-5
    )


def test_statistics_by_hand():
    found = BagStatistics()._summarise(check_bags([[[1, 8], [3, 2]], [[5, 5]]]))
    assert found.tolist() == [[1, 2, 3, 8, 2, 5], [5, 5, 5, 5, 5, 5]]


def test_the_shipped_design_is_the_one_that_won():
    merit = {}
    for row in replay("ensemble-design")["value"]:
        if row["kind"] == "design":
            merit[row["name"]] = merit.get(row["name"], 0) + row["accuracy"] + row["auc"]
    assert max(merit, key=merit.get) == "selectors and summaries, levelled"
    kinds = [type(model).__name__ for _, model, _ in MILEnsemble().fit(BAGS, Y)._members]
    assert kinds == ["MILPIS", "MILPIS", "MILD", "MILES", "BagStatistics", "SetKernel", "SetKernel"]
