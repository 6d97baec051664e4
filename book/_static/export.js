// Copies or downloads a table with its columns, whichever layout it is shown in.
{
  const NOTE = "small";
  const NUMBER = /^[+−-]?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?%?$/;

  const textOf = (node) => node.textContent.replace(/\s+/g, " ").trim();

  // A formula's source, less its spacing. The text of the typeset form loses every exponent.
  function sourceOf(formula) {
    const [item] = window.MathJax?.startup?.document?.getMathItemsWithin(formula) ?? [];
    const tex = item?.math ?? formula.textContent.trim().slice(2, -2);
    return tex.replace(/\\[,;:! ]/g, " ").replace(/\\(text|mathrm|mathcal|left|right)\b|\\/g, "");
  }

  // A cell's value, and the notes under it, which a bar keeps apart.
  function partsOf(cell) {
    const copy = cell.cloneNode(true);
    const formulas = [...cell.querySelectorAll(".math")].map(sourceOf);
    copy.querySelectorAll(".math").forEach((node, i) => node.replaceWith(formulas[i]));
    copy.querySelectorAll("summary, small a").forEach((node) => node.remove()); // they only navigate
    copy.querySelectorAll("br").forEach((node) => node.after(" "));
    const notes = [...copy.querySelectorAll(NOTE)];
    notes.forEach((note) => note.remove());
    return { value: textOf(copy), note: notes.map(textOf).join(" | ") };
  }

  // One entry for each place that a cell spans.
  function gridOf(rows) {
    const grid = rows.map(() => []);
    rows.forEach((row, top) => {
      let column = 0;
      for (const cell of row.cells) {
        while (grid[top][column]) column++;
        for (const line of grid.slice(top, top + cell.rowSpan)) {
          for (let i = 0; i < cell.colSpan; i++) line[column + i] = partsOf(cell);
        }
      }
    });
    return grid;
  }

  // A spreadsheet should read a number as one, and run no text as a formula.
  function forSpreadsheet(text) {
    if (/\d/.test(text) && NUMBER.test(text)) return text.replace("−", "-").replaceAll(",", "");
    return /^[=+@-]/.test(text) ? `'${text}` : text;
  }

  // The heads and then the rows. A column's notes get a column of their own.
  function linesOf(table, keep = () => true) {
    const heads = gridOf([...(table.tHead?.rows ?? [])]);
    const rows = [...table.tBodies].flatMap((body) => [...body.rows]);
    const body = gridOf(rows).filter((_, i) => keep(rows[i]));
    const columns = (heads[0] ?? body[0]).flatMap((_, j) => {
      const name = heads.map((line) => line[j]?.value ?? "").join(" ").trim();
      const values = [name, ...body.map((line) => line[j]?.value ?? "")];
      const notes = body.map((line) => line[j]?.note ?? "");
      return notes.some(Boolean) ? [values, [`${name} (note)`.trim(), ...notes]] : [values];
    });
    const lines = columns[0].map((_, i) => columns.map((column) => forSpreadsheet(column[i])));
    return heads.length ? lines : lines.slice(1);
  }

  function delimited(lines, mark) {
    const quoted = (text) =>
      text.includes(mark) || text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
    return lines.map((line) => line.map(quoted).join(mark) + "\n").join("");
  }

  function addButtons(table, number) {
    const bar = Object.assign(document.createElement("div"), { className: "mil-export" });
    const button = (textContent, onclick) =>
      bar.appendChild(Object.assign(document.createElement("button"), { textContent, onclick }));
    const copy = button("Copy table", async () => {
      try {
        await navigator.clipboard.writeText(delimited(linesOf(table), "\t"));
        copy.textContent = "Copied";
      } catch {
        copy.textContent = "The browser refused to copy";
      }
      setTimeout(() => (copy.textContent = "Copy table"), 2000);
    });
    copy.ariaLive = "polite";
    button("Download CSV", () => {
      const page = DOCUMENTATION_OPTIONS.pagename.split("/").pop();
      // The byte-order mark tells Excel that the text is UTF-8.
      const text = encodeURIComponent("\ufeff" + delimited(linesOf(table), ","));
      const href = `data:text/csv;charset=utf-8,${text}`;
      const download = `${page}-table-${number + 1}.csv`;
      Object.assign(document.createElement("a"), { href, download }).click();
    });
    (table.parentElement.matches("div") ? table.parentElement : table).after(bar);
  }

  // A selection of several cells, and of nothing but one table, is copied as its whole rows.
  function copySelection(event) {
    const selection = getSelection();
    if (selection.isCollapsed) return;
    const around = selection.getRangeAt(0).commonAncestorContainer;
    const table = around.closest?.("table") ?? around.closest?.(".mil-table")?.firstElementChild;
    if (!table || around.closest("td, th, caption")) return;
    const lines = linesOf(table, (row) => selection.containsNode(row, true));
    event.clipboardData.setData("text/plain", delimited(lines, "\t"));
    event.preventDefault();
  }

  document.addEventListener("copy", copySelection);
  document.addEventListener("DOMContentLoaded", () =>
    document.querySelectorAll("article table:has(tbody td)").forEach(addButtons),
  );
}
