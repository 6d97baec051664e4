"""Which differences between methods are more than chance."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mil.evaluation import _statistics as statistics
from mil.evaluation._statistics import LEVEL
from milbook import published
from milbook.catalogue import method_of
from milbook.groups import BINARY, COREL, PAPER_CLASSIFIERS, WITH_INTERCEPT
from milbook.results import Results
from milbook.views.scores import by_set
from milbook.views.style import FAINT, INK, PALE, marks, panels, picture
from milbook.views.table import (
    MISSING,
    Markup,
    Table,
    noted,
    number,
    p_value,
    title,
    with_interval,
)

Pair = tuple[str, str]  # (rival, data set)


def widths(results: Results, row: str) -> Table:
    """The papers' kind of interval beside the corrected one."""
    kinds = {"The same bags": results.half_width, "New bags": results.corrected_half_width}
    sets = [name for name in BINARY + COREL if (row, name) in results.evaluations]
    body = {
        kind: {title(s): with_interval(results.mean(row, s), width(row, s)) for s in sets}
        for kind, width in kinds.items()
    }
    return Table(f"{row}'s accuracy in %, with two kinds of 95% interval.", body, "Interval")


def _shown(results: Results, rival: str) -> str:
    """The row that stands for a rival. MILIS has its intercept, if that reading was run."""
    return WITH_INTERCEPT if rival == "MILIS" and WITH_INTERCEPT in results.rows else rival


def _tests(results: Results, row: str) -> dict[Pair, tuple[float, float]]:
    """The corrected p-value of each comparison: alone, and adjusted for the whole family."""
    alone = {
        pair: results.p_value(row, _shown(results, pair[0]), pair[1])
        for pair in published.comparisons(method_of(row))
    }
    alone = {pair: p for pair, p in alone.items() if np.isfinite(p)}
    adjusted = statistics.holm(np.array(list(alone.values())))
    return {pair: (alone[pair], p) for pair, p in zip(alone, adjusted, strict=True)}


def survivors(results: Results, row: str) -> dict[str, int]:
    """How many wins a paper prints, and how many point the same way and pass each test."""
    tests, wins = _tests(results, row), published.wins(method_of(row))
    same = [
        tests[pair]
        for pair in wins
        if pair in tests and results.gain(row, _shown(results, pair[0]), pair[1]) > 0
    ]
    return {
        "printed": len(wins),
        "same": len(same),
        "alone": sum(alone < LEVEL for alone, _ in same),
        "adjusted": sum(adjusted < LEVEL for _, adjusted in same),
    }


def leads(results: Results, row: str) -> Table:
    """A method's lead over each rival of its paper, with both p-values."""
    tests = _tests(results, row)

    def lead(rival: str, name: str) -> Markup | str:
        if (rival, name) not in tests:
            return MISSING
        gain = number(results.gain(row, _shown(results, rival), name), "+.1f")
        cell = noted(gain, " → ".join(map(p_value, tests[rival, name])))
        passed = tests[rival, name][1] < LEVEL
        return cell.bold() if passed else cell

    caption = (
        f"{method_of(row)}'s lead in points, with its p-value before and after Holm's adjustment. "
        f"Any lead that passes at the {LEVEL:.0%} level is bold."
    )
    if any(_shown(results, rival) != rival for rival, _ in tests):
        caption += " MILIS has its intercept here."
    rivals, sets = ([*dict.fromkeys(pair[i] for pair in tests)] for i in (0, 1))
    return by_set(results, caption, lead, rivals, sets)


def detectable(results: Results, row: str) -> Table:
    """The smallest leads that the tests could detect, beside the largest that the paper prints."""
    pairs, method = list(_tests(results, row)), method_of(row)
    body: dict[str, dict[str, str]] = {}
    for name in dict.fromkeys(name for _, name in pairs):
        rivals = [rival for rival, dataset in pairs if dataset == name]
        leads = [results.lead(row, _shown(results, rival), name, new_bags=True) for rival in rivals]
        theirs = np.array([published.value(rival, name, method) for rival in rivals])
        printed = published.value(method, name, method) - theirs
        alone, adjusted = (
            np.array([lead.half_width(level) for lead in leads])
            for level in (LEVEL, LEVEL / len(pairs))
        )
        body[title(name)] = {
            "Alone": f"{number(alone.min())}–{number(alone.max())}",
            "With Holm's adjustment": f"{number(adjusted.min())}–{number(adjusted.max())}",
            "Largest printed lead": number(max(printed)) if max(printed) > 0 else "none",
            "Printed leads large enough": f"{np.sum(printed > adjusted)} of {np.sum(printed > 0)}",
        }
    caption = (
        f"The lead in points that {method} needs to pass the test, least to most over its rivals."
    )
    return Table(caption, body, "Data set")


def out_of_reach(results: Results, row: str, sets: list[str]) -> bool:
    """Whether none of the leads that a paper prints for these sets would pass the adjusted test."""
    counts = detectable(results, row).get("Printed leads large enough", {})
    return all(counts.get(title(name), "").startswith("0 ") for name in sets)


def _ranked(results: Results) -> tuple[list[str], np.ndarray]:
    """The methods that ran on all the binary sets, and their accuracy on each."""
    sets = [name for name in BINARY if name in results.datasets]
    rows = [
        row for row in (*PAPER_CLASSIFIERS, "MILEnsemble") if np.isfinite(results.mean(row, *sets))
    ]
    return rows, np.array([[results.mean(row, name) for name in sets] for row in rows])


def mean_ranks(results: Results) -> dict[str, float]:
    """Each method's mean rank over the binary sets, best first."""
    rows, scores = _ranked(results)
    ranks = statistics.mean_ranks(scores) if rows else np.empty(0)
    return dict(sorted(zip(rows, ranks, strict=True), key=lambda item: item[1]))


def critical_difference(results: Results) -> float:
    """The gap in mean rank that Nemenyi's test needs."""
    n_sets = sum(name in results.datasets for name in BINARY)
    return statistics.critical_difference(len(mean_ranks(results)), n_sets)


@picture
def ranks(results: Results) -> Figure:
    """Mean ranks, with the critical difference."""
    found = mean_ranks(results)
    figure, (ax,) = panels(1, 1, 1.2 + 0.23 * len(found))
    for i, (row, rank) in enumerate(found.items()):
        ax.plot(rank, i, **marks(row) | {"markersize": 8})
    best = min(found.values(), default=1)
    ax.axvspan(best, best + critical_difference(results), color=FAINT, zorder=0)
    ax.text(best + 0.15, len(found) - 1, "not shown to differ from the best", color=INK, size=8.5)
    ax.set_yticks(range(len(found)), found)
    ax.grid(axis="y", color=PALE, lw=0.5)
    ax.set(xlabel="Mean rank over the binary sets (1 is best)", ylim=(len(found) - 0.4, -0.6))
    return figure


def coverage(simulated: pd.DataFrame) -> Table:
    """How often intervals hold the truth, and how often a method is recommended."""
    names = {"auc": "AUC", "balanced_accuracy": "balanced accuracy", "lead": "a lead"}
    body = {}
    for case, rows in simulated.groupby("case", sort=False):
        body[case] = {("Covered", name): number(rows[c].min()) for c, name in names.items()} | {
            ("Recommended", "with a signal" if row.signal else "on noise"): number(row.recommended)
            for row in rows.itertuples()
        }
    caption = "Per cent of the runs. Coverage is the lower of that on noise and with a signal."
    return Table(caption, body, "Data")
