// Lists what a reader could not read on the page as it is laid out now.
() => {
  const faults = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1;
  const overlap = (a, b, slack) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
  const box = (element) => element.getBoundingClientRect();
  // Firefox pads the client rectangle of SVG text, so its own box is put on the screen instead.
  function inked(text) {
    const { x, y, width, height } = text.getBBox(), matrix = text.getScreenCTM();
    const [a, b] = [new DOMPoint(x, y), new DOMPoint(x + width, y + height)].map((p) => p.matrixTransform(matrix));
    return new DOMRect(a.x, a.y, b.x - a.x, b.y - a.y);
  }
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");

  for (const cell of all(".grid td, .card > span, .count")) {
    const frame = box(cell.closest(".card, [data-cell], .scroll"));
    if (cell.offsetWidth && !inside(box(cell), frame)) faults.push(`cut off: ${cell.textContent}`);
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (!cell.matches(".text") && texts.nextNode()) {
      for (const number of texts.currentNode.data.matchAll(/-?\d[\d,.]*(e[-+]\d+)?/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, number.index);
        range.setEnd(texts.currentNode, number.index + number[0].length);
        const lines = [...range.getClientRects()].filter((line) => line.width > 1);
        if (lines.length > 1 || lines.some((line) => !inside(line, frame))) faults.push(`broken: ${number[0]}`);
      }
    }
  }

  for (const chart of all("[data-chart]")) {
    const fault = (what, text) => faults.push(`${chart.dataset.chart} ${what}: ${text.textContent}`);
    const groups = ["g.xtick > text", "g.ytick > text", ".legendtext"];
    const counts = chart.dataset.chart === "confusion" ? [".annotation-text"] : [];
    for (const selector of [...groups, ...counts]) {
      const texts = all(selector, chart), boxes = texts.map(inked);
      texts.forEach((text, at) => {
        if (!inside(boxes[at], box(chart))) fault("cuts off", text);
        const slanted = /rotate\(-?(30|45)/.test(text.getAttribute("transform"));
        if (slanted && /[a-z]{3}/.test(text.textContent)) fault("slants", text);
        const slack = selector === ".annotation-text" ? 0 : 2.5;
        if (!slanted && boxes.slice(0, at).some((other) => overlap(other, boxes[at], slack))) fault("overprints", text);
        if (!text.textContent.includes("…")) return;
        if (texts.slice(0, at).some((other) => other.textContent === text.textContent)) fault("repeats", text);
        if (!text.parentNode.querySelector("title")) fault("has no whole name for", text);
      });
    }
    const figure = box(chart.closest("figure")), hint = chart.closest(".broad")?.querySelector("p");
    if (!inside(box(chart), figure) && !hint?.offsetHeight) faults.push(`${chart.dataset.chart} is cut off`);
    if (matchMedia("print").matches && figure.height > 1030) faults.push(`${chart.dataset.chart} outgrows A4`);
  }
  return faults;
}
