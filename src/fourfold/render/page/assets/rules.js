// What the rules of a check or of tuning say of other thresholds. A cap is the last rule.
function ruleBook({ rules, cap, formulas, in_slices }) {
  const followed = rules.filter(({ metric }) => formulas.metrics[metric]);
  const capping = cap === null ? null : rules.at(-1);
  const spelled = ({ metric, at_least, limit }) => `${metric} ${at_least ? "≥" : "≤"} ${limit}`;
  const where = in_slices ? " on all rows together (no slice is tested here)" : "";

  // Rounding must put a value neither on its limit nor on the other side.
  function besideLimit(value, limit) {
    const side = (number) => Math.sign(Number(number.toPrecision(12)) - limit);
    const texts = [figureText(value), ...[4, 6, 9, 12].map((digits) => value.toPrecision(digits))];
    return texts.find((text) => side(Number(text.replaceAll(",", ""))) === side(value)) ?? texts[0];
  }

  // As in Python, rounding error does not break a rule, and an undefined metric does.
  function meets({ metric, at_least, limit }, found) {
    return (at_least ? limit - found.value(metric) : found.value(metric) - limit) <= 1e-12 * Math.abs(limit);
  }
  const allows = (found) => followed.every((rule) => meets(rule, found));

  const alertsOf = (found) => Number((found.value("tp") + found.value("fp")).toPrecision(13));

  function sentence(rule, found, inMatrix) {
    if (!followed.includes(rule)) return `The page cannot test ${spelled(rule)}.`;
    const met = meets(rule, found);
    if (rule !== capping) return `${met ? "Meets" : "Breaks"} ${spelled(rule)}${where}: it is ${besideLimit(found.value(rule.metric), rule.limit)}.`;
    const [alerts, there] = [found, inMatrix].map(alertsOf);
    const beside = there === alerts ? "" : ` The cross-fitted matrix has ${countText(there)}.`;
    return `${met ? "" : "Breaks the cap: "}${countText(alerts)} alert${alerts === 1 ? "" : "s"} of the ${countText(cap)} allowed.${beside}`;
  }

  // The report tested its own rules on their bounds, so only a cap is shown until a control moves.
  function show(found, inMatrix, moved) {
    const lines = rules.filter((rule) => moved || rule === capping).map((rule) => {
      const className = followed.includes(rule) && !meets(rule, found) ? "broken" : "";
      return Object.assign(document.createElement("p"), { textContent: sentence(rule, found, inMatrix), className });
    });
    byId("ruling").replaceChildren(...lines);
  }

  // Each run of forbidden stops reaches to the allowed ones on either side.
  function spans(cuts, points) {
    const allowed = points.map(allows);
    const found = [];
    allowed.forEach((here, at) => {
      if (here) return;
      if (allowed[at - 1] ?? true) found.push([cuts[at - 1] ?? -Infinity]);
      found.at(-1)[1] = cuts[at + 1] ?? Infinity;
    });
    return found;
  }
  return { allows, show, spans };
}
