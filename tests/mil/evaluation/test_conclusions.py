"""From folds to a conclusion: own splits, fair rivals, honest intervals, and a paper's table."""

import functools
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mil
from mil.datasets import make_bags
from mil.evaluation import compare
from milbook.measure import coverage

BAGS, Y = make_bags(60, separation=6, random_state=0)
GROUPS = np.arange(60) // 3
NEAR = make_pipeline(mil.BagPooler("mean"), KNeighborsClassifier(1))


def run(data=(BAGS, Y), models=None, **options):
    return compare(models or {"Near": NEAR}, {"own": data}, progress=False, **options)


def test_own_splits_and_splitters_are_used_as_given():
    assert run(cv=[(range(40), range(40, 60))]).predictions.bag.tolist() == list(range(40, 60))
    found = run((BAGS, Y, GROUPS), cv=GroupKFold(4)).predictions.groupby("fold").bag.agg(list)
    assert found.tolist() == [test.tolist() for _, test in GroupKFold(4).split(Y, Y, GROUPS)]


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([(range(41), range(40, 60))], "bag 40 is both"),
        ([(range(40), range(40, 60))], "divides a group: bag 40"),
        (KFold(3, shuffle=True), "divides a group"),
        ([(range(39), [60])], "names bag 60"),
    ],
)
def test_unsound_splits_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        run((BAGS, Y, GROUPS), cv=cv)


def test_copies_stay_in_one_fold_and_are_named():
    with pytest.warns(UserWarning, match="identical copy"):
        result = run((BAGS * 2, np.tile(Y, 2)), repeats=1)
    folds = result.predictions.sort_values("bag").fold.to_numpy()
    np.testing.assert_array_equal(folds[:60], folds[60:])
    assert result.findings.check.tolist() == ["copies"]


def test_a_rival_is_scaled_and_weighted_as_the_users_model():
    rng = np.random.default_rng(0)
    bags = [np.c_[bag, rng.normal(0, 300, len(bag))] for bag in BAGS]
    mine = {"Mine": mil.MILD(instance_scaling="standard", class_weight={1: 5})}
    scores = run((bags, Y), mine, against=["MILD"], repeats=1).predictions.groupby("method").score
    np.testing.assert_allclose(scores.get_group("MILD"), scores.get_group("Mine"))


def test_a_parameter_in_a_partial_is_part_of_the_key(tmp_path):
    def pool(bags, q):
        return [np.percentile(bag, q, axis=0) for bag in bags]

    def accuracy(q, folder):
        step = FunctionTransformer(functools.partial(pool, q=q))
        models = {"Mine": make_pipeline(step, LogisticRegression())}
        return run(models=models, repeats=1, folder=folder).summary()["mean"].item()

    assert accuracy(0, tmp_path) < accuracy(100, tmp_path) == accuracy(100, None)


def test_chosen_has_our_searches_and_scikit_learns():
    search = GridSearchCV(NEAR, {"kneighborsclassifier__n_neighbors": [3]}, cv=2)
    models = {"Grid": search, "MILD": mil.MILD(C=[2, 4], gamma=[1, 2])}
    chosen = run(models=models, repeats=1, folds=2).chosen.set_index("method")
    assert chosen.kneighborsclassifier__n_neighbors["Grid"].tolist() == [3, 3]
    assert chosen.C["MILD"].isin([2, 4]).all()


@pytest.mark.parametrize(
    "case", ["60 bags, 5 positive", "10 groups of 8 bags", "30 bags, each twice"]
)
def test_on_noise_intervals_cover_and_nothing_is_recommended(case):
    shares = coverage.simulate(coverage.CASES[case], 0, 14)
    assert shares.pop("recommended") < 8
    assert min(shares.values()) > 90


def test_a_real_signal_is_recommended():
    assert coverage.simulate(coverage.CASES["200 bags"], coverage.SIGNAL, 3)["recommended"] == 100


@pytest.fixture(scope="module")
def awkward():
    coin = make_pipeline(mil.BagPooler(), DummyClassifier())
    models = {"A & B_1": mil.MILD(C=1, gamma=1), "[$x$] <b>": mil.MILD(C=2, gamma=1), "Coin": coin}
    sets = {f"set #{i}, 100%": make_bags(40, separation=9, random_state=i) for i in range(7)}
    return compare(models, sets, repeats=1, progress=False)


def test_the_table_marks_the_best_and_its_ties_and_keeps_names_as_text(awkward):
    html, latex = awkward.table().to_html(), awkward.table().to_latex()
    assert "&lt;b&gt;" in html and "<b>" not in html
    assert r"A \& B\_1" in latex and latex.count(r"\begin{tabular}") > 1
    assert all("bfseries" not in line for line in latex.splitlines() if "Coin" in line)
    means = awkward.summary()["mean"].unstack("dataset")
    assert latex.count("bfseries") == np.isclose(means, means.max()).sum()
    leads = awkward.paired("A & B_1").xs("Coin", level="rival")
    assert not awkward.table().data.loc["Coin", leads.p < 0.01].str.contains("†").any()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_compiles_and_fits_a_page(awkward, tmp_path):
    text = (
        r"\documentclass{article}\begin{document}" + awkward.table().to_latex() + r"\end{document}"
    )
    (tmp_path / "table.tex").write_text(text, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_rank_diagram_joins_only_what_is_not_told_apart(awkward):
    ranks, (ax,) = awkward.ranks()["rank"], awkward.plot(kind="ranks").axes
    bars = [line.get_xdata().tolist() for line in ax.lines if line.get_linewidth() == 3]
    assert ranks["Coin"] == 3
    assert bars == [ranks.iloc[:2].tolist()]
