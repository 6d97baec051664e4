"""The chapters as programs: under other parameters, with a changed line, and as the pages say."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from matplotlib.figure import Figure
from notebook_runs import (
    NOTEBOOKS,
    ROOT,
    cells_of,
    edited,
    rerun_commands,
    run_cells,
    text_of,
)
from papermill import inspect_notebook

import mil
from mil.datasets import benchmarks
from mil.evaluation import compare
from milbook import measure

pytestmark = pytest.mark.filterwarnings("ignore")
ADD_A_LINE = "# To compare a model of your own, add a line here."


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, cache, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(measure.timing, "MAX_TRIALS", 1)


def shell(*command):
    program = [sys.executable, "-m", "nbconvert" if command[0] == "jupyter" else command[0]]
    done = subprocess.run(
        [*program, *command[1 + (command[0] == "jupyter") :]], capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]


def assert_nothing_is_empty(shown):
    tables = [value for value in shown if isinstance(value, pd.DataFrame)]
    figures = [value for value in shown if isinstance(value, Figure)]
    assert tables or figures
    assert not [table for table in tables if table.dropna(how="all").empty]
    assert all(any(ax.has_data() for ax in figure.axes) for figure in figures)
    assert not re.search(r"\bnan\b", text_of(shown))


ODD_VALUES = [
    ("musk", {"methods": "MILD", "datasets": "musk1", "repeats": 1, "log2_C": 4, "log2_gamma": 0}),
    ("images", {"methods": "MILPIS", "datasets": "elephant", "repeats": 1, "folds": 2}),
    ("corel", {"methods": "MILPIS", "categories": "Horses,Beach,Food", "repeats": 1}),
    ("noise", {"methods": "MILD", "levels": 45, "categories": ["Beach", "Horses"], "repeats": 1}),
    ("pairs", {"pairs": 5000, "datasets": "musk1", "repeats": 1}),
    ("complexity", {"methods": "MILPIS", "bag_counts": 20, "bag_sizes": 5}),
    ("elm_results", {"methods": "ELM-MIL", "datasets": "musk1", "n_hidden": 7, "repeats": 1}),
    ("elm_results", {"methods": "Citation-kNN", "datasets": "musk1", "repeats": 1}),
    ("regression", {"methods": "Constant", "datasets": "lj-16.30.2", "repeats": 1}),
    ("baselines", {"methods": "Citation-kNN", "datasets": "musk1", "repeats": 1}),
]


@pytest.mark.parametrize(("name", "values"), ODD_VALUES, ids=[name for name, _ in ODD_VALUES])
def test_a_chapter_shows_exactly_what_odd_values_ran(name, values, tmp_path):
    shown = run_cells(NOTEBOOKS[name], **values, results="out")
    assert_nothing_is_empty(shown)
    assert re.search("This run (differs from|has other)", text_of(shown))
    tables = [value for value in shown if isinstance(value, pd.DataFrame)]
    assert name == "complexity" or not [c for t in tables for c in t if "paper" in str(c)]
    methods = set(pd.read_csv("out/scores.csv").method.str.split(", ").str[0])
    assert methods == {values.get("methods", "MILPIS")}
    assert json.loads((tmp_path / "out/run.json").read_text())["differs_from_paper"]


def narrowable(path):
    return inspect_notebook(str(path)).keys() & {"methods", "datasets"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, path in NOTEBOOKS.items() if name != "your_data" and narrowable(path)]
)
def test_a_chapter_runs_on_one_method_and_one_set(name):
    known = inspect_notebook(str(NOTEBOOKS[name]))
    usual = {p: known[p]["default"].strip('"').split(",") for p in narrowable(NOTEBOOKS[name])}
    last = {
        p: names[-1 if p == "methods" else 0] for p, names in usual.items() if names != ["None"]
    }
    assert_nothing_is_empty(run_cells(NOTEBOOKS[name], **last))


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("musk", "log2_C", "two"), ("images", "log2_gamma", 0.5), ("corel", "categories", "Beach"),
        ("corel", "categories", "Beach,Cats"), ("noise", "categories", "Beach,Food,Horses"),
        ("noise", "levels", 101), ("pairs", "pairs", 0), ("complexity", "bag_counts", 1),
        ("complexity", "methods", "APR"), ("elm_results", "n_hidden", 0), ("musk", "datasets", "x"),
    ],
)  # fmt: skip
def test_a_wrong_value_stops_the_run_in_its_first_cells_by_name(name, parameter, value):
    first, second, *_ = cells_of(NOTEBOOKS[name], "code")
    namespace = {}
    exec(first.source, namespace)
    with pytest.raises(ValueError, match=parameter):
        exec(second.source, namespace | {parameter: value})


def test_any_categories_of_corel_are_split_in_halves():
    run_cells(NOTEBOOKS["corel"], methods="MILD", categories="Food,Beach", repeats=2, results="out")
    scores = pd.read_csv("out/scores.csv").query("method == 'MILD'")
    assert scores[["repeat", "fold", "n_test"]].to_numpy().tolist() == [[0, 0, 100], [1, 0, 100]]


def test_one_line_puts_a_readers_model_in_the_table(tmp_path):
    line = '"Mine": __import__("mil").MILPIS(C=1, gamma=1, n_pairs=2),'
    path = edited("images", tmp_path, ADD_A_LINE, line)
    shown = text_of(run_cells(path, datasets="elephant", methods="MILD", repeats=2))
    assert re.search(r"\nMine +\d\d\.\d ", shown)


@pytest.mark.slow
def test_a_chapters_conclusions_change_when_its_method_only_guesses(tmp_path):
    def conclusions(path, recompute):
        prose = (value for value in run_cells(path, recompute=recompute) if isinstance(value, str))
        return {re.sub(r"[-−+]?\d[\d.]*", "", text) for text in prose}

    guess = '"MILPIS": __import__("mil").MILPIS(C=1e-6, gamma=1e6),'
    changed = conclusions(edited("corel", tmp_path, ADD_A_LINE, guess), "check")
    assert conclusions(NOTEBOOKS["corel"], "none") - changed


@pytest.mark.slow
def test_a_copy_in_an_empty_folder_runs_with_another_seed_and_then_passes_nbval(tmp_path):
    shutil.copy(NOTEBOOKS["musk"], "mine.ipynb")
    given = {"seed": 7, "methods": "MILPIS", "datasets": "musk1", "repeats": 2, "results": "out"}
    options = (str(part) for item in given.items() for part in ("-p", *item))
    shell("papermill", "mine.ipynb", "run.ipynb", "--inject-paths", *options)
    described = json.loads((tmp_path / "out/run.json").read_text())
    assert described["computed"]["musk"]["computed"] == 20
    by_hand = compare({"Mine": mil.MILPIS()}, ["musk1"], repeats=2, seed=7, recompute="all").scores
    assert pd.read_csv("out/scores.csv").accuracy[:20].tolist() == pytest.approx(by_hand.accuracy)
    manual = (ROOT / "book/manual/validating.md").read_text("utf-8")
    shell(*shlex.split(re.search(r"(?m)^pytest --nbval .*run\.ipynb", manual)[0]))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if name != "your_data"])
def test_a_pages_rerun_command_leaves_nothing_empty(name, tmp_path):
    if name == "regression" and not benchmarks().available["lj-16.30.2"]:
        pytest.skip("The LJ sets have not been fetched.")
    (tmp_path / "notebooks").mkdir()
    shutil.copy(NOTEBOOKS[name], "notebooks")
    for command in map(shlex.split, rerun_commands(NOTEBOOKS[name])):
        shell(*command)
        cells = cells_of(tmp_path / command[2], "code")
        forms = [output.get("data", {}) for cell in cells for output in cell.outputs]
        tables = [form["text/html"] for form in forms if "<table" in form.get("text/html", "")]
        assert all(re.search(r"<td[^>]*>(?!–<)", table) for table in tables)
        assert not [form for form in forms if re.search(r"\bnan\b", form.get("text/plain", ""))]


@pytest.mark.slow
def test_the_manuals_sweep_draws_one_figure_and_its_rerun_becomes_one_page(tmp_path):
    manual = (ROOT / "book/manual/rerunning.md").read_text("utf-8")
    shutil.copytree(ROOT / "notebooks", "notebooks")
    (tmp_path / "sweep.py").write_text(re.search(r"(?s)```python\n(.*?)```", manual)[1])
    subprocess.run([sys.executable, "sweep.py"], check=True)
    assert (tmp_path / "sweep.pdf").stat().st_size > 1000
    commands = re.search(r"(?m)^(papermill .*)\n(jupyter nbconvert .*)", manual).groups()
    for command in commands:
        shell(*shlex.split(command))
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "data:image/png" in page and "<table" in page and "compare(chapter" not in page


@pytest.mark.slow
@pytest.mark.parametrize("page", ["quick-start", "choosing", "benchmarking", "adding-a-method"])
def test_the_manuals_examples_run(page):
    text = (ROOT / f"book/manual/{page}.md").read_text("utf-8")
    blocks = re.findall(r"(?s)```python\n(.*?)```", text)
    assert blocks
    exec("\n".join(blocks), {"__name__": __name__})
