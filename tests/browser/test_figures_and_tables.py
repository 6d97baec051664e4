"""Figures, formulas and tables, as a reader enlarges, prints and copies them."""

import csv
import io
import re
from contextlib import contextmanager

import pandas as pd
import pytest
from PIL import Image, ImageStat
from playwright.sync_api import expect

from browser.visits import (
    DESKTOP,
    PHONE,
    SITE,
    page_with,
    serving,
    visiting,
)


def lightness(screenshot):
    """The mean grey of a screenshot, from 0 for black to 1 for white."""
    return ImageStat.Stat(Image.open(io.BytesIO(screenshot)).convert("L")).mean[0] / 255


def clipboard_rows(page):
    text = page.evaluate("navigator.clipboard.readText()")
    return list(csv.reader(io.StringIO(text), delimiter="\t"))


@pytest.fixture
def showing(address, browser, tmp_path):
    """Opens a page of the site with more HTML under its title."""
    for name in ("_static", "searchindex.js"):
        (tmp_path / name).symlink_to(SITE / name)
    (tmp_path / "book").mkdir()
    frame = (SITE / "book/cite.html").read_text("utf-8")

    @contextmanager
    def show(article, viewport=DESKTOP):
        html = frame.replace("</a></h1>", f"</a></h1>{article}")
        (tmp_path / "book/page.html").write_text(html, "utf-8")
        with visiting(browser, own_address, "book/page.html", viewport) as (page, faults):
            yield page
        assert not faults

    with serving(tmp_path) as own_address:
        yield show


# Figures and formulas


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_a_figure_enlarges_and_closes(address, browser, viewport):
    with visiting(browser, address, page_with('class="drawing"'), viewport) as (page, faults):
        figure, large = page.locator(".drawing img").first, page.locator(".mil-enlarged img")
        figure.tap() if viewport == PHONE else figure.press("Enter")
        assert large.bounding_box()["width"] > 1.25 * figure.bounding_box()["width"]
        page.get_by_role("button", name="Close").tap() if viewport == PHONE else large.press(
            "Escape"
        )
        expect(large).to_have_count(0)
    assert not faults


def test_a_figure_is_dark_on_a_dark_page_and_light_in_print(address, browser):
    name = page_with('class="drawing"')
    with visiting(browser, address, name, color_scheme="dark") as (page, _):
        assert lightness(page.locator("article .drawing img").first.screenshot()) < 0.3
        page.evaluate("""addEventListener("beforeprint", () => window.printed = {
            ink: getComputedStyle(document.querySelector("article p")).color,
            filter: getComputedStyle(document.querySelector(".drawing img")).filter})""")
        page.pdf(page_ranges="1")
        printed = page.evaluate("printed")
        assert max(map(int, re.findall(r"\d+", printed["ink"]))) < 80
        assert printed["filter"] == "none"
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_wide_formula_says_that_it_scrolls(showing):
    formulas = "".join(
        rf'<div class="math mathjax_process">\[{"x + " * terms} y\]</div>' for terms in (2, 40)
    )
    html = f'<script src="../_static/mathjax/tex-chtml.js"></script>{formulas}'
    with showing(html, PHONE) as page:
        expect(page.locator(".mil-scroll-sign")).to_have_count(1)
        wide = page.locator("mjx-container.mil-scrolls")
        assert wide.evaluate("box => (box.scrollLeft = 50, box.scrollLeft)") == 50


# Tables

TABLE = """<div class="mil-table"><table><caption>Scores</caption><thead>
<tr><th></th><th colspan="2">MUSK1</th></tr><tr><th>Method</th><th>ours</th><th>lead</th></tr>
</thead><tbody><tr><th>A, "b"</th><td>87.4 <small>±1.0</small></td><td>−1,200.5</td></tr>
<tr><th>=1+1</th><td>80.0</td><td>+0.3</td></tr></tbody></table></div>"""
COLUMNS = [
    ["Method", "MUSK1 ours", "MUSK1 ours (note)", "MUSK1 lead"],
    ['A, "b"', "87.4", "±1.0", "-1200.5"],
    ["'=1+1", "80.0", "", "+0.3"],
]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_a_table_keeps_its_columns_however_it_is_taken(showing, viewport):
    with showing(TABLE, viewport) as page:
        page.evaluate("getSelection().selectAllChildren(document.querySelector('article table'))")
        page.keyboard.press("ControlOrMeta+c")
        assert clipboard_rows(page) == COLUMNS
        page.evaluate("navigator.clipboard.writeText('')")
        page.get_by_role("button", name="Copy table").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert clipboard_rows(page) == COLUMNS
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            assert list(csv.reader(file)) == COLUMNS


def test_a_data_frame_is_copied_with_its_whole_index(showing):
    frame = pd.DataFrame({"set": ["a", "a"], "method": ["x", "y"], "score": [1, 2]})
    with showing(frame.set_index(["set", "method"])._repr_html_()) as page:
        page.get_by_role("button", name="Copy table").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert clipboard_rows(page) == [[*frame], ["a", "x", "1"], ["a", "y", "2"]]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_the_ledger_keeps_its_heads_in_view(address, browser, viewport):
    with visiting(browser, address, "notebooks/verdicts.html", viewport) as (page, _):
        tables = page.locator("table:has(.verdict)").all()
        ledger = max(tables, key=lambda table: table.bounding_box()["height"])
        ledger.evaluate("table => scrollBy(0, table.getBoundingClientRect().top + 200)")
        head = ledger.locator("thead th").last
        assert head.evaluate("""head => {
            const {x, y, width, height} = head.getBoundingClientRect();
            return head.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }""")


def test_the_ledger_suits_a_thumb(address, browser):
    with visiting(browser, address, "notebooks/verdicts.html", PHONE) as (page, _):
        targets = page.locator("table:has(.verdict) :is(a, summary):visible")
        assert min(targets.evaluate_all("all => all.map(node => node.offsetHeight)")) >= 44


def test_a_page_of_results_says_that_they_are_stored(address, browser):
    with visiting(browser, address, "notebooks/musk.html") as (page, _):
        expect(page.locator(".mil-status").first).to_contain_text("stored")


def test_formulas_are_copied_with_their_exponents(address, browser):
    with visiting(browser, address, "book/manual/reading-data.html") as (page, _):
        page.evaluate("MathJax.startup.promise")
        table = page.locator("div:has(> table .math)").first
        table.locator("xpath=following::button[text()='Copy table']").first.click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        cells = [cell.replace(" ", "") for row in clipboard_rows(page) for cell in row]
    assert "10^6" in cells
    assert not [cell for cell in cells if "\\" in cell]
