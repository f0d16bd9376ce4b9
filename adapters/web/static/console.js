// Loaded by every page: starts the other modules, and routes clicks to them.

import { get, leave, post, root } from "./api.js";
import "./composer.js";
import { press, toggleMenu, whileBusy } from "./controls.js";
import { saveFile, showImages } from "./files.js";
import "./live.js";
import { failure, forgetSignIn } from "./session.js";
import "./steady.js";
import { showLatest } from "./thread.js";

function toggleSidebar() {
  const open = document.body.classList.toggle("sidebar-open");
  document.querySelector("button[data-sidebar]").ariaExpanded = String(open);
}

function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Unlike the clipboard API, this also works over plain HTTP.
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function signOut(button) {
  whileBusy(button, async () => {
    await post(`${root}/sign-out`);
    forgetSignIn();
    history.replaceState(null, "", `${root}/`);
    leave();
  });
}

function download(link) {
  whileBusy(link, async () => {
    const response = await get(link.href);
    if (!response.ok) throw await failure(response);
    await saveFile(response);
  });
}

/** A private card took the reader away from the thread's end, so its going takes them back. */
function dismiss(button) {
  (button.closest(".view") ?? button.closest(".card")).remove();
  showLatest();
}

const clicks = {
  "data-action": press,
  "data-menu": toggleMenu,
  "data-dismiss": dismiss,
  "data-copy": copy,
  "data-sidebar": toggleSidebar,
  "data-sign-out": signOut,
};

document.addEventListener("click", (event) => {
  const { target } = event;
  const file = target.closest('a[download][href^="/"]');
  if (file) {
    event.preventDefault();
    return download(file);
  }
  for (const [attribute, handle] of Object.entries(clicks)) {
    const control = target.closest(`[${attribute}]`);
    if (control) return void handle(control);
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && document.body.matches(".sidebar-open")) toggleSidebar();
});

showImages(get);
