// Exchanging a link for a key. No address can set the key, so no other site can either.

import { KEY, UNREACHABLE, failure, forgetSignIn, key, root } from "./session.js";

const button = document.querySelector("[data-token]");

async function signIn() {
  const request = {
    method: "POST",
    headers: { "Threadhand-Key": key },
    body: new URLSearchParams(button.dataset),
  };
  const response = await fetch(`${root}/sign-in`, request).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw await failure(response);
  const given = await response.json();
  forgetSignIn();
  localStorage.setItem(KEY, given.key);
  location.replace(`${root}/`);
}

button.addEventListener("click", () => {
  button.disabled = true;
  signIn().catch((error) => {
    document.querySelector("p").textContent = error.message;
    button.disabled = false;
  });
});
button.disabled = false;
button.focus();
