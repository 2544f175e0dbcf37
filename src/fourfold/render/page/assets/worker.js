// Loads Pyodide on the first message, and runs each message's code in a fresh namespace.
const MOST_OUTPUT = 50000;
const MOST_TRACEBACK = 5000;
let python;

const raised = (error) => python && error instanceof python.ffi.PythonError;
const broken = (error) => postMessage({ state: "broken", text: error?.message ?? String(error) });

// Pyodide settles no promise when it crashes or cannot load. It leaves the error unhandled, or logs it.
onunhandledrejection = (event) => {
  event.preventDefault();
  if (!raised(event.reason)) broken(event.reason);
};
for (const level of ["warn", "error"]) {
  const log = console[level];
  console[level] = (...words) => (!python && words[0] instanceof Error ? broken(words[0]) : log(...words));
}

async function load(folder) {
  const { loadPyodide } = await import(`${folder}pyodide.mjs`);
  return loadPyodide({ indexURL: folder, env: { PYTHONUNBUFFERED: "1" } });
}

// The cap is kept here, since an endless loop can post faster than the page can read.
function streaming() {
  const decoder = new TextDecoder();
  let room = MOST_OUTPUT;
  return (bytes) => {
    if (room < 0) return bytes.length;
    const text = decoder.decode(bytes, { stream: true });
    const cut = `\n… Output after the first ${MOST_OUTPUT.toLocaleString("en-US")} characters is left out.\n`;
    if (text) postMessage({ text: text.length > room ? text.slice(0, room) + cut : text });
    room -= text.length;
    return bytes.length;
  };
}

// The traceback starts with Pyodide's own frames, which mean nothing to the reader.
function traceback({ message }) {
  const text = message.slice(Math.max(message.indexOf('  File "<code>"'), 0));
  const half = MOST_TRACEBACK / 2;
  return text.length > MOST_TRACEBACK ? `${text.slice(0, half)}\n…\n${text.slice(-half)}` : text;
}

function run(code) {
  const write = streaming();
  python.setStdout({ write });
  python.setStderr({ write });
  python.setStdin({ stdin: () => null });
  // WebKit ends a worker only in JavaScript. To read this buffer, even a tight loop keeps going there.
  python.setInterruptBuffer(new Int32Array(1));
  return python.runPythonAsync(code, { globals: python.toPy({ __name__: "__main__" }), filename: "<code>" });
}

onmessage = async ({ data: { folder, code } }) => {
  try {
    python ??= await load(folder);
    postMessage({ state: "running" });
    await run(code);
    postMessage({ state: "done" });
  } catch (error) {
    if (raised(error)) postMessage({ state: "failed", text: traceback(error) });
    else broken(error);
  }
};
