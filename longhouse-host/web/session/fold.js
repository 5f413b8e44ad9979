// A line that opens.

import { el } from "../lib/dom.js";
import { icon } from "../ui/icons.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @typedef {object} Fold
 * @property {string} key
 * @property {string} className
 * @property {boolean} isOpen Until the reader says otherwise.
 * @property {boolean} [holdsTarget] Then it is open, whatever the reader said before.
 * @property {Child[]} line
 * @property {() => Child[]} body Built when it is first opened.
 */

/**
 * @param {Map<string, boolean>} choices What the reader has opened and closed, which outlasts the element.
 * @param {Fold} fold
 */
export function fold(choices, { key, className, isOpen, holdsTarget, line, body }) {
  const summary = el("summary", {}, ...line, icon("chevron"));
  const details = el("details", { class: className, open: holdsTarget || (choices.get(key) ?? isOpen) }, summary);
  const fillOnce = () => details.children.length === 1 && details.append(el("div", "fold-body", ...body()));
  summary.addEventListener("click", () => {
    choices.set(key, !details.open);
    fillOnce();
  });
  if (details.open) fillOnce();
  return details;
}
