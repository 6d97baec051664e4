"""The explorer of variants, against the stored results, and the table of claims as CSV."""

import csv

import pytest
from playwright.sync_api import expect

from browser.visits import DESKTOP, PHONE, SITE, visiting
from mil.evaluation import compare
from milbook import published, stats
from milbook.groups import BINARY
from milbook.variant_grids import MILPIS_GRID, RANDOM_PAIRS
from milbook.views.table import number

PAGE = "notebooks/open_questions.html"


def stored_means(name):
    """A variant's accuracies, straight from the stored results."""
    run = compare({name: (MILPIS_GRID | RANDOM_PAIRS)[name]}, BINARY, recompute="none")
    return [number(mean) for mean in stats.means(run.scores).loc[name]]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_the_explorer_follows_the_keyboard_and_the_stored_results(browser, address, viewport):
    with visiting(browser, address, PAGE, viewport) as (page, faults):
        explorer = page.get_by_role("group", name="Variants of MILPIS")
        means, dot = explorer.locator(".figures b"), explorer.locator(".track .ours").first
        expect(means).to_have_text(stored_means("MILPIS"))
        start = dot.bounding_box()["x"]
        explorer.get_by_role("group", name="Embedding").locator(":checked").press("ArrowLeft")
        expect(means).to_have_text(stored_means("MILPIS, unscaled embedding"))
        assert dot.bounding_box()["x"] < start - 50
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowRight")
        name = "MILPIS, unscaled embedding, random pair"
        expect(means).to_have_text(stored_means(name))
        expect(explorer.locator(".name code")).to_have_text(name)
        expect(explorer.locator(".figures").first).to_contain_text(
            f"against {published.value('MILPIS', 'musk1')}"
        )
    assert not faults


def test_the_explorer_says_when_a_combination_was_not_run(browser, address):
    with visiting(browser, address, PAGE) as (page, _):
        explorer = page.get_by_role("group", name="Variants of MILPIS")
        explorer.get_by_role("group", name="Embedding").get_by_text("standardised").click()
        expect(explorer.get_by_role("status")).to_contain_text("“Features” changed too")


def test_the_explorer_works_from_a_file_and_the_table_stays_without_scripts(browser, address):
    with visiting(browser, SITE.as_uri() + "/", PAGE) as (page, faults):
        expect(page.locator(".mil-explorer .track")).to_have_count(2 * len(BINARY))
    assert not faults
    with visiting(browser, address, PAGE, java_script_enabled=False) as (page, _):
        expect(page.locator(".mil-explorer").first).to_contain_text("need JavaScript")
        expect(page.locator("#milpis-variants")).to_be_visible()


def test_both_explorers_keep_their_choices_after_going_back(browser, address):
    with visiting(browser, address, PAGE) as (page, _):
        explorers = page.locator(".mil-explorer")

        def state():
            chosen = explorers.locator(":checked").evaluate_all("all => all.map(i => i.value)")
            return chosen, explorers.locator(".figures").all_inner_texts()

        start = state()
        explorers.first.get_by_text("tuned on test folds").click()
        explorers.last.get_by_role("button", name="Best-matching variant").click()
        chosen = state()
        page.goto(address + "book/cite.html")
        page.go_back()
        page.wait_for_timeout(300)  # a browser may restore a form after the page has loaded
        assert start != chosen == state()


def test_the_claims_as_csv_keep_their_pieces_of_evidence_apart(browser, address):
    with visiting(browser, address, "notebooks/verdicts.html") as (page, _):
        lines = page.locator("#milpis-claims tbody td").first.locator("small").all_text_contents()
        with page.expect_download() as download:
            page.locator("#milpis-claims + .mil-export").get_by_text("Download CSV").click()
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            first = next(csv.DictReader(file))
    assert first["Verdict"] == "inconclusive"
    assert first["Verdict (note)"].split(" | ") == lines
    assert len(lines) == len(BINARY)
