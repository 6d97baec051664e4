"""The rules that turn results into verdicts."""

import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from notebook_runs import NOTEBOOKS, cells_of

from mil.evaluation import Estimate, compare
from milbook import published, stats
from milbook.claims import ledger, rules
from milbook.claims.evidence import COMPETITORS, PAIR_CONTROLS, across_seeds
from milbook.claims.milpis import MORE_PAIRS, OLDER
from milbook.claims.rules import Check, Claim, Untestable
from milbook.groups import BINARY, COREL, IMAGES, MUSK, WITH_INTERCEPT, method_of
from milbook.variant_grids import BEST_ELM, BEST_MILPIS, ELM_CONTROL, ELM_GRID, MILPIS_GRID


def run_until_the_evidence(replacements=(), **parameters):
    namespace = {}
    for cell in cells_of(NOTEBOOKS["verdicts"], "code"):
        exec(cell.source, namespace)
        if "evidence" in namespace:
            return namespace["evidence"]
        namespace |= parameters | (dict(replacements) if "compare" in namespace else {})


@pytest.fixture(scope="module")
def evidence():
    return run_until_the_evidence(recompute="none")


# The rules


@pytest.mark.parametrize(
    ("holds", "expected"),
    [
        ([True, True], "reproduced"),
        ([True, None], "inconclusive"),
        ([True, "ours"], "inconclusive"),
        ([True, False, False], "partly"),
        ([None, False], "not reproduced"),
        (["ours", "ours"], "not testable"),
        ([], "not testable"),
    ],
)
def test_verdicts_follow_the_stated_rule(holds, expected):
    checks = [Check("", "", "", h) for h in holds]
    checks = [c.decided_by_us("A cap.") if c.holds == "ours" else c for c in checks]
    assert rules.verdict_of(checks) == expected


def test_each_rule_has_a_band_in_which_it_cannot_tell():
    def around(*means, error=0.5):
        return [Estimate(mean, error, 999) for mean in means]

    expected = [True, None, None, False]
    assert [rules.exceeds(e) for e in around(1.1, 0.9, -0.9, -1.1)] == expected
    assert [rules.between(ratio, 1) for ratio in (1.4, 1.2, 0.8, 0.7)] == expected
    assert [rules.agrees(e, 0) for e in around(-1.9, 2.1, 3.9, -4.1)] == expected
    assert [rules.agrees(e, 0) for e in around(2.9, 3.1, 6.8, 7.1, error=2)] == expected
    assert [rules.matters("", e, "").holds for e in around(4.8, 4.5, 1.5, 1.2, error=1)] == expected
    leads = around(-1.2, -1.5, -4.5, -4.8, error=1)
    assert [rules.comparable("", e, "").holds for e in leads] == expected


def test_differences_across_seeds_are_paired_and_corrected():
    folds = pd.MultiIndex.from_product([[1, 2], [0], [0, 1]], names=["seed", "repeat", "fold"])
    ours = pd.DataFrame({"method": "A", "accuracy": [81, 73, 65, 87]}, folds).reset_index()
    theirs = ours.assign(method="B", accuracy=[80, 70, 60, 80]).iloc[::-1]
    unpaired = ours.assign(repeat=1, accuracy=0)
    scores = pd.concat([ours, theirs, unpaired]).assign(dataset="musk1", n_test=10)
    found = across_seeds(scores, "A", "musk1", over="B")
    # The differences are 1, 3, 5 and 7, and with two folds each test bag has one training bag.
    assert (found.mean, found.error**2) == pytest.approx((4, (1 / 4 + 1) * 20 / 3))


# Each claim can turn both ways. The changes keep our noise, and keep accuracies within 0 to 100.


