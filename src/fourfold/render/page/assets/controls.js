// What the report and the explorer share: the matrix, a metric's numbers, and the three fields.
const CELLS = ["tp", "fp", "fn", "tn"];
const FIELDS = ["prevalence", "cost_fp", "cost_fn"];
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);

function setText(parent, selector, text) {
  const element = parent.querySelector(selector);
  if (element) element.textContent = text;
}

function showMatrix(found) {
  const sameClass = { tp: "fn", fn: "tp", fp: "tn", tn: "fp" };
  for (const name of CELLS) {
    const cell = document.querySelector(`[data-cell=${name}]`);
    const count = found.value(name);
    const shown = cell.querySelector(".count");
    shown.textContent = countText(count);
    shown.classList.toggle("long", shown.textContent.length > 7);
    cell.style.setProperty("--share", count / (count + found.value(sameClass[name])) || 0);
  }
}

function showMetric(element, found) {
  const name = element.dataset.metric;
  const value = found.value(name);
  const reason = Number.isFinite(value) ? "" : found.reason(name);
  setText(element, ".value", figureText(value));
  setText(element, ".reason", reason && `${Number.isNaN(value) ? "Undefined" : "Infinite"}: ${reason}.`);
  element.dataset.value = value;
}

function showWorking(element, found) {
  const working = found.working(element.dataset.metric);
  setText(element, ".working", working && ` = ${working}`);
}

// Gives a field's number, null if it is empty, and undefined if it cannot be used.
function readField(id, allowed) {
  const field = byId(id);
  const empty = field.value === "" && !field.validity.badInput && !field.required;
  const usable = empty || allowed(field.valueAsNumber);
  field.setAttribute("aria-invalid", !usable);
  return empty ? null : usable ? field.valueAsNumber : undefined;
}

// Gives the prevalence and the costs, or else what is wrong with them.
function readScenario(start) {
  const prevalence = readField("prevalence", (share) => share > 0 && share < 1);
  const [alarm, miss] = ["cost_fp", "cost_fn"].map((id) => readField(id, (cost) => cost >= 0));
  if (prevalence === undefined) return { problem: "Prevalence is a share between 0 and 1, such as 0.05." };
  if (alarm === undefined || miss === undefined) return { problem: "A cost is a number, 0 or more." };
  return { prevalence, cost_fp: alarm ?? start.cost_fp, cost_fn: miss ?? start.cost_fn };
}

function fillScenario(values, start) {
  for (const id of FIELDS) byId(id).value = values[id] ?? "";
  for (const id of ["cost_fp", "cost_fn"]) byId(id).placeholder = start[id] ?? "by row";
}

function showCountedPrevalence(formulas, counts) {
  const share = measure(formulas, { ...counts, prevalence: null }).value("prevalence");
  byId("prevalence").placeholder = Number.isNaN(share) ? "" : figureText(share);
}

function say(text, moved) {
  byId("status").textContent = text;
  byId("status").classList.toggle("moved", moved);
}

byId("controls").addEventListener("submit", (event) => event.preventDefault());
