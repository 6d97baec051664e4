"""The claims in the text that we have of the ELM-MIL paper, in our words."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import chi2

from milbook import published, stats
from milbook.claims.evidence import Evidence, across_seeds
from milbook.claims.rules import (
    MUCH_FASTER,
    OUR_PROGRAMS,
    QUOTED,
    Check,
    Claim,
    Untestable,
    beats,
    decide,
    faster,
    kinder,
    matches,
    matters,
    on,
)
from milbook.groups import BASELINES, BINARY, IMAGES, MUSK
from milbook.variant_grids import BEST_ELM, ELM_CONTROL
from milbook.views.table import number

UNSTATED = "Our copy of the paper lacks its formulas and grids, and states no way of tuning."
# Two standard deviations, each of ten runs, differ by more than this factor one time in twenty.
DEVIATION_FACTOR = 2.0
# APR's published figures were tuned on the test bags, so our nested run cannot check them.
_QUOTED = [method for method in BASELINES if method != "APR"]


def _accuracy(e: Evidence, sets: Sequence[str]) -> list[Check]:
    return kinder(
        matches(e.new_seeds, [BEST_ELM], sets, "ELM-MIL", "verdicts#fresh-elm"),
        matches(e.scores, ["ELM-MIL"], sets, "ELM-MIL", "elm_results#table-1"),
    )


def _faster(e: Evidence) -> list[Check]:
    similar = ("BP-MIP", "Diverse Density")
    return faster(e, "ELM-MIL", similar, MUSK, MUCH_FASTER, table="elm_results#elm-times")


def _selection_matters(e: Evidence) -> list[Check]:
    gain = across_seeds(e.new_seeds, BEST_ELM, *BINARY, over=ELM_CONTROL)
    subject = f"{BEST_ELM}, minus the same with a random instance"
    return [matters(subject, gain, "verdicts#fresh-controls")]


def _deviations(e: Evidence) -> list[Check]:
    checks = []
    for name in BINARY:
        figure, runs = published.find("ELM-MIL", name), stats.runs(e.new_seeds, BEST_ELM, name)
        assert figure is not None
        df, tails = len(runs) - 1, [stats.LEVEL / 2, 1 - stats.LEVEL / 2]
        high, low = runs.std() * np.sqrt(df / chi2.ppf(tails, df))
        least, most = figure.deviation / DEVIATION_FACTOR, figure.deviation * DEVIATION_FACTOR
        holds = decide(least <= low and high <= most, high < least or low > most)
        figures = f"{number(runs.std())} against {figure.deviation}"
        checks.append(Check(BEST_ELM + on(name), figures, "verdicts#fresh-deviations", holds))
    return checks


def _printed_wins(e: Evidence, row: str) -> list[Check]:
    return [
        check
        for other, name in published.wins("ELM-MIL")
        for check in beats(e.scores, row, [other], [name], "baselines#elm-leads")
    ]


# fmt: off
CLAIMS: dict[str, Claim | Untestable] = {
    "musk-accuracy": Claim(
        "Table 1", "Its accuracy on MUSK is as published.", lambda e: _accuracy(e, MUSK),
        f"{UNSTATED} Our own grid of hidden nodes decides a part of the gap, and tuning on the "
        "test folds may explain it.", main=True),
    "image-accuracy": Claim(
        "Table 1", "Its accuracy on the animal images is as published.",
        lambda e: _accuracy(e, IMAGES), UNSTATED, main=True),
    "faster": Claim(
        "Abstract", "It is at least several times faster than similar methods.",
        _faster, OUR_PROGRAMS, main=True),
    "best-instance": Claim(
        "Abstract, §2.2", "It selects the most qualified instance of each bag.",
        _selection_matters, UNSTATED, main=True),
    "deviations": Claim(
        "Table 1", "Its runs vary by the standard deviations in brackets.",
        _deviations, "The paper does not say what they are taken over."),
    "older": Claim(
        "Table 1", "The older methods, APR apart, have the accuracy that it quotes.",
        lambda e: matches(e.scores, _QUOTED, BINARY, "ELM-MIL", "elm_results#table-1"), QUOTED),
    "wins": Claim(
        "Table 1", "It outperforms the older methods wherever the table puts it ahead.",
        lambda e: kinder(_printed_wins(e, BEST_ELM), _printed_wins(e, "ELM-MIL")), QUOTED),
    "hundreds-of-times": Untestable(
        "Abstract", "At best, it is hundreds of times faster.", "elm_results",
        "We cap the work of both competing methods, which sets a ceiling on their times."),
    "regression": Untestable(
        "Abstract", "It does well in regression.", "regression",
        "The text that we have gives no figure."),
    "regression-error": Untestable(
        "Table 4", "In regression, it has a lower error than BP-MIP and Diverse Density.",
        "regression",
        "We know the claim only from a summary, and ran one variant on partly different data."),
    "regression-time": Untestable(
        "Table 4", "In regression, it trains faster than those two.", "regression",
        "This claim, too, is known only from a summary, and our data are partly different."),
    "unseen": Untestable(
        "Figures 1, 2; Tables 2, 3", "The values for hidden nodes and for time.", "elm_results",
        "Our copy of the paper lacks them."),
    "text": Untestable(
        "§1", "It does well on text categorisation.", "wider",
        "The text that we have names no such data set. We try three of our own choice."),
}
# fmt: on