def moved(evidence, points):
    """The evidence with `points(method, dataset, noise)` added to each accuracy."""

    def shift(scores):
        keys = zip(scores.method, scores.dataset, scores.get("noise", 0 * scores.fold), strict=True)
        changed = scores.assign(accuracy=scores.accuracy + [points(*key) for key in keys])
        assert changed.groupby(["method", "dataset"]).accuracy.mean().between(0, 100).all()
        return changed

    def shifted(run):
        def estimate(method, dataset, over):
            found = run.estimate(method, dataset, over=over)
            change = points(method, dataset, 0) - points(over, dataset, 0)
            return replace(found, mean=found.mean + change)

        return SimpleNamespace(scores=shift(run.scores), estimate=estimate)

    runs, noise = [shifted(run) for run in evidence.runs], shift(evidence.noise)
    return replace(evidence, runs=runs, noise=noise, new_seeds=shift(evidence.new_seeds))


def worse(*methods, by=12, only_under_noise=False):
    def points(method, dataset, noise):
        return -by * (method in methods and (noise > 0 or not only_under_noise))

    return lambda evidence: moved(evidence, points)


def suffering(*methods):
    return worse(*methods, only_under_noise=True)


def as_published(paper):
    def change(evidence):
        ours = stats.means(evidence.new_seeds).combine_first(stats.means(evidence.scores))
        ours.update(stats.means(evidence.scores).drop(BEST_ELM))

        @cache
        def points(method, dataset, noise):
            figure = published.find(method_of(method), dataset, paper)
            return 0 if figure is None else figure.value - ours.at[method, dataset]

        return moved(evidence, points)

    return change


def timed(factors=(), *, selection=0.9, on_musk2=1.4):
    """Times in the order that the papers give, with some methods slowed by `factors`."""
    seconds = {"MILPIS": 1, "MILD": 1.6, "MILES": 10, "DD-SVM": 100, "MILIS": 100, "ELM-MIL": 1}
    seconds |= {"BP-MIP": 10, "Diverse Density": 10} | dict.fromkeys(MORE_PAIRS, 2)

    def change(evidence):
        times = evidence.times
        others = times.method != "MILPIS"
        total = times.method.map(seconds) * times.method.map(dict(factors)).fillna(1)
        total *= np.where(others & (times.dataset == "musk2"), on_musk2, 1)
        select = total * np.where(others, selection, 0.3)
        return replace(evidence, times=times.assign(total=total, select=select, embed=total / 10))

    return change


def growing_as(power):
    def change(evidence):
        growth = evidence.growth
        return replace(evidence, growth=growth.assign(select=(growth.m * growth.n) ** power))

    return change


def all_perfect(evidence):
    return replace(evidence, noise=evidence.noise.assign(accuracy=100.0))


def steadier(evidence):
    scores = evidence.new_seeds
    return replace(evidence, new_seeds=scores.assign(accuracy=70 + (scores.accuracy - 70) / 5))


def as_it_is(evidence):
    return evidence


