"""What must hold on every page of the site, and proof that each fault is noticed."""

import re
import shutil
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest

from browser.visits import PAGES, PHONE, SITE, SMALL_PHONE, serving, watching

CONTENT_FAULTS = r"""async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    await Promise.allSettled([...document.images].map(image => image.decode()));
    const all = selector => [...document.querySelectorAll(selector)];
    const prose = (document.querySelector("article") ?? document.body).cloneNode(true);
    prose.querySelectorAll("pre, code, script, style, .math").forEach(node => node.remove());
    // Without alt text, Sphinx puts the file's name there.
    const isPlaceholder = alt => !/\S\s+\S/.test(alt) || /\.(png|svg|jpe?g|gif)$/.test(alt);
    const isCutOff = formula => {
        const box = formula.closest("div.math") ? formula : formula.closest("p, li") ?? formula;
        const sign = (box.closest("div.math") ?? box).nextElementSibling;
        return box.scrollWidth > box.clientWidth + 2 && !sign?.matches(".mil-scroll-sign");
    };
    const buttonsAfter = table => [table, table.parentElement]
        .some(node => node.nextElementSibling?.matches(".mil-export, .mil-scroll-sign"));
    return [
        ...all("article table:has(td)").filter(table => !buttonsAfter(table))
            .map(table => `table cannot be copied: ${table.rows[0].textContent}`),
        ...all(".math").filter(node => !node.querySelector("mjx-container"))
            .map(node => `maths not rendered: ${node.textContent}`),
        ...[...prose.textContent.matchAll(/\$[^$\n]*[\\^_][^$\n]*\$|\$\$|\\\(/g)]
            .map(match => `maths not rendered: ${match[0]}`),
        // A syntax error makes an mjx-merror; an unknown macro only turns red.
        ...all('mjx-merror, mjx-assistive-mml mtext[mathcolor="red"]')
            .map(node => `broken maths: ${node.textContent}`),
        ...[...prose.textContent.matchAll(/\{(cite|glue|ref|doc)[:}]\S*|\]\(\S+\.(md|ipynb)/g)]
            .map(match => `raw markup: ${match[0]}`),
        ...all("article mjx-container").filter(isCutOff)
            .map(node => `formula cut off: ${node.textContent}`),
        ...all("article table:not(.mil-scrolls > *)")
            .filter(table => [table.parentElement, ...table.querySelectorAll("td")]
                .some(box => box.scrollWidth > box.clientWidth + 1))
            .map(table => `table does not fit: ${table.rows[0].textContent}`),
        ...all("article table[data-layout]").filter(table => {
            const corner = [...table.tHead.rows].at(-1).cells[0];
            const name = table.tBodies[0].rows[0]?.cells[0];
            return name?.offsetHeight && corner.textContent && !corner.offsetHeight
                && getComputedStyle(name, "::before").content === "none";
        }).map(table => `first heading is lost: ${table.rows[0].textContent}`),
        // The build notes the labels that overlap in either drawing of a figure.
        ...all('picture[data-overlaps]:not([data-overlaps=""])')
            .map(picture => `labels overlap: ${picture.dataset.overlaps}`),
        ...all("img").filter(image => !image.naturalWidth)
            .map(image => `image not loaded: ${image.src}`),
        ...all("article img").filter(image => isPlaceholder(image.alt))
            .map(image => `no alt text: ${image.src}`),
    ];
}"""
# The build records the size of a figure's smallest text, as a share of its width.
SMALL_LABELS = """async () => {
    const figures = [...document.querySelectorAll("article .cell_output img")];
    await Promise.allSettled(figures.map(image => image.decode()));
    return figures.flatMap(image => {
        const source = image.closest("picture")?.querySelector("source");
        const isShown = source && image.currentSrc.endsWith(source.srcset.split("/").pop());
        const size = isShown ? source.dataset.smallestText * image.width : 0;
        return size < 9 ? [`small labels: ${size.toFixed(1)} px in ${image.alt}`] : [];
    });
}"""
OVERFLOW = """() => Math.max(...[...document.querySelectorAll("html, .bd-article-container")]
    .map(box => box.scrollWidth - box.clientWidth))"""


