// The Run button. Python gets a worker of its own, so that an endless loop can be stopped.
(() => {
  const { pyodide } = dataOf("explorer");
  const output = byId("output");
  const SLOW_AFTER = 15000;
  const REMEDY =
    "Check your connection, or name another address with fourfold explore --pyodide-url. " +
    "The code also runs in any Python as it stands.";
  let worker, loaded, ran, slow, painting;
  let waiting = "";

  function paint() {
    const atEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 4;
    if (waiting) output.append(waiting);
    if (atEnd) output.scrollTop = output.scrollHeight;
    waiting = "";
    painting = clearTimeout(painting);
    markStale();
  }

  function write(text) {
    waiting += text;
    painting ??= setTimeout(paint, 50);
  }

  function report(text, { failed = false, busy = false } = {}) {
    clearTimeout(slow);
    paint();
    byId("progress").textContent = text;
    output.classList.toggle("failed", failed);
    byId("run").disabled = busy;
    byId("stop").hidden = !busy;
  }

  function markStale() {
    const { code, inputs } = Editor.state();
    const changed = !ran || !output.firstChild ? "" : ran.inputs !== inputs ? "counts or costs have" : ran.code !== code ? "code has" : "";
    byId("stale").textContent = changed && `Out of date: the ${changed} changed.`;
    output.classList.toggle("stale", Boolean(changed));
  }

  function stop() {
    worker?.terminate();
    worker = loaded = undefined;
  }

  function fail(why) {
    if (loaded) {
      write(`\nPython itself stopped: ${why}\nRun starts it again.`);
    } else {
      ran = undefined;
      write(`Python could not be loaded from ${pyodide}\n${why}\n\n${REMEDY}`);
    }
    report(loaded ? "Failed." : "Python could not be loaded.", { failed: true });
    // A browser remembers a failed import, so the next try needs a new worker.
    stop();
  }

  function receive({ state, text }) {
    if (state === "broken") return fail(text);
    loaded = true;
    if (text) write(text);
    if (state === "running") report("Running…", { busy: true });
    else if (state === "failed") report("Failed.", { failed: true });
    else if (state === "done") report(waiting || output.firstChild ? "Finished." : "The code printed nothing.");
  }

  function started() {
    // A local file may start a module worker from a data address, but not from a blob.
    const address = `data:text/javascript,${encodeURIComponent(byId("worker").textContent)}`;
    const fresh = new Worker(address, { type: "module" });
    fresh.onerror = (event) => fresh === worker && fail(event.message ?? "The browser would not start a worker.");
    // Messages that were on their way may still arrive from a worker that has been stopped.
    fresh.onmessage = ({ data }) => fresh === worker && receive(data);
    return fresh;
  }

  byId("run").addEventListener("click", () => {
    output.textContent = waiting = "";
    ran = Editor.state();
    report("Loading Python…", { busy: true });
    // A blocked address may never answer, but a slow one must be left to finish.
    slow = setTimeout(() => report(`Python has not loaded yet. ${REMEDY}`, { busy: true }), SLOW_AFTER);
    try {
      worker ??= started();
      worker.postMessage({ folder: pyodide, code: ran.code });
    } catch (error) {
      fail(error.message);
    }
  });
  byId("stop").addEventListener("click", () => {
    stop();
    report("Stopped.");
  });
  Editor.onChange(markStale);
})();
