"""A claim is a list of checks. Each holds, fails or cannot tell, and the verdict follows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from milbook import published, stats
from milbook.claims.evidence import Evidence
from milbook.groups import method_of
from milbook.stats import LEVEL, Estimate
from milbook.views.table import number, significant, title

# Accuracies this close, in percentage points, count as the same.
MARGIN = 3.0
# "Much faster" is at least this many times; "about as fast" is less.
MUCH_FASTER = 3.0
# A ratio of times within this factor of a threshold could fall on its other side in a rerun.
TIMING_NOISE = 1.3
# A measured exponent may exceed a stated order of growth by this much.
EXPONENT_MARGIN = 0.5
# A method withstands label noise while it loses at most this many percentage points.
NOISE_LOSS = 5.0

# What makes our program of a method quicker than a plain one, by an amount that we do not know.
SHORTCUTS = {
    "DD-SVM": "We cap its searches.",
    "MILES": "Ours reuses each solution along the grid.",
    "MILIS": "Ours caches its distances.",
    "BP-MIP": "We cap its epochs.",
    "Diverse Density": "We cap its searches.",
}

# How far a test bears on the paper. A limit weakens a success as much as a failure.
OUR_PROGRAMS = "It times our programs, not the authors'."
OUR_VERSIONS = "The competing methods are our versions of the paper's outlines."
QUOTED = "The paper quotes these methods' figures, and we ran our own versions."

VERDICTS = ("reproduced", "inconclusive", "not testable", "partly", "not reproduced")


@dataclass(frozen=True)
class Check:
    """One comparison, whose `figures` stand in the `table` "chapter#id".

    `holds` is None if it cannot tell. It is not `testable` if a choice of ours decides it.
    """

    subject: str
    figures: str
    table: str
    holds: bool | None
    note: str = ""
    testable: bool = True

    def decided_by_us(self, reason: str) -> "Check":
        """The same figures, as evidence neither for the paper nor against it."""
        return replace(self, holds=None, note=reason, testable=False)


def verdict_of(checks: Sequence[Check]) -> str:
    """One of `VERDICTS`."""
    if not any(check.testable for check in checks):
        return "not testable"
    found = {check.holds for check in checks}
    if False in found:
        return "partly" if True in found else "not reproduced"
    return "inconclusive" if None in found else "reproduced"


def kinder(*variants: list[Check]) -> list[Check]:
    """The checks of the variant with the better verdict; the first, if the verdicts are equal."""
    return min(variants, key=lambda checks: VERDICTS.index(verdict_of(checks)))


@dataclass(frozen=True)
class Claim:
    """A claim that `test` turns into checks. The `limit` of that test never changes the verdict."""

    where: str
    text: str
    test: Callable[[Evidence], list[Check]]
    limit: str = ""
    main: bool = False

    def checks(self, evidence: Evidence) -> list[Check]:
        """The checks, failed and open ones first; none if they need a data set that is absent."""
        try:
            checks = self.test(evidence)
        except KeyError:
            if evidence.complete:
                raise
            return []
        return sorted(checks, key=lambda check: (False, None, True).index(check.holds))


@dataclass(frozen=True)
class Untestable:
    """A claim on which no result of ours bears. The `chapter` has what we did instead."""

    where: str
    text: str
    chapter: str
    reason: str


def decide(holds: bool, fails: bool) -> bool | None:
    """True, False, or None where the evidence shows neither."""
    return True if holds else False if fails else None


def on(*sets: str) -> str:
    """Where a check applies, as the end of its subject."""
    return f" on {title(sets[0])}" if len(sets) == 1 else ", on average"


def printed(estimate: Estimate, spec: str = "+.1f") -> str:
    """A mean and its interval, as the tables print them."""
    interval = "" if pd.isna(estimate.error) else f" ±{estimate.half_width():.1f}"
    return number(estimate.mean, spec) + interval


def percent(chance: float) -> str:
    """A probability in per cent, never rounded to certainty."""
    return (
        "under 0.1" if chance < 0.001 else "over 99.9" if chance > 0.999 else number(100 * chance)
    )


def agrees(ours: Estimate, theirs: float, margin: float = MARGIN) -> bool | None:
    """Whether we match a figure within a margin.

    An interval wider than the margin could never lie inside it, so it need only hold the figure.
    """
    gap, reach = abs(ours.mean - theirs), ours.half_width()
    return decide(gap + reach <= margin or gap <= min(reach, margin), gap - reach > margin)


def exceeds(estimate: Estimate, threshold: float = 0.0) -> bool | None:
    """True if the whole interval lies above a threshold, and False if all of it lies below."""
    low, high = estimate.interval()
    return decide(low > threshold, high < threshold)


def is_real_gap(ours: Estimate, figure: pd.Series) -> bool:
    """Whether our interval and the one that the paper prints have no point in common."""
    low, high = ours.interval()
    return bool(high < figure.low or low > figure.high)


def matches(
    scores: pd.DataFrame, rows: Iterable[str], sets: Sequence[str], paper: str, table: str
) -> list[Check]:
    """Our means agree with the figures that a paper gives for these methods."""
    checks = []
    for row, name in product(rows, sets):
        if (figure := published.find(method_of(row), name, paper)) is not None:
            ours = stats.on_rerun(scores, row, name)
            holds, note = agrees(ours, figure.value), ""
            if holds is None and is_real_gap(ours, figure):
                gap = ours.mean - figure.value
                size = "small but real" if round(abs(gap)) <= MARGIN else "real"
                note = f"A {size} {'shortfall' if gap < 0 else 'excess'}."
            figures = f"{printed(ours, '.1f')} against {number(figure.value)}"
            checks.append(Check(row + on(name), figures, table, holds, note))
    return checks


def beats(
    scores: pd.DataFrame, row: str, others: Iterable[str], sets: Sequence[str], table: str
) -> list[Check]:
    """In a rerun on the same bags, a method is ahead of each other, on average over the sets."""
    leads = {other: stats.on_rerun(scores, row, *sets, over=other) for other in others}
    minus = " minus" if row == method_of(row) else ", minus"
    return [
        Check(f"{row}{minus} {other}{on(*sets)}", printed(lead), table, exceeds(lead))
        for other, lead in leads.items()
    ]


def matters(subject: str, gain: Estimate, table: str) -> Check:
    """A gain holds if it very probably exceeds the margin, and fails if very probably not."""
    chance = gain.chances(MARGIN)[2]
    figures = f"{printed(gain)}; chance of a gain beyond the margin, {percent(chance)}%"
    return Check(subject, figures, table, decide(chance > 1 - LEVEL, chance < LEVEL))


def comparable(subject: str, lead: Estimate, table: str) -> Check:
    """The opposite of `matters`: a method very probably trails by less than the margin."""
    chance = lead.chances(MARGIN)[0]
    figures = f"{printed(lead)}; chance of a loss beyond the margin, {percent(chance)}%"
    return Check(subject, figures, table, decide(chance < LEVEL, chance > 1 - LEVEL))


def between(ratio: float, least: float, most: float = float("inf")) -> bool | None:
    """Whether a ratio of times lies between two limits, by more than timings vary."""
    inside = least * TIMING_NOISE <= ratio <= most / TIMING_NOISE
    return decide(inside, not least / TIMING_NOISE <= ratio <= most * TIMING_NOISE)


def allowing_for_shortcuts(check: Check, slower: str) -> Check:
    """A shortcut of ours cannot make a method look slow, but it can hide that it is."""
    if check.holds or slower not in SHORTCUTS:
        return check
    return check.decided_by_us(SHORTCUTS[slower])


def faster(
    evidence: Evidence,
    row: str,
    others: Iterable[str],
    sets: Sequence[str],
    least: float = 1,
    most: float = float("inf"),
    table: str = "statistics#selector-times",
) -> list[Check]:
    """On each set, each other method takes between `least` and `most` times as long.

    Our quickened versions still work, so one that is much the faster does count against `row`.
    """
    checks = []
    for other, name in product(others, sets):
        theirs, ours = evidence.seconds(other, name), evidence.seconds(row, name)
        figures = f"{significant(theirs)} s against {significant(ours)} s"
        if row in ("MILPIS", "ELM-MIL"):  # the tables give multiples of these methods' times
            figures += f" ({significant(theirs / ours)}×)"
        holds = between(theirs / ours, least, most)
        check = Check(f"{other} against {row}{on(name)}", figures, table, holds)
        overtaken = between(ours / theirs, MUCH_FASTER)
        checks.append(check if overtaken else allowing_for_shortcuts(check, other))
    return checks
