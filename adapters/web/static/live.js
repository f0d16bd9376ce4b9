// The stream of changes. Each connection starts by catching up, so none needs to last.

import { here, post, root } from "./api.js";
import { element, morphChildren, parse, setProblem, settle } from "./dom.js";
import { addPrivate, cards, keepOnly, putCard } from "./thread.js";

const banner = document.getElementById("banner");
const recent = document.querySelector(".recent");
const RECENT = "threadhand-recent";
const AGES = [[86400, "d"], [3600, "h"], [60, "m"]];
const busy = new WeakSet();
const stale = new WeakSet();
let source;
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
  const controls = [...part.querySelectorAll("[data-action]")];
  morphChildren(part, fresh);
  // When a request goes, the next one's buttons move under a pointer that may be about to click.
  if (controls.some((control) => !control.isConnected)) settle(part);
}

/** A part is left alone while it has an open menu. */
async function refresh(part) {
  stale.add(part);
  if (busy.has(part)) return;
  busy.add(part);
  try {
    while (stale.delete(part)) {
      const response = await fetch(part.dataset.refresh);
      if (!response.ok) return;
      const html = await response.text();
      if (part.querySelector(".menu:popover-open")) {
        return void setTimeout(refresh, 2000, part);
      }
      fill(part, html);
      if (part === recent) sessionStorage.setItem(RECENT, html);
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
  if (cards && document.body.dataset.me) post(`${here}/seen`).catch(() => {});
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
  ready() {
    failures = 0;
    setProblem(banner);
    noteSeen();
    refreshParts();
  },
};

function connect() {
  clearTimeout(retry);
  source?.close();
  // A browser allows six connections to a host, so hidden tabs give theirs up.
  if (document.hidden || !(cards || document.body.dataset.me)) return;
  const url = `${cards ? here : root}/events?have=${cards?.dataset.have ?? ""}`;
  source = new EventSource(url);
  for (const [name, handle] of Object.entries(handlers)) {
    source.addEventListener(name, (event) => handle(JSON.parse(event.data)));
  }
  source.onerror = async () => {
    const answered = source.readyState === EventSource.CLOSED;
    source.close();
    retry = setTimeout(connect, Math.min(250 * 2 ** failures++, 3000));
    const page = answered && (await fetch(location.href, { method: "HEAD" }).catch(() => null));
    if ([401, 403, 404].includes(page?.status)) {
      clearTimeout(retry);
      setProblem(banner, "You can no longer see this page. Reload it to find out why.");
    } else if (failures > 2) {
      setProblem(banner, "Threadhand cannot be reached. Reconnecting…");
    }
  };
}

document.addEventListener("visibilitychange", connect);
addEventListener("online", connect);
setInterval(showAges, 30_000, document);
// The last page's list stands in until the fresh one arrives, so the sidebar does not blink.
if (recent) fill(recent, sessionStorage.getItem(RECENT) ?? "");
connect();
