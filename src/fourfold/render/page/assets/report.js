// A binary report's controls. What has not moved keeps the text that Python wrote.
(() => {
  const live = dataOf("live");
  const { formulas, start, tuned, reported, stops } = live;
  const { cuts = [], own = [], levels = [], nobody } = live.slider ?? {};
  const slider = live.slider && thresholdSlider(live.slider, moveTo);
  const rules = ruleBook(live);
  const jumps = [...document.querySelectorAll("[data-jump]")];
  const homes = own.map((threshold) => cuts.indexOf(threshold));
  // Without a threshold of the report's own, the slider starts at an operating point if there is one.
  const level = cuts.indexOf(levels[0]?.cuts[Models.chosen()]);
  const resting = reported.length ? null : level < 0 ? slider.middle : level;
  // The slider's stop, or null for the report's own counts.
  let stop = resting;
  let scenario, sweeps;

  // A cost that is not typed in is each row's own, which the counts carry as a mean.
  function measured(counts) {
    const costs = { cost_fp: scenario.cost_fp ?? counts.cost_fp, cost_fn: scenario.cost_fn ?? counts.cost_fn };
    return measure(formulas, { ...counts, ...costs, prevalence: scenario.prevalence });
  }

  function countsAt(model, at) {
    if (at === null) return reported[model];
    return Object.fromEntries(Object.entries(stops[model]).map(([key, column]) => [key, column[at]]));
  }

  // Of stops that cost the same, the report's own wins, and then the one with the fewest mistakes.
  function cheapest(model, allows = () => true) {
    const costs = sweeps[model].map((point) => (allows(point) ? point.value("expected_cost") : NaN));
    const least = Math.min(...costs.filter(Number.isFinite));
    const mistakes = (at) => (at === homes[model] ? -1 : stops[model].fp[at] + stops[model].fn[at]);
    const best = [...costs.keys()].filter((at) => costs[at] <= least + 1e-12 * Math.abs(least));
    return best.sort((a, b) => mistakes(a) - mistakes(b))[0];
  }

  function target({ dataset: { jump } }) {
    const model = Models.chosen();
    if (jump in levels) return cuts.indexOf(levels[jump].cuts[model]);
    return cheapest(model, jump === "allowed" ? rules.allows : undefined) ?? -1;
  }

  function update() {
    const typed = readScenario(start);
    // While a field is unusable, the other controls go on with its last good value.
    const reshaped = !typed.problem && JSON.stringify(typed) !== JSON.stringify(scenario);
    if (reshaped) {
      scenario = typed;
      sweeps = stops.map((_, model) => cuts.map((_, at) => measured(countsAt(model, at))));
    }
    const moved = FIELDS.filter((id) => scenario[id] !== start[id]);
    const touched = moved.length > 0 || stop !== resting;
    if (stop !== null) moved.push("threshold", ...CELLS);
    const points = (stops.length ? stops : reported).map((_, model) => measured(countsAt(model, stop)));
    const found = points[Models.chosen()];
    showMatrix(found);
    document.querySelector(".matrix").classList.toggle("exploratory", stop !== null || moved.includes("prevalence"));
    showCountedPrevalence(formulas, countsAt(Models.chosen(), stop));
    for (const element of document.querySelectorAll("[data-metric]")) showFigures(element, found, moved);
    document.body.classList.toggle("explored", touched);
    if (slider) followThreshold(points, moved, reshaped);
    say(typed.problem ?? status(moved), Boolean(typed.problem) || moved.length > 0);
  }

  function showFigures(element, found, moved) {
    const formula = formulas.metrics[element.dataset.metric];
    const changes = (formula?.uses ?? element.dataset.follows.split(" ")).filter((x) => moved.includes(x));
    const exploratory = Boolean(formula) && changes.length > 0;
    if (formula) {
      showMetric(element, found);
      showWorking(element, found);
    }
    if (!exploratory) Models.restore(element);
    element.classList.toggle("exploratory", exploratory);
    element.classList.toggle("stale", !formula && changes.length > 0);
    setText(element, ".tag", exploratory ? "exploratory" : changes.length ? "as reported" : "");
    element.querySelector(".interval")?.toggleAttribute("hidden", changes.length > 0);
    // A comparison's baseline is the reference model, which moves with the threshold too.
    const restated = exploratory && changes.some((id) => Models.several || FIELDS.includes(id));
    element.querySelector(".baseline")?.style.setProperty("visibility", restated ? "hidden" : "");
  }

  function followThreshold(points, moved, reshaped) {
    const model = Models.chosen();
    const at = stop ?? homes[model];
    const elsewhere = nobody ? { at: cuts.length - 1, text: "flag nobody" } : { at: slider.middle, text: "as predicted" };
    slider.show(at < 0 ? elsewhere : { at });
    for (const button of jumps) {
      button.disabled = target(button) < 0;
      button.setAttribute("aria-pressed", at >= 0 && target(button) === at);
    }
    // Rules are about all rows at one threshold, which cross-fitted counts are not.
    rules.show(at < 0 ? points[model] : sweeps[model][at], points[model], moved.length > 0);
    const forbidden = rules.spans(cuts, sweeps[model]);
    slider.shade(forbidden);
    const places = cuts.map(slider.plotted);
    const now = { points, sweeps, measured, places, line: places[at] ?? null, exploring: stop !== null };
    now.restated = moved.includes("prevalence");
    now.cheapest = sweeps.map((_, one) => cheapest(one) ?? 0);
    now.forbidden = forbidden.map((span) => span.map(slider.plotted));
    moveCharts(now, reshaped);
  }

  function status(moved) {
    if (!moved.length) return `As reported${tuned ? ", with a cross-fitted matrix" : ""}. Change a value to explore.`;
    if (!reported.length) return `Exploratory: the report itself has no threshold${levels.length ? " but those of its operating points" : ""}.`;
    if (stop === null) return "Exploratory: these are not the reported values, and have no intervals.";
    const margin = live.margin && live.rules.length ? ", and keeps no margin from a rule" : "";
    return `Exploratory${tuned ? ", and not cross-fitted" : ""}: a threshold picked on these rows looks better than it will on new ones${margin}.`;
  }

  function moveTo(at) {
    stop = reported.length && homes.every((home) => home === at) ? null : at;
    update();
  }

  function reset() {
    fillScenario(start, start);
    stop = resting;
    slider?.clear();
    Models.reset();
  }

  for (const caption of document.querySelectorAll(".fixed figcaption")) {
    caption.append(Object.assign(document.createElement("span"), { className: "stale-mark", textContent: "as reported" }));
  }
  for (const id of FIELDS) byId(id).addEventListener("input", update);
  for (const button of jumps) button.addEventListener("click", () => slider.go(target(button)));
  Models.onChoice(update);
  byId("reset").addEventListener("click", () => {
    reset();
    Charts.unzoom();
  });
  reset();
})();
