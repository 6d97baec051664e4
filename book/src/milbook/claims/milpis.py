"""The claims of the MILPIS paper, in our words: the main ones, and then the rest in its order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from mil.evaluation._statistics import Estimate
from milbook import fresh, published
from milbook.claims.rules import (
    EXPONENT_MARGIN,
    MUCH_FASTER,
    NOISE_LOSS,
    OUR_PROGRAMS,
    OUR_RIVALS,
    QUOTED,
    Check,
    Claim,
    beats,
    comparable,
    decide,
    faster,
    matches,
    matters,
    nearest,
    nearest_reading,
    on,
    positive,
    ratio,
    within,
)
from milbook.fresh import Fresh
from milbook.groups import (
    BASELINES,
    BINARY,
    COREL,
    HARD_NOISE_SET,
    IMAGES,
    MUSK,
    NOISE_SET,
    RIVALS,
    SELECTORS,
    WITH_INTERCEPT,
)
from milbook.measure.complexity import PREDICTED
from milbook.readings import RIVAL_READINGS
from milbook.results import NOISE_LIMIT, Results
from milbook.views.table import number, title

# MILIS is judged in both of its readings.
ALL_RIVALS = (*RIVALS, WITH_INTERCEPT)
BOTH_MILIS = ("MILIS", WITH_INTERCEPT)
SLOW = ("DD-SVM", "MILES", "MILIS")
# On COREL, these are the readings of DD-SVM and MILD that come nearest to the paper.
SEPARATE = ("DD-SVM, one model a class", "MILD, one model a class")
OLDER = ("Diverse Density", "EM-DD", "MI-SVM", "mi-SVM")
ONE_PAIR, *MORE_PAIRS = (f"MILPIS, K = {k}" for k in (1, 2, 3))
PAIR_SETS = ("musk1", "corel10")
GAIN = published.value("MILPIS", "musk", measure="gain from negative prototypes")


def _selection_matters(r: Results) -> list[Check]:
    return [
        matters(
            f"Over the {control.removeprefix('MILPIS, ')}",
            Fresh(r).lead("MILPIS", control, *BINARY, *COREL, new_bags=True),
        )
        for control in fresh.PAIR_CONTROLS
    ]


def _rivals_match(r: Results, sets: Sequence[str]) -> list[Check]:
    return matches(r, [nearest(r, rows, sets) for rows in RIVAL_READINGS.values()], sets)


def _ranges(r: Results) -> list[Check]:
    checks = []
    for name in BINARY:
        runs = r.runs(nearest_reading(r, "MILPIS"), name)
        theirs = published.find("MILPIS", name, measure="range over runs")
        assert theirs is not None
        low, high = (runs.min(), runs.max()) if len(runs) else (np.nan, np.nan)
        text = f"{title(name)}: {number(low)}–{number(high)} against {theirs.low}–{theirs.high}"
        gap = max(abs(low - theirs.low), abs(high - theirs.high))
        # One run's score varies by about two deviations either way.
        checks.append(within(text, gap, 2 * r.deviation(nearest_reading(r, "MILPIS"), name)))
    return checks


def _negative_prototypes(r: Results) -> list[Check]:
    gain = r.lead("MILPIS", "MILPIS, positive prototypes", *MUSK)
    size = f"Its size: {number(gain.mean)} against {GAIN}"
    return [positive("A gain", gain), within(size, gain.mean - GAIN, gain.half_width(), GAIN / 2)]


def _exponents(r: Results, methods: Sequence[str]) -> list[Check]:
    checks = []
    for method in methods:
        for axis, power in PREDICTED[method].items():
            found = r.exponent(method, axis)
            text = f"{method}'s exponent of {axis}: {number(found)} against at most {power}"
            checks.append(Check(text, found, found <= power + EXPONENT_MARGIN))
    return checks


def _selects_fastest(r: Results, row: str, rivals: Sequence[str]) -> list[Check]:
    return [
        ratio(
            f"The fastest other method's selection time, divided by {row}'s{on(name)}",
            min(r.selection_seconds(rival, name) for rival in rivals)
            / r.selection_seconds(row, name),
            1,
        )
        for name in BINARY
    ]


def _lead_grows(r: Results) -> list[Check]:
    checks = []
    for rival in RIVALS:
        small, large = (r.seconds(rival, name) / r.seconds("MILPIS", name) for name in MUSK)
        checks.append(ratio(f"Growth of the lead over {rival}", large / small, 1))
    return checks


def _withstands(r: Results, *rows: str) -> list[Check]:
    checks = []
    for row in rows:
        loss = r.mean_noise_loss(row)
        low, high = loss.interval()
        text = f"{row}'s mean loss: {number(loss.mean)} ±{number(loss.half_width())}"
        checks.append(Check(text, loss.mean, decide(high <= NOISE_LOSS, low > NOISE_LOSS)))
    return checks


def _under_noise(r: Results, better: Sequence[str], worse: Sequence[str]) -> list[Check]:
    return [
        positive(f"{a} over {b}", Estimate.of(r.noisy_runs(a) - r.noisy_runs(b)))
        for a, b in product(better, worse)
    ]


def _perfect(r: Results, row: str, dataset: str) -> Check:
    mean, half_width = r.mean(f"{row}, 0%", dataset), r.half_width(f"{row}, 0%", dataset)
    return within(f"{row}: {number(mean)}%", 100 - mean, half_width)


def _hard_pair(r: Results) -> list[Check]:
    weakest = max((_perfect(r, row, HARD_NOISE_SET) for row in SELECTORS), key=lambda c: c.value)
    holds = None if weakest.holds is None else not weakest.holds
    return [Check(f"The weakest is {weakest.text}", weakest.value, holds)]


def _one_pair(r: Results) -> list[Check]:
    return [
        matters(f"Over {row}", r.lead(ONE_PAIR, row, *PAIR_SETS, new_bags=True))
        for row in MORE_PAIRS
    ]


def _selection_saves(r: Results) -> list[Check]:
    checks = []
    for rival in ("DD-SVM", "MILIS"):
        extra = {
            phase: r.seconds(rival, *BINARY, phase=phase)
            - r.seconds("MILPIS", *BINARY, phase=phase)
            for phase in ("select", "total")
        }
        share = extra["select"] / max(extra["total"], 1e-9)
        text = f"Selection's share of the time saved over {rival}: {number(100 * share, '.0f')}%"
        checks.append(replace(ratio("", 2 * share, 1), text=text))  # it must be over a half
    return checks


def _labels_harm(r: Results) -> list[Check]:
    lead = Estimate.of(r.noisy_runs("MILPIS") - r.noisy_runs("MILD"))
    return [matters("Under noise, over MILD", lead)]


def _pairs_cost(r: Results) -> list[Check]:
    seconds = [r.seconds(f"MILPIS, K = {k}", "musk1") for k in (1, 2, 3)]
    return [
        ratio(f"Time with {k + 1} pairs over {k}{on('musk1')}", more / fewer, 1)
        for k, (fewer, more) in enumerate(pairwise(seconds), 1)
    ]


# fmt: off
CLAIMS = (
    Claim("Tables 2, 4", "Its accuracy on MUSK and the animal images is as published.",
          "verdicts#fresh-milpis", lambda r: matches(Fresh(r), ["MILPIS"], BINARY, "MILPIS"),
          main=True),
    Claim("Abstract", "Over all seven sets, it is about as accurate as any rival.",
          "verdicts#fresh-rivals",
          lambda r: comparable(Fresh(r), "MILPIS", fresh.RIVALS, *BINARY, *COREL), OUR_RIVALS,
          main=True),
    Claim("§4.1.2, §5", "It is faster than DD-SVM, MILES and MILIS, and on a par with MILD.",
          "statistics#selector-times",
          lambda r: faster(r, "MILPIS", SLOW, BINARY, 1)
          + faster(r, "MILPIS", ["MILD"], BINARY, 1 / MUCH_FASTER, MUCH_FASTER),
          OUR_PROGRAMS, main=True),
    Claim("§4.1.1, §5", "Its choice of the closest pair is what makes it accurate.",
          "verdicts#fresh-controls", _selection_matters, main=True),
    Claim("§3.2", f"Negative prototypes add {GAIN} points on MUSK.",
          "musk#negative-prototypes", _negative_prototypes),
    Claim("§3.2", "The closest pair keeps small clusters of target concepts.", "closest_pair",
          "The paper's sets have no labels for instances."),
    Claim("Table 1", "Its selection is linear in the number of bags, and quadratic in their size.",
          "complexity#exponents", lambda r: _exponents(r, ["MILPIS"]), OUR_PROGRAMS),
    Claim("Table 1", "The rivals' selection grows no faster than stated.",
          "complexity#exponents", lambda r: _exponents(r, RIVALS), OUR_PROGRAMS),
    Claim("§3.3", "Of the rivals, MILD selects fastest. For MILES, only its distances count.",
          "complexity#selection-times", lambda r: _selects_fastest(r, "MILD", SLOW), OUR_PROGRAMS),
    Claim("§3.3", "It selects faster than every rival. For MILES, only its distances count.",
          "complexity#selection-times",
          lambda r: _selects_fastest(r, "MILPIS", RIVALS), OUR_PROGRAMS),
    Claim("Table 2", "The rivals' accuracy on MUSK is as published.",
          "open_questions#rival-readings", lambda r: _rivals_match(r, MUSK), OUR_RIVALS),
    Claim("Table 2", "Older methods have the accuracy that it quotes.",
          "baselines#quoted-by-milpis", lambda r: matches(r, BASELINES, MUSK, "MILPIS"), QUOTED),
    Claim("§4.1.1, §4.2.1", "Its ten runs span the stated ranges.",
          "open_questions#run-ranges", _ranges),
    Claim("§4.1.1", "It outperforms all four rivals on each MUSK set.", "musk#musk-leads",
          lambda r: [c for name in MUSK for c in beats(r, ["MILPIS"], ALL_RIVALS, name)],
          OUR_RIVALS),
    Claim("§4.1.1", "It outperforms the older methods on MUSK, APR apart.",
          "baselines#leads-over-older", lambda r: beats(r, ["MILPIS"], OLDER, *MUSK), QUOTED),
    Claim("§4.1.1", "APR is the most accurate on MUSK.", "baselines",
          "The paper itself says that APR's figures were tuned on the test bags."),
    Claim("Table 3", "The times in minutes.", "musk#musk-times",
          "They belong to another program and machine."),
    Claim("§4.1.2", "It is slightly faster than MILD on MUSK.", "statistics#selector-times",
          lambda r: faster(r, "MILPIS", ["MILD"], MUSK, 1, MUCH_FASTER), OUR_PROGRAMS),
    Claim("§4.1.2", "It and MILD are much faster than the rest on MUSK.", "musk#musk-times",
          lambda r: [c for a in ("MILPIS", "MILD") for c in faster(r, a, SLOW, MUSK, MUCH_FASTER)],
          OUR_PROGRAMS),
    Claim("§4.1.2, §5", "Its speed comes from its selection step.", "complexity#selection-times",
          _selection_saves, f"{OUR_PROGRAMS} MILES selects and classifies in one step."),
    Claim("§4.1.2", "Its lead in time is larger on MUSK2.", "statistics#selector-times",
          _lead_grows, OUR_PROGRAMS),
    Claim("Table 4", "The rivals' accuracy on the animal images is as published.",
          "open_questions#rival-readings", lambda r: _rivals_match(r, IMAGES), OUR_RIVALS),
    Claim("§4.2.1", "It is comparable to MILES on the animal images.", "statistics#comparable",
          lambda r: comparable(r, "MILPIS", ["MILES"], *IMAGES), OUR_RIVALS),
    Claim("§4.2.1", "It and MILES outperform the rest on the animal images.", "images#image-leads",
          lambda r: beats(r, ("MILPIS", "MILES"), ("DD-SVM", "MILD", *BOTH_MILIS), *IMAGES),
          OUR_RIVALS),
    Claim("Figure 1", "It is about as fast as MILD, and much faster than MILES.",
          "statistics#selector-times",
          lambda r: faster(r, "MILPIS", ["MILD"], IMAGES, 1 / MUCH_FASTER, MUCH_FASTER)
          + faster(r, "MILPIS", ["MILES"], IMAGES, MUCH_FASTER), OUR_PROGRAMS),
    Claim("§4.2.2", "DD-SVM and MILIS are far slower even than MILES.", "images#image-times",
          lambda r: faster(r, "MILES", ("DD-SVM", "MILIS"), IMAGES, MUCH_FASTER), OUR_PROGRAMS),
    Claim("Table 5", "Its accuracy on COREL is as published.", "corel#corel-accuracy",
          lambda r: matches(r, ["MILPIS"], COREL, "MILPIS")),
    Claim("Table 5", "The rivals' accuracy on COREL is as published.",
          "open_questions#rival-readings", lambda r: _rivals_match(r, COREL), OUR_RIVALS),
    Claim("§4.3.1", "On COREL it is comparable to MILES.", "statistics#comparable",
          lambda r: comparable(r, "MILPIS", ["MILES"], *COREL), OUR_RIVALS),
    Claim("§4.3.1", "On COREL it is slightly above MILIS, and well above MILD and DD-SVM.",
          "corel#corel-leads",
          lambda r: beats(r, ["MILPIS"], ("DD-SVM", "MILD", *SEPARATE, *BOTH_MILIS), *COREL),
          OUR_RIVALS),
    Claim("Figure 2", "Without noise, all five are nearly perfect.", "noise#easy-pair",
          lambda r: [_perfect(r, row, NOISE_SET) for row in SELECTORS]),
    Claim("Footnote 2", "On Buildings and Horses, not all five are nearly perfect.",
          "noise#hard-pair", _hard_pair),
    Claim("Abstract, Figure 2", f"It is robust to label noise up to {NOISE_LIMIT:.0f}%.",
          "noise#easy-pair", lambda r: _withstands(r, "MILPIS")),
    Claim("Figure 2", "MILD and MILES are robust up to that level too.", "noise#easy-pair",
          lambda r: _withstands(r, "MILD", "MILES"), OUR_RIVALS),
    Claim("Figure 2", "Under noise, it and MILD outperform the rest.", "noise#noise-leads",
          lambda r: _under_noise(r, ("MILPIS", "MILD"), SLOW), OUR_RIVALS),
    Claim("Figure 2", "Under noise, it outperforms MILD.", "noise#noise-leads",
          lambda r: _under_noise(r, ["MILPIS"], ["MILD"]), OUR_RIVALS),
    Claim("Figure 2", "MILIS suffers more than it, MILD and MILES.", "noise#noise-leads",
          lambda r: _under_noise(r, ("MILPIS", "MILD", "MILES"), ["MILIS"]), OUR_RIVALS),
    Claim("Figure 2", "DD-SVM suffers most.", "noise#noise-leads",
          lambda r: _under_noise(r, ("MILPIS", "MILES", "MILD", "MILIS"), ["DD-SVM"]), OUR_RIVALS),
    Claim("§4.3.2", "It is robust because its selection ignores the labels.", "noise#noise-leads",
          _labels_harm, "Our control is MILD, which differs mainly in selecting by label."),
    Claim("§4.4", "One pair per bag is sufficient.", "pairs#pair-margins",
          lambda r: comparable(r, ONE_PAIR, MORE_PAIRS, *PAIR_SETS)),
    Claim("Figure 3", "One pair per bag is the most accurate.", "pairs#pair-margins", _one_pair,
          remark="This rules out a gain that matters, and not one of a few tenths of a point."),
    Claim("§4.4", "Further pairs bring in irrelevant instances.", "pairs",
          "The paper's sets have no labels for instances."),
    Claim("§4.4", "More pairs take longer.", "pairs#pair-times", _pairs_cost, OUR_PROGRAMS),
)
# fmt: on
