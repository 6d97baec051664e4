"""Finding things: search, the menus, the API pages and the references."""

import re
from functools import cache
from importlib.metadata import version
from urllib.parse import urlsplit

import pytest
import yaml
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from pybtex.database import parse_string

import mil.evaluation
from browser.visits import CHECKOUT, DESKTOP, MOVED, PAGES, PHONE, SITE, page_with, visiting


def search(page, query):
    """The results of a search, once each has its snippet."""
    page.locator(".search-button__button:visible").first.click()
    page.locator("dialog input[type=search]").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    expect(page.locator("#search-results li:not(:has(> p, > span))")).to_have_count(0)
    return page.locator("#search-results li")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_search_lands_on_the_match(address, browser, viewport):
    with visiting(browser, address, "book/cite.html", viewport) as (page, faults):
        search(page, "class_weight").locator("a[href*='mil.MILPIS.html']").click()
        match = page.locator("dl.field-list strong .highlighted").first
        expect(match).to_have_text("class_weight")
        expect(match).to_be_in_viewport()
    assert not faults


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("Noise", "notebooks/noise.html"),
        ("cite", "book/cite.html"),
        ("missing values", "manual/reading-data.html"),
        ("label noise", "notebooks/noise.html"),
        ("read_bags", "read_bags.html"),
        ("imbalanced", "manual/choosing.html"),
        ("class imbalance", "manual/choosing.html"),
        ("confidence interval", "notebooks/validation.html"),
    ],
)
def test_search_puts_the_page_on_the_subject_first(address, browser, query, first):
    with visiting(browser, address, "book/cite.html") as (page, _):
        assert first in search(page, query).locator("a").first.get_attribute("href")


@pytest.mark.parametrize("query", ["noise", "seed", "scheduler", "MILPIS"])
def test_no_snippet_shows_set_up_code(address, browser, query):
    with visiting(browser, address, "book/cite.html") as (page, _):
        snippets = search(page, query).locator(".context").all_inner_texts()
    set_up = re.compile(
        r"globals\(\)|from \S+ import|: \S+ = .* #|papermill notebooks|Show the code"
    )
    assert snippets
    assert not [snippet for snippet in snippets if set_up.search(snippet)]


def test_phone_menu_leads_to_a_page(address, browser):
    with visiting(browser, address, "index.html", PHONE) as (page, faults):
        page.wait_for_url(lambda url: url != address + "index.html")
        link = page.locator("nav.bd-links li:not(.current) > a.internal").first
        expect(link).not_to_be_in_viewport()
        page.locator(".primary-toggle:visible").first.click()
        expect(link).to_be_in_viewport()
        target = link.evaluate("a => a.href")
        link.click()
        page.wait_for_url(target)
    assert not faults


def test_the_contents_drawer_closes_after_a_tap(address, browser):
    with visiting(browser, address, "notebooks/musk.html", PHONE) as (page, _):
        page.locator(".secondary-toggle:visible").tap()
        link = page.locator("dialog[open] .toc-h2 > a").nth(2)
        section = link.get_attribute("href")
        link.tap()
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(page.locator(f"{section} > h2")).to_be_in_viewport()


@pytest.mark.parametrize("old", MOVED)
def test_a_merged_pages_address_leads_to_its_new_one(address, browser, old):
    with visiting(browser, address, f"{old}.html") as (page, _):
        page.wait_for_url(lambda url: old not in url)
        assert urlsplit(page.url).path.lstrip("/") in PAGES


def test_the_status_box_is_one_line_until_it_is_unfolded(address, browser):
    with visiting(browser, address, "notebooks/musk.html") as (page, _):
        box = page.locator(".mil-status").first
        line = float(box.evaluate("box => getComputedStyle(box).lineHeight").removesuffix("px"))
        assert box.bounding_box()["height"] < 2 * line
        box.locator("summary").click()
        assert box.bounding_box()["height"] > 2 * line


def test_a_solution_is_folded_until_asked_for(address, browser):
    with visiting(browser, address, page_with("tag_solution")) as (page, _):
        solution = page.locator(".tag_solution").first
        expect(solution.locator(".cell_input")).to_be_hidden()
        solution.get_by_text("Show the solution").click()
        expect(solution.locator(".cell_input")).to_be_visible()


