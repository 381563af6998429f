// The YAML editor. The server reads the text after each pause in typing.
import { form } from "./upload.js";

const PAUSE_MS = 600;
const verdict = document.getElementById("verdict");
const editor = CodeMirror.fromTextArea(document.getElementById("text"), {
  mode: "yaml",
  theme: "schedviz",
  lineNumbers: true,
  lineWrapping: true,
  indentUnit: 2,
  dragDrop: false,
  screenReaderLabel: "Scenario; press Escape to leave the editor",
  extraKeys: {
    Tab: (self) => (self.somethingSelected() ? self.indentSelection("add") : self.replaceSelection("  ")),
    "Shift-Tab": "indentLess",
    Esc: () => document.getElementById("start").focus(),
    "Ctrl-Enter": () => form.requestSubmit(),
    "Cmd-Enter": () => form.requestSubmit(),
  },
});
editor.getScrollerElement().tabIndex = 0;

let unmark = () => {};

function markError({ reveal }) {
  unmark();
  const problem = verdict.querySelector("[data-line]");
  if (!problem) return;
  const line = Math.min(Number(problem.dataset.line), editor.lineCount()) - 1;
  const handle = editor.addLineClass(line, "background", "error-line");
  const note = Object.assign(document.createElement("p"), { className: "notice error error-widget", textContent: problem.textContent });
  const widget = editor.addLineWidget(line, note);
  unmark = () => {
    editor.removeLineClass(handle, "background", "error-line");
    widget.clear();
    unmark = () => {};
  };
  if (reveal) editor.scrollIntoView({ line, ch: 0 }, 120);
}

let pause;
let checking;
function checkSoon() {
  clearTimeout(pause);
  checking?.abort();
  pause = setTimeout(async () => {
    // Text may lean on chosen files, and those are too large to send at every pause.
    if (document.getElementById("files").files.length) return;
    checking = new AbortController();
    try {
      const response = await fetch(form.dataset.checkUrl, { method: "POST", body: new FormData(form), signal: checking.signal });
      if (!response.ok || response.redirected) return;
      verdict.innerHTML = await response.text();
      markError({ reveal: false });
    } catch {
      // Typing went on, or the server is away. Run reports either way.
    }
  }, PAUSE_MS);
}

editor.on("change", () => {
  editor.save();
  checkSoon();
});
form.elements.cluster.addEventListener("change", checkSoon);
form.addEventListener("htmx:beforeRequest", () => clearTimeout(pause));
form.addEventListener("htmx:afterSwap", () => markError({ reveal: true }));
markError({ reveal: true });
document.fonts.ready.then(() => editor.refresh());
