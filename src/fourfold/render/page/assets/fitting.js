// Plotly's ticks and legends have no tooltips, so each shortened name gets one with the whole.
addEventListener("load", () => {
  for (const box of document.querySelectorAll("[data-chart]")) {
    const whole = new Map(box.layout.meta?.whole);
    const name = () => {
      for (const text of box.querySelectorAll("g[class$=tick] > text, .legendtext")) {
        text.parentNode.querySelector(":scope > title")?.remove();
        if (!whole.has(text.textContent)) continue;
        const title = document.createElementNS(text.namespaceURI, "title");
        title.textContent = whole.get(text.textContent);
        text.parentNode.append(title);
        text.style.pointerEvents = "all";
      }
    };
    if (whole.size) box.on("plotly_afterplot", name);
    name();
  }
});

// Only the browser knows how wide text is in the reader's fonts, on a screen or on paper.
(() => {
  const tables = [...document.querySelectorAll("table.grid")];
  const numbers = [...document.querySelectorAll(".card .value, .matrix .count")];

  // A table that is wider than its panel gives each row several lines.
  function fitTables() {
    for (const table of tables) {
      table.classList.remove("stacked");
      table.classList.toggle("stacked", table.offsetWidth > table.parentNode.clientWidth + 1);
    }
  }

  // A number that is wider than its box gets smaller digits, on a line of the same height.
  function fitNumbers() {
    for (const number of numbers) number.style.fontSize = number.style.lineHeight = "";
    for (const number of numbers.filter((one) => one.scrollWidth > one.clientWidth)) {
      const { fontSize, lineHeight } = getComputedStyle(number);
      const size = Math.floor((parseFloat(fontSize) * number.clientWidth) / number.scrollWidth);
      Object.assign(number.style, { fontSize: `${size}px`, lineHeight });
    }
  }

  const fit = () => (fitTables(), fitNumbers());
  fit();
  for (const event of ["resize", "beforeprint", "afterprint"]) addEventListener(event, fit);
  matchMedia("print").addEventListener("change", fit);
  const watcher = new MutationObserver(fitNumbers);
  for (const number of numbers) watcher.observe(number, { childList: true });
})();
