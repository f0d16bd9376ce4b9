// A thread's files. A plain link or image carries no key, so a script fetches them.

const KEPT_MS = 60_000;

/** Returns the file's name. */
export async function saveFile(response) {
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
  return link.download;
}

/** Fill each `img[data-src]`, now and as it arrives. */
export function showImages(get) {
  async function fill(image) {
    const response = await get(image.dataset.src).catch(() => null);
    if (response?.ok) image.src = URL.createObjectURL(await response.blob());
  }

  function fillWithin(node) {
    if (node.matches?.("img[data-src]")) fill(node);
    node.querySelectorAll?.("img[data-src]").forEach(fill);
  }

  const arrivals = new MutationObserver((changes) => {
    for (const { addedNodes } of changes) addedNodes.forEach(fillWithin);
  });
  arrivals.observe(document.body, { childList: true, subtree: true });
  fillWithin(document.body);
}
