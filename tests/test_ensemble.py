import numpy as np
from scipy.spatial.distance import cdist

from mil import MILEnsemble
from mil._checks import check_bags
from mil.datasets import make_bags
from mil.ensemble._summaries import BagStatistics, SetKernel
from mil.experiments.measure import replay

BAGS, Y = make_bags(40, separation=3, random_state=0)


def test_units_and_threads_change_nothing():
    expected = MILEnsemble(random_state=0).fit(BAGS, Y).decision_function(BAGS)
    other = [bag * 2.0 ** np.array([-20, 0, 3, 10, 30]) for bag in BAGS]
    found = MILEnsemble(n_jobs=2, random_state=0).fit(other, Y).decision_function(other)
    np.testing.assert_allclose(found, expected, atol=1e-6)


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