BOTH_MILPIS, BOTH_ELM = ("MILPIS", BEST_MILPIS), ("ELM-MIL", BEST_ELM)
DD_SVM, MILES, MILD, MILIS = COMPETITORS
MANY_PAIRS = (*MORE_PAIRS, *(f"MILPIS, unscaled embedding, {k} pairs" for k in (2, 3)))
# The claims' keys: a change under which they hold, and one under which they fail.
TURNS = {
    "MILPIS": {
        "accuracy corel-accuracy default-accuracy ranges": (
            as_published("MILPIS"), worse(*BOTH_MILPIS)),
        "others-on-musk others-on-images others-on-corel older-on-musk": (
            as_published("MILPIS"), worse(*COMPETITORS, *OLDER)),
        "comparable like-miles-on-images like-miles-on-corel best-on-musk beats-older "
        "above-milis-on-corel above-rest-on-corel": (worse(*COMPETITORS), worse(*BOTH_MILPIS)),
        "best-on-images": (worse(MILIS, by=2), worse("MILPIS", MILES)),
        "closest-pair": (worse(*PAIR_CONTROLS, by=6), as_it_is),
        "negative-prototypes": (as_it_is, worse("MILPIS", by=6)),
        "one-pair-suffices": (as_it_is, worse("MILPIS")),
        "one-pair-best": (worse(*MANY_PAIRS, by=2), worse("MILPIS", by=2)),
        "nearly-perfect": (all_perfect, worse(MILD)),
        "hard-pair": (as_it_is, all_perfect),
        "robust others-robust": (as_it_is, suffering("MILPIS", MILD, MILES)),
        "best-under-noise": (suffering(DD_SVM, MILES, MILIS), suffering("MILPIS", MILD)),
        "above-mild-under-noise ignores-labels": (worse(MILD, by=1), worse("MILPIS", by=3)),
        "milis-suffers": (suffering(MILIS), suffering("MILPIS", MILD, MILES)),
        "dd-svm-suffers": (suffering(DD_SVM), suffering(MILIS)),
        "complexity others-complexity": (growing_as(1.0), growing_as(4.0)),
        "faster selects-fastest faster-than-mild much-faster image-times pairs-take-longer": (
            timed(), timed({"MILPIS": 100})),
        "mild-fastest": (timed(), timed({"MILD": 100})),
        "speed-from-selection": (timed(), timed(selection=0.2)),
        "speed-on-musk2": (timed(), timed(on_musk2=0.5)),
    },
    "ELM-MIL": {
        "musk-accuracy image-accuracy older": (
            as_published("ELM-MIL"), worse(*BOTH_ELM, "C4.5")),
        "wins": (worse(*OLDER, "BP-MIP", by=15), worse(*BOTH_ELM)),
        "best-instance": (worse(ELM_CONTROL, by=8), worse(BEST_ELM, by=4)),
        "deviations": (as_it_is, steadier),
        "faster": (timed(), timed({"ELM-MIL": 100})),
    },
}  # fmt: skip


def test_every_testable_claim_has_a_case():
    for paper, claims in ledger.CLAIMS.items():
        testable = [key for key, claim in claims.items() if isinstance(claim, Claim)]
        assert sorted(" ".join(TURNS[paper]).split()) == sorted(testable)


@pytest.mark.parametrize(("paper", "keys"), [(p, keys) for p in TURNS for keys in TURNS[p]])
def test_a_claim_can_hold_and_can_fail(evidence, paper, keys):
    kind, unkind = (change(evidence) for change in TURNS[paper][keys])
    for key in keys.split():
        assert ledger.verdict(kind, paper, key) == "reproduced", key
        assert ledger.verdict(unkind, paper, key) in ("partly", "not reproduced"), key


def test_a_shortcut_of_ours_does_not_count_against_a_paper(evidence):
    quick = timed({"MILIS": 0.01, "MILES": 0.1, "DD-SVM": 0.02})(evidence)
    assert ledger.verdict(quick, "MILPIS", "much-faster") == "not testable"
    for key in ("faster", "mild-fastest", "image-times"):
        assert ledger.verdict(quick, "MILPIS", key) in ("inconclusive", "not testable"), key


def test_elm_mil_is_judged_by_its_kinder_variant(evidence):
    for variant in BOTH_ELM:
        changed = worse(variant)(as_published("ELM-MIL")(evidence))
        assert ledger.verdict(changed, "ELM-MIL", "musk-accuracy") == "reproduced"


def test_a_competing_method_is_judged_in_one_variant(evidence):
    claims = [claim for claim in ledger.CLAIMS["MILPIS"].values() if isinstance(claim, Claim)]
    checks = [c for claim in claims for c in claim.checks(evidence) if "±" in c.figures]
    subjects = " ".join(check.subject for check in checks).replace(WITH_INTERCEPT, "")
    assert not re.search(r"MILIS|(MILD|MILES|DD-SVM), (?!on average)", subjects)


def test_a_missing_name_raises_unless_its_data_are_absent(evidence):
    def without(column, name):
        runs = [SimpleNamespace(scores=r.scores[r.scores[column] != name]) for r in evidence.runs]
        return replace(evidence, runs=runs)

    with pytest.raises(KeyError, match="MILD"):
        ledger.verdict(without("method", "MILD"), "MILPIS", "best-on-images")
    assert ledger.verdict(without("dataset", "fox"), "MILPIS", "best-on-images") == "not testable"


