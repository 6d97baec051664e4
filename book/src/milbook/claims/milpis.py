"""The claims of the MILPIS paper, in our words: the main ones, and then the rest in its order."""

from collections.abc import Sequence
from itertools import product

from milbook import published, stats
from milbook.claims import milpis_times as times
from milbook.claims.evidence import COMPETITORS, PAIR_CONTROLS, Evidence, across_seeds, on_new_bags
from milbook.claims.rules import (
    MARGIN,
    MUCH_FASTER,
    NOISE_LOSS,
    OUR_PROGRAMS,
    OUR_VERSIONS,
    QUOTED,
    Check,
    Claim,
    Untestable,
    agrees,
    beats,
    comparable,
    decide,
    exceeds,
    faster,
    matches,
    matters,
    on,
    printed,
)
from milbook.groups import (
    BINARY,
    COREL,
    HARD_NOISE_SET,
    IMAGES,
    MUSK,
    NOISE_SET,
    RIVALS,
    UNSCALED,
    WITH_INTERCEPT,
)
from milbook.stats import Estimate
from milbook.variant_grids import BEST_MILPIS
from milbook.views.table import number

OLDER = ("Diverse Density", "EM-DD", "MI-SVM", "mi-SVM")
MORE_PAIRS, PAIR_SETS = ("MILPIS, 2 pairs", "MILPIS, 3 pairs"), ("musk1", "corel10")
GAIN = published.value("MILPIS", "musk", measure="gain from negative prototypes")
NOISE_LIMIT = published.value("MILPIS", NOISE_SET, measure="noise withstood")
NO_INSTANCE_LABELS = "The paper's data sets have no labels for instances."
_COMPETITORS_TABLE = "open_questions#rival-variants"


def _about_as_accurate(e: Evidence) -> list[Check]:
    return [
        comparable(
            f"{BEST_MILPIS}, minus {other}",
            across_seeds(e.new_seeds, BEST_MILPIS, *BINARY, *COREL, over=other),
            "verdicts#fresh-rivals",
        )
        for other in COMPETITORS
    ]


def _selection_matters(e: Evidence) -> list[Check]:
    return [
        matters(
            f"{BEST_MILPIS}, minus the same with a {control.rpartition(', ')[2]}",
            across_seeds(e.new_seeds, BEST_MILPIS, *BINARY, *COREL, over=control),
            "verdicts#fresh-controls",
        )
        for control in PAIR_CONTROLS
    ]


def _negative_prototypes(e: Evidence) -> list[Check]:
    gain = stats.on_rerun(e.scores, "MILPIS", *MUSK, over="MILPIS, positive prototypes")
    table = "musk#negative-prototypes"
    return [
        Check("There is a gain", printed(gain), table, exceeds(gain)),
        Check("It has about that size", printed(gain), table, agrees(gain, GAIN, GAIN / 2)),
    ]


def _ranges(e: Evidence) -> list[Check]:
    checks = []
    for name in BINARY:
        runs = stats.runs(e.scores, "MILPIS", name)
        theirs = published.find("MILPIS", name, measure="range over runs")
        assert theirs is not None
        figures = f"{number(runs.min())}–{number(runs.max())} against {theirs.low}–{theirs.high}"
        gap = max(abs(runs.min() - theirs.low), abs(runs.max() - theirs.high))
        # One run's score varies by about two standard deviations either way.
        holds = decide(gap <= MARGIN, gap > MARGIN + 2 * runs.std())
        checks.append(Check(f"MILPIS{on(name)}", figures, "open_questions#run-ranges", holds))
    return checks


def _best_on_images(e: Evidence) -> list[Check]:
    rest = ("DD-SVM", "MILD", WITH_INTERCEPT)
    rows, table = ("MILPIS", "MILES"), "images#image-leads"
    return [check for row in rows for check in beats(e.scores, row, rest, IMAGES, table)]


def _like_miles(e: Evidence, sets: Sequence[str]) -> list[Check]:
    lead = on_new_bags(e.runs, "MILPIS", *sets, over="MILES")
    return [comparable("MILPIS minus MILES, on average", lead, "statistics#comparable")]


