"""Statistics against numbers from outside, and the rules that turn results into verdicts."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mil._paths import source_root
from mil.evaluation._runner import Run
from mil.evaluation._statistics import Estimate
from milbook import catalogue, fresh, published, readings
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


@pytest.mark.parametrize(
    ("holds", "caveat", "expected"),
    [
        ([True, True], "", "reproduced"),
        ([True, None], "", "inconclusive"),
        ([True, False, False], "", "partly"),
        ([None, False], "", "not reproduced"),
        ([True, False], "Our programs.", "partly"),
        ([True], "Our programs.", "reproduced"),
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
    assert [rules.within("", gap, 1).holds for gap in (-1.9, 2.1, 3.9, -4.1)] == [
        True,
        None,
        None,
        False,
    ]
    gains = [rules.matters("", Estimate(mean, 1, 99)).holds for mean in (1.2, 1.5, 4.5, 4.8)]
    assert gains == [False, None, None, True]


@pytest.mark.parametrize(
    ("lead", "holds"), [(-1.2, True), (-1.5, None), (-4.5, None), (-4.8, False)]
)
def test_comparable_needs_evidence_either_way(lead, holds):
    results = SimpleNamespace(lead=lambda *_, **__: Estimate(lead, 1, 99))
    assert rules.comparable(results, "A", ["B"])[0].holds is holds


def test_every_testable_claim_is_tested(results):
    for claim in CLAIMS:
        assert (claim.outcome(results).verdict == "not testable") == isinstance(claim.checks, str)


def falsified(results, change, *rows):
    """The results, with `change` applied to each fold of the rows that start so."""
    run = Run()
    for evaluation in results.evaluations.values():
        folds = results.folds(evaluation.row, evaluation.dataset)
        folds = list(map(change, folds)) if evaluation.row.startswith(rows) else folds
        run.folds[evaluation.key + evaluation.row] = folds
    run.of = lambda evaluation: run.folds[evaluation.key + evaluation.row]
    return Results([(list(results.evaluations.values()), run)], results.measurements)


def predicting(fold, predicted):
    return fold | {"predicted": predicted, "score": 100 * np.mean(predicted == fold["truth"])}


def constant(fold):
    return predicting(fold, np.zeros(len(fold["truth"]), int))


def shuffled(fold):
    return predicting(fold, np.random.default_rng(fold["test"]).permutation(fold["predicted"]))


def main_verdicts(results, paper):
    return [claim.outcome(results).verdict for claim in ledger.CLAIMS[paper] if claim.main]


@pytest.mark.parametrize("change", [constant, shuffled])
def test_a_method_that_has_learnt_nothing_fails_its_main_claims(results, change):
    false = falsified(results, change, "MILPIS, seed", "ELM-MIL, seed")
    for paper in ledger.CLAIMS:
        verdicts = main_verdicts(false, paper)
        del verdicts[2]  # the claim on time
        assert verdicts == ["not reproduced"] * 3


def test_a_selection_that_matters_would_be_seen(results):
    false = falsified(results, constant, *fresh.PAIR_CONTROLS, fresh.ELM_CONTROL)
    assert [main_verdicts(false, paper)[3] for paper in ledger.CLAIMS] == ["reproduced"] * 2


def test_a_published_figure_that_is_ten_points_higher_is_not_reproduced(results, monkeypatch):
    moved = published.figures().assign(value=lambda table: table.value + 10)
    monkeypatch.setattr(published, "figures", lambda: moved)
    verdicts = main_verdicts(results, "MILPIS")[:1] + main_verdicts(results, "ELM-MIL")[:2]
    assert verdicts == ["not reproduced"] * 3


@pytest.mark.parametrize("paper", ledger.CLAIMS)
def test_a_method_ten_times_as_slow_fails_its_claim_on_time(results, paper, monkeypatch):
    assert main_verdicts(results, paper)[2] == "reproduced"
    trials = results.trials
    monkeypatch.setattr(
        results, "trials", lambda row, *a: trials(row, *a) * (1 + 9 * (row == paper))
    )
    assert main_verdicts(results, paper)[2] in ("partly", "not reproduced")


def test_the_reading_called_nearest_is_the_nearest(results):
    nearest = readings.NEAREST_ELM[readings.ON_TEST_FOLDS]
    assert rules.nearest_reading(results, "ELM-MIL") == nearest.row
    for method, chosen in readings.CHOSEN.items():
        assert rules.nearest_reading(results, method, readings.NESTED) == chosen.row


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
    folds = results.folds(method, "musk1")
    areas = [roc_auc_score(f["truth"], f["decision"]) for f in folds]
    sizes = [len(f["test"]) for f in folds]
    assert results.auc(method, "musk1") == pytest.approx(100 * np.average(areas, weights=sizes))


def test_the_readmes_figures_are_the_books(results):
    readme = " ".join((source_root() / "README.md").read_text("utf-8").split())
    run = fresh.Fresh(results)
    lead = run.lead("MILPIS", "MILPIS, random pair", *BINARY, *COREL).mean
    theirs = np.mean([published.value("ELM-MIL", name) for name in MUSK])
    assert f"within {number(rules.largest_gap(run, 'MILPIS', BINARY))} points" in readme
    assert f"only {number(lead)} points" in readme
    assert f"{number(run.mean('ELM-MIL', *MUSK))}%, against a published {number(theirs)}%" in readme


def test_published_figures_give_the_papers_own_averages():
    for sets, average in ((MUSK, 87.7), (IMAGES, 77.7), (COREL, 75.9)):
        ours = np.mean([published.value("MILPIS", name) for name in sets])
        assert ours == pytest.approx(average, abs=0.051)
