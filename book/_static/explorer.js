// Turns a table of readings (book/src/milbook/views/explorer.py) into switches and a chart.
{
  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  const signed = (gap) => (gap > 0 ? "+" : gap < 0 ? "−" : "") + Math.abs(gap).toFixed(1);

  function switchesFor({ method, readings }, onChoice) {
    return Object.keys(readings[0].choices).map((factor) => {
      const options = [...new Set(readings.map((reading) => reading.choices[factor]))];
      const labels = options.map((value) => {
        const input = make("input", { type: "radio", name: `${method} ${factor}`, value });
        input.autocomplete = "off"; // or Back would restore the switches without their figures
        input.dataset.factor = factor;
        input.onchange = () => onChoice(factor, value);
        return make("label", {}, input, value);
      });
      return make("fieldset", {}, make("legend", {}, factor), make("div", {}, ...labels));
    });
  }

  // One line for each data set, and a function that moves its marks to a reading.
  function chartFor({ sets, published, readings, margin }, first) {
    const all = [...published, ...readings.flatMap((reading) => reading.means.map(Number))];
    const low = 5 * Math.floor((Math.min(...all) - 1) / 5);
    const high = Math.min(100, 5 * Math.ceil((Math.max(...all) + margin) / 5));
    const share = (points) => `${(100 * points) / (high - low)}%`;
    const place = (mark, from, to) => {
      mark.style.left = share(Math.min(from, to ?? from) - low);
      if (to !== undefined) mark.style.width = share(Math.abs(to - from));
      return mark;
    };
    const mark = (className, from, to) => place(make("i", { className }), from, to);

    const lines = sets.map((name, i) => {
      const [ours, path] = [mark("ours", low), mark("path", low, low)];
      const figures = make("span", { className: "figures" });
      const track = make(
        "div",
        { className: "track", ariaHidden: "true" },
        mark("band", published[i] - margin, published[i] + margin),
        ...readings.map((reading) => mark("other", reading.means[i])),
        path,
        ...(first ? [mark("first", first.means[i])] : []),
        mark("published", published[i]),
        ours,
      );
      const move = (mean, gap) => {
        place(ours, mean);
        place(path, first?.means[i] ?? mean, mean);
        const against = ` against ${published[i].toFixed(1)} (${signed(gap)})`;
        figures.replaceChildren(make("b", {}, mean), against);
      };
      return { move, element: make("div", { className: "line" }, make("b", {}, name), figures, track) };
    });

    const axis = make("div", { className: "axis", ariaHidden: "true" });
    for (let tick = 10 * Math.floor(low / 10 + 1); tick < high; tick += 10) {
      axis.append(place(make("span", {}, `${tick}%`), tick));
    }
    const names = {
      ours: "this reading",
      first: "our first reading",
      other: "other settings",
      published: "published",
      band: `within ${margin} points`,
    };
    const entries = Object.entries(names).map(([className, name]) =>
      make("span", {}, make("i", { className }), name),
    );
    const key = make("div", { className: "key", ariaHidden: "true" }, ...entries);
    return { lines, element: make("div", { className: "chart" }, ...lines.map((l) => l.element), axis, key) };
  }

  function summaryOf({ sets, margin }, gaps) {
    const sizes = gaps.map(Math.abs);
    const reached = sizes.filter((size) => size <= margin).length;
    const worst = sizes.indexOf(Math.max(...sizes));
    return (
      `Within ${margin} points of the paper on ${reached} of ${sets.length} data sets. ` +
      `The largest gap is ${signed(gaps[worst])}, on ${sets[worst]}.`
    );
  }

  function explore(box) {
    const data = JSON.parse(box.dataset.readings);
    const named = (row) => data.readings.find((reading) => reading.row === row);
    const chart = chartFor(data, named(data.first));
    const summary = make("p", { className: "summary", role: "status" });
    let current;

    function show(reading, remark = "") {
      current = reading;
      const gaps = reading.means.map((mean, i) => Math.round(10 * (mean - data.published[i])) / 10);
      chart.lines.forEach((line, i) => line.move(reading.means[i], gaps[i]));
      summary.textContent = summaryOf(data, gaps) + remark;
      for (const input of box.querySelectorAll("input")) {
        input.checked = reading.choices[input.dataset.factor] === input.value;
      }
    }

    // Not every combination was run, so another switch may have to follow.
    function choose(factor, value) {
      const changed = (reading) =>
        Object.keys(current.choices).filter((f) => f !== factor && reading.choices[f] !== current.choices[f]);
      const [next] = data.readings
        .filter((reading) => reading.choices[factor] === value)
        .sort((a, b) => changed(a).length - changed(b).length);
      const others = changed(next).map((name) => `“${name}”`).join(" and ");
      show(next, others && ` That combination was not run, so ${others} changed too.`);
    }

    const presets = Object.entries({ "Our first reading": data.first, "Nearest to the paper": data.nearest })
      .filter(([, row]) => named(row))
      .map(([name, row]) => make("button", { onclick: () => show(named(row)) }, name));
    const controls = make("div", { className: "controls" }, ...switchesFor(data, choose));
    controls.append(make("div", { className: "presets" }, ...presets));
    const table = make("details", {}, make("summary", {}, "Show every reading as a table"), ...box.children);
    box.append(make("div", { className: "panel" }, chart.element, controls, summary), table);
    Object.assign(box, { role: "group", ariaLabel: `Readings of ${data.method}` });
    show(named(data.nearest) ?? data.readings[0]);
  }

  document.addEventListener("DOMContentLoaded", () =>
    document.querySelectorAll(".mil-explorer").forEach(explore),
  );
}
