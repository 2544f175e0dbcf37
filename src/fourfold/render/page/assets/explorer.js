// The explorer's counts and presets.
(() => {
  const { formulas, start, presets } = dataOf("explorer");
  const buttons = [...document.querySelectorAll("[data-preset]")];
  const lessons = [...document.querySelectorAll("[data-lesson]")];
  const tiles = [...document.querySelectorAll("[data-metric]")];
  let values = start;
  let chosen = null;

  function update() {
    const whole = (count) => Number.isSafeInteger(count) && count >= 0;
    const counts = Object.fromEntries(CELLS.map((id) => [id, readField(id, whole)]));
    const scenario = readScenario(start);
    const uncounted = Object.values(counts).includes(undefined);
    const problem = uncounted ? "A count is a whole number, 0 or more." : scenario.problem;
    document.body.classList.toggle("unread", Boolean(problem));
    if (problem) return say(problem, true);
    values = { ...counts, ...scenario };
    const found = measure(formulas, values);
    const restated = scenario.prevalence !== null;
    showMatrix(found);
    showCountedPrevalence(formulas, counts);
    showLesson();
    for (const tile of tiles) {
      showMetric(tile, found);
      showWorking(tile, found);
    }
    reserveRoom(restated);
    const people = countText(CELLS.reduce((sum, id) => sum + counts[id], 0));
    say(restated ? `Restated for ${people} people at this prevalence.` : `${people} people in all.`, restated);
    const cells = Object.fromEntries(CELLS.map((id) => [id, found.value(id)]));
    Editor.follow({ ...cells, cost_fp: scenario.cost_fp, cost_fn: scenario.cost_fn });
  }

  // A lesson stays for as long as the values that it speaks of.
  function showLesson() {
    const holds = ([name, value]) => values[name] === value;
    if (chosen !== null && !Object.entries(presets[chosen]).every(holds)) chosen = null;
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    for (const lesson of lessons) lesson.classList.toggle("room", lesson.dataset.lesson !== String(chosen ?? ""));
  }

  // Unseen text as long as any that the sliders can bring keeps each tile's height under a drag.
  function reserveRoom(restated) {
    const most = CELLS.reduce((sum, id) => sum + Number(byId(`${id}-slider`).max), 0);
    const widest = "0".repeat(Math.max(countText(most).length, restated ? "undefined".length : 0));
    // Why a metric is undefined depends only on which cells are empty.
    const corner = (bits) => Object.fromEntries(CELLS.map((id, at) => [id, (bits >> at) & 1]));
    const corners = Array.from({ length: 16 }, (_, bits) => measure(formulas, { ...values, ...corner(bits) }));
    for (const tile of tiles) {
      const name = tile.dataset.metric;
      const filled = formulas.metrics[name].working.map((part) => (typeof part === "string" ? part : widest));
      const longest = corners.map((found) => found.reason(name)).reduce((a, b) => (b.length > a.length ? b : a));
      tile.querySelector(".equation .room").dataset.text = ` = ${filled.join("")}`;
      tile.querySelector(".reason + .room").dataset.text = `Undefined: ${longest}.`;
    }
  }

  // A slider ends at the next round number above the count that was typed.
  function followField(id) {
    const count = Math.min(byId(id).valueAsNumber || 0, Number.MAX_SAFE_INTEGER);
    const power = 10 ** Math.floor(Math.log10(Math.max(count, 999)));
    const max = [2, 5, 10].map((step) => step * power).find((end) => end > Math.max(count, 999));
    Object.assign(byId(`${id}-slider`), { max, value: count });
  }

  function load(given, preset = null) {
    chosen = preset;
    fillScenario(given, start);
    for (const id of CELLS) {
      byId(id).value = given[id];
      followField(id);
    }
    update();
  }

  // The tab's own storage, which a browser may refuse: the page then works without it.
  function stored(use) {
    try {
      return use(sessionStorage, `fourfold explorer ${location.pathname}`);
    } catch {
      return null;
    }
  }

  for (const id of CELLS) {
    byId(id).addEventListener("input", () => followField(id));
    byId(`${id}-slider`).addEventListener("input", ({ target }) => (byId(id).value = target.valueAsNumber));
  }
  byId("controls").addEventListener("input", update);
  buttons.forEach((button, at) => button.addEventListener("click", () => load({ ...values, ...presets[at] }, at)));
  byId("reset").addEventListener("click", () => load(start));

  const kept = stored((storage, key) => JSON.parse(storage.getItem(key)));
  load(kept?.values ?? start);
  if (kept) Editor.replace(kept.code);
  Editor.onChange(() => stored((storage, key) => storage.setItem(key, JSON.stringify({ values, code: Editor.state().code }))));
})();
