// A click presses only what the person aimed at, and presses it once.

const SETTLE_MS = 600;
/** Where each button stood when it last appeared or jumped, and when that was. */
const stood = new WeakMap();
let changed = false;

/** Stop loses nothing, and has to work on a card that keeps growing. */
const guarded = () =>
  [...document.querySelectorAll(".button[data-action]")].filter(
    (button) => button.textContent !== "Stop",
  );

function isElsewhere(old, now) {
  return (
    Math.abs(now.top - old.top) > now.height / 2 || Math.abs(now.left - old.left) > now.width / 2
  );
}

/** A button that has just come to its place ignores the pointer: the click was meant for another. */
function noteJumps() {
  if (!changed) return;
  changed = false;
  const places = guarded().map((button) => [button, button.getBoundingClientRect()]);
  for (const [button, place] of places) {
    const before = stood.get(button);
    if (before && !isElsewhere(before.place, place)) continue;
    before?.settling?.cancel();
    const inView = place.bottom > 0 && place.top < innerHeight;
    // An animation, as redrawing a card would take a class away.
    const settling = inView ? button.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS) : null;
    stood.set(button, { place, settling });
  }
}

function noteChange() {
  // After the next frame, when a thread has also scrolled to its end.
  if (!changed) requestAnimationFrame(() => setTimeout(noteJumps));
  changed = true;
}

/** The person's own scrolling and resizing surprise nobody. */
function noteScroll() {
  if (changed) return;
  for (const button of guarded()) {
    stood.set(button, { ...stood.get(button), place: button.getBoundingClientRect() });
  }
}

function isStray({ target, detail }) {
  const button = target.closest("[data-action], [data-dismiss], dialog button");
  if (!button || detail === 0) return false;
  noteJumps();
  return detail > 1 || stood.get(button)?.settling?.playState === "running";
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

new MutationObserver(noteChange).observe(document.body, {
  childList: true,
  characterData: true,
  subtree: true,
});
document.addEventListener("load", noteChange, true);
addEventListener("scroll", noteScroll, true);
addEventListener("resize", noteScroll);
addEventListener("click", (event) => isStray(event) && ignore(event), true);
addEventListener(
  "keydown",
  (event) => {
    // A key that is held down would go on to press whatever gets the focus next.
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) ignore(event);
  },
  true,
);
noteChange();