# The API pages, citations and licences


def test_the_api_reference_lists_exactly_the_public_names(address, browser):
    modules = (mil, mil.datasets, mil.evaluation)
    public = {f"{m.__name__}.{n}" for m in modules for n in m.__all__ if callable(getattr(m, n))}
    with visiting(browser, address, "book/manual/api.html") as (page, _):
        links = page.locator("article td:first-child a").evaluate_all("all => all.map(a => a.href)")
    assert sorted(links) == sorted(f"{address}book/manual/api/{name}.html" for name in public)
    for name in public:
        html = BeautifulSoup((SITE / f"book/manual/api/{name}.html").read_bytes(), "html.parser")
        assert html.find(id=name).select(".viewcode-link"), name


def test_a_class_links_to_its_source(address, browser):
    with visiting(browser, address, "book/manual/api/mil.MILPIS.html") as (page, faults):
        page.get_by_role("link", name="[source]").first.click()
        expect(page.locator(".viewcode-block:target")).to_contain_text("class MILPIS(")
    assert not faults


def test_the_quick_start_leads_to_a_class_and_to_the_source_of_its_fit(address, browser):
    with visiting(browser, address, "book/manual/quick-start.html") as (page, _):
        page.locator("article").get_by_role("link", name="AutoMILClassifier").first.click()
        page.locator("dt[id$='.fit']").get_by_role("link", name="[source]").click()
        expect(page.locator(".viewcode-block:target")).to_contain_text("def fit(")


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def target(path, link):
    """The element to which a link on a page leads; None if it has no anchor, or a wrong one."""
    parts = urlsplit(link["href"])
    return parsed((path.parent / parts.path).resolve()).find(id=parts.fragment or "no anchor")


def test_every_link_from_the_source_leads_back_to_its_documentation(address):
    links = [
        (p, a) for p in SITE.glob("_modules/**/*.html") for a in parsed(p).select(".viewcode-back")
    ]
    assert len(links) > 50
    assert not [link["href"] for path, link in links if target(path, link) is None]


def test_every_term_of_the_glossary_leads_to_a_section_that_uses_it(address):
    path, lost = SITE / "book/glossary.html", []
    for entry in parsed(path).select(".mil-entry"):
        term = re.sub(r" \(.*|\.$", "", entry.strong.get_text()).lower()
        found = [target(path, link) for link in entry.select("a[href*='.html']:not(:has(code))")]
        sections = [e if e.name == "section" else e.find_parent("section") for e in found if e]
        own = (part for s in sections for part in s.find_all(True, recursive=False))
        text = " ".join(part.get_text() for part in own if part.name != "section").lower()
        if None in found or term not in text:
            lost.append(term)
    assert not lost


def test_every_method_has_its_source(address):
    for path in SITE.glob("book/manual/api/*.html"):
        methods = BeautifulSoup(path.read_bytes(), "html.parser").select("dl.method > dt")
        assert not [method["id"] for method in methods if not method.select(".viewcode-link")]


def test_a_citation_leads_to_its_marked_reference(address, browser):
    with visiting(browser, address, "book/cite.html") as (page, _):
        page.get_by_role("link", name="Yuan et al. (2014)").click()
        entry = page.locator(":target")
        expect(entry).to_be_in_viewport()
        expect(entry).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        expect(entry.locator("a")).to_have_attribute("href", re.compile("^https://doi.org/10"))
        entries = page.locator(".mil-entry").all_inner_texts()
    assert not [entry for entry in entries if not re.match(r"[^,.]+, \w\.", entry)]


def test_the_bibtex_entry_follows_the_citation_file(address, browser):
    citation = yaml.safe_load((CHECKOUT / "CITATION.cff").read_text("utf-8"))
    with visiting(browser, address, "book/cite.html") as (page, _):
        text = page.locator(".highlight-bibtex pre").inner_text()
    (entry,) = parse_string(text, "bibtex").entries.values()
    assert entry.fields["title"].strip("{}") == citation["title"]
    assert entry.fields["note"] == f"Version {version('mil-book')}"
    assert len(entry.persons["author"]) == len(citation["authors"])


def test_mathjax_comes_with_its_licence(address):
    assert "Apache License" in (SITE / "_static/mathjax/LICENSE.txt").read_text()
