// The board's keyboard shortcuts. Each one presses a control that a pointer could press.

import { focusJumped, menuOf, search } from "./board.js";
import { press } from "./controls.js";

const help = document.getElementById("shortcuts");
const TAGS = ["", "red", "orange", "yellow", "green", "blue", "purple"];
const ROW_KEYS = {
  u: /\.board_mark:/,
  e: /\.board_archive:/,
  r: /\.board_rename:/,
  g: /\.board_put:/,
  p: /\.board_do:pin:/,
  ...TAGS.map((tag) => new RegExp(`\\.board_tag:\\w+:${tag}$`)),
};

const current = () => document.activeElement.closest(".board-list .row");

function step(by) {
  const rows = [...document.querySelectorAll(".board-list .row:not(.gone)")];
  const next = current()
    ? rows[rows.indexOf(current()) + by]
    : (rows.find((row) => row.matches(".item")) ?? rows[0]);
  next?.querySelector(".row-title").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function pressInGroup(label) {
  const entries = current()?.closest(".group").querySelectorAll(".group-head .entry") ?? [];
  const entry = [...entries].find((each) => each.textContent === label);
  if (entry) press(entry);
}

function fold() {
  const heading = current()?.closest(".group").querySelector(".group-head .row-title");
  heading?.focus();
  heading?.click();
}

async function pressInRow(pattern) {
  if (!current()?.matches(".item")) return;
  const entries = (await menuOf(current())).querySelectorAll(".entry");
  const entry = [...entries].find((each) => pattern.test(each.dataset.action));
  if (entry) press(entry);
}

const turn = (key) => document.querySelector(`[data-turn="${key}"]`)?.click();
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  ".": () => current()?.querySelector(".more")?.click(),
  c: fold,
  J: () => pressInGroup("Move down"),
  K: () => pressInGroup("Move up"),
  "[": turn,
  "]": turn,
  f: () => search.select(),
  "?": () => help.showModal(),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.closest("dialog, .menu")) return;
  if (target.matches("input, textarea")) {
    const leaves = target === search ? ["Enter", "ArrowDown", "Escape"] : ["Escape"];
    if (!leaves.includes(key)) return;
    // The browser itself empties a search box on Escape.
    if (key === "Escape" && target === search && search.value) return;
    target.blur();
    step(1);
  } else if (key in KEYS) KEYS[key](key);
  else if (!(key in ROW_KEYS)) return;
  // When a row goes, its heir has the focus, and a key that was meant for the row must miss it.
  else if (!event.repeat && !focusJumped()) pressInRow(ROW_KEYS[key]);
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-shortcuts]")) help.showModal();
});
