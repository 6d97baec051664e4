"""Which differences between methods are more than chance."""

from collections.abc import Mapping

import pandas as pd

from milbook.claims.rules import MARGIN, percent
from milbook.stats import LEVEL, Estimate
from milbook.views.table import Table, noted, number, p_value, title, with_interval


def detectable(tests: pd.DataFrame, method: str) -> Table:
    """The smallest differences that would pass, beside the largest that the paper prints."""
    body = {}
    for name, rows in tests.groupby("dataset", sort=False):
        wins, largest = rows[rows.printed > 0], rows.printed.max()
        body[title(name)] = {
            "Tested alone": f"{number(rows.needs.min())}–{number(rows.needs.max())}",
            "With Holm's adjustment": (
                f"{number(rows.needs_adjusted.min())}–{number(rows.needs_adjusted.max())}"
            ),
            "Largest published": number(largest) if largest > 0 else "none",
            "Published ones that would pass": (
                f"{(wins.printed > wins.needs_adjusted).sum()} of {len(wins)}"
            ),
        }
    caption = (
        f"By how many percentage points {method} must be ahead to pass the test, from the least to "
        "the most over the other methods, beside the differences that its paper prints."
    )
    return Table(caption, body, "Data set")


def differences(tests: pd.DataFrame, method: str) -> Table:
    """A method's difference from each other one on each set, with both p-values."""
    body: dict[str, dict] = {other: {} for other in tests.other}
    for test in tests.itertuples():
        cell = noted(number(test.ours, "+.1f"), f"{p_value(test.p)} → {p_value(test.holm)}")
        body[test.other][title(test.dataset)] = cell.bold() if test.holm < LEVEL else cell
    caption = (
        f"Differences in accuracy, in percentage points, with the p-value before and after Holm's "
        f"adjustment. Any that passes at the {LEVEL:.0%} level is bold."
    )
    return Table(caption, body, f"{method} minus")


def margins(estimates: Mapping[str, Estimate], heading: str) -> Table:
    """Differences for new bags, and the chance that each lies beyond the margin on either side."""
    body = {}
    for label, estimate in estimates.items():
        below, _, above = estimate.chances(MARGIN)
        body[label] = {
            "Difference": with_interval(estimate.mean, estimate.half_width(), "+.1f"),
            f"Below −{MARGIN:g}, %": percent(below),
            f"Above +{MARGIN:g}, %": percent(above),
        }
    caption = (
        f"{heading} Differences in accuracy are in percentage points, with the 95% confidence "
        "interval for new bags, and the chance that the true difference lies beyond the margin."
    )
    return Table(caption, body, "Comparison")
