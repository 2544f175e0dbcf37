// The first script of a page under test: it sees what WebDriver does not report in every browser.
window.probe = (() => {
  const errors = [];
  const requests = () => performance.getEntriesByType("resource").map(({ name }) => name).filter((x) => !/^(data|blob):/.test(x));

  addEventListener("securitypolicyviolation", ({ blockedURI }) => errors.push(`Against the policy: ${blockedURI}`));
  addEventListener("error", ({ message, target }) => errors.push(message ?? `Not loaded: ${target.src ?? target.href}`), true);
  addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
  console.error = window.alert = window.confirm = window.prompt = (...words) => errors.push(words.join(" "));

  function find([selector, ...filters]) {
    const name = (one) => one.ariaLabel ?? (one.labels?.[0] ?? one).textContent;
    const narrow = (all, by) => (typeof by === "number" ? [all.at(by)].filter(Boolean) : all.filter((one) => name(one).includes(by)));
    return filters.reduce(narrow, [...document.querySelectorAll(selector)]);
  }

  // Gives JSON, which WebDriver passes on unchanged; or nothing, if the one element is not there yet.
  async function evaluate(expression, given, query, all) {
    const elements = query ? [all ? find(query) : find(query)[0]] : [];
    if (elements.includes(undefined)) return null;
    // The page's policy forbids eval, and Firefox's driver cannot see the page's constants.
    const script = document.createElement("script");
    script.text = `probe.next = () => [(${expression}\n), ${given}]`;
    probe.next = () => { throw new SyntaxError(`Not one expression: ${expression}`); };
    document.head.append(script);
    script.remove();
    const [value, argument] = probe.next();
    const found = await (typeof value === "function" ? value(...elements, argument) : value);
    return JSON.stringify([found], (_, x) => {
      if (typeof x === "number" && !Number.isFinite(x)) return { $float: String(x) };
      return ArrayBuffer.isView(x) ? [...x] : (x ?? null);
    });
  }

  function fill(field, text) {
    field.focus();
    if (field.type === "range" || field.options) {
      field.value = [...(field.options ?? [])].find(({ label }) => label === text)?.value ?? text;
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    } else {
      field.select();
      document.execCommand(text ? "insertText" : "delete", false, text);
    }
  }

  // Only Chromium can be told its media. Elsewhere the style sheets' conditions are rewritten.
  const written = new WeakMap();
  function restyle(media, scheme) {
    const answer = (holds) => (holds ? "(min-width: 0px)" : "(max-width: 0px)");
    for (const rule of [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules])) {
      if (!rule.media) continue;
      if (!written.has(rule)) written.set(rule, rule.media.mediaText);
      rule.media.mediaText = written
        .get(rule)
        .replace(/screen|print/g, (type) => answer(type === media))
        .replace(/\(prefers-color-scheme: (\w+)\)/g, (_, wanted) => answer(wanted === scheme));
    }
  }

  return { errors, requests, find, evaluate, fill, restyle };
})();