def _well_above_on_corel(e: Evidence) -> list[Check]:
    checks = []
    for other in ("MILD", "DD-SVM"):
        rows = (other, f"{other}, one model a class")
        check, separate = beats(e.scores, "MILPIS", rows, COREL, "corel#corel-leads")
        reason = "It holds with one model for each class, a choice that the paper leaves open."
        checks.append(check.decided_by_us(reason) if separate.holds and not check.holds else check)
    return checks


def _nearly_perfect(e: Evidence, dataset: str, table: str) -> list[Check]:
    clean = e.noise[e.noise.noise == 0]
    found = {row: stats.on_rerun(clean, row, dataset) for row in ("MILPIS", *COMPETITORS)}
    return [
        Check(row, printed(accuracy, ".1f"), table, exceeds(accuracy, 100 - MARGIN))
        for row, accuracy in sorted(found.items(), key=lambda item: item[1].interval()[1])
    ]


def _hard_pair(e: Evidence) -> list[Check]:
    checks = _nearly_perfect(e, HARD_NOISE_SET, "noise#hard-pair")
    holds = decide(checks[0].holds is False, all(check.holds for check in checks))
    return [Check(f"The weakest, {checks[0].subject}", checks[0].figures, checks[0].table, holds)]


def _withstands(e: Evidence, *rows: str) -> list[Check]:
    clean, noisy = e.noise[e.noise.noise == 0], e.noise[e.noise.noise.between(1, NOISE_LIMIT)]
    checks = []
    for row in rows:
        loss = Estimate.of(stats.runs(clean, row, NOISE_SET) - stats.runs(noisy, row, NOISE_SET))
        low, high = loss.interval()
        holds = decide(high <= NOISE_LOSS, low > NOISE_LOSS)
        checks.append(Check(f"{row}'s mean loss", printed(loss, ".1f"), "noise#easy-pair", holds))
    return checks


def _under_noise(e: Evidence, better: Sequence[str], worse: Sequence[str]) -> list[Check]:
    noisy = e.noise[e.noise.noise > 0]
    return [c for row in better for c in beats(noisy, row, worse, [NOISE_SET], "noise#noise-leads")]


def _one_pair_suffices(e: Evidence) -> list[Check]:
    leads = {row: on_new_bags(e.runs, "MILPIS", *PAIR_SETS, over=row) for row in MORE_PAIRS}
    return [comparable(f"MILPIS minus {r}", x, "statistics#comparable") for r, x in leads.items()]


def _one_pair_is_best(e: Evidence) -> list[Check]:
    unscaled = [f"{UNSCALED}, {k} pairs" for k in (2, 3)]
    checks = beats(e.scores, UNSCALED, unscaled, ["corel10"], "pairs#pair-leads")
    for row, name in product(MORE_PAIRS, PAIR_SETS):
        checks += beats(e.scores, "MILPIS", [row], [name], "pairs#pair-leads")
    return checks


