"""The claims in the text that we have of the ELM-MIL paper, in our words."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import stats

from mil.evaluation._statistics import LEVEL
from milbook import published
from milbook.claims.rules import (
    MUCH_FASTER,
    OTHER_DATA,
    OUR_PROGRAMS,
    QUOTED,
    Check,
    Claim,
    beats,
    decide,
    faster,
    matches,
    matters,
    on,
)
from milbook.fresh import ELM_CONTROL, Fresh
from milbook.groups import BASELINES, BINARY, IMAGES, MOLECULES, MUSK
from milbook.readings import CHOSEN
from milbook.results import Results
from milbook.views.table import number, title

UNSTATED = "Our copy of the paper lacks its formulas and grids, and states no way of tuning."
RIVALS = ("BP-MIP", "Diverse Density")
# Two deviations, each of ten runs, differ by more than this factor one time in twenty.
DEVIATION_FACTOR = 2.0


def _less_error(r: Results, rivals: Sequence[str]) -> list[Check]:
    checks = []
    for rival, name in product(rivals, MOLECULES):
        low, high = r.lead(rival, "ELM-MIL", name).interval()
        ours, theirs = (number(r.mean(row, name), ".4f") for row in ("ELM-MIL", rival))
        text = f"Error{on(name)}: {ours}; {rival} has {theirs}"
        checks.append(Check(text, low, decide(low > 0, high < 0)))
    return checks


def _selection_matters(r: Results) -> list[Check]:
    gain = Fresh(r).lead("ELM-MIL", ELM_CONTROL, *BINARY, new_bags=True)
    return [matters("Over a random instance", gain)]


def _deviations(r: Results) -> list[Check]:
    checks = []
    for name in BINARY:
        figure, runs = published.find("ELM-MIL", name), Fresh(r).accuracy("ELM-MIL", name)
        assert figure is not None
        ours = Fresh(r).deviation("ELM-MIL", name)
        high, low = ours * np.sqrt(runs.df / stats.chi2.ppf([LEVEL / 2, 1 - LEVEL / 2], runs.df))
        least, most = figure.deviation / DEVIATION_FACTOR, figure.deviation * DEVIATION_FACTOR
        holds = decide(least <= low and high <= most, high < least or low > most)
        checks.append(
            Check(f"{title(name)}: {number(ours)} against {figure.deviation}", ours, holds)
        )
    return checks


def _printed_wins(r: Results) -> list[Check]:
    row = CHOSEN["ELM-MIL"].row
    return [c for rival, name in published.wins("ELM-MIL") for c in beats(r, [row], [rival], name)]


def _best_speed_up(r: Results) -> list[Check]:
    return [max(faster(r, "ELM-MIL", RIVALS, BINARY, 100), key=lambda check: check.value)]


# fmt: off
CLAIMS = (
    Claim("Table 1", "Its accuracy on MUSK is as published.", "verdicts#fresh-elm",
          lambda r: matches(Fresh(r), ["ELM-MIL"], MUSK, "ELM-MIL"), UNSTATED, main=True,
          remark="Tuning on the test folds would reach the paper's figures, and may explain them."),
    Claim("Table 1", "Its accuracy on the animal images is as published.", "verdicts#fresh-elm",
          lambda r: matches(Fresh(r), ["ELM-MIL"], IMAGES, "ELM-MIL"), UNSTATED, main=True),
    Claim("Abstract", "It is at least several times faster than similar methods.",
          "elm_results#elm-times",
          lambda r: faster(r, "ELM-MIL", RIVALS, MUSK, MUCH_FASTER), OUR_PROGRAMS, main=True),
    Claim("Abstract, §2.2", "It selects the best instance of each bag. (Our test: a random one.)",
          "verdicts#fresh-controls", _selection_matters, UNSTATED, main=True),
    Claim("Table 1", "Its runs vary by the standard deviations in brackets.",
          "verdicts#fresh-elm", _deviations,
          "The paper does not say what they are taken over."),
    Claim("Table 1", "Older methods have the accuracy that it quotes.", "baselines#quoted-by-elm",
          lambda r: matches(r, BASELINES, BINARY, "ELM-MIL"), QUOTED),
    Claim("Table 1", "It outperforms the older methods wherever the table puts it ahead.",
          "baselines#elm-leads", _printed_wins, QUOTED),
    Claim("Abstract", "At best, it is hundreds of times faster.", "elm_results#elm-times",
          _best_speed_up, OUR_PROGRAMS),
    Claim("Abstract", "It does well in regression.", "regression#errors",
          "The text that we have gives no figure. Ours beats a constant."),
    Claim("Regression", "Its error is lower than BP-MIP's and Diverse Density's.",
          "regression#errors", lambda r: _less_error(r, RIVALS), OTHER_DATA),
    Claim("Regression", "It trains faster than those two.", "regression#regression-times",
          lambda r: faster(r, "ELM-MIL", RIVALS, MOLECULES, 1), OUR_PROGRAMS),
    Claim("Figures 1, 2; Tables 2–4", "The values for hidden nodes, time and regression.",
          "elm_results", "Our copy of the paper lacks them."),
    Claim("§1", "It does well on text categorisation.", "wider",
          "The text that we have names no such data set. We try three of our own choice."),
)
# fmt: on
