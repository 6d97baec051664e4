// Gives each table the first layout in tables.css under which it fits. Without this, tables scroll.

function labelCells(table) {
  const labels = [];
  for (const row of table.tHead.rows) {
    let column = 0;
    for (const cell of row.cells) {
      cell.style.gridColumn = `span ${cell.colSpan}`;
      for (let i = 0; i < cell.colSpan; i++, column++) {
        labels[column] = `${labels[column] ?? ""} ${cell.textContent}`.trim();
      }
    }
  }
  table.style.setProperty("--columns", labels.length - 1);
  for (const row of table.tBodies[0].rows) {
    [...row.cells].forEach((cell, i) => labels[i] && (cell.dataset.label = labels[i]));
  }
}

function fit(table) {
  const box = table.parentElement;
  const overflows = (element) => element.scrollWidth > element.clientWidth + 1;
  const isProse = table.matches(".table, :has(td.text):not(:has(.verdict))");
  // Three columns of sentences fit a phone only at a word or two a line.
  const isCramped = table.rows[0].cells.length > 2 && box.clientWidth < 480;
  let layouts = ["plain", "folded", "labelled"];
  if (isProse) layouts = isCramped ? ["stacked"] : ["plain", "stacked"];
  else if (isCramped && table.matches(":has(.verdict)")) layouts = ["folded"];
  for (const layout of layouts) {
    table.dataset.layout = layout;
    if (![box, ...table.querySelectorAll("th, td")].some(overflows)) return;
  }
}

document.addEventListener("DOMContentLoaded", () => {
  const tables = [...document.querySelectorAll("article table:has(thead):not(.dataframe)")];
  const fitAll = () => tables.forEach(fit);
  tables.forEach(labelCells);
  fitAll();
  window.addEventListener("resize", fitAll);
  document.addEventListener("toggle", ({ target }) => tables.filter((t) => target.contains(t)).forEach(fit), true);
  window.addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    fitAll();
  });
});
