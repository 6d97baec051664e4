"""The tests of what the MILPIS paper says about time."""

from collections.abc import Sequence
from itertools import product

from milbook.claims.evidence import Evidence
from milbook.claims.rules import (
    EXPONENT_MARGIN,
    MUCH_FASTER,
    Check,
    allowing_for_shortcuts,
    between,
    faster,
    on,
)
from milbook.groups import BINARY, IMAGES, MUSK, RIVALS
from milbook.measure.complexity import PREDICTED, exponent, selection
from milbook.views.table import number, significant

SLOW = ("DD-SVM", "MILES", "MILIS")


def _on_a_par_with_mild(e: Evidence, sets: Sequence[str]) -> list[Check]:
    return faster(e, "MILPIS", ["MILD"], sets, 1 / MUCH_FASTER, MUCH_FASTER)


def fastest(e: Evidence) -> list[Check]:
    """MILPIS is faster than three of the methods, and about as fast as the fourth."""
    return faster(e, "MILPIS", SLOW, BINARY) + _on_a_par_with_mild(e, BINARY)


def far_ahead_on_musk(e: Evidence) -> list[Check]:
    """MILPIS and MILD are both much faster than the other three."""
    return [c for row in ("MILPIS", "MILD") for c in faster(e, row, SLOW, MUSK, MUCH_FASTER)]


def on_images(e: Evidence) -> list[Check]:
    """What the text says of Figure 1."""
    return _on_a_par_with_mild(e, IMAGES) + faster(e, "MILPIS", ["MILES"], IMAGES, MUCH_FASTER)


def exponents(e: Evidence, methods: Sequence[str]) -> list[Check]:
    """An order of growth is an upper bound, so slower growth agrees with it."""
    checks = []
    for method, axis in product(methods, "mn"):
        found, stated = exponent(e.growth, method, axis), PREDICTED[method][axis]
        subject, figures = f"{method}'s exponent of {axis}", f"{number(found)} against {stated}"
        holds = found <= stated + EXPONENT_MARGIN
        checks.append(Check(subject, figures, "complexity#exponents", holds))
    return checks


def selects_fastest(e: Evidence) -> list[Check]:
    """As in the paper, the distances that MILES and MILIS need count as their selection."""
    checks, trials = [], e.times.apply(lambda trial: selection(trial.method, trial), axis=1)
    milliseconds = 1000 * trials.groupby([e.times.method, e.times.dataset]).median()
    for other, name in product(RIVALS, BINARY):
        ours, theirs = milliseconds["MILPIS", name], milliseconds[other, name]
        subject = f"{other} against MILPIS{on(name)}"
        figures = f"{significant(theirs)} ms against {significant(ours)} ms"
        check = Check(subject, figures, "complexity#selection-times", between(theirs / ours, 1))
        checks.append(check if other == "MILES" else allowing_for_shortcuts(check, other))
    return checks


def selection_saves(e: Evidence) -> list[Check]:
    """Selection accounts for over half of the extra time that another method takes."""
    checks = []
    ours, our_total = (e.seconds("MILPIS", "musk2", phase) for phase in ("select", "total"))
    for other in ("DD-SVM", "MILD"):
        theirs, total = (e.seconds(other, "musk2", phase) for phase in ("select", "total"))
        slower = between(total / our_total, 1)
        holds = between((theirs - ours) / (total - our_total), 1 / 2) if slower else None
        figures = "{} s of {} s, against {} s of {} s".format(
            *(number(seconds, ".2f") for seconds in (theirs, total, ours, our_total))
        )
        subject = f"{other}'s selection against MILPIS's{on('musk2')}"
        check = Check(subject, figures, "musk#musk-phases", holds)
        checks.append(allowing_for_shortcuts(check, other))
    return checks


def advantage_grows(e: Evidence) -> list[Check]:
    """Each other method's time, as a multiple of MILPIS's, is larger on MUSK2 than on MUSK1."""
    checks = []
    for other in RIVALS:
        small, large = (e.seconds(other, name) / e.seconds("MILPIS", name) for name in MUSK)
        subject = f"{other}'s time over MILPIS's, MUSK2 against MUSK1"
        figures = f"{significant(large)}× against {significant(small)}×"
        check = Check(subject, figures, "statistics#selector-times", between(large / small, 1))
        checks.append(allowing_for_shortcuts(check, other))
    return checks
