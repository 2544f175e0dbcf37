// The Run button. Python gets a worker of its own, so that an endless loop can be stopped.
(() => {
  const { pyodide } = dataOf("explorer");
  let worker;

  function show(text, { failed = false, busy = false } = {}) {
    byId("output").textContent = text;
    byId("output").classList.toggle("failed", failed);
    byId("run").disabled = busy;
    byId("stop").hidden = !busy;
  }

  function stop() {
    worker?.terminate();
    worker = undefined;
  }

  function cannotLoad(why) {
    // A browser remembers a failed import, so the next try needs a new worker.
    stop();
    show(
      `Python could not be loaded from ${pyodide}\n${why}\n\nCheck your connection, or name another ` +
        "address with fourfold explore --pyodide-url. The code also runs in any Python as it stands.",
      { failed: true },
    );
  }

  function started() {
    // A local file may start a module worker from a data address, but not from a blob.
    const address = `data:text/javascript,${encodeURIComponent(byId("worker").textContent)}`;
    const fresh = new Worker(address, { type: "module" });
    fresh.onerror = (event) => cannotLoad(event.message ?? "The browser would not start a worker.");
    fresh.onmessage = ({ data: { state, text } }) => {
      if (state === "unloaded") cannotLoad(text);
      else if (state === "running") show("Running…", { busy: true });
      else show(text || "The code printed nothing.", { failed: state === "failed" });
    };
    return fresh;
  }

  byId("run").addEventListener("click", () => {
    show("Loading Python…", { busy: true });
    worker ??= started();
    worker.postMessage({ folder: pyodide, code: byId("code").value });
  });
  byId("stop").addEventListener("click", () => {
    stop();
    show("Stopped.");
  });
})();
