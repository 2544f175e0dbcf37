// Moves the marks whose `meta` or name says that they follow the controls.
// In `now`, `points` and `sweeps` have each model's metrics at its threshold and at every stop.
function moveCharts(now, reshaped) {
  const traces = {
    point(trace, { x, y, model }) {
      Object.assign(trace, { x: [now.points[model].value(x)], y: [now.points[model].value(y)] });
      trace.meta.name ??= trace.name;
      trace.name = now.exploring ? "Exploratory" : trace.meta.name;
    },
    ...(reshaped && {
      fixed: (trace) => (trace.visible = !now.restated),
      stops: (trace, { y, model }) => (trace.y = now.sweeps[model].map((point) => point.value(y))),
      cheapest(trace, { model }) {
        const at = now.cheapest[model];
        Object.assign(trace, { x: [now.places[at]], y: [now.sweeps[model][at].value("expected_cost")] });
      },
      curve(trace, { x, y, tp, fp }) {
        const cells = (hits, at) => ({ tp: hits, fp: fp[at], fn: tp.at(-1) - hits, tn: fp.at(-1) - fp[at] });
        const points = tp.map((hits, at) => now.measured(cells(hits, at)));
        Object.assign(trace, { x: points.map((one) => one.value(x)), y: points.map((one) => one.value(y)) });
      },
    }),
  };
  const shapes = {
    threshold: () => ({ x0: now.line ?? 0, x1: now.line ?? 0, visible: now.line !== null }),
    forbidden: () => ({
      path: now.forbidden.map(([from, to]) => `M${from},0H${to}V1H${from}Z`).join(""),
      visible: now.forbidden.length > 0,
    }),
  };
  const changed = Object.entries(Charts.charts).filter(([, { data, layout }]) => {
    const moving = data.filter((trace) => traces[trace.meta?.role]);
    const sliding = layout.shapes?.filter((shape) => shapes[shape.name]) ?? [];
    for (const trace of moving) traces[trace.meta.role](trace, trace.meta);
    for (const shape of sliding) Object.assign(shape, shapes[shape.name]());
    return moving.length + sliding.length > 0;
  });
  Charts.redraw(changed.map(([name]) => name));
}
