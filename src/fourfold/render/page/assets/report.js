// A binary report's controls. What has not moved keeps the text that Python wrote.
(() => {
  const { formulas, start, threshold, nobody, tuned, cuts, reported, stops } = dataOf("live");
  const slider = byId("threshold");
  const chooser = byId("model");
  const home = cuts.indexOf(threshold);
  const elements = [...document.querySelectorAll("[data-metric]")];
  const textOf = (element, selector) => element.querySelector(selector)?.textContent ?? "";
  const written = new Map(elements.map((e) => [e, [textOf(e, ".value"), textOf(e, ".reason")]]));
  // The slider's stop, or null for the report's own counts.
  let stop = null;
  let drawnFor = JSON.stringify(FIELDS.map((id) => start[id]));

  function countsAt(model, at) {
    if (at === null) return reported[model];
    return Object.fromEntries(Object.entries(stops[model]).map(([key, column]) => [key, column[at]]));
  }

  // A cost that is not typed in is each row's own, which the counts carry as a mean.
  function measured(counts, { prevalence, cost_fp, cost_fn }) {
    const costs = { cost_fp: cost_fp ?? counts.cost_fp, cost_fn: cost_fn ?? counts.cost_fn };
    return measure(formulas, { ...counts, ...costs, prevalence });
  }

  function update() {
    const scenario = readScenario(start);
    if (scenario.problem) return say(scenario.problem, true);
    const moved = FIELDS.filter((id) => scenario[id] !== start[id]);
    if (stop !== null) moved.push("threshold", ...CELLS);
    const models = (stops.length ? stops : reported).map((_, at) => measured(countsAt(at, stop), scenario));
    const chosen = chooser?.selectedIndex ?? 0;
    showMatrix(models[chosen]);
    const recounted = stop !== null || moved.includes("prevalence");
    document.querySelector(".matrix").classList.toggle("exploratory", recounted);
    showCountedPrevalence(formulas, countsAt(chosen, stop));
    for (const element of elements) showReported(element, models[element.dataset.model ?? chosen], moved);
    if (slider) showThreshold();
    moveCharts(models, scenario, moved);
    say(status(moved), moved.length > 0);
  }

  function showReported(element, found, moved) {
    const name = element.dataset.metric;
    const live = formulas.metrics[name];
    const changes = (live?.uses ?? element.dataset.follows.split(" ")).filter((x) => moved.includes(x));
    const exploratory = Boolean(live) && changes.length > 0;
    const [value, reason] = written.get(element);
    if (live) {
      showMetric(element, found);
      showWorking(element, found);
    }
    if (!exploratory && value) {
      setText(element, ".value", value);
      setText(element, ".reason", reason);
    }
    element.classList.toggle("exploratory", exploratory);
    element.classList.toggle("stale", !live && changes.length > 0);
    setText(element, ".tag", exploratory ? "exploratory" : changes.length ? "as reported" : "");
    element.querySelector(".interval")?.toggleAttribute("hidden", changes.length > 0);
    // A comparison's baseline is the reference model, which moves with the threshold too.
    const restated = changes.some((id) => chooser || FIELDS.includes(id));
    element.querySelector(".baseline")?.style.setProperty("visibility", restated ? "hidden" : "");
  }

  function showThreshold() {
    const own = nobody ? "flag nobody" : (threshold ?? "as predicted");
    const text = String(stop === null ? own : cuts[stop]);
    byId("threshold-value").textContent = text;
    slider.setAttribute("aria-valuetext", text);
  }

  function status(moved) {
    if (!moved.length) {
      return `As reported${tuned ? ", cross-fitted" : ""}. Change a value to explore.`;
    }
    if (!reported.length) return "Exploratory: the report itself has no threshold.";
    if (stop === null) return "Exploratory: these are not the reported values, and have no intervals.";
    return `Exploratory${tuned ? ", and not cross-fitted" : ""}: a threshold picked on these rows looks better than it will on new ones.`;
  }

  function moveCharts(models, scenario, moved) {
    const key = JSON.stringify(FIELDS.map((id) => scenario[id]));
    const reshaped = key !== drawnFor;
    drawnFor = key;
    const changed = new Set();
    for (const [name, { data, layout }] of Object.entries(Charts.charts)) {
      data.forEach((trace) => {
        const { role, x, y, model } = trace.meta ?? {};
        if (role === "point") {
          Object.assign(trace, { x: [models[model].value(x)], y: [models[model].value(y)] });
          trace.meta.name ??= trace.name;
          trace.name = stop === null ? trace.meta.name : "Exploratory";
        } else if (role && reshaped) {
          reshape(trace, scenario, moved);
        } else return;
        changed.add(name);
      });
      for (const shape of layout.shapes?.filter((one) => one.name === "threshold") ?? []) {
        const at = stop === null ? threshold : cuts[stop];
        Object.assign(shape, { x0: at ?? 0, x1: at ?? 0, visible: at !== null });
        changed.add(name);
      }
    }
    Charts.redraw([...changed]);
  }

  function reshape(trace, scenario, moved) {
    const { role, x, y, model, tp, fp } = trace.meta;
    if (role === "fixed") trace.visible = !moved.includes("prevalence");
    if (role === "stops") trace.y = cuts.map((_, at) => measured(countsAt(model, at), scenario).value(y));
    if (role === "curve") {
      const cells = (hits, at) => ({ tp: hits, fp: fp[at], fn: tp.at(-1) - hits, tn: fp.at(-1) - fp[at] });
      const points = tp.map((hits, at) => measured(cells(hits, at), scenario));
      trace.x = points.map((point) => point.value(x));
      trace.y = points.map((point) => point.value(y));
    }
  }

  function nearest(value) {
    const distances = cuts.map((cut) => Math.abs(cut - value));
    return distances.indexOf(Math.min(...distances));
  }

  function moveTo(at) {
    slider.value = cuts[at];
    stop = at === home && reported.length ? null : at;
    update();
  }

  function reset() {
    fillScenario(start, start);
    const resting = nobody ? cuts.length - 1 : home < 0 ? cuts.length >> 1 : home;
    if (slider) slider.value = cuts[resting];
    stop = reported.length ? null : resting;
    update();
  }

  if (slider) {
    Object.assign(slider, { min: cuts[0], max: cuts.at(-1) });
    slider.addEventListener("input", () => moveTo(nearest(slider.valueAsNumber)));
    // The stops are uneven, so a key goes to the next one instead of adding a fixed step.
    slider.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 }[event.key];
      if (!step) return;
      event.preventDefault();
      const from = stop ?? (home < 0 ? nearest(slider.valueAsNumber) : home);
      moveTo(Math.min(Math.max(from + step, 0), cuts.length - 1));
    });
  }
  for (const id of FIELDS) byId(id).addEventListener("input", update);
  chooser?.addEventListener("input", update);
  byId("reset").addEventListener("click", reset);
  reset();
})();
