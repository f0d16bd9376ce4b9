// Typing, attaching and sending. What is typed stays until the daemon has stored it.

import { here, post, root } from "./api.js";
import { whileBusy } from "./controls.js";
import { element, setProblem } from "./dom.js";
import { cards, showLatest } from "./thread.js";

const form = document.getElementById("composer");
const DRAFT = `threadhand-draft:${here}`;
const LAST = `threadhand-sent:${root}`;

function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(10));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function setUp() {
  const box = form.elements.text;
  const picker = form.querySelector("[type=file]");
  const problem = form.querySelector(".problem");
  const files = new Set();
  const draft = JSON.parse(sessionStorage.getItem(DRAFT)) ?? { id: randomId(), text: "" };
  // The id changes only with the message, so sending again after a lost answer is harmless.
  let { id } = draft;

  function fit() {
    form.style.minHeight = `${form.offsetHeight}px`;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
    form.style.minHeight = "";
  }

  function edited() {
    id = randomId();
    fit();
    setProblem(problem);
    sessionStorage.setItem(DRAFT, JSON.stringify({ id, text: box.value }));
  }

  function showFiles() {
    const chips = [...files].map((file) => {
      const chip = element("li");
      const label = { textContent: file.name, ariaLabel: `Remove ${file.name}` };
      chip.append(element("button", { type: "button", className: "button", ...label }));
      chip.addEventListener("click", () => {
        files.delete(file);
        showFiles();
        box.focus();
      });
      return chip;
    });
    form.querySelector(".attached").replaceChildren(...chips);
    edited();
  }

  function attach(added) {
    for (const file of added) files.add(file);
    showFiles();
  }

  async function send() {
    const text = box.value;
    const sent = [...files];
    if (!text.trim() && !sent.length) return box.focus();
    const thread = cards ? here : `${root}/t/${id}`;
    const data = new FormData();
    data.set("id", id);
    data.set("text", text);
    for (const file of sent) data.append("files", file);
    await post(`${thread}/messages`, data);
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    for (const file of sent) files.delete(file);
    showFiles();
    sessionStorage.setItem(LAST, text);
    if (cards) showLatest();
    else location.assign(thread);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(form, send, (text) => setProblem(problem, text));
  });
  box.addEventListener("input", edited);
  box.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) return;
    const sends = hasKeyboard ? !event.shiftKey : event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && sends) {
      event.preventDefault();
      form.requestSubmit();
    } else if (event.key === "ArrowUp" && !box.value) {
      event.preventDefault();
      box.value = sessionStorage.getItem(LAST) ?? "";
      edited();
    }
  });
  box.addEventListener("paste", ({ clipboardData }) => {
    // Office programs put a picture of the copied text beside the text.
    if (!clipboardData.types.includes("text/plain")) attach(clipboardData.files);
  });
  form.querySelector("[data-attach]").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    attach(picker.files);
    picker.value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", name === "dragover");
      if (name === "drop") attach(event.dataTransfer.files);
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
    event.preventDefault();
    box.focus();
  });
  box.value ||= draft.text;
  fit();
  if (hasKeyboard && "focus" in form.dataset) box.focus();
}

const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
if (form) setUp();
