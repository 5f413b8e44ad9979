// Short notices, which a screen reader also speaks.

import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

export const toasts = el("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text, tone = "") {
  const notice = el("p", `toast ${tone}`, text);
  toasts.replaceChildren(notice);
  setTimeout(() => notice.remove(), tone ? 8000 : 3000);
}

/** @param {unknown} error */
export function complain(error) {
  toast(sentence(error), "bad");
}
