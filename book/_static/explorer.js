// Turns a method's variants (book/src/milbook/views/explorer.py) into switches and a chart.
{
  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  const signed = (gap) => (gap > 0 ? "+" : gap < 0 ? "−" : "") + Math.abs(gap).toFixed(1);

  function switchesFor({ method, variants }, onChoice) {
    return Object.keys(variants[0].choices).map((factor) => {
      const options = [...new Set(variants.map((variant) => variant.choices[factor]))];
      const labels = options.map((value) => {
        const input = make("input", { type: "radio", name: `${method} ${factor}`, value });
        input.autocomplete = "off"; // or Back would restore the switches without their figures
        input.dataset.factor = factor;
        input.onchange = () => onChoice(factor, value);
        // The legend already names the factor.
        return make("label", {}, input, value.replace(factor.toLowerCase(), "").trim());
      });
      return make("fieldset", {}, make("legend", {}, factor), make("div", {}, ...labels));
    });
  }

  // One line for each data set, and a function that moves its marks to a variant.
  function chartFor({ sets, published, variants, margin }, first) {
    const all = [...published, ...variants.flatMap((variant) => variant.means.map(Number))];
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
        ...variants.map((variant) => mark("other", variant.means[i])),
        path,
        mark("first", first.means[i]),
        mark("published", published[i]),
        ours,
      );
      const move = (mean, gap) => {
        place(ours, mean);
        place(path, first.means[i], mean);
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
      ours: "this variant",
      first: "the default",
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

  // The choice lasts as long as the tab, so Back finds it again. A browser may forbid storage.
  function remembered(method, place) {
    try {
      if (place !== undefined) sessionStorage.setItem(`explorer ${method}`, place);
      return sessionStorage.getItem(`explorer ${method}`);
    } catch {
      return null;
    }
  }

  function explore(box) {
    const data = JSON.parse(box.dataset.variants);
    const named = (name) => data.variants.find((variant) => variant.name === name);
    const chart = chartFor(data, named(data.method));
    const summary = make("p", { className: "summary", role: "status" });
    const name = make("code", {});
    let current;

    function show(variant, remark = "") {
      current = variant;
      remembered(data.method, data.variants.indexOf(variant));
      const gaps = variant.means.map((mean, i) => Math.round(10 * (mean - data.published[i])) / 10);
      chart.lines.forEach((line, i) => line.move(variant.means[i], gaps[i]));
      summary.textContent = summaryOf(data, gaps) + remark;
      name.textContent = variant.name;
      for (const input of box.querySelectorAll("input")) {
        input.checked = variant.choices[input.dataset.factor] === input.value;
      }
    }

    // Not every combination was run, so another switch may have to follow.
    function choose(factor, value) {
      const changed = (variant) =>
        Object.keys(current.choices).filter((f) => f !== factor && variant.choices[f] !== current.choices[f]);
      const [next] = data.variants
        .filter((variant) => variant.choices[factor] === value)
        .sort((a, b) => changed(a).length - changed(b).length);
      const others = changed(next).map((name) => `“${name}”`).join(" and ");
      show(next, others && ` That combination was not run, so ${others} changed too.`);
    }

    const presets = Object.entries({ "Default variant": data.method, "Best-matching variant": data.best })
      .map(([label, preset]) => make("button", { onclick: () => show(named(preset)) }, label));
    const controls = make("div", { className: "controls" }, ...switchesFor(data, choose));
    controls.append(make("div", { className: "presets" }, ...presets));
    const called = make("p", { className: "name" }, "This variant's name is ", name);
    box.replaceChildren(make("div", { className: "panel" }, chart.element, controls, summary, called));
    Object.assign(box, { role: "group", ariaLabel: `Variants of ${data.method}` });
    show(data.variants[remembered(data.method)] ?? named(data.method));
  }

  document.addEventListener("DOMContentLoaded", () =>
    document.querySelectorAll(".mil-explorer").forEach(explore),
  );
}
