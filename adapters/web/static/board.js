// Keeping the board current without moving anything under the pointer, and its menus and dragging.

import { get, post, root } from "./api.js";
import { showError, toggleMenu, whileBusy } from "./controls.js";
import { morph, morphChildren, parse } from "./dom.js";
import { showAges } from "./live.js";

const board = document.getElementById("board");
const list = board.querySelector(".board-list");
export const search = document.getElementById("search");
const query = new URLSearchParams(location.search);
const SETTLE_MS = 500;
/** The newest board, while it cannot be shown in full. */
let waiting;
let pointedAt = false;
let dragged;
let jump = {};
let asked = 0;
let received = 0;
/** The answer to the person's own action is shown at once. This is the request that holds it. */
let wanted = Infinity;

const menuIsOpen = () => board.querySelector(".menu:popover-open, [aria-busy='true'].more");
const keyed = (within, key) => within.querySelector(`[data-key="${CSS.escape(key)}"]`);
const rows = () => [...list.querySelectorAll(".row")];

/** Whether the focus has just passed to a row's heir, and nobody has moved it since. */
export const focusJumped = () =>
  document.activeElement === jump.to && performance.now() - jump.at < SETTLE_MS;

/** Elements are reused for other rows, so the focus has to follow its own row, or pass to its heir. */
function showAll(fresh) {
  const focused = document.activeElement;
  const key = focused.closest("[data-key]")?.dataset.key;
  const at = rows().indexOf(focused.closest(".row"));
  morphChildren(board, fresh);
  const same = key && keyed(board, key);
  if (!key || same?.contains(focused)) return;
  const heir = same ?? rows()[at] ?? rows().at(-1);
  (heir?.querySelector(".row-title, button") ?? heir)?.focus({ preventScroll: true });
  if (!same) jump = { to: document.activeElement, at: performance.now() };
}

/** Each row says what is true now, but keeps its place and its height. */
function showInPlace(fresh) {
  morph(board.querySelector(".board-head"), fresh.querySelector(".board-head"));
  for (const item of list.querySelectorAll(".item")) {
    const now = keyed(fresh, item.dataset.key);
    item.classList.toggle("gone", !now);
    const ask = item.querySelector(".ask");
    ask?.classList.toggle("gone", ask.dataset.ask !== now?.querySelector(".ask")?.dataset.ask);
    if (now && !item.contains(menuIsOpen())) morph(item.firstElementChild, now.firstElementChild);
  }
}

function show() {
  if (waiting === undefined) return;
  const fresh = parse(waiting);
  showAges(fresh);
  if (menuIsOpen() || dragged || (pointedAt && received < wanted)) return showInPlace(fresh);
  waiting = undefined;
  if (received >= wanted) wanted = Infinity;
  showAll(fresh);
}

async function refresh(own = false) {
  const number = ++asked;
  if (own) wanted = number;
  // Without an answer the stream is down too, and asks again when it is back.
  const response = await get(`${root}/parts/home?${query}`).catch(() => null);
  const html = response?.ok && (await response.text());
  if (!html || number < received) return;
  [waiting, received] = [html, number];
  show();
}

function go(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
}

/** Fill a row's menu, which is fetched only when it is needed. */
export async function menuOf(item) {
  const button = item.querySelector("[data-row-menu]");
  const menu = button.nextElementSibling;
  await whileBusy(button, async () => {
    const response = await get(button.dataset.rowMenu);
    if (!response.ok) throw new Error(await response.text());
    menu.replaceChildren(parse(await response.text()));
  });
  return menu;
}

board.addEventListener("click", async (event) => {
  const control = event.target.closest("button");
  if (!control) return;
  if (control.matches("[data-row-menu]")) {
    if (control.wasOpen || (await menuOf(control.closest(".item"))).children.length)
      toggleMenu(control);
  } else if (control.matches("[data-from]")) {
    go({ from: Number(control.dataset.from) });
    await refresh(true);
    board.parentElement.scrollTop = 0;
  } else if (control.matches("[data-choice]")) {
    if (control.matches("[data-show-all]")) search.value = "";
    go({ from: 0, q: search.value.trim() });
  }
});

let typing;
search.value = query.get("q") ?? "";
search.addEventListener("input", () => {
  go({ from: 0, q: search.value.trim() });
  clearTimeout(typing);
  typing = setTimeout(refresh, 120, true);
});

list.addEventListener("pointermove", ({ pointerType }) => (pointedAt = pointerType === "mouse"));
list.addEventListener("pointerleave", () => {
  pointedAt = false;
  show();
});
board.addEventListener("toggle", ({ newState }) => newState === "closed" && show(), true);

function markTarget(group) {
  list.querySelector(".target")?.classList.remove("target");
  if (group !== dragged) group?.classList.add("target");
}

list.addEventListener("dragstart", ({ target, dataTransfer }) => {
  if (!target.matches?.(".group-head")) return;
  dataTransfer.effectAllowed = "move";
  dragged = target.closest(".group");
  dragged.classList.add("dragged");
});
list.addEventListener("dragover", (event) => {
  const group = dragged && event.target.closest("[data-move]");
  if (group) event.preventDefault();
  markTarget(group);
});
list.addEventListener("drop", (event) => {
  if (!dragged) return;
  const values = { target: event.target.closest("[data-move]").dataset.group };
  post(`${root}/clicks`, { action: dragged.dataset.move, values }).then(
    () => refresh(true),
    (error) => showError(error.message),
  );
});
list.addEventListener("dragend", () => {
  dragged?.classList.remove("dragged");
  dragged = undefined;
  markTarget();
  show();
});

document.addEventListener("changed", () => refresh());
document.addEventListener("answered", ({ detail: card }) => {
  if (card?.matches(".kind-private")) card.remove();
  refresh(true);
});
showAges(board);
