"""What nbval cannot see for itself, and the notebooks' parameters."""

import ast
import re
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from notebook_runs import run_cells
from papermill import inspect_notebook

import mil.evaluation
import milbook
from mil._paths import source_root
from mil.evaluation._store import BUILD_STARTED, reference_store, user_store
from milbook import catalogue
from milbook.claims import ledger
from milbook.page import Page
from milbook.prose import fill
from milbook.site.notebooks import HEADLINE, first_figure

ROOT = source_root()
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells_of(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", ())]


def prose_of(path):
    """The text of the Markdown cells, and the templates that code fills in."""
    calls = (n for c in cells_of(path, "code") for n in ast.walk(ast.parse(c.source)))
    said = (
        n.args[0] for n in calls if isinstance(n, ast.Call) and ast.unparse(n.func) == "page.say"
    )
    templates = [node.value for node in said if isinstance(node, ast.Constant)]
    return "\n".join([cell.source for cell in cells_of(path, "markdown")] + templates)


@each_notebook
def test_nbval_sees_all_but_the_status_box(path):
    cells = cells_of(path, "code")
    assert all(cell.execution_count for cell in cells)
    assert not any("NBVAL" in cell.source.upper() for cell in cells)
    exempt = [c for c in cells if any("nbval" in tag for tag in c.metadata.get("tags", ()))]
    assert exempt == tagged(cells, "nbval-ignore-output")
    for output in (output for cell in exempt for output in cell.outputs):
        assert 'class="mil-status"' in output.get("data", {}).get("text/html", "")
    assert not [o for cell in cells for o in cell.outputs if o.get("name") == "stderr"]
    assert not tagged(cells, "injected-parameters")
    for cell in (c for c in cells if any("image/png" in o.get("data", ()) for o in c.outputs)):
        assert cell.metadata.mystnb.figure.caption and cell.metadata.mystnb.image.alt
    assert f"notebooks/{path.stem}\n" in (ROOT / "_toc.yml").read_text()


@each_notebook
def test_papermill_sees_every_parameter_and_the_page_gives_its_command(path):
    cells = cells_of(path, "code")
    (parameters,) = tagged(cells, "parameters")
    assert parameters is cells[0]
    names = [line.target.id for line in ast.parse(parameters.source).body]
    seen = inspect_notebook(str(path))
    assert list(seen) == names
    assert all(found["help"] and found["inferred_type_name"] != "None" for found in seen.values())
    assert "globals()" in cells[1].source
    assert all(f"{name}={name}" in cells[1].source for name in names)
    commands = re.findall(rf"(?s)papermill notebooks/{path.name} .*?```", prose_of(path))
    assert commands
    assert set(re.findall(r"-[pr] (\w+)", " ".join(commands))) <= set(names)


@each_notebook
def test_the_prose_types_no_result_and_reads_well_outside_the_site(path):
    prose = prose_of(path)
    assert not re.findall(r"\{[\w:]+\}`|(?:```|:::)\{|\\argm|\\R\b|(?m:^: )", prose)
    exempt = r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|\{.*?\}|\]\(.*?\)|C4\.5|LJ-[\d.]+"
    prose = re.sub(rf"(?s){exempt}|(Section|version|Weka) [\d.]+", "", prose)
    assert not re.findall(r"\d+\.\d+", prose)


@each_notebook
def test_a_page_shows_a_sentence_and_not_its_template(path):
    for cell in cells_of(path, "code"):
        assert "page.say(" not in cell.source or tagged([cell], "remove-input"), cell.source


