// Use each framed report as a reader would, and write what was seen into the page, for the test to read.
// `CASES` has the rows to enter, by the name of the frame.

function enter(page, row) {
  for (const label of page.querySelectorAll("#case label")) {
    label.control.value = row[label.textContent];
    label.control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return numbers(page);
}

function numbers(page) {
  const byName = (cells, name) => Object.fromEntries([...cells].map((cell) => [name(cell), cell.dataset.value]));
  return {
    predictions: [...page.querySelectorAll("#predictions dd")].map((cell) => cell.dataset.value),
    shown: [...page.querySelectorAll("#predictions dd")].map((cell) => cell.textContent),
    shares: [...page.querySelectorAll("#shares > div")].map((part) =>
      byName(part.querySelectorAll(":is(.base, .term) [data-value]"), (cell) => cell.parentNode.firstChild.textContent),
    ),
  };
}

function readChart(svg) {
  const after = (event) => (svg.dispatchEvent(event), svg.nextElementSibling.textContent);
  const box = svg.getBoundingClientRect();
  return {
    points: JSON.parse(svg.dataset.points).map((point) => point[2]),
    focus: after(new FocusEvent("focus")),
    right: after(new KeyboardEvent("keydown", { key: "ArrowRight" })),
    end: after(new KeyboardEvent("keydown", { key: "End" })),
    blur: after(new FocusEvent("blur")),
    pointer: after(new PointerEvent("pointermove", { clientX: box.left + box.width / 2, clientY: box.top + 50 })),
    isReachable: svg.tabIndex === 0,
  };
}

addEventListener("load", () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument;
    frame.contentWindow.dispatchEvent(new Event("beforeprint"));
    seen[frame.name] = {
      first: numbers(page),
      cases: CASES[frame.name].map((row) => enter(page, row)),
      charts: [...page.querySelectorAll("svg")].map(readChart),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      folded: page.querySelectorAll("details.more:not([open])").length,
      scripts: page.scripts.length,
      markup: page.querySelectorAll("em").length,
      title: page.title,
      labels: [...page.querySelectorAll("label, option")].map((each) => each.textContent),
    };
  }
  document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "\n";
});
