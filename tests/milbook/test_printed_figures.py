"""Figures that stand in two places, such as a claim and its table, must agree."""

import re
from functools import cache

import pytest
from bs4 import BeautifulSoup
from notebook_runs import ROOT, stored_outputs

from mil import MILPIS
from mil.evaluation import compare
from milbook import stats
from milbook.claims import ledger
from milbook.views.table import title


@cache
def page(chapter):
    return BeautifulSoup(stored_outputs(chapter, "text/html"), "html.parser")


def target_of(link):
    chapter, _, label = link["href"].partition("#")
    return chapter.removesuffix(".html"), label


def cells_in(chapter, label, subject):
    """The text of a table's cells; only one data set's, if the subject names one of its columns."""
    table = page(chapter).find(id=label)
    if table is None:
        return []
    first = table.thead.tr.find_all("th")[1:]
    heads = [head.get_text() for head in first for _ in range(int(head.get("colspan", 1)))]
    named = [name for name in heads if subject.endswith(f" on {name}")]
    named = named or [name for name in heads if name == "Avg" and subject.endswith("on average")]
    return [
        cell.get_text()
        for row in table.tbody.find_all("tr")
        for head, cell in zip(heads, row.find_all("td"), strict=True)
        if head in named or not named
    ]


FIGURE = re.compile(r"[+−]?\d[\d,]*(?:\.\d+)?(?: ±\d+\.\d+|–\d+\.\d|×)?")


def test_every_number_among_the_claims_stands_in_the_table_that_it_links_to():
    rows = [span.find_parent("tr") for span in page("verdicts").select(".verdict")]
    assert len(rows) == sum(map(len, ledger.CLAIMS.values()))
    checked, wrong = 0, []
    for row in rows:
        assert (ROOT / f"notebooks/{target_of(row.th.a)[0]}.ipynb").exists()
        for line in row.td.find_all("small"):
            subject, _, figures = line.get_text().partition(": ")
            if subject[0] not in "✓✕?–":  # a remark, which must give no figure
                assert not re.search(r"\d\.\d", line.get_text())
                continue
            target = target_of(line.a or row.th.a)
            found = {f for cell in cells_in(*target, subject) for f in FIGURE.findall(cell)}
            assert FIGURE.search(figures), subject
            wrong += [(subject, f, target) for f in FIGURE.findall(figures) if f not in found]
            checked += 1
    assert not wrong, "\n".join(map(str, wrong))
    assert checked > len(rows)


@pytest.mark.parametrize(
    ("label", "dataset", "tuning"),
    [
        ("milpis-variants", "musk1", "inner"),
        ("milpis-test-folds", "musk1", "test"),
        ("milpis-random-pairs", "musk1", "inner"),
        ("rival-variants", "musk2", "inner"),
    ],
)
def test_a_variants_row_has_the_name_that_against_takes(label, dataset, tuning):
    table = page("open_questions").find(id=label)
    column = [head.get_text() for head in table.thead.find_all("th")].index(title(dataset)) - 1
    shown = {row.th.get_text(): row.find_all("td")[column].get_text() for row in table.tbody("tr")}
    shown = {name: float(text.split()[0]) for name, text in shown.items() if "±" in text}
    run = compare({"Mine": MILPIS()}, [dataset], against=shown, tuning=tuning, recompute="none")
    assert stats.means(run.scores)[dataset].drop("Mine").to_dict() == pytest.approx(shown, abs=0.06)


def test_the_readmes_figures_are_the_front_pages():
    findings = (ROOT / "README.md").read_text("utf-8").partition("```")[0]
    figures = re.findall(r"\d+\.\d", findings)
    assert figures
    assert set(figures) <= set(re.findall(r"\d+\.\d", stored_outputs("index", "text/markdown")))
    assert "within a point" in stored_outputs("index", "text/markdown")
