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
