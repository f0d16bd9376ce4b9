// Talking to the daemon, and leaving the page when its sign-in ends.

import {
  PASSES,
  UNREACHABLE,
  clearTabOfOtherSignIn,
  failure,
  forgetSignIn,
  isCurrent,
  key,
  root,
} from "./session.js";

export { root };
export const { here, me } = document.body.dataset;
// A page stays what it was opened as: a person's does not live on as a read-only link's.
const headers = me
  ? { "Threadhand-Key": key }
  : { "Threadhand-Passes": localStorage.getItem(PASSES) ?? "" };

/** Empty the page at once. Loading it again shows what this browser may see now, or why not. */
export function leave() {
  document.title = "Threadhand";
  document.body.replaceChildren();
  clearTabOfOtherSignIn();
  location.reload();
}

/** `fetch`, as the visitor of this page. */
export async function get(url, options = {}) {
  const response = await fetch(url, { ...options, headers });
  if (me && response.status === 401) {
    if (isCurrent()) forgetSignIn();
    leave();
  }
  return response;
}

/** Send FormData, or anything else as JSON. Throws an Error whose message is meant for people. */
export async function post(url, body = {}) {
  const request = { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) };
  const response = await get(url, request).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw await failure(response);
  return response.json();
}

function leaveIfSignedOut() {
  if (me && !isCurrent()) leave();
}

addEventListener("storage", leaveIfSignedOut);
// The back button must not bring back a page that the browser kept in memory.
addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && leave());
leaveIfSignedOut();
