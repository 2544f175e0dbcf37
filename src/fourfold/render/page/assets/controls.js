// What the report and the explorer share: the matrix, a metric's numbers, and the three fields.
const CELLS = ["tp", "fp", "fn", "tn"];
const FIELDS = ["prevalence", "cost_fp", "cost_fn"];
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);

function setText(parent, selector, text) {
  const element = parent.querySelector(selector);
  if (!element) return;
  element.textContent = text;
  // The style sheet sets a long number smaller, since it must not break.
  element.style.setProperty("--letters", text.length);
}

function showMatrix(found) {
  const sameClass = { tp: "fn", fn: "tp", fp: "tn", tn: "fp" };
  for (const name of CELLS) {
    const cell = document.querySelector(`[data-cell=${name}]`);
    const count = found.value(name);
    setText(cell, ".count", countText(count));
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

// A comma may be a decimal mark or may part thousands, so a number that has one is refused.
function parseNumber(text) {
  return /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) ? Number(text) : NaN;
}

// Moves the decimal point without the rounding error of a product.
const shifted = (value, places) => Number((value * 10 ** places).toPrecision(15));
const parseShare = (text) => (/%\s*$/.test(text) ? shifted(parseNumber(text.replace("%", "")), -2) : parseNumber(text));
const percentText = (share) => `${shifted(share, 2)}%`;

// Gives a field's number, null if it is empty, and undefined if it cannot be used.
function readField(id, allowed, parse = parseNumber) {
  const field = byId(id);
  const empty = field.value.trim() === "" && !field.validity.badInput && !field.required;
  const value = parse(field.value);
  const usable = empty || allowed(value);
  field.setAttribute("aria-invalid", !usable);
  return empty ? null : usable ? value : undefined;
}

// Gives the prevalence and the costs, or else what is wrong with them.
function readScenario(start) {
  const prevalence = readField("prevalence", (share) => share > 0 && share < 1, parseShare);
  const [alarm, miss] = ["cost_fp", "cost_fn"].map((id) => readField(id, (cost) => cost >= 0 && cost < Infinity));
  showUnit(prevalence);
  if (prevalence === undefined) {
    return { problem: "Prevalence is a percentage, such as 5%, or a share between 0 and 1, such as 0.05." };
  }
  if (alarm === undefined || miss === undefined) return { problem: "A cost is a number, 0 or more, such as 1250.5." };
  // A percentage may not give back the last digit of the report's own share.
  const same = start.prevalence !== null && prevalence === parseShare(percentText(start.prevalence));
  return { prevalence: same ? start.prevalence : prevalence, cost_fp: alarm ?? start.cost_fp, cost_fn: miss ?? start.cost_fn };
}

function showUnit(share) {
  const odds = share < 0.5 ? `, or 1 in ${countText(Number((1 / share).toPrecision(3)))}` : "";
  byId("prevalence-unit").textContent = share ? `Prevalence is ${percentText(share)}${odds}.` : "Type a prevalence as 0.5% or as 0.005.";
}

function fillScenario(values, start) {
  byId("prevalence").value = values.prevalence ? percentText(values.prevalence) : "";
  for (const id of ["cost_fp", "cost_fn"]) Object.assign(byId(id), { value: values[id] ?? "", placeholder: start[id] ?? "by row" });
}

function showCountedPrevalence(formulas, counts) {
  const share = measure(formulas, { ...counts, prevalence: null }).value("prevalence");
  byId("prevalence").placeholder = Number.isNaN(share) ? "" : percentText(Number(figureText(share)));
}

function say(text, moved) {
  byId("status").textContent = text;
  byId("status").classList.toggle("moved", moved);
}

byId("controls")?.addEventListener("submit", (event) => event.preventDefault());