# The run on new seeds


def test_the_run_on_new_seeds_keeps_its_verdicts_which_the_pages_opening_states(evidence):
    fixed = {
        ("MILPIS", "accuracy"): "inconclusive",
        ("MILPIS", "comparable"): "reproduced",
        ("MILPIS", "closest-pair"): "not reproduced",
        ("ELM-MIL", "musk-accuracy"): "not reproduced",
        ("ELM-MIL", "image-accuracy"): "inconclusive",
        ("ELM-MIL", "best-instance"): "inconclusive",
        ("ELM-MIL", "deviations"): "reproduced",
    }
    assert {claim: ledger.verdict(evidence, *claim) for claim in fixed} == fixed
    fox, *others = ledger.CLAIMS["MILPIS"]["accuracy"].checks(evidence)
    assert "Fox" in fox.subject and fox.note == "A small but real shortfall."
    assert all(check.holds for check in others)
    gaps = published.gaps(stats.means(evidence.new_seeds[evidence.new_seeds.method == BEST_ELM]))
    assert round(gaps.loc[BEST_ELM, list(MUSK)].mean()) == -6
    for paper in ledger.CLAIMS:
        assert ledger.verdict(evidence, paper, "faster") in ("reproduced", "inconclusive")


def test_no_parameter_runs_the_new_seeds_again():
    calls = []

    def noting(models, datasets, **arguments):
        calls.append((arguments["seed"], arguments["repeats"], arguments["recompute"]))
        if calls[-1][0] == 1003 and datasets == COREL:
            raise StopIteration

    with pytest.raises(StopIteration):
        run_until_the_evidence({"compare": noting}, recompute="all", seed=7, repeats=2)
    assert {call for call in calls if call[0] == 7} == {(7, 2, "all")}
    fresh = [call for call in calls if call[0] != 7]
    assert {call[:2] for call in fresh} == {(s, n) for s in (1001, 1002, 1003) for n in (1, 5, 10)}
    assert {call[2] for call in fresh} == {"none", "check"}


@pytest.mark.slow
@pytest.mark.parametrize(("grid", "best"), [(MILPIS_GRID, BEST_MILPIS), (ELM_GRID, BEST_ELM)])
def test_the_best_matching_variant_matches_best(grid, best):
    means = stats.means(compare(grid, BINARY, recompute="none").scores)
    assert published.gaps(means).abs().max(axis=1).idxmin() == best


# What the pages print


def test_an_exported_claim_keeps_its_pieces_of_evidence_apart(evidence):
    exported = ledger.table(evidence, "ELM-MIL", main=True)["Verdict evidence"].iloc[0]
    assert [piece[0] for piece in exported.split(" | ")] == ["✕", "✕", "L"]


def test_a_claim_that_our_caps_or_missing_text_decide_is_not_testable():
    assert isinstance(ledger.CLAIMS["MILPIS"]["slower-than-miles"], Untestable)
    for key in ("hundreds-of-times", "regression-error"):
        assert isinstance(ledger.CLAIMS["ELM-MIL"][key], Untestable)


@pytest.mark.slow
def test_claims_import_no_plotting_module():
    code = "import sys, milbook.claims.ledger; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_printed_wins_are_those_of_the_papers_tables():
    wins = published.wins("ELM-MIL")
    assert len(wins) == 12
    assert [name for rival, name in wins if rival == "Diverse Density"] == ["musk2"]
    # Of 28 comparisons, MILPIS trails in four and is level in one.
    assert len(published.wins("MILPIS")) == 23


def test_published_figures_give_the_papers_own_averages():
    for sets, average in ((MUSK, 87.7), (IMAGES, 77.7), (COREL, 75.9)):
        ours = np.mean([published.value("MILPIS", name) for name in sets])
        assert ours == pytest.approx(average, abs=0.051)
