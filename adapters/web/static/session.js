// What this browser keeps for the person who is signed in. None of it is a cookie, since a browser
// sends those to every port of the host. Storage belongs to the console's origin alone.

export const { root } = document.documentElement.dataset;
export const KEY = `threadhand-key:${root}`;
export const PASSES = `threadhand-passes:${root}`;

/** The sign-in that this page was opened with. */
export const key = localStorage.getItem(KEY) ?? "";
export const isCurrent = () => key === (localStorage.getItem(KEY) ?? "");

/** Items are named `threadhand-KIND:PATH`, as two consoles may share an origin. */
function clear(storage, except) {
  for (const name of Object.keys(storage)) {
    const path = name.match(/^threadhand-\w+:(.*)$/)?.[1];
    const ours = path === root || path?.startsWith(`${root}/t/`);
    if (ours && name !== except) storage.removeItem(name);
  }
}

/** A tab may have been closed, or on another site, when its sign-in ended. */
export function clearTabOfOtherSignIn() {
  const now = localStorage.getItem(KEY) ?? "";
  if (sessionStorage.getItem(KEY) === now) return;
  clear(sessionStorage);
  sessionStorage.setItem(KEY, now);
}

export function forgetDrafts() {
  clear(localStorage, KEY);
  clear(sessionStorage, KEY);
}

/** Other tabs hear of it through the `storage` event. */
export function forgetSignIn() {
  clear(localStorage);
  clear(sessionStorage);
}

export async function failure(response) {
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  return new Error(
    explained
      ? (await response.text()).replaceAll("`", "")
      : `The server answered ${response.status} ${response.statusText}. Try again.`,
  );
}

export const UNREACHABLE = "Threadhand cannot be reached. Try again when it is back.";
