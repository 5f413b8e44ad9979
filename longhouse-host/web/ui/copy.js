// Text that is meant to be pasted elsewhere.

import { el, fill } from "../lib/dom.js";
import { icon } from "./icons.js";
import { complain, toast } from "./toast.js";

/** @param {string} text */
export function copyable(text) {
  const shown = el("pre", { class: "exact", tabindex: 0 }, text);
  const button = el("button", { class: "button", type: "button", "aria-live": "polite" }, icon("copy"), "Copy");
  button.addEventListener("click", async () => {
    const isCopied = await copy(shown);
    fill(button, icon(isCopied ? "check" : "alert"), isCopied ? "Copied" : "Copy it by hand");
  });
  return el("div", "copyable", shown, button);
}

/**
 * Gives each block of code a button that copies it.
 * @param {Element} prose
 */
export function offerCopies(prose) {
  for (const code of prose.querySelectorAll("pre")) {
    const onclick = async () => ((await copy(code)) ? toast("Copied.") : complain("it is selected; copy it by hand"));
    const button = el("button", { class: "ghost", type: "button", "aria-label": "Copy code", onclick }, icon("copy"));
    const block = el("div", "code-block");
    code.replaceWith(block);
    block.append(code, button);
  }
}

/** @param {Element} source */
async function copy(source) {
  try {
    // A final line break would run a command as it is pasted.
    await navigator.clipboard.writeText(source.textContent.trimEnd());
    return true;
  } catch {
    // There is no `clipboard` on a private network without TLS.
    getSelection()?.selectAllChildren(source);
    return document.execCommand("copy");
  }
}
