"""What nbval cannot see for itself, in the notebooks as they are stored."""

import ast
import re

import pytest
from bs4 import BeautifulSoup
from notebook_runs import NOTEBOOKS, ROOT, cells_of, rerun_commands, tagged
from papermill import inspect_notebook

import mil.evaluation
from milbook import published
from milbook.site.notebooks import HEADLINE, first_figure
from milbook.site.reproduce import CHAPTERS

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS.values(), ids=list(NOTEBOOKS))
RESULTS_CHAPTERS = [*CHAPTERS, "complexity", "baselines"]


def nodes_of(path):
    return [node for cell in cells_of(path, "code") for node in ast.walk(ast.parse(cell.source))]


def prose_of(path):
    """The text of the Markdown cells, and the fixed parts of the sentences that code fills in."""
    calls = (n for n in nodes_of(path) if isinstance(n, ast.Call) and ast.unparse(n.func) == "say")
    said = (getattr(call.args[0], "values", call.args) for call in calls)
    fixed = [
        "".join(p.value if isinstance(p, ast.Constant) else "X" for p in parts) for parts in said
    ]
    return "\n".join([cell.source for cell in cells_of(path, "markdown")] + fixed)


def tables_of(name):
    outputs = (output for cell in cells_of(NOTEBOOKS[name], "code") for output in cell.outputs)
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    return BeautifulSoup(html, "html.parser").select(".mil-table")


@each_notebook
def test_nbval_sees_all_but_the_status_boxes(path):
    cells = cells_of(path, "code")
    assert all(cell.execution_count for cell in cells)
    assert not any("NBVAL" in cell.source.upper() for cell in cells)
    exempt = [c for c in cells if any("nbval" in tag for tag in c.metadata.get("tags", ()))]
    assert exempt == tagged(cells, "nbval-ignore-output")
    # The report's answer is filled in by a later cell, which nbval cannot follow.
    for cell in (cell for cell in cells if "DisplayHandle()" not in cell.source):
        for output in cell.outputs:
            is_box = 'class="mil-status"' in output.get("data", {}).get("text/html", "")
            assert is_box == (cell in exempt), cell.source
            assert output.get("name") != "stderr"
    assert not tagged(cells, "injected-parameters")
    for cell in (c for c in cells if any("image/png" in o.get("data", ()) for o in c.outputs)):
        assert cell.metadata.mystnb.figure.caption and cell.metadata.mystnb.image.alt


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
    assert all(re.search(rf"\b{name}\b", cells[1].source) for name in names)
    assert (commands := rerun_commands(path))
    assert set(re.findall(r"-[pr] (\w+)", " ".join(commands))) <= set(names)


@each_notebook
def test_the_prose_types_no_result_and_reads_well_outside_the_site(path):
    prose = prose_of(path)
    assert not re.findall(r"\{[\w:]+\}`|(?:```|:::)\{|\\argm|\\R\b|(?m:^: )", prose)
    exempt = r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|\]\(.*?\)|C4\.5|LJ-[\d.]+"
    numbered = r"(Sections?|§|version|Weka) ?[\d.]+((, | and | to |–)[\d.]+)*"
    assert not re.findall(r".{,30}\d+\.\d+", re.sub(rf"(?s){exempt}|{numbered}", "", prose))


@each_notebook
def test_a_notebook_uses_only_public_names_of_the_library(path):
    nodes = nodes_of(path)
    public = {m.__name__: m.__all__ for m in (mil, mil.datasets, mil.evaluation)}
    for node in (n for n in nodes if isinstance(n, ast.ImportFrom)):
        if node.module.partition(".")[0] == "mil":
            assert {alias.name for alias in node.names} <= set(public[node.module]), node.module
    private = [n.attr for n in nodes if isinstance(n, ast.Attribute) and re.match("_[a-z]", n.attr)]
    assert not private


@pytest.mark.parametrize("name", RESULTS_CHAPTERS)
def test_a_results_chapter_exports_its_results_and_has_two_exercises(name):
    assert "results" in inspect_notebook(str(NOTEBOOKS[name]))
    assert len(tagged(cells_of(NOTEBOOKS[name], "code"), "solution")) >= 2


def test_the_readme_shows_the_front_pages_figure():
    assert (ROOT / HEADLINE).read_bytes() == first_figure(NOTEBOOKS["index"])


SELECTORS = ["MILPIS", "DD-SVM", "MILES", "MILD", "MILIS"]
ANIMALS = ["Elephant", "Fox", "Tiger"]
# As the papers print them.
PAPERS_TABLES = {
    ("musk", "table-2"): (
        [*SELECTORS, "APR", "Diverse Density", "EM-DD", "MI-SVM", "mi-SVM"],
        ["MUSK1", "MUSK2", "Avg"],
    ),
    ("musk", "table-3"): (SELECTORS, ["MUSK1", "MUSK2"]),
    ("images", "table-4"): (SELECTORS, [*ANIMALS, "Avg"]),
    ("corel", "table-5"): (SELECTORS, ["COREL10", "COREL20", "Avg"]),
    ("elm_results", "table-1"): (
        ["APR", "Citation-kNN", "Diverse Density", "ELM-MIL", "EM-DD", "BP-MIP", "MI-SVM", "C4.5"],
        ["MUSK1", "MUSK2", *ANIMALS],
    ),
}


@pytest.mark.parametrize(("name", "label"), PAPERS_TABLES)
def test_a_papers_table_has_exactly_its_rows_and_columns(name, label):
    (table,) = (table for table in tables_of(name) if table.get("id") == label)
    rows, columns = PAPERS_TABLES[name, label]
    assert f"paper's Table {label[-1]}" in table.caption.text
    assert [row.th.text for row in table.select("tbody tr")] == rows
    groups, sources = ([cell.text for cell in row][1:] for row in table.select("thead tr"))
    assert (groups, sources) == (columns, ["ours", "paper"] * len(columns))


def test_no_other_table_calls_itself_a_papers_and_none_is_empty():
    for name in NOTEBOOKS:
        for table in tables_of(name):
            assert table.select("tbody td"), (name, table.caption.text)
            if re.match(r"The paper's Table [2-5]", table.caption.text):
                assert (name, table["id"]) in PAPERS_TABLES


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("musk", ["87.7", "86.5", "87.5", "85.0", "87.4", "90.8", "85.7", "84.9", "81.1", "85.5"]),
        ("images", ["77.7", "72.9", "77.4", "71.3", "75.8"]),
        ("corel", ["75.9", "63.7", "76.0", "73.5", "75.5"]),
    ],
)
def test_the_papers_averages_are_those_that_it_prints(name, printed):
    table = next(table for table in tables_of(name) if table["id"].startswith("table-"))
    assert [row.select("td")[-1].text for row in table.select("tbody tr")] == printed


def test_a_figure_that_was_never_published_raises():
    with pytest.raises(KeyError, match="MILPS"):
        published.value("MILPS", "musk1")
