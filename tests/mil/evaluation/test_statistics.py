"""Intervals and tests, against values worked by hand and against SciPy."""

import numpy as np
import pytest
from scipy import stats

from mil.evaluation import _statistics as statistics
from mil.evaluation._sampling import Earnings, averaged
from mil.evaluation._scores import Scores, decision
from mil.evaluation._statistics import Estimate

VALUES = np.array([1.0, 3, -1, 2, 0, 4, 1, 2, -2, 3])


def test_without_overlap_they_are_students():
    student = stats.ttest_1samp(VALUES, 0)
    assert Estimate.of(VALUES).p_value() == pytest.approx(student.pvalue)
    assert Estimate.of(VALUES).interval() == pytest.approx(tuple(student.confidence_interval()))


def test_the_correction_by_hand():
    """Nine degrees of freedom, and a variance factor of 1/10 + 1/9 in place of 1/10."""
    expected = 2.262157 * np.sqrt((1 / 10 + 1 / 9) * VALUES.var(ddof=1))
    assert Estimate.of(VALUES, 1 / 9).half_width() == pytest.approx(expected, rel=1e-6)
    assert Estimate.of(np.zeros(5), 1 / 9).p_value() == 1


def test_the_chances_mirror_two_one_sided_tests():
    worse, level, better = Estimate.of(VALUES).chances(2)
    assert worse == pytest.approx(stats.ttest_1samp(VALUES, -2, alternative="greater").pvalue)
    assert better == pytest.approx(stats.ttest_1samp(VALUES, 2, alternative="less").pvalue)
    assert worse + level + better == pytest.approx(1)


def test_the_average_of_two_estimates_is_welchs():
    other = 3 * VALUES[:6]
    welch = stats.ttest_ind(VALUES, -other, equal_var=False)
    average = Estimate.average([Estimate.of(VALUES), Estimate.of(other)])
    assert (average.p_value(), average.df) == pytest.approx((welch.pvalue, welch.df))


def test_holm_and_ranks_by_hand():
    adjusted = statistics.holm(np.array([0.04, 0.01, np.nan, 0.03, 0.5]))
    np.testing.assert_allclose(adjusted, [0.09, 0.04, np.nan, 0.09, 0.5])
    assert statistics.mean_ranks(np.array([[9, 5], [8, 5], [1, 7]])).tolist() == [1.75, 2.25, 2]
    # For two methods, Nemenyi's test is the normal one.
    assert statistics.critical_difference(2, 4) == pytest.approx(1.959964 / 2, rel=1e-4)
    # Three methods in the same order on four sets give a chi-square of 8, with 2 degrees.
    assert statistics.friedman(np.tile([[3], [2], [1]], 4)) == pytest.approx(np.exp(-4))


def test_wilsons_interval_is_scipys():
    """Without a step, and at the normal limit, 17 of 20 has the usual interval."""
    found = Estimate(85, 100 * np.sqrt(0.85 * 0.15 / 20), 1e9).wilson_interval(0)
    expected = stats.binomtest(17, 20).proportion_ci(method="wilson")
    assert found == pytest.approx((100 * expected.low, 100 * expected.high))


def test_folds_count_by_their_bags_and_overlap_by_their_number():
    assert Estimate.of([0, 100], weights=[3, 1]).mean == 25
    assert [statistics.overlap(folds) for folds in (1, 2, 10)] == [1, 1, 1 / 9]
    assert statistics.auc([0, 0, 1, 1], [1, 2, 2, 3]) == 3.5 / 4


def test_the_best_of_several_pays_for_having_been_picked():
    rng, truth = np.random.default_rng(0), np.arange(40) % 2
    folds = [
        {"repeat": 0, "fold": i, "test": 40 * i + np.arange(40), "truth": truth}
        | {"decision": truth + 2 * rng.normal(size=40)}
        for i in range(5)
    ]
    scores = Scores(folds, 1 / 4)
    alone, of_six = (
        decision(dict.fromkeys(names, scores), None, "auc") for names in ("a", "abcdef")
    )
    assert of_six.p.iloc[0] == pytest.approx(3 * alone.p.item())
    assert of_six.recommended.sum() <= 1


def test_the_error_between_groups_by_hand():
    """Four groups of two: their means' usual variance, doubled, and one contrary group."""
    correct, groups = np.array([1, 1, 1, 1, 1, 0, 0, 0]), np.arange(8) // 2
    found, _ = Earnings(averaged(np.arange(8), correct), 100).estimate(62.5, groups, 2.0)
    variance = 2 * np.var([1, 1, 0.5, 0], ddof=1) / 4 + (0.625 / 4) ** 2
    assert (found.error, found.df) == pytest.approx((100 * np.sqrt(variance), 3))