# fmt: off
CLAIMS: dict[str, Claim | Untestable] = {
    "accuracy": Claim(
        "Tables 2, 4", "Its accuracy on MUSK and the animal images is as published.",
        lambda e: matches(e.new_seeds, [BEST_MILPIS], BINARY, "MILPIS", "verdicts#fresh-milpis"),
        main=True),
    "corel-accuracy": Claim(
        "Table 5", "Its accuracy on COREL is as published.",
        lambda e: matches(e.scores, ["MILPIS"], COREL, "MILPIS", "corel#table-5"), main=True),
    "comparable": Claim(
        "Abstract", "Over all seven sets, it is about as accurate as any competing method.",
        _about_as_accurate, OUR_VERSIONS, main=True),
    "faster": Claim(
        "§4.1.2, §5", "It is faster than DD-SVM, MILES and MILIS, and on a par with MILD.",
        times.fastest, OUR_PROGRAMS, main=True),
    "closest-pair": Claim(
        "§4.1.1, §5", "Its choice of the closest pair is what makes it accurate.",
        _selection_matters, main=True),
    "robust": Claim(
        "Abstract, Figure 2", f"It is robust to label noise of up to {NOISE_LIMIT:.0f}%.",
        lambda e: _withstands(e, "MILPIS"), main=True),
    "negative-prototypes": Claim(
        "§3.2", f"Negative prototypes add {GAIN} points on MUSK.", _negative_prototypes),
    "small-clusters": Untestable(
        "§3.2", "The closest pair keeps small clusters of target concepts.",
        "closest_pair", NO_INSTANCE_LABELS),
    "complexity": Claim(
        "Table 1", "Its selection is linear in the number of bags, and quadratic in their size.",
        lambda e: times.exponents(e, ["MILPIS"]), OUR_PROGRAMS),
    "others-complexity": Claim(
        "Table 1", "The competing methods' selection grows no faster than stated.",
        lambda e: times.exponents(e, RIVALS), OUR_PROGRAMS),
    "mild-fastest": Claim(  # the paper checks this by each method's whole time, and so do we
        "§3.3", "Of the competing methods, MILD is the most efficient.",
        lambda e: faster(e, "MILD", times.SLOW, BINARY), OUR_PROGRAMS),
    "selects-fastest": Claim(
        "§3.3", "It selects faster than every competing method.",
        times.selects_fastest, f"{OUR_PROGRAMS} As in the paper, only MILES's distances count."),
    "default-accuracy": Claim(
        "Tables 2, 4", "Its accuracy is as published in the library's default variant, too.",
        lambda e: matches(e.scores, ["MILPIS"], MUSK, "MILPIS", "musk#table-2")
        + matches(e.scores, ["MILPIS"], IMAGES, "MILPIS", "images#table-4")),
    "others-on-musk": Claim(
        "Table 2", "The competing methods' accuracy on MUSK is as published.",
        lambda e: matches(e.scores, COMPETITORS, MUSK, "MILPIS", _COMPETITORS_TABLE), OUR_VERSIONS),
    "older-on-musk": Claim(
        "Table 2", "The older methods, APR apart, have the accuracy that it quotes.",
        lambda e: matches(e.scores, OLDER, MUSK, "MILPIS", "musk#table-2"), QUOTED),
    "ranges": Claim("§4.1.1, §4.2.1", "Its ten runs span the stated ranges.", _ranges),
    "best-on-musk": Claim(
        "§4.1.1", "It outperforms all four competing methods on each MUSK set.",
        lambda e: [check for name in MUSK
                   for check in beats(e.scores, "MILPIS", COMPETITORS, [name], "musk#musk-leads")],
        OUR_VERSIONS),
    "beats-older": Claim(
        "§4.1.1", "It outperforms the older methods on MUSK, APR apart.",
        lambda e: beats(e.scores, "MILPIS", OLDER, MUSK, "musk#musk-leads"), QUOTED),
    "apr": Untestable(
        "§4.1.1", "APR is the most accurate on MUSK.",
        "baselines", "The paper itself says that APR's figures were tuned on the test bags."),
    "minutes": Untestable(
        "Table 3", "The times in minutes.", "musk", "They belong to another program and machine."),
    "faster-than-mild": Claim(
        "§4.1.2", "It is slightly faster than MILD on MUSK.",
        lambda e: faster(e, "MILPIS", ["MILD"], MUSK, 1, MUCH_FASTER), OUR_PROGRAMS),
    "much-faster": Claim(
        "§4.1.2", "It and MILD are much faster than the rest on MUSK.",
        times.far_ahead_on_musk, OUR_PROGRAMS),
    "speed-from-selection": Claim(
        "§4.1.2, §5", "Its speed comes mainly from its selection step.", times.selection_saves,
        f"{OUR_PROGRAMS} MILES and MILIS select while they classify, so they are left out."),
    "speed-on-musk2": Claim(
        "§4.1.2", "Its advantage in time is larger on MUSK2.", times.advantage_grows, OUR_PROGRAMS),
    "others-on-images": Claim(
        "Table 4", "The competing methods' accuracy on the animal images is as published.",
        lambda e: matches(e.scores, COMPETITORS, IMAGES, "MILPIS", _COMPETITORS_TABLE),
        OUR_VERSIONS),
    "like-miles-on-images": Claim(
        "§4.2.1", "It is comparable to MILES on the animal images.",
        lambda e: _like_miles(e, IMAGES), OUR_VERSIONS),
    "best-on-images": Claim(
        "§4.2.1", "It and MILES outperform the rest on the animal images.",
        _best_on_images, OUR_VERSIONS),
    "image-times": Claim(
        "Figure 1", "It is about as fast as MILD, and much faster than MILES.",
        times.on_images, OUR_PROGRAMS),
    "slower-than-miles": Untestable(
        "§4.2.2", "DD-SVM and MILIS are far slower even than MILES.", "images",
        "Our DD-SVM caps its searches and our MILIS caches its distances, which removes the very "
        "work that the paper times."),
    "others-on-corel": Claim(
        "Table 5", "The competing methods' accuracy on COREL is as published.",
        lambda e: matches(e.scores, COMPETITORS, COREL, "MILPIS", _COMPETITORS_TABLE),
        OUR_VERSIONS),
    "like-miles-on-corel": Claim(
        "§4.3.1", "On COREL it is comparable to MILES.",
        lambda e: _like_miles(e, COREL), OUR_VERSIONS),
    "above-milis-on-corel": Claim(
        "§4.3.1", "On COREL it is slightly above MILIS.",
        lambda e: beats(e.scores, "MILPIS", [WITH_INTERCEPT], COREL, "corel#corel-leads"),
        OUR_VERSIONS),
    "above-rest-on-corel": Claim(
        "§4.3.1", "On COREL it is clearly above MILD and DD-SVM.",
        _well_above_on_corel, OUR_VERSIONS),
    "nearly-perfect": Claim(
        "Figure 2", "Without noise, all five methods are nearly perfect.",
        lambda e: _nearly_perfect(e, NOISE_SET, "noise#easy-pair")),
    "hard-pair": Claim(
        "Footnote 2", "On Buildings and Horses, not all five are nearly perfect.", _hard_pair),
    "others-robust": Claim(
        "Figure 2", f"MILD and MILES are robust to noise of up to {NOISE_LIMIT:.0f}% too.",
        lambda e: _withstands(e, "MILD", "MILES"), OUR_VERSIONS),
    "best-under-noise": Claim(
        "Figure 2", "Under noise, it and MILD outperform the rest.",
        lambda e: _under_noise(e, ["MILPIS", "MILD"], ["DD-SVM", "MILES", WITH_INTERCEPT]),
        OUR_VERSIONS),
    "above-mild-under-noise": Claim(
        "Figure 2", "Under noise, it slightly outperforms MILD.",
        lambda e: _under_noise(e, ["MILPIS"], ["MILD"]), OUR_VERSIONS),
    "milis-suffers": Claim(
        "Figure 2", "MILIS suffers more than it, MILD and MILES.",
        lambda e: _under_noise(e, ["MILPIS", "MILD", "MILES"], [WITH_INTERCEPT]), OUR_VERSIONS),
    "dd-svm-suffers": Claim(
        "Figure 2", "DD-SVM suffers most.",
        lambda e: _under_noise(e, ["MILPIS", *COMPETITORS[1:]], ["DD-SVM"]), OUR_VERSIONS),
    "ignores-labels": Claim(
        "§4.3.2", "It is less sensitive to noise because its selection ignores the labels.",
        lambda e: _under_noise(e, ["MILPIS"], ["MILD"]),
        "Our control is MILD, which differs mainly in selecting by label."),
    "one-pair-suffices": Claim("§4.4", "One pair per bag is sufficient.", _one_pair_suffices),
    "one-pair-best": Claim(
        "Figure 3", "Accuracy declines a little with more pairs per bag.", _one_pair_is_best),
    "irrelevant-instances": Untestable(
        "§4.4", "Further pairs bring in irrelevant instances.", "pairs", NO_INSTANCE_LABELS),
    "pairs-take-longer": Claim(
        "§4.4", "More pairs take longer.",
        lambda e: faster(e, "MILPIS", MORE_PAIRS, ["musk1"], table="pairs#pair-times"),
        OUR_PROGRAMS),
}
# fmt: on
