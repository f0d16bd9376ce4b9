// The review page: other views of a file, and line comments that are sent as one prompt.

import { get, here, post } from "./api.js";
import { element, parse, setProblem } from "./dom.js";

const diffs = document.getElementById("diffs");
const form = document.getElementById("send");
const SAVED = `threadhand-review:${here}`;
const QUOTED_CHARS = 300;
const newDraft = () => ({
  id: crypto.getRandomValues(new Uint32Array(3)).join("-"),
  overall: "",
  comments: [],
});
/** It outlasts a reload and a change of span. Its id changes with it, so sending twice is harmless. */
const draft = JSON.parse(localStorage.getItem(SAVED)) ?? newDraft();

function save() {
  draft.id = newDraft().id;
  localStorage.setItem(SAVED, JSON.stringify(draft));
  const count = written().length;
  form.querySelector("button").textContent = count
    ? `Send ${count} comment${count > 1 ? "s" : ""}`
    : "Send to the agent";
}

const written = () => draft.comments.filter((comment) => comment.text.trim());

function describe(gutter) {
  const removed = !gutter.dataset.new;
  return {
    path: gutter.closest(".diff").dataset.path,
    line: Number(removed ? gutter.dataset.old : gutter.dataset.new),
    removed,
    code: gutter.nextElementSibling.textContent.slice(0, QUOTED_CHARS),
  };
}

const where = ({ path, line, removed }) => `${path}:${line}${removed ? " (a removed line)" : ""}`;

function commentBox(comment, label) {
  const box = element("div", { className: "comment" });
  const text = element("textarea", {
    value: comment.text,
    rows: 2,
    placeholder: "What should change here?",
  });
  const remove = element("button", {
    type: "button",
    className: "button quiet",
    textContent: "Remove",
  });
  text.ariaLabel = `Comment on ${where(comment)}`;
  text.oninput = () => {
    comment.text = text.value;
    save();
  };
  remove.onclick = () => {
    draft.comments.splice(draft.comments.indexOf(comment), 1);
    box.previousElementSibling?.querySelector("[data-new]")?.focus();
    box.remove();
    save();
  };
  text.onkeydown = ({ key }) => {
    if (key === "Escape" && !text.value.trim()) remove.click();
  };
  box.append(
    ...(label ? [element("p", { className: "note", textContent: label })] : []),
    text,
    remove,
  );
  return box;
}

/** A comment whose line is not on show goes at the top, so that nothing is sent unseen. */
function placeComments() {
  for (const box of diffs.querySelectorAll(".comment")) box.remove();
  for (const comment of draft.comments) {
    const file = [...diffs.children].find((each) => each.dataset.path === comment.path);
    const gutter = file?.querySelector(
      `[data-${comment.removed ? "old" : "new"}="${comment.line}"]`,
    );
    if (gutter && describe(gutter).code === comment.code)
      gutter.parentElement.after(commentBox(comment));
    else diffs.prepend(commentBox(comment, `${where(comment)}: ${comment.code.trim()}`));
  }
}

function comment(gutter) {
  const row = gutter.parentElement;
  if (!row.nextElementSibling?.matches(".comment")) {
    const fresh = { ...describe(gutter), text: "" };
    draft.comments.push(fresh);
    row.after(commentBox(fresh));
  }
  row.nextElementSibling.querySelector("textarea").focus();
}

async function fetchView(file, view) {
  const response = await get(`${file.dataset.address}&as=${view}`).catch(() => null);
  const text = response ? await response.text() : "Threadhand cannot be reached.";
  return response?.ok
    ? parse(text)
    : element("p", { className: "held", textContent: text.replaceAll("`", "") });
}

async function showView(button) {
  const file = button.closest(".diff");
  const { view } = button.dataset;
  file.dataset.shows = view;
  const content = await fetchView(file, view);
  if (file.dataset.shows !== view) return;
  file.querySelector(".lines").replaceChildren(content);
  for (const each of file.querySelectorAll(".views button"))
    each.ariaPressed = String(each.dataset.view === view);
  allowTabInto(file);
  if (form) placeComments();
}

/** Only the code is replaced, which leaves an open comment and the scroll position alone. */
async function highlight(file) {
  const fresh = (await fetchView(file, "changes")).querySelectorAll(".l > code");
  const plain = file.dataset.shows ? [] : file.querySelectorAll(".l > code");
  for (const [n, code] of fresh.entries()) plain[n]?.replaceWith(code);
}

function allowTabInto(file) {
  if (form) file.querySelector("[data-new]")?.setAttribute("tabindex", "0");
}

function prompt() {
  const comments = written().sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  const parts = comments.map(
    (each) => `${where(each)}\n> ${each.code.trim()}\n${each.text.trim()}`,
  );
  const lead = comments.length ? "Please address these review comments." : "About the changes:";
  // As a mention, it also reaches the agent of a muted thread.
  return [`@threadhand ${lead}`, draft.overall.trim(), ...parts].filter(Boolean).join("\n\n");
}

async function send(event) {
  event.preventDefault();
  const problem = form.querySelector(".problem");
  if (!written().length && !draft.overall.trim())
    return setProblem(problem, "Write a comment first.");
  const message = new FormData();
  message.set("id", draft.id);
  message.set("text", prompt());
  message.set("kind", "prompt");
  try {
    await post(`${here}/messages`, message);
    localStorage.removeItem(SAVED);
    location.assign(here);
  } catch (error) {
    setProblem(problem, error.message);
  }
}

diffs.addEventListener("click", ({ target }) => {
  if (target.matches("[data-view]")) showView(target);
  else if (form && target.matches("[data-new]")) comment(target);
});

diffs.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches("[data-new]")) return;
  const gutters = [...event.target.closest(".diff").querySelectorAll("[data-new]")];
  gutters[gutters.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearby.unobserve(target);
      highlight(target);
    }
  },
  { root: diffs, rootMargin: "600px" },
);
for (const file of diffs.querySelectorAll(".diff")) {
  allowTabInto(file);
  if ("plain" in file.dataset) nearby.observe(file);
}

const tree = document.getElementById("tree");
const narrow = matchMedia("(max-width: 1100px)");
if (tree) {
  narrow.onchange = () => (tree.open = !narrow.matches);
  narrow.onchange();
  tree.onclick = ({ target }) => void (target.closest("a") && narrow.onchange());
}

if (form) {
  diffs.classList.add("commentable");
  draft.comments = written();
  form.overall.value = draft.overall;
  form.overall.oninput = () => {
    draft.overall = form.overall.value;
    save();
  };
  form.onsubmit = send;
  document.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  placeComments();
  if (draft.comments.length) save();
}
