// Adjusts Sphinx's search: chapters on the subject and pages with the phrase come first, snippets
// are prose, and a result opens at its match.
{
  const NOT_CONTENT = `h1, .headerlink, script, style, .onlyprint, .toctree-wrapper, .viewcode-link,
    .mil-export, .mil-status, #rerun-this-page, summary .admonition-title,
    :is(.tag_parameters, .tag_hide-cell, .tag_hide-input) .cell_input`;
  const CHAPTER_BONUS = 30;

  const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

  // One pattern for each word of a query. It matches the word's other forms too.
  function patternsOf(query) {
    const words = splitQuery(query.toLowerCase()).filter((word) => !stopwords.includes(word));
    return words.map((word) => {
      const stem = new Stemmer().stemWord(word);
      const start = word.startsWith(stem) ? stem : stem.slice(0, -1); // "penalty" gives "penalti"
      return new RegExp(`(?<![\\p{L}\\d])${start}[\\p{L}\\d]*`, "iu");
    });
  }

  // The passage with most of the words. Prose wins over code, and the earlier over the later.
  function bestPassage(scope, patterns) {
    const passages = [...scope.querySelectorAll("p, dt, h2, h3, h4, caption, tr, pre")];
    const merit = (passage) => {
      const found = patterns.filter((pattern) => pattern.test(passage.textContent)).length;
      const isCode = passage.matches("pre, dt.sig");
      return found && found - 0.5 * isCode - 0.25 * passage.matches("tr");
    };
    return passages
      .filter((passage) => !passage.closest(NOT_CONTENT) && merit(passage))
      .reduce((best, passage) => (best && merit(best) >= merit(passage) ? best : passage), null);
  }

  // How much a page has the words side by side. Sphinx's index knows only that it has each.
  function phraseMerit(scope, patterns) {
    if (patterns.length < 2) return 0;
    const phrase = new RegExp(patterns.map((pattern) => pattern.source).join("[\\s-]+"), "iu");
    const count = (parts) => [...scope.querySelectorAll(parts)].filter((p) => phrase.test(p.textContent)).length;
    return 100 * count("h1") + 10 * count("h2, h3") + Math.min(count("p, dt"), 9);
  }

  function putPhrasesFirst(list) {
    const merit = (item) => Number(item.querySelector(".context")?.dataset.merit ?? 0);
    const sorted = [...list.children].sort((a, b) => merit(b) - merit(a));
    if (sorted.some((item, i) => item !== list.children[i])) list.append(...sorted);
  }

  function snippet(html, _, anchor) {
    const page = new DOMParser().parseFromString(html, "text/html");
    const scope = page.getElementById(anchor.slice(1)) ?? page.querySelector("article");
    const patterns = patternsOf(parameter("q"));
    const merit = phraseMerit(scope, patterns);
    scope.querySelectorAll(NOT_CONTENT).forEach((node) => node.remove());
    scope.querySelectorAll("td, th, .classifier").forEach((node) => node.before(" "));
    scope.querySelectorAll(".math").forEach((node) => {
      const tex = node.textContent.trim().slice(2, -2);
      node.textContent = /^\\?\w+$/.test(tex) ? tex.replace("\\", "") : "…";
    });
    let passage = bestPassage(scope, patterns);
    if (!passage || passage.matches("h2, h3, h4, pre, thead tr")) passage = scope.querySelector("p") ?? scope;
    // A parameter's name says little without its description.
    const text = [passage, passage.matches("dt") ? passage.nextElementSibling : null]
      .map((node) => node?.textContent ?? "").join(" ").replace(/\s+/g, " ").trim();
    const match = Math.max(0, ...patterns.map((pattern) => text.search(pattern)));
    const start = match > 120 ? text.indexOf(" ", match - 100) + 1 : 0;
    const shown = text.slice(start).replace(/^(.{240}\S*).+/, "$1 …");
    const textContent = (start ? "… " : "") + shown;
    const context = Object.assign(document.createElement("p"), { className: "context", textContent });
    context.dataset.merit = merit;
    return context;
  }

  function score([page, title, anchor, , points]) {
    const subject = `${title} ${page.split("/").pop()}`;
    const isOnIt = patternsOf(parameter("q")).every((pattern) => pattern.test(subject));
    return points + (isOnIt && !anchor ? CHAPTER_BONUS : 0);
  }

  function mark(scope, pattern) {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const text = walker.currentNode;
      const match = pattern.exec(text.data);
      if (!match || text.parentElement.closest(".math, .highlighted, button, script, style, svg")) continue;
      const word = text.splitText(match.index);
      word.splitText(match[0].length);
      const span = Object.assign(document.createElement("span"), { className: "highlighted" });
      word.replaceWith(span);
      span.append(word);
    }
  }

  async function landOnMatch(patterns) {
    const article = document.querySelector("article");
    patterns.forEach((pattern) => mark(article, pattern));
    const title = article.querySelector("h1").textContent;
    if (location.hash || patterns.every((pattern) => pattern.test(title))) return;
    const match = bestPassage(article, patterns)?.querySelector(".highlighted");
    for (let node = match; node; node = node.parentElement) {
      if (node.matches("details")) node.open = true;
    }
    await window.MathJax?.startup?.promise; // formulas move the text
    match?.scrollIntoView({ block: "center", behavior: "instant" });
  }

  document.addEventListener("DOMContentLoaded", () => {
    const results = document.getElementById("search-results");
    if (!results) return;
    Scorer.score = score;
    Search.makeSearchSummary = snippet;
    const query = new URLSearchParams({ match: parameter("q") });
    const update = () => {
      results.querySelectorAll("li > a").forEach((a) => (a.search = query));
      results.querySelectorAll("ul").forEach(putPhrasesFirst);
    };
    new MutationObserver(update).observe(results, { childList: true, subtree: true });
  });

  window.addEventListener("load", () => {
    if (parameter("match")) landOnMatch(patternsOf(parameter("match")));
  });
}
