"""A claim is a list of checks. Each holds, fails or cannot tell, and the verdict follows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from mil.evaluation._statistics import LEVEL, Estimate
from milbook import published, readings
from milbook.catalogue import method_of
from milbook.fresh import Fresh
from milbook.groups import BINARY
from milbook.results import Results
from milbook.views.table import number, significant, title

# Accuracies this close, in points, count as the same.
MARGIN = 3.0
# "Much faster" is at least this many times; "about as fast" is less.
MUCH_FASTER = 3.0
MUCH = MUCH_FASTER  # its name in the first release's notebooks
# A ratio of times within this factor of a threshold could fall on its other side in a rerun.
TIMING_NOISE = 1.3
# A measured exponent may exceed a stated order of growth by this much.
EXPONENT_MARGIN = 0.5
# A method withstands label noise while it loses at most this many points.
NOISE_LOSS = 5.0

# How far a test bears on the paper. A limit weakens a success as much as a failure.
OUR_PROGRAMS = "It times our programs, not the authors'."
OUR_RIVALS = "The rivals are our readings of the paper's outlines."
QUOTED = "The paper quotes these methods' figures, and we ran our own versions."
OTHER_DATA = "We know the claim from a summary, and test it on partly other data."


@dataclass(frozen=True)
class Check:
    """One comparison. `holds` is None if it cannot tell; `value` is NaN if it was not run."""

    text: str
    value: float
    holds: bool | None


@dataclass(frozen=True)
class Outcome:
    """A verdict, a remark on it, and the checks behind it, failed and open ones first."""

    verdict: str
    reason: str = ""
    checks: tuple[Check, ...] = ()

    def count(self, holds: bool | None) -> int:
        """How many checks hold, fail or cannot tell."""
        return sum(check.holds is holds for check in self.checks)


@dataclass(frozen=True)
class Claim:
    """`checks` is text if the claim cannot be tested. `table` is "chapter#id", or a chapter.

    The `limit` of our test and a `remark` are shown beside the verdict, and never change it.
    """

    where: str
    text: str
    table: str
    checks: Callable[[Results], list[Check]] | str
    limit: str = ""
    main: bool = False
    remark: str = ""

    def outcome(self, results: Results) -> Outcome:
        """Run the checks, and give the verdict."""
        if isinstance(self.checks, str):
            return Outcome("not testable", self.checks)
        checks = sorted(self.checks(results), key=lambda c: (False, None, True).index(c.holds))
        if not checks or any(np.isnan(check.value) for check in checks):
            return Outcome("not testable", "Its results were not computed.")
        found = {check.holds for check in checks}
        if False in found:
            verdict = "partly" if True in found else "not reproduced"
        else:
            verdict = "inconclusive" if None in found else "reproduced"
        return Outcome(verdict, self.remark, tuple(checks))


def decide(holds: bool, fails: bool) -> bool | None:
    """True, False, or None where the evidence shows neither."""
    return True if holds else False if fails else None


def on(*sets: str) -> str:
    """Where a check applies, as the end of its text."""
    return f" on {title(sets[0])}" if len(sets) == 1 else " on average"


def _signed(estimate: Estimate) -> str:
    return f"{number(estimate.mean, '+.1f')} ±{number(estimate.half_width())}"


def positive(what: str, lead: Estimate) -> Check:
    """A lead holds if its whole interval is above zero, and fails if all of it is below."""
    low, high = lead.interval()
    return Check(f"{what}: {_signed(lead)}", lead.mean, decide(low > 0, high < 0))


def within(text: str, gap: float, half_width: float, margin: float = MARGIN) -> Check:
    """A gap holds if its whole interval lies within the margin, and fails if none of it does."""
    return Check(text, gap, decide(abs(gap) + half_width <= margin, abs(gap) - half_width > margin))


def matters(what: str, gain: Estimate) -> Check:
    """A gain holds if it very probably exceeds the margin, and fails if very probably not."""
    chance = gain.chances(MARGIN)[2]
    text = f"{what}: {_signed(gain)}; chance of over {MARGIN:g} points: {percent(chance)}%"
    return Check(text, gain.mean, decide(chance > 1 - LEVEL, chance < LEVEL))


def percent(chance: float) -> str:
    """A probability in per cent, never rounded to certainty."""
    return (
        "under 0.1" if chance < 0.001 else "over 99.9" if chance > 0.999 else number(100 * chance)
    )


def largest_gap(results: Results | Fresh, row: str, sets: Sequence[str]) -> float:
    """How far a row lies from its published figures at worst; NaN if a set was not run."""
    return float(np.max([abs(results.gap(row, name)) for name in sets]))


def nearest(results: Results, rows: Sequence[str], sets: Sequence[str]) -> str:
    """The one reading whose largest gap to the paper is smallest."""
    gaps = [largest_gap(results, row, sets) for row in rows]
    return rows[int(np.argmin(np.nan_to_num(gaps, nan=np.inf)))]


def reaching(results: Results, rows: Sequence[str], dataset: str) -> int:
    """How many readings come within the margin of the published figure."""
    return sum(abs(results.gap(row, dataset)) <= MARGIN + 1e-9 for row in rows)


def nearest_reading(results: Results, method: str, protocol: str = "") -> str:
    """The reading of a paper's own method that fits all five sets best under a protocol.

    Released notebooks name none, and speak of ELM-MIL as tuned on the test folds.
    """
    protocol = protocol or (readings.ON_TEST_FOLDS if method == "ELM-MIL" else readings.NESTED)
    return nearest(results, readings.rows(method, protocol), BINARY)


def matches(
    results: Results | Fresh, rows: Iterable[str], sets: Sequence[str], paper: str = ""
) -> list[Check]:
    """Our means lie within the margin of the paper's."""
    checks = []
    for row, name in product(rows, sets):
        if not np.isnan(theirs := published.value(method_of(row), name, paper)):
            ours, half_width = results.mean(row, name), results.half_width(row, name)
            what = method_of(row) if paper == method_of(row) else row
            text = f"{what}{on(name)}: {number(ours)} ±{number(half_width)} against {theirs}"
            checks.append(within(text, ours - theirs, half_width))
    return checks


