// Text that is meant to be pasted elsewhere.

import { el, fill } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @param {string} text */
export function copyable(text) {
  const shown = el("pre", { class: "exact", tabindex: 0 }, text);
  const button = el("button", { class: "button", type: "button", "aria-live": "polite" }, icon("copy"), "Copy");
  button.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(shown);
    // There is no `clipboard` on a private network without TLS.
    const written = navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    const isCopied = (await written) || document.execCommand("copy");
    fill(button, icon(isCopied ? "check" : "alert"), isCopied ? "Copied" : "Copy it by hand");
  });
  return el("div", "copyable", shown, button);
}
