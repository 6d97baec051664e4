"""Statistics against numbers from outside, and the rules that turn results into verdicts."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mil._paths import source_root
from mil.evaluation._runner import Run
from mil.evaluation._statistics import Estimate
from milbook import catalogue, published, readings
from milbook.claims import ledger, rules
from milbook.claims.rules import Check, Claim
from milbook.groups import BINARY, COREL, IMAGES, MUSK
from milbook.measure import replay
from milbook.results import Results
from milbook.views.table import number

CLAIMS = [claim for claims in ledger.CLAIMS.values() for claim in claims]


@pytest.fixture(scope="module")
def results():
    chosen = catalogue.select(ledger.EXPERIMENTS)
    return Results([(chosen, Run("none").get(chosen))], {n: replay(n) for n in ledger.MEASUREMENTS})


def verdict(results, text):
    (claim,) = (claim for claim in CLAIMS if claim.text.startswith(text))
    return claim.outcome(results).verdict


@pytest.mark.parametrize(
    ("holds", "caveat", "expected"),
    [
        ([True, True], "", "reproduced"),
        ([True, None], "", "inconclusive"),
        ([True, False, False], "", "partly"),
        ([None, False], "", "not reproduced"),
        ([True, False], "Our programs.", "not comparable"),
        ([], "", "not testable"),
    ],
)
def test_verdicts_follow_the_stated_rule(holds, caveat, expected):
    claim = Claim("", "", "", lambda results: [Check("x", 1.0, h) for h in holds], caveat)
    assert claim.outcome(None).verdict == expected


def test_a_tie_or_a_ratio_within_timing_noise_is_inconclusive():
    leads = [rules.positive("", Estimate(mean, 0.3, 9)).holds for mean in (0.04, 1, -1)]
    assert leads == [None, True, False]
    assert [rules.ratio("", value, 1).holds for value in (0.9, 1.2, 2, 0.5)] == [
        None,
        None,
        True,
        False,
    ]
    assert [rules.within("", gap, 1).holds for gap in (-2.9, 3.6, 4.1)] == [True, None, False]


def test_every_testable_claim_is_tested(results):
    for claim in CLAIMS:
        assert (claim.outcome(results).verdict == "not testable") == isinstance(claim.checks, str)


def test_other_results_give_other_verdicts(results):
    claims = ("Its accuracy on COREL", "Over all seven sets", "Its choice of the closest")
    assert [verdict(results, text) for text in claims] == ["reproduced"] * 2 + ["inconclusive"]
    changed = copy.deepcopy(results)
    for name in BINARY + COREL:
        for fold in changed.folds("MILPIS", name):
            fold["score"] -= 10
    found = [verdict(changed, text) for text in claims]
    assert found == ["not reproduced", "not comparable", "not reproduced"]


def test_the_reading_called_nearest_is_the_nearest(results):
    nearest = readings.NEAREST_ELM[readings.ON_TEST_FOLDS]
    assert rules.nearest_reading(results, "ELM-MIL") == nearest.row


def test_claims_import_no_plotting_module():
    code = "import sys, milbook.claims.ledger; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_printed_wins_are_those_of_the_papers_tables():
    wins = published.wins("ELM-MIL")
    assert len(wins) == 12
    assert [name for rival, name in wins if rival == "Diverse Density"] == ["musk2"]
    # Of 28 comparisons, MILPIS trails in four and is level in one.
    assert len(published.wins("MILPIS")) == 23


@pytest.mark.parametrize("method", ["MILPIS", "C4.5"])  # the tree's scores are full of ties
def test_auc_is_scikit_learns(method, results):
    areas = [roc_auc_score(f["truth"], f["decision"]) for f in results.folds(method, "musk1")]
    assert results.auc(method, "musk1") == pytest.approx(100 * np.mean(areas))


def test_the_readmes_figures_are_the_books(results):
    readme = " ".join((source_root() / "README.md").read_text("utf-8").split())
    elm = rules.nearest_reading(results, "ELM-MIL")
    gaps = " and ".join(number(-results.gap(elm, name)) for name in MUSK)
    lead = results.gain("MILPIS", "MILPIS, random pair", *BINARY, *COREL)
    assert f"within {gaps} points" in readme
    assert f"only {number(lead)} points" in readme


def test_published_figures_give_the_papers_own_averages():
    for sets, average in ((MUSK, 87.7), (IMAGES, 77.7), (COREL, 75.9)):
        ours = np.mean([published.value("MILPIS", name) for name in sets])
        assert ours == pytest.approx(average, abs=0.051)