@each_notebook
def test_a_notebook_imports_only_public_names_and_the_books_short_list(path):
    nodes = [node for c in cells_of(path, "code") for node in ast.walk(ast.parse(c.source))]
    modules = [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    assert not [name for name in modules if re.match(r"mil(book|\.)", name)]
    public = {m.__name__: m.__all__ for m in (mil, mil.datasets, mil.evaluation, milbook)}
    for node in (n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("mil")):
        assert {alias.name for alias in node.names} <= set(public.get(node.module, ())), node.module
    assert not [
        n.attr for n in nodes if isinstance(n, ast.Attribute) and re.match("_[a-z]", n.attr)
    ]


def test_a_declaration_that_cannot_run_alone_names_its_notebook(tmp_path):
    cell = nbformat.v4.new_code_cell("experiments = [mine]", metadata={"tags": ["experiments"]})
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "own.ipynb")
    with pytest.raises(RuntimeError, match=r"own\.ipynb .* 'mine' is not defined"):
        catalogue.declared_in(tmp_path / "own.ipynb")


def test_a_conclusion_shows_only_if_it_holds():
    template = "A has {a}. {if ahead}A leads. That is good. {if not ahead}A does not lead."
    assert fill(template, {"a": 1.0, "ahead": np.True_}) == "A has 1.0. A leads. That is good."
    assert fill(template, {"a": 1.0, "ahead": False}) == "A has 1.0. A does not lead."


def test_the_readme_shows_the_front_pages_figure():
    assert (ROOT / HEADLINE).read_bytes() == first_figure(ROOT / "notebooks/index.ipynb")


def test_each_claim_links_to_a_table_that_exists():
    for claim in (claim for claims in ledger.CLAIMS.values() for claim in claims):
        chapter, _, label = claim.table.partition("#")
        text = (ROOT / f"notebooks/{chapter}.ipynb").read_text("utf-8")
        assert label or isinstance(claim.checks, str), claim.text
        assert not label or f'id=\\"{label}\\"' in text, claim.table


def test_prose_is_filled_in_and_silent_on_what_was_not_run():
    template = r"""
    A has {a}%, or {n} bags, as $\frac{n}{2}$ says. B has {b:+.2f}. That is less. MILD wins.

    MILDER is another name.
    """
    assert fill(template, {"a": 63.65, "n": 1200, "b": -1.0}).splitlines()[0] == (
        r"A has 63.7%, or 1,200 bags, as $\frac{n}{2}$ says. B has −1.00. That is less. MILD wins."
    )
    assert fill(template, {"a": 1.0, "n": 2, "b": np.nan}, ["MILD"]) == (
        "A has 1.0%, or 2 bags, as $\\frac{n}{2}$ says.\n\nMILDER is another name."
    )


def test_a_misspelt_parameter_is_refused_but_a_readers_later_variable_is_not():
    with pytest.raises(ValueError, match=r"no parameter 'sed'\. Did you mean seed"):
        Page({"In": [""], "Out": {}, "seed": 0, "sed": 1}, seed=0)
    namespace = {"In": [""], "Out": {}, "_i": "", "seed": 0, "re": re}
    Page(namespace, seed=0)
    assert Page(namespace | {"mine": 1}, seed=0).parameters == {"seed": 0}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("seed", "seven"), ("seed", -1), ("folds", 1), ("repeats", 0), ("repeats", 2.5),
        ("jobs", 0), ("recompute", False), ("scheduler", 8786), ("datasets", "fox"),
        ("methods", ["MILPIS", "milis"]), ("methods", []),
    ],
)  # fmt: skip
def test_a_wrong_value_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        Page({}, ["musk"], **{name: value})


def test_in_a_build_each_page_takes_its_share_of_the_selection(monkeypatch):
    monkeypatch.setenv(BUILD_STARTED, "0")
    sets = ["musk1", "musk2", "elephant", "fox"]
    assert list(Page({}, ["musk"], datasets="musk1,fox").only(sets[:2])) == ["musk1"]
    assert list(Page({}, ["images"], datasets="musk1").only(sets[2:])) == sets[2:]


