"""The explorer of readings, against the stored results."""

import pytest
from playwright.sync_api import expect

from browser.visits import DESKTOP, PHONE, SITE, visiting
from mil.evaluation._runner import Run
from milbook import catalogue, published
from milbook.groups import BINARY
from milbook.results import Results
from milbook.views.table import number


def stored_means(row):
    """A reading's accuracies, straight from the stored results."""
    wanted = [e for e in catalogue.select(["milpis-factorial", "elm-factorial"]) if e.row == row]
    results = Results([(wanted, Run("none").get(wanted))])
    return [number(results.mean(row, name)) for name in BINARY]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_the_explorer_follows_the_keyboard_and_the_stored_results(browser, address, viewport):
    with visiting(browser, address, "notebooks/explorer.html", viewport) as (page, faults):
        explorer = page.get_by_role("group", name="Readings of MILPIS")
        means, dot = explorer.locator(".figures b"), explorer.locator(".track .ours").first
        start = dot.bounding_box()["x"]
        explorer.get_by_role("button", name="Our first reading").press("Enter")
        row = "MILPIS, unscaled instances, unscaled embedding, closest pair, nested"
        expect(means).to_have_text(stored_means(row))
        assert dot.bounding_box()["x"] < start - 50
        explorer.get_by_role("group", name="Embedding").locator(":checked").press("ArrowRight")
        row = row.replace("unscaled embedding", "range embedding")
        expect(means).to_have_text(stored_means(row))
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowRight")
        expect(means).to_have_text(stored_means(row.replace("closest", "random")))
        expect(explorer.locator(".figures").first).to_contain_text(
            f"against {published.value('MILPIS', 'musk1')}"
        )
    assert not faults


def test_the_explorer_says_when_a_combination_was_not_run(browser, address):
    with visiting(browser, address, "notebooks/explorer.html") as (page, _):
        explorer = page.get_by_role("group", name="Readings of MILPIS")
        explorer.get_by_role("button", name="Our first reading").click()
        explorer.get_by_role("group", name="Embedding").get_by_text("standardised").click()
        expect(explorer.get_by_role("status")).to_contain_text("“Instances” changed too")


def test_the_explorer_works_from_a_file_and_is_a_table_without_scripts(browser, address):
    site = SITE.as_uri() + "/"
    with visiting(browser, site, "notebooks/explorer.html") as (page, faults):
        expect(page.locator(".mil-explorer .track")).to_have_count(2 * len(BINARY))
    assert not faults
    with visiting(browser, address, "notebooks/explorer.html", java_script_enabled=False) as (
        page,
        _,
    ):
        row = page.get_by_role("row", name="Standard inputs, small weights, largest output, nested")
        expected = stored_means("ELM-MIL, standard inputs, small weights, largest output, nested")
        expect(row.locator("td")).to_have_text(expected)


def test_switches_and_figures_agree_after_going_back(browser, address):
    with visiting(browser, address, "notebooks/explorer.html") as (page, _):
        explorer = page.get_by_role("group", name="Readings of MILPIS")

        def state():
            chosen = explorer.locator(":checked").evaluate_all("all => all.map(i => i.value)")
            return chosen, explorer.get_by_role("status").inner_text()

        start = state()
        explorer.get_by_role("button", name="Our first reading").click()
        first = state()
        page.goto(address + "book/cite.html")
        page.go_back()
        page.wait_for_timeout(300)  # the browser restores a form after the page has loaded
        assert start != first
        assert state() in (start, first)
