// Loads Pyodide on the first message, and runs each message's code in a fresh namespace.
let python;

async function load(folder) {
  const { loadPyodide } = await import(`${folder}pyodide.mjs`);
  // Pyodide waits for ever if its own fetch of these fails, so they are asked for here first.
  for (const name of ["pyodide.asm.wasm", "python_stdlib.zip"]) {
    const { ok, status } = await fetch(folder + name, { method: "HEAD" });
    if (!ok) throw new Error(`${name}: the server answered ${status}`);
  }
  return loadPyodide({ indexURL: folder });
}

onmessage = async ({ data: { folder, code } }) => {
  try {
    python ??= await load(folder);
  } catch (error) {
    return postMessage({ state: "unloaded", text: error.message });
  }
  postMessage({ state: "running" });
  const decoder = new TextDecoder();
  let text = "";
  const write = (bytes) => {
    text += decoder.decode(bytes, { stream: true });
    return bytes.length;
  };
  python.setStdout({ write });
  python.setStderr({ write });
  let trouble = "";
  try {
    await python.runPythonAsync(code, { globals: python.toPy({ __name__: "__main__" }), filename: "<code>" });
  } catch (error) {
    // The traceback starts with Pyodide's own frames, which mean nothing to the reader.
    trouble = error.message.slice(Math.max(error.message.indexOf('  File "<code>"'), 0));
  }
  python.runPython("import sys; sys.__stdout__.flush(); sys.__stderr__.flush()");
  postMessage({ state: trouble ? "failed" : "done", text: text + trouble });
};
