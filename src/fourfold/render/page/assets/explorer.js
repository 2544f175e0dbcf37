// The explorer's counts and presets.
(() => {
  const { formulas, start, presets } = dataOf("explorer");
  const buttons = [...document.querySelectorAll("[data-preset]")];

  function update(preset) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", presets[at] === preset));
    byId("lesson").textContent = preset?.lesson ?? "";
    const whole = (count) => Number.isSafeInteger(count) && count >= 0;
    const counts = Object.fromEntries(CELLS.map((id) => [id, readField(id, whole)]));
    const scenario = readScenario(start);
    if (Object.values(counts).includes(undefined)) return say("A count is a whole number, 0 or more.", true);
    if (scenario.problem) return say(scenario.problem, true);
    const found = measure(formulas, { ...counts, ...scenario });
    showMatrix(found);
    showCountedPrevalence(formulas, counts);
    for (const element of document.querySelectorAll("[data-metric]")) {
      showMetric(element, found);
      showWorking(element, found);
    }
    const people = countText(CELLS.reduce((sum, id) => sum + counts[id], 0));
    const restated = scenario.prevalence !== null;
    say(restated ? `The matrix is restated for ${people} people at this prevalence.` : `${people} people in all.`, restated);
    assign(CELLS, CELLS.map(found.value));
    assign(["cost_fp", "cost_fn"], [scenario.cost_fp, scenario.cost_fn]);
  }

  // Only the line that sets these names is rewritten, so the reader's edits stay.
  function assign(names, values) {
    const line = `${names.join(", ")} = `;
    const python = (value) => (Number.isFinite(value) ? value : 'float("nan")');
    const code = byId("code");
    code.value = code.value.replace(new RegExp(`^${line}.*`, "m"), line + values.map(python).join(", "));
  }

  function followField(id) {
    const count = byId(id).valueAsNumber || 0;
    Object.assign(byId(`${id}-slider`), { max: Math.max(1000, count), value: count });
  }

  function load(values, preset) {
    fillScenario(values, start);
    for (const id of CELLS) {
      byId(id).value = values[id];
      followField(id);
    }
    update(preset);
  }

  for (const id of CELLS) {
    byId(id).addEventListener("input", () => followField(id));
    byId(`${id}-slider`).addEventListener("input", ({ target }) => (byId(id).value = target.value));
  }
  byId("controls").addEventListener("input", () => update());
  buttons.forEach((button, at) => button.addEventListener("click", () => load(presets[at].values, presets[at])));
  byId("reset").addEventListener("click", () => load(start));
  load(start);
})();