@pytest.fixture(scope="module")
def phone(browser):
    """One window for all the pages, so that their scripts are loaded and compiled once."""
    with browser.new_page(has_touch=True, reduced_motion="reduce") as page:
        yield page


@cache
def anchors(file):
    return set(re.findall(r'<\w[^<>]* id="([^"]+)"', file.read_text("utf-8")))


def broken_links(page, address, folder):
    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        if link.startswith(address):
            parts = urlsplit(link)
            file, anchor = folder / unquote(parts.path).lstrip("/"), unquote(parts.fragment)
            if not file.is_file() or (anchor and anchor not in anchors(file)):
                yield f"broken link: {link}"


def faults_of(page, address, folder, name):
    page.set_viewport_size(SMALL_PHONE)
    with watching(page, address) as faults:
        page.goto(address + name)
        page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
        faults.extend(page.evaluate(CONTENT_FAULTS))
        faults.extend(broken_links(page, address, folder))
        if (overflow := page.evaluate(OVERFLOW)) > 1:
            faults.append(f"scrolls sideways: by {overflow} px")
        page.set_viewport_size(PHONE)
        faults.extend(page.evaluate(SMALL_LABELS))
    return faults


@pytest.mark.parametrize("name", PAGES or ["no site"])
def test_page_is_sound(address, phone, name):
    faults = faults_of(phone, address, SITE, name)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ("<p>Nothing is wrong.</p>", None),
        (r'<p class="math">\(x^1^2\)</p>', "broken maths"),
        (r'<p class="math">\(\nosuchmacro\)</p>', "broken maths"),
        ('<p class="math">x^2</p>', "maths not rendered"),
        (r"<p>$\gamma$</p>", "maths not rendered"),
        ('<img src="page.html" alt="Not an image">', "image not loaded"),
        ('<img src="{site}_static/logo.svg" alt="A logo">', "foreign request"),
        ('<img src="logo.svg" alt="_images/0a1b.png">', "no alt text"),
        ('<script src="gone.js"></script>', "missing file"),
        ("<script>undefinedFunction()</script>", "script error"),
        ('<a href="gone.html">link</a>', "broken link"),
        ('<a href="#gone">link</a>', "broken link"),
        ('<div style="overflow:auto"><table width=500><td>a</table></div>', "table does not fit"),
        ("<script>console.error('oh')</script>", "logged error"),
        ("<p>{cite:p}yuan2014</p>", "raw markup"),
        ("<table data-layout><thead hidden><th>A<tbody><td>b</table>", "first heading is lost"),
        ("<table><td>a</table>", "table cannot be copied"),
        (rf'<p class="math">\(\mathrm{{{"x" * 90}}}\)</p>', "formula cut off"),
        ('<p class="cell_output"><img src="logo.svg" alt="A logo"></p>', "small labels"),
        ('<picture data-overlaps="a and b"></picture>', "labels overlap"),
        ('<p style="width: 500px">wide</p>', "scrolls sideways"),
    ],
)
def test_each_fault_is_noticed(address, phone, tmp_path, html, fault):
    shutil.copy(SITE / "_static" / "logo.svg", tmp_path)
    (tmp_path / "mathjax").symlink_to(SITE / "_static" / "mathjax")
    mathjax = '<script src="mathjax/tex-chtml.js"></script>' if "\\(" in html else ""
    article = html.replace("{site}", address)
    (tmp_path / "page.html").write_text(f"<!doctype html>{mathjax}<article>{article}</article>")
    with serving(tmp_path) as own_address:
        faults = faults_of(phone, own_address, tmp_path, "page.html")
    assert fault in {found.partition(":")[0] for found in faults} if fault else not faults
