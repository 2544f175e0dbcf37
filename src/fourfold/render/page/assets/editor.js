// The code box. A control rewrites its own number in the reader's code, and nothing else.
const Editor = (() => {
  const box = byId("code");
  const NUMBER = String.raw`(?:-?(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][-+]?\d+)?|float\("nan"\))`;
  const listOf = (item) => `${item}(?: *, *${item})*`;
  const ASSIGNMENT = new RegExp(`^(${listOf("\\w+")})( *= *)(${listOf(NUMBER)})(?= *(?:[#;]|$))`, "gm");
  const MOST_STEPS = 200;
  const listeners = [];
  let inputs = {};

  // Finds where each name is first set to a plain number. A later assignment is the reader's own.
  function places(code) {
    const found = new Map();
    for (const { 1: names, 2: sign, 3: numbers, index } of code.matchAll(ASSIGNMENT)) {
      const literals = [...numbers.matchAll(new RegExp(NUMBER, "g"))];
      names.split(/ *, */).forEach((name, at) => {
        if (!literals[at] || found.has(name)) return;
        found.set(name, { text: literals[at][0], at: index + names.length + sign.length + literals[at].index });
      });
    }
    return found;
  }

  function rewritten({ code, caret }, values) {
    for (const [name, { text, at }] of [...places(code)].reverse()) {
      if (!Object.hasOwn(values, name)) continue;
      const literal = Number.isFinite(values[name]) ? String(values[name]) : 'float("nan")';
      code = code.slice(0, at) + literal + code.slice(at + text.length);
      if (caret > at) caret = Math.max(at, caret + literal.length - text.length);
    }
    return { code, caret };
  }

  // A browser forgets its own undo history when a script sets the text, so the box keeps one.
  const history = [{ code: box.value, caret: 0 }];
  let now = 0;
  let typing = null;

  function show() {
    const { code, caret } = history[now];
    if (box.value !== code) {
      box.value = code;
      // In WebKit, placing the caret would take the focus from a slider.
      if (document.activeElement === box) box.setSelectionRange(caret, caret);
    }
    box.rows = code.split("\n").length;
    byId("printed-code").textContent = code;
    const set = places(code);
    const follows = (name) => set.has(name) && Object.is(Number(set.get(name).text.replaceAll("_", "")), inputs[name]);
    const own = Object.keys(inputs).filter((name) => !follows(name));
    byId("own").textContent = own.length ? `The code differs from the controls in ${own.join(", ")}.` : "";
    for (const listener of listeners) listener();
  }

  function record(step, joins = false) {
    history.splice(joins ? now : now + 1, Infinity, step);
    if (history.length > MOST_STEPS) history.shift();
    now = history.length - 1;
    show();
  }

  function travel(event, steps) {
    event.preventDefault();
    now = Math.min(Math.max(now + steps, 0), history.length - 1);
    typing = null;
    show();
  }

  box.addEventListener("input", ({ data, isComposing }) => {
    const caret = box.selectionEnd;
    // A word is one step.
    const letter = isComposing || /^\w$/.test(data ?? "");
    record({ code: box.value, caret }, typing !== null && letter && (isComposing || caret === typing + 1));
    typing = letter ? caret : null;
  });
  box.addEventListener("beforeinput", (event) => {
    const steps = { historyUndo: -1, historyRedo: 1 }[event.inputType];
    if (steps) travel(event, steps);
    else history[now].caret = box.selectionEnd;
  });
  // With its own history empty, a browser sends the keys but no such event.
  box.addEventListener("keydown", (event) => {
    if (event.altKey || !(event.ctrlKey || event.metaKey)) return;
    // Unlike `key`, the code is the Latin letter in every alphabet's layout.
    const letter = String.fromCharCode(event.keyCode);
    if (letter === "Z") travel(event, event.shiftKey ? 1 : -1);
    else if (letter === "Y" && event.ctrlKey) travel(event, 1);
  });
  byId("restore").addEventListener("click", () => {
    typing = null;
    record(rewritten({ code: box.defaultValue, caret: 0 }, inputs));
    box.focus({ preventScroll: true });
  });

  // The four counts move together, since they are one matrix. Each cost moves by itself.
  function follow(values) {
    const moved = (name) => !Object.is(values[name], inputs[name]);
    const counted = CELLS.some(moved);
    const changes = Object.entries(values).filter(([name]) => (CELLS.includes(name) ? counted : moved(name)));
    inputs = values;
    // Every step follows, so that undo takes back the reader's edits and never brings old counts.
    history.forEach((step, at) => (history[at] = rewritten(step, Object.fromEntries(changes))));
    typing = null;
    show();
  }

  return {
    follow,
    replace: (code) => code === box.value || record({ code, caret: 0 }),
    onChange: (listener) => listeners.push(listener),
    state: () => ({ code: box.value, inputs: JSON.stringify(inputs) }),
  };
})();
