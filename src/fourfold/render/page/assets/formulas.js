// Repeats the steps that Python recorded from the catalogue. No metric is defined here.
const OPERATIONS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  power: Math.pow,
  negative: (a) => -a,
  absolute: Math.abs,
  square: (a) => a * a,
  sqrt: Math.sqrt,
  exp: Math.exp,
  log: Math.log,
  log1p: Math.log1p,
  log2: Math.log2,
  log10: Math.log10,
  maximum: (a, b) => Math.max(a, b),
  minimum: (a, b) => Math.min(a, b),
  equal: (a, b) => a == b,
  not_equal: (a, b) => a != b,
  greater: (a, b) => a > b,
  greater_equal: (a, b) => a >= b,
  less: (a, b) => a < b,
  less_equal: (a, b) => a <= b,
  bitwise_and: (a, b) => a & b,
  bitwise_or: (a, b) => a | b,
  logical_and: (a, b) => a != 0 && b != 0,
  logical_or: (a, b) => a != 0 || b != 0,
  invert: (a) => a == 0,
  logical_not: (a) => a == 0,
  isnan: Number.isNaN,
  where: (condition, a, b) => (condition != 0 ? a : b),
};

// Gives readers of every metric for these inputs. An input that is null counts as NaN.
function measure({ steps, metrics }, inputs) {
  const values = [];
  for (const [operation, a, b, c] of steps) {
    if (operation === "input") values.push(inputs[a] ?? NaN);
    else if (operation === "number") values.push(Number(a));
    else values.push(OPERATIONS[operation](values[a], values[b], values[c]));
  }
  const written = (part) => (typeof part === "string" ? part : countText(values[part]));
  return {
    value: (name) => Number(values[metrics[name].step]),
    reason: (name) => metrics[name].reasons.find(([step]) => values[step])?.[1] ?? "",
    working: (name) => metrics[name].working.map(written).join(""),
  };
}

// Rounds as Python does, which takes an exact tie to the even digit.
function fixed(value, places) {
  const tie = Math.abs(value * 2 ** (places + 1)) % 2 === 1;
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  const rounded = tie ? value : Number(value.toFixed(places));
  return (rounded + 0).toLocaleString("en-US", { ...digits, useGrouping: places === 0, roundingMode: "halfEven" });
}

// The digits that the written report shows.
function figureText(value) {
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "undefined";
  if (size === Infinity) return value > 0 ? "inf" : "-inf";
  if (size < 1e15 && (size >= 1000 || (size > 1 && size % 1 === 0))) return fixed(value, 0);
  if (size >= 1000 || (size > 0 && size < 0.001)) {
    const short = Number(value.toPrecision(3));
    if (Math.abs(short) >= 1e-4 && size < 1) return String(short);
    return short.toExponential().replace(/e([-+])(\d)$/, "e$10$2");
  }
  let places = size >= 100 ? 1 : size >= 10 ? 2 : size > 0 && size < 0.01 ? 4 : 3;
  while (places < 9 && size < 1 && size.toFixed(places).startsWith("1")) places += 1;
  return fixed(value, places);
}

function countText(value) {
  return Number.isInteger(value) && Math.abs(value) < 1e15 ? fixed(value, 0) : figureText(value);
}
