// The stream of changes. Each connection starts by catching up, so none needs to last.

import { get, here, leave, me, post, root } from "./api.js";
import { element, morphChildren, parse, setProblem } from "./dom.js";
import { forgetDrafts } from "./session.js";
import { addPrivate, cards, keepOnly, putCard } from "./thread.js";

const banner = document.getElementById("banner");
const recent = document.querySelector(".recent");
const RECENT = `threadhand-recent:${root}`;
const AGES = [
  [86400, "d"],
  [3600, "h"],
  [60, "m"],
];
const busy = new WeakSet();
const stale = new WeakSet();
let stream;
let retry;
let failures = 0;

export function showAges(within) {
  for (const time of within.querySelectorAll("time[data-at]")) {
    const seconds = Date.now() / 1000 - time.dataset.at;
    const [size, unit] = AGES.find(([size]) => seconds >= size) ?? [];
    time.textContent = size ? Math.floor(seconds / size) + unit : "now";
  }
}

function fill(part, html) {
  const fresh = parse(html);
  showAges(fresh);
  fresh.querySelector(`.recent-item[href="${here}"]`)?.setAttribute("aria-current", "page");
  morphChildren(part, fresh);
}

/** A part is left alone while it has an open menu. */
async function refresh(part) {
  stale.add(part);
  if (busy.has(part)) return;
  busy.add(part);
  try {
    while (stale.delete(part)) {
      const response = await get(part.dataset.refresh);
      if (!response.ok) return;
      const html = await response.text();
      if (part.querySelector(".menu:popover-open")) {
        return void setTimeout(refresh, 2000, part);
      }
      fill(part, html);
      if (part === recent && part.isConnected) sessionStorage.setItem(RECENT, html);
    }
  } catch {
    // The stream is down too, and refreshes everything when it is back.
  } finally {
    busy.delete(part);
  }
}

function refreshParts() {
  document.querySelectorAll("[data-refresh]").forEach(refresh);
  document.dispatchEvent(new Event("changed"));
}

/** A hidden tab gets no events, so whatever arrives in a thread has been seen. */
function noteSeen() {
  if (cards && me) post(`${here}/seen`).catch(() => {});
}

const handlers = {
  order: keepOnly,
  card(data) {
    putCard(data);
    if (/^<article class="card kind-result/.test(data.html)) noteSeen();
  },
  whisper({ html, view }) {
    if (!view) return addPrivate(parse(html).firstElementChild);
    const part = element("div", { className: "view" });
    part.dataset.refresh = `${here}/views/${view}`;
    part.append(parse(html));
    addPrivate(part);
  },
  changed: refreshParts,
  deleted() {
    document.title = "Deleted · Threadhand";
    setProblem(banner, "This conversation was deleted.");
  },
  ready() {
    failures = 0;
    setProblem(banner);
    noteSeen();
    refreshParts();
  },
};

/** `EventSource` cannot send the key. An event is two lines: its name, and its JSON. */
async function readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [name, data] = event.split("\n").map((line) => line.slice(line.indexOf(" ") + 1));
      try {
        handlers[name](JSON.parse(data));
      } catch (error) {
        reportError(error);
      }
    }
  }
}

/** Another conversation's drafts stay when only this one can no longer be read. */
function shutOut(status) {
  if (status === 403) forgetDrafts();
  sessionStorage.removeItem(RECENT);
  sessionStorage.removeItem(`threadhand-draft:${here}`);
  localStorage.removeItem(`threadhand-review:${here}`);
  leave();
}

async function connect() {
  clearTimeout(retry);
  stream?.abort();
  // A browser allows six connections to a host, so hidden tabs give theirs up.
  if (document.hidden) return;
  stream = new AbortController();
  const { signal } = stream;
  try {
    const response = await get(
      `${here}/events?${cards ? `have=${cards.dataset.have}` : "cards=no"}`,
      { signal },
    );
    // A proxy's own error page says nothing about this person's rights.
    const ours = response.headers.get("Content-Type")?.startsWith("text/plain");
    if (ours && [401, 403, 404, 410].includes(response.status)) return shutOut(response.status);
    if (response.ok) await readEvents(response);
  } catch {
    // The daemon is down, or a newer connection has taken this one's place.
  }
  if (signal.aborted) return;
  retry = setTimeout(connect, failures ? Math.min(250 * 2 ** failures, 3000) : 0);
  if (++failures > 2) setProblem(banner, "Threadhand cannot be reached. Reconnecting…");
}

document.addEventListener("visibilitychange", connect);
addEventListener("online", connect);
setInterval(showAges, 30_000, document);
// Nothing announces that someone has left a channel, or that midnight has passed.
setInterval(() => document.hidden || refreshParts(), 30_000);
// The last page's list stands in until the fresh one arrives, so the sidebar does not blink.
if (recent) fill(recent, sessionStorage.getItem(RECENT) ?? "");
connect();
