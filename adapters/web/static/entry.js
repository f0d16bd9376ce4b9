// Every address first gives an empty page with this script, which fetches the real one with the key.

import { saveFile } from "./files.js";
import {
  PASSES,
  UNREACHABLE,
  clearTabOfOtherSignIn,
  forgetSignIn,
  isCurrent,
  key,
} from "./session.js";

/** A read-only link stays in the address only for someone who got in by it. */
function showAddress(response) {
  const address = new URL(response.url);
  const passes = response.headers.get("Threadhand-Passes");
  if (passes) localStorage.setItem(PASSES, passes);
  else if (response.ok) address.searchParams.delete("view");
  address.hash = location.hash;
  history.replaceState(null, "", address);
}

async function enter() {
  const headers = {
    Accept: "text/html",
    "Threadhand-Key": key,
    "Threadhand-Passes": localStorage.getItem(PASSES) ?? "",
  };
  const response = await fetch(location.href, { headers });
  const isFile = response.headers.has("Content-Disposition");
  const html = isFile ? "" : await response.text();
  if (!isCurrent()) return location.reload();
  if (key && response.status === 401) forgetSignIn();
  clearTabOfOtherSignIn();
  if (isFile) return document.body.append(`Downloaded ${await saveFile(response)}.`);
  if (!response.headers.get("Content-Type")?.startsWith("text/html"))
    return document.body.append(html);
  showAddress(response);
  document.open();
  document.write(html);
  document.close();
}

enter().catch(() => document.body.append(UNREACHABLE));
