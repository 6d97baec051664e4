"""The tables and the figure of the AutoMIL chapter."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mil.datasets._benchmarks import BENCHMARKS
from milbook.claims.automil import Check, by_source, checks, wider_aucs
from milbook.groups import MOLECULES
from milbook.results import Results
from milbook.views.scores import by_set
from milbook.views.style import SEQUENTIAL, panels, picture
from milbook.views.table import MISSING, Table, number, significant, title


def _title(name: str) -> str:
    return title(name) if name in BENCHMARKS else f"Generated {name}"


@picture
def weights(results: Results) -> Figure:
    """Each view's mean weight on each data set."""
    table = results.measured("automil-views")
    shown = table.pivot_table("weight", "dataset", "view", sort=False)
    figure, (ax,) = panels(1, 1, 6.6)
    image = ax.imshow(shown, cmap=SEQUENTIAL, vmin=0, vmax=1, aspect="auto")
    ax.set_xticks(range(shown.shape[1]), shown.columns, rotation=40, ha="right")
    ax.set_yticks(range(len(shown)), [_title(name) for name in shown.index])
    figure.colorbar(image, ax=ax, label="Weight", shrink=0.5)
    return figure


def ablation(results: Results) -> Table:
    """What is lost without each view."""
    body = {}
    for view, rows in results.measured("automil-views").groupby("view", sort=False):
        worst = rows.loc[rows.cost.idxmax()]
        body[str(view).capitalize()] = {
            "Mean loss": number(rows.cost.mean(), ".2f"),
            "Largest gain": number(max(-rows.cost.min(), 0.0)),
            "Largest loss": number(worst.cost),
            "On": _title(worst.dataset),
        }
    caption = "Points of AUC, or of R² in regression, when one view is removed. One 5-fold CV."
    return Table(caption, body, "Without", text=["On"])


def wider(results: Results) -> Table:
    """The AUC on each source of the wider benchmark."""
    sources = by_source(wider_aucs(results))
    sources.loc["Mean"] = sources.mean(skipna=False)
    body = {method: dict(column.map(number)) for method, column in sources.items()}
    return Table("AUC in % from one 5-fold CV, averaged over each source's tasks.", body, "Method")


def molecules(results: Results) -> Table:
    """Cross-validated errors on the LJ training files."""
    return by_set(
        results,
        "Mean squared error in cross-validation. Lower is better.",
        lambda row, name: significant(results.mean(row, name)),
        ["AutoMIL", "Pooled forest"],
        MOLECULES,
    )


def regression(results: Results) -> Table:
    """Errors on test bags, and the coverage of the intervals."""
    body: dict[str, dict[Any, Any]] = {}
    for row in results.measured("automil-regression").to_dict("records"):
        body[_title(row["dataset"])] = {
            "Test bags": number(row["n_test"], ","),
            **{
                ("Mean squared error", method): significant(row[method])
                for method in ("AutoMIL", "Pooled forest", "Mean label")
            },
            "Coverage, %": number(row["coverage"]),
        }
    caption = "Errors on test bags, and how many labels lie within AutoMIL's 90% intervals."
    return Table(caption, body, "Data")


def slides(results: Results) -> Table:
    """Scores on generated slides."""
    body = {
        f"{row.method}, witnesses at {row.separation:g}": {
            "Balanced accuracy": number(row.balanced_accuracy),
            "AUC": number(row.auc),
            "A witness on top": number(row.on_top),
        }
        for row in results.measured("automil-slides")
        .sort_values("method", kind="stable")
        .itertuples()
    }
    return Table("Scores in % on new generated slides.", body, "Method")


def times(results: Results) -> Table:
    """The time of one fit, beside MILEnsemble's."""
    body = {
        _title(row.dataset): {
            "AutoMIL": significant(row.AutoMIL),
            "MILEnsemble": significant(row.MILEnsemble),
            "Ratio": number(row.AutoMIL / row.MILEnsemble, ".2f"),
        }
        for row in results.measured("automil-time").itertuples()
    }
    return Table("Seconds for one fit on one thread, from one run.", body, "Data")


def _needed(check: Check) -> str:
    if np.isfinite(check.low) and np.isfinite(check.high):
        return f"{check.low:g} to {check.high:g}"
    return f"at least {check.low:g}" if np.isfinite(check.low) else f"at most {check.high:g}"


def scorecard(results: Results) -> Table:
    """Every check, met or missed."""
    body = {
        check.name: {
            "Measured": number(check.value, check.spec),
            "Needed": _needed(check),
            "Outcome": MISSING if np.isnan(check.value) else "missed" if check.missed else "met",
        }
        for check in checks(results)
    }
    caption = "AutoMIL against levels that were fixed before it was designed."
    return Table(caption, body, "Check", text=["Needed", "Outcome"]).labelled("automil-checks")
