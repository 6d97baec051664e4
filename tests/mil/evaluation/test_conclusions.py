"""From folds to a conclusion: own splits, fair rivals, honest intervals, and a paper's table."""

import functools
import shutil
import subprocess
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mil
from mil.datasets import make_bags
from mil.evaluation import compare, splits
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


def frames(convert):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.vstack(BAGS)[:, :3].round(3), columns=list("abc"))
    table["stain"] = rng.choice(["red", "blue", None], len(table))
    table.loc[4, "b"] = np.nan
    owners = np.repeat(range(60), list(map(len, BAGS)))
    return [rows for _, rows in convert(table).groupby(owners)]


@functools.cache
def scores_of_a_rival(convert=lambda table: table):
    options = {"against": ["MILD"], "folds": 2, "repeats": 1}
    result = run((frames(convert), Y), {"Coin": DummyClassifier()}, **options)
    assert result.findings.empty
    return result.predictions.query("method == 'MILD'").score


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.assign(a=table.a.map(lambda value: Decimal(str(value)))),
        lambda table: table.assign(stain=pd.cut(table.stain.map({"blue": 1, "red": 3}), [0, 2, 4])),
    ],
    ids=["nullable", "decimal", "bands"],
)
def test_a_rival_reads_any_type_of_column_alike(convert):
    expected = scores_of_a_rival()
    with config_context(transform_output="pandas"):
        np.testing.assert_allclose(scores_of_a_rival(convert), expected, atol=1e-6)


@pytest.mark.parametrize("pos_label", ["a", "b"])
def test_precision_and_average_precision_are_scikit_learns(pos_label):
    bags, y = make_bags(60, separation=2, positive_rate=0.3, random_state=0)
    models = {"Near": make_pipeline(mil.BagPooler(), KNeighborsClassifier(3))}  # with tied scores
    result = run((bags, np.array(["b", "a"])[y]), models, pos_label=pos_label, folds=3)
    rows = result.predictions
    expected = [
        metrics.average_precision_score(fold.truth == pos_label, fold[f"probability_{pos_label}"])
        for _, fold in rows.groupby(["repeat", "fold"])
    ]
    np.testing.assert_allclose(result.scores.average_precision, 100 * np.array(expected))
    pooled = metrics.precision_score(rows.truth, rows.predicted, pos_label=pos_label)
    for metric, share in {"precision": pooled, "average_precision": np.mean(expected)}.items():
        mean, low, high = result.summary(metric).iloc[0]
        assert 0 <= low < mean == pytest.approx(100 * share) and mean < high <= 100


def test_precision_asks_which_class_is_meant():
    with pytest.raises(ValueError, match="pos_label"):
        run((BAGS, np.array(["normal", "cancer"])[Y]), repeats=1).summary("precision")


def test_mae_and_r2_are_scikit_learns_and_the_better_model_leads():
    y = np.array([bag[:, 0].max() for bag in BAGS])
    kinds = {"Ridge": Ridge(), "Mean": DummyRegressor()}
    result = run((BAGS, y), {k: make_pipeline(mil.BagPooler("max"), m) for k, m in kinds.items()})
    rows = result.predictions.query("method == 'Ridge'")
    for metric, score in {"mae": metrics.mean_absolute_error, "r2": metrics.r2_score}.items():
        by_fold = [score(f.truth, f.predicted) for _, f in rows.groupby(["repeat", "fold"])]
        np.testing.assert_allclose(result.scores[metric][:10], by_fold)
        mean, low, high = result.summary(metric).iloc[0]
        assert low < mean == pytest.approx(score(rows.truth, rows.predicted)) and mean < high
        assert result.paired("Ridge", metric).low.item() > 0
        assert result.ranks(metric).index[0] == "Ridge"
        assert "±" in result.table(metric).data.loc["Mean", "own"]


@pytest.mark.parametrize("signal", [0, 3])
def test_a_regressor_is_recommended_if_it_has_a_signal_though_the_labels_are_skewed(signal):
    rng = np.random.default_rng(0)
    x, noise = rng.lognormal(0, 1.5, 60), rng.normal(size=60)
    y = signal * x + noise
    kinds = {"Ridge": Ridge(), "Mean": DummyRegressor()}
    models = {name: make_pipeline(mil.BagPooler("mean"), kind) for name, kind in kinds.items()}
    result = run((list(x[:, None, None]), y), models, audit=False)
    assert result.paired("Ridge").low.item() < 0
    found = result.recommend("Mean").iloc[0]
    assert found.recommended == (found.low > 0) == bool(signal)
    assert found.low < found.lead < found.high


@pytest.mark.filterwarnings("ignore:On own")
def test_leave_one_out_ranks_all_the_bags_together():
    models = {"Linear": make_pipeline(mil.BagPooler(), LogisticRegression())}
    result = run((BAGS[:24], Y[:24]), models, cv=LeaveOneOut(), audit=False)
    expected = metrics.roc_auc_score(result.predictions.truth, result.predictions.score)
    assert result.summary("auc")["mean"].item() == pytest.approx(100 * expected)
    assert result.recommend().recommended.item()


def test_bags_that_are_equal_by_chance_are_parted_and_their_copies_are_not():
    bags = list(np.random.default_rng(0).integers(2, size=(120, 2, 3)))
    y = np.arange(120) % 2
    plain = splits((list(np.arange(120.0).reshape(120, 1, 1)), y))
    assert all(map(np.array_equal, *([test for _, test in s] for s in (splits((bags, y)), plain))))
    for _, test in splits((bags[:20] * 2, y[:40])):
        assert set(test % 20) == set(test[test < 20])


def test_seconds_leave_out_waiting():
    waiting = make_pipeline(FunctionTransformer(lambda bags: time.sleep(0.2) or bags), NEAR)
    result = run(models={"Waits": waiting}, cv=[(range(40), range(40, 60))])
    assert result.scores.seconds.item() < 0.4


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


def test_a_plain_signal_is_recommended_though_few_bags_have_it():
    case = coverage.CASES["60 bags, 5 positive"]
    assert coverage.simulate(case, coverage.PLAIN, 3)["recommended"] == 100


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


@pytest.mark.parametrize(("n_sets", "p", "n_bars"), [(5, 2 / 32, 1), (6, 2 / 64, 0)])
def test_the_rank_diagram_of_two_methods_follows_the_sign_test(n_sets, p, n_bars):
    sets = {f"set {i}": make_bags(12, separation=20, random_state=i) for i in range(n_sets)}
    models = {"Near": NEAR, "Coin": DummyClassifier()}
    result = compare(models, sets, folds=2, repeats=1, progress=False, audit=False)
    assert result.ranks().friedman.tolist() == pytest.approx([p, p])
    (ax,) = result.plot(kind="ranks").axes
    assert sum(line.get_linewidth() == 3 for line in ax.lines) == n_bars