NARROWABLE = [
    path
    for path in NOTEBOOKS
    if catalogue.declared_in(path) and "datasets=datasets" in path.read_text("utf-8")
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", NARROWABLE, ids=lambda path: path.stem)
def test_a_chapter_runs_on_one_row_of_its_stored_results(path, cache):
    setup = ast.parse(cells_of(path, "code")[1].source).body[-1].value
    last = catalogue.select(ast.literal_eval(setup.args[1]))[-1]
    shown = run_cells(path, datasets=last.dataset, methods=last.method, recompute="none")
    assert "not with the parameters of the book" in shown
    assert not re.search(r"\bnan\b", shown)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["images", pytest.param("musk", marks=pytest.mark.slow)])
def test_a_chapters_conclusions_go_when_its_method_only_guesses(name, tmp_path, cache):
    path = ROOT / f"notebooks/{name}.ipynb"
    praise = re.compile(r"In short|has the best mean|are level|clearly ahead|is evidence too")
    assert len(praise.findall(run_cells(path, recompute="none"))) == 3
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        line = '"MILPIS": MILPIS(C=1e-6, gamma=1e6),'
        cell.source = cell.source.replace("# Add a line here for your own model.", line)
    nbformat.write(notebook, tmp_path / "guess.ipynb")
    assert not praise.findall(run_cells(tmp_path / "guess.ipynb", recompute="check", jobs=1))


def test_fewer_methods_on_one_set_leave_only_what_was_run(cache):
    settings = {"methods": "MILPIS,MILD", "datasets": "musk1", "recompute": "none"}
    shown = run_cells(ROOT / "notebooks/musk.ipynb", **settings)
    assert "Whether a lead would hold" in shown
    assert not re.search("In short|best mean|reading of MILIS|default cap", shown)


@pytest.mark.slow
def test_one_line_puts_a_readers_model_in_the_table(tmp_path, cache):
    notebook = nbformat.read(ROOT / "notebooks/images.ipynb", 4)
    for cell in notebook.cells:
        line = '"Mine": MILPIS(C=1, gamma=1, n_pairs=2),'
        cell.source = cell.source.replace("# Add a line here for your own model.", line)
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    shown = run_cells(tmp_path / "mine.ipynb", datasets="elephant", methods="MILPIS", repeats=2)
    assert re.search(r"\nMine +\d\d\.\d ", shown)
    assert re.search(r"\nMILPIS over Mine +[+−]?\d", shown)


def papermill(tmp_path, *arguments):
    notebook, output = ROOT / "notebooks/musk.ipynb", tmp_path / "out.ipynb"
    command = [sys.executable, "-m", "papermill", notebook, output, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_papermill_stops_at_a_misspelt_name(tmp_path):
    done = papermill(tmp_path, "-p", "sead", "7")
    assert done.returncode != 0
    assert "Did you mean seed?" in done.stderr


def test_another_seed_really_recomputes_and_the_prose_follows(tmp_path, cache):
    settings = {"seed": 7, "methods": "MILPIS", "datasets": "musk1", "repeats": 2}
    done = papermill(tmp_path, *(str(part) for item in settings.items() for part in ("-p", *item)))
    assert done.returncode == 0, done.stderr
    assert "unknown parameter" not in done.stderr
    outputs = [o for cell in cells_of(tmp_path / "out.ipynb", "code") for o in cell.outputs]
    assert "60 folds were computed just now" in str(outputs)
    assert "seed = 7" in str(outputs)
    prose = " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert "Whether a lead would hold" in prose
    assert not re.search("MILES|MILD|MUSK2", prose)
    new, old = (catalogue.select(["musk"], **settings | {"seed": s})[0] for s in (7, 0))
    assert user_store().folds(new)[0, 0]["test"] != reference_store().folds(old)[0, 0]["test"]


@pytest.mark.slow
@pytest.mark.parametrize("page", ["quick-start", "choosing", "benchmarking", "adding-a-method"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch, cache):
    text = (ROOT / f"book/manual/{page}.md").read_text("utf-8")
    blocks = re.findall(r"(?s)```python\n(.*?)```", text)
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {"__name__": __name__})
