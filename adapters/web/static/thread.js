// The cards of a thread, and following its end.

import { morph, parse } from "./dom.js";

export const cards = document.getElementById("cards");
const scroller = document.getElementById("scroller");
const pinned = document.getElementById("pinned");
const latest = document.getElementById("latest");
const me = document.body.dataset.me.split(" ");
const numberOf = (card) => Number(card.id.slice("card-".length));
let following = true;

export function showLatest() {
  if (!scroller) return;
  following = true;
  latest.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
}

export function putCard({ id, html }) {
  const old = document.getElementById(`card-${id}`);
  const fresh = parse(html).firstElementChild;
  if (!fresh) return old?.remove();
  if (fresh.matches(".kind-header")) {
    document.title = `${fresh.querySelector(".card-title")?.textContent ?? ""} · Threadhand`;
  }
  if (old) return morph(old, fresh);
  if (fresh.matches(".kind-header")) return pinned.append(fresh);
  let next = null;
  for (let card = cards.lastElementChild; card; card = card.previousElementSibling) {
    if (!card.id) continue;
    if (numberOf(card) < id) break;
    next = card;
  }
  cards.insertBefore(fresh, next);
  if (fresh.dataset.notify?.split(" ").some((key) => me.includes(key))) {
    // biome-ignore lint/performance/useDomNodeTextContent: only what is shown should be read aloud
    document.getElementById("announcer").textContent = fresh.innerText.slice(0, 300);
  }
}

export function keepOnly(ids) {
  const kept = new Set(ids);
  for (const card of document.querySelectorAll(":is(#cards, #pinned) > [id]")) {
    if (!kept.has(numberOf(card))) card.remove();
  }
}

/** Show a card that is for this person alone. */
export function addPrivate(card) {
  (cards ?? document.getElementById("toasts")).append(card);
  if (!cards && card.querySelector(".note:only-child") && !card.querySelector(".controls")) {
    setTimeout(() => card.remove(), 6000);
  }
  if (card.offsetHeight < scroller?.clientHeight) return showLatest();
  following = false;
  card.scrollIntoView();
}

if (scroller) {
  let lastTop = 0;
  let lastSize;
  const size = () => `${scroller.scrollHeight} ${scroller.clientHeight}`;
  scroller.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    // A card may have grown since the last jump to the end, so only moving up counts as leaving.
    // One that loses its buttons moves the page up too, which is not the reader's doing.
    if (scrollHeight - scrollTop - clientHeight < 24) following = true;
    else if (scrollTop < lastTop && size() === lastSize) following = false;
    lastTop = scrollTop;
    latest.hidden = following;
  });
  const resizes = new ResizeObserver(() => {
    lastSize = size();
    const selection = getSelection();
    const selecting = !selection.isCollapsed && cards.contains(selection.anchorNode);
    if (following && !selecting) showLatest();
  });
  resizes.observe(cards);
  resizes.observe(scroller);
  latest.addEventListener("click", showLatest);
}
