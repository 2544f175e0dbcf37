// The threshold's slider and field. Both stop only where the page has exact counts.
function thresholdSlider({ cuts, axis }, moveTo) {
  const [slider, field, remark] = ["threshold-slider", "threshold", "threshold-remark"].map(byId);
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const scaled = { linear: (x) => x, log: Math.log, logit: (x) => Math.log(x / (1 - x)) }[axis.scale];
  const inside = (cut) => clamp(cut, axis.low, axis.high);
  const share = (cut) => (scaled(inside(cut)) - scaled(axis.low)) / (scaled(axis.high) - scaled(axis.low));
  const shares = cuts.map(share);
  const last = cuts.length - 1;
  let current;

  function nearest(values, value) {
    const distances = values.map((one) => Math.abs(one - clamp(value, values[0], values[last])));
    return distances.indexOf(Math.min(...distances));
  }

  function clear() {
    field.setAttribute("aria-invalid", false);
    remark.textContent = "";
  }

  function go(at) {
    clear();
    moveTo(at);
  }

  // Stops beyond the axis share its ends, where a drag goes to the outermost.
  slider.addEventListener("input", ({ target: { valueAsNumber: at } }) => go(at === 1 ? last : nearest(shares, at)));
  // The stops are uneven, so a key goes to the next one instead of adding a fixed step.
  slider.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 }[event.key];
    if (!step) return;
    event.preventDefault();
    go(clamp(current.at + step, 0, last));
  });

  let typing = false;
  field.addEventListener("input", () => {
    const typed = readField("threshold", Number.isFinite, parseShare);
    if (typed === undefined || typed === null) {
      remark.textContent = "A threshold is a number, such as 0.02.";
      return;
    }
    const at = nearest(cuts, typed);
    typing = true;
    go(at);
    typing = false;
    if (cuts[at] !== typed) remark.textContent = `The page has no counts at ${typed}, so it shows the nearest stop, ${cuts[at]}.`;
  });
  // A field that is left shows the threshold in use, whatever was typed.
  field.addEventListener("change", () => {
    if (!Number.isFinite(parseShare(field.value))) clear();
    show(current);
  });

  // `text` stands for a threshold that is no number, such as that of flagging nobody.
  function show({ at, text }) {
    current = { at, text };
    slider.value = shares[at];
    slider.setAttribute("aria-valuetext", text ?? cuts[at]);
    if (!typing) Object.assign(field, { value: text ? "" : cuts[at], placeholder: text ?? "" });
  }

  function shade(spans) {
    const edge = (cut) => `${100 * share(cut)}%`;
    const parts = spans.map(([from, to]) => `#0000 ${edge(from)}, var(--muted) 0 ${edge(to)}, #0000 0`);
    byId("forbidden").style.backgroundImage = spans.length ? `linear-gradient(90deg, ${parts})` : "none";
  }

  // Plotly has a log scale of its own, and takes log odds in place of a logit scale.
  const plotted = (cut) => (axis.scale === "logit" ? scaled(inside(cut)) : inside(cut));
  return { show, shade, go, clear, plotted, middle: nearest(shares, 0.5) };
}
