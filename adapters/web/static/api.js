// Talking to the daemon.

export const { root, here } = document.body.dataset;
const KEY = `threadhand-key:${root}`;

const signedIn = location.hash.match(/^#key=(\w+)$/);
if (signedIn) {
  localStorage.setItem(KEY, signedIn[1]);
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
}

/** Send FormData, or anything else as JSON. Throws an Error whose message is meant for people. */
export async function post(url, body = {}) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "Threadhand-Key": localStorage.getItem(KEY) ?? "" },
    body: body instanceof FormData ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("Threadhand cannot be reached. Try again when it is back.");
  });
  if (response.ok) return response.json();
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(
    explained
      ? (await response.text()).replaceAll("`", "")
      : `The server answered ${response.status} ${response.statusText}. Try again.`,
  );
}
