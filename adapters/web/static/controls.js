// Buttons, menus and forms on cards.

import { here, post } from "./api.js";
import { element, morph, parse, setProblem } from "./dom.js";
import { addPrivate } from "./thread.js";

/** Run `work` once at a time for a control. It is not disabled, which would drop the focus. */
export async function whileBusy(control, work, fail = showError) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    fail(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

export function showError(text) {
  const card = element("article", { className: "card kind-private tone-bad", role: "alert" });
  const dismiss = element("button", { className: "button quiet dismiss", textContent: "Dismiss" });
  dismiss.dataset.dismiss = "";
  card.append(dismiss, element("p", { textContent: text }));
  addPrivate(card);
}

function showAnswer(answer, clicked) {
  if (answer.go) return location.assign(answer.go);
  if (answer.form) return openForm(answer.form, clicked);
  document.dispatchEvent(new CustomEvent("answered", { detail: answer.card ? null : clicked }));
  if (!answer.card) return;
  const card = parse(answer.card).firstElementChild;
  if (answer.replace && clicked?.isConnected && clicked.matches(".kind-private"))
    morph(clicked, card);
  else addPrivate(card);
}

export function press(button) {
  const card = button.closest(".card");
  button.closest(".menu")?.hidePopover();
  return whileBusy(button, async () => {
    showAnswer(await post(`${here}/clicks`, { action: button.dataset.action }), card);
  });
}

function openForm(html, clicked) {
  const dialog = parse(html).firstElementChild;
  const form = dialog.querySelector("form");
  const fields = [...form.querySelectorAll(".field")];
  const problem = form.querySelector(":scope > .problem");

  async function submit() {
    const data = new FormData(form);
    const values = {};
    for (const {
      dataset: { name, kind },
    } of fields) {
      values[name] = kind === "choices" ? data.getAll(name) : (data.get(name) ?? "");
    }
    const answer = await post(`${here}/clicks`, { action: form.dataset.submit, values });
    if (!answer.errors) {
      dialog.close();
      return showAnswer(answer, clicked);
    }
    const errors = new Map(Object.entries(answer.errors));
    for (const field of fields) {
      setProblem(field.querySelector(".problem"), errors.get(field.dataset.name));
      const invalid = errors.delete(field.dataset.name);
      for (const input of field.querySelectorAll("[name]")) input.ariaInvalid = String(invalid);
    }
    setProblem(problem, [...errors.values()].join(" "));
    form.querySelector('[aria-invalid="true"]')?.focus();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(form, submit, (text) => setProblem(problem, text));
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.querySelector("[data-cancel]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

export function toggleMenu(button) {
  const menu = button.nextElementSibling;
  // The press that led here has already closed an open menu.
  if (button.wasOpen || menu.matches(":popover-open")) {
    button.wasOpen = false;
    return menu.togglePopover(false);
  }
  menu.showPopover();
  const at = button.getBoundingClientRect();
  const below = at.bottom + 4 + menu.offsetHeight < innerHeight;
  menu.style.top = `${Math.max(8, below ? at.bottom + 4 : at.top - 4 - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(8, at.right - menu.offsetWidth)}px`;
  menu.querySelector(".entry").focus();
}

document.addEventListener("pointerdown", ({ target }) => {
  const button = target.closest("[aria-haspopup]");
  if (button) button.wasOpen = button.nextElementSibling.matches(":popover-open");
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const menu = event.target.closest(".menu");
  if (!step || !menu) return;
  event.preventDefault();
  const entries = [...menu.querySelectorAll(".entry")];
  entries.at((entries.indexOf(event.target) + step) % entries.length).focus();
});
