"""The tables, figures and measurement of the MILPIS chapters, on numbers worked by hand."""

import numpy as np
import pandas as pd
import pytest

from milbook.measure import complexity
from milbook.views import charts, timings

TIMES = pd.DataFrame(
    [("MILPIS", "musk1", t) for t in (1.0, 2.0, 30.0)] + [("Mine", "musk1", 8.0)],
    columns=["method", "dataset", "total"],
)
SCORES = pd.DataFrame(
    [("MILPIS", "musk1", repeat, k, 80.0 - k + repeat, 10) for k in (1, 5) for repeat in (0, 1)],
    columns=["method", "dataset", "repeat", "pairs", "accuracy", "n_test"],
)


def test_times_are_medians_and_multiples_of_the_first_method():
    cells = [str(row["MUSK1"]) for row in timings.relative(TIMES).rows.values()]
    assert cells == ["2.0 (1.0×)", "8.0 (4.0×)"]


def test_published_minutes_become_seconds_and_stand_only_where_asked_for():
    beside = timings.totals(TIMES, paper="MILPIS Table 3")["MUSK1 paper"]
    assert beside["MILPIS"] == pytest.approx(0.04 * 60)
    assert np.isnan(beside["Mine"])
    assert list(timings.totals(TIMES).columns) == ["MUSK1"]


def test_a_curve_and_its_table_hold_the_values_that_were_run():
    table = charts.curve_values(SCORES, "pairs", "K")
    assert table["MUSK1 MILPIS"].to_dict() == {"1": 79.5, "5": 75.5}
    # Two runs one point apart have a standard error of 0.5, and Student's t is 12.706.
    assert table["MUSK1 MILPIS ±"].tolist() == pytest.approx([6.353] * 2, abs=1e-3)
    (line,) = charts.curves(SCORES, "pairs", "K").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 79.5], [5, 75.5]]


def test_an_exponent_is_the_power_of_the_law():
    m = np.array([10, 20, 50])
    measured = pd.DataFrame({"method": "MILD", "axis": "m", "m": m, "select": 3.0 * m**2})
    assert complexity.exponent(measured, "MILD", "m") == pytest.approx(2)
    assert np.isnan(complexity.exponent(measured[:1], "MILD", "m"))
    with pytest.raises(KeyError, match="MILES"):
        complexity.exponent(measured, "MILES", "m")


def test_growth_is_measured_at_the_sizes_asked_for():
    rows = pd.DataFrame(complexity.growth(["MILD"], [4, 6], [3]))
    assert rows[["axis", "m", "n"]].values.tolist() == [["m", 4, 20], ["m", 6, 20], ["n", 10, 3]]
    assert set(rows.method) == {"MILD"}