def beats(results: Results, rows: Iterable[str], rivals: Iterable[str], *sets: str) -> list[Check]:
    """On the same bags, each row leads each rival on average over the sets."""
    return [
        positive(f"{method_of(row)} over {rival}{on(*sets)}", results.lead(row, rival, *sets))
        for row, rival in product(rows, rivals)
    ]


def comparable(
    results: Results | Fresh, row: str, rivals: Iterable[str], *sets: str
) -> list[Check]:
    """The opposite of `matters`: on new bags, no rival leads the row by more than the margin."""
    checks = []
    for rival in rivals:
        lead = results.lead(row, rival, *sets, new_bags=True)
        worse = lead.chances(MARGIN)[0]
        text = f"Chance of trailing {rival} by over {MARGIN:g} points: {percent(worse)}%"
        checks.append(Check(text, lead.mean, decide(worse < LEVEL, worse > 1 - LEVEL)))
    return checks


def ratio(what: str, value: float, least: float, most: float = np.inf) -> Check:
    """A ratio of times lies between two limits, by more than timings vary."""
    holds = least * TIMING_NOISE <= value <= most / TIMING_NOISE
    fails = not least / TIMING_NOISE <= value <= most * TIMING_NOISE
    return Check(f"{what}: {significant(value)}×", value, decide(holds, fails))


def faster(
    results: Results,
    row: str,
    rivals: Iterable[str],
    sets: Sequence[str],
    least: float,
    most: float = np.inf,
) -> list[Check]:
    """On each set, each rival takes between `least` and `most` times the row's time."""
    return [
        ratio(
            f"{rival}'s time over {row}'s{on(name)}",
            results.seconds(rival, name) / results.seconds(row, name),
            least,
            most,
        )
        for rival, name in product(rivals, sets)
    ]
