// Draws the charts that Python laid out, in the reader's colour scheme and at the page's width.
const Charts = (() => {
  const { charts, theme, dark } = JSON.parse(document.getElementById("drawing").textContent);
  const boxes = [...document.querySelectorAll("[data-chart]")];
  const night = matchMedia("screen and (prefers-color-scheme: dark)");
  const root = document.documentElement;
  const behind = new Set();
  const inView = new Set();
  // Plotly keeps the reader's zoom and hidden lines for as long as this stays the same.
  let revision = 1;

  function recoloured(value, palette, isColour = false) {
    if (Array.isArray(value)) return value.map((item) => recoloured(item, palette, isColour));
    if (value === null || typeof value !== "object") return (isColour && palette[value]) || value;
    const copy = ([key, item]) => [key, recoloured(item, palette, key.includes("color"))];
    return Object.fromEntries(Object.entries(value).map(copy));
  }

  function draw(box) {
    const { data, layout } = charts[box.dataset.chart];
    const palette = night.matches && !root.classList.contains("printing") ? dark : {};
    const fitted = { width: box.clientWidth, height: box.clientHeight, uirevision: revision };
    // On a touch screen, a drag must scroll the page.
    if (matchMedia("(pointer: coarse)").matches) fitted.dragmode = false;
    const whole = { ...layout, ...fitted, template: { layout: theme } };
    const legend = () => box.querySelector(".legend .bg")?.getAttribute("height");
    const before = legend();
    behind.delete(box);
    Plotly.react(box, recoloured(data, palette), recoloured(whole, palette), {
      displayModeBar: false,
      showTips: false,
    });
    // A legend that now needs fewer lines is first placed by the margin that it had.
    if (Number(legend()) < Number(before)) Plotly.redraw(box);
  }

  // Only charts in view are redrawn as the slider moves; the others catch up when it rests.
  let frame, rest;
  function redraw(names) {
    if (document.readyState === "loading") return;
    for (const box of boxes) if (names.includes(box.dataset.chart)) behind.add(box);
    cancelAnimationFrame(frame);
    clearTimeout(rest);
    frame = requestAnimationFrame(() => [...behind].filter((box) => inView.has(box)).forEach(draw));
    rest = setTimeout(() => [...behind].forEach(draw), 150);
  }

  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) inView[isIntersecting ? "add" : "delete"](target);
  });
  const sizer = new ResizeObserver((changes) => {
    const resized = ({ target }) => target.layout.width !== target.clientWidth;
    redraw(changes.filter(resized).map(({ target }) => target.dataset.chart));
  });
  // By then the controls have set their markers, so each chart is drawn once.
  addEventListener("DOMContentLoaded", () => {
    for (const box of boxes) {
      draw(box);
      watcher.observe(box);
      sizer.observe(box);
    }
  });
  night.addEventListener("change", () => boxes.forEach(draw));
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      root.classList.toggle("printing", event === "beforeprint");
      boxes.forEach(draw);
    });
  }
  function unzoom() {
    revision += 1;
    redraw(Object.keys(charts));
  }
  return { charts, redraw, unzoom };
})();
