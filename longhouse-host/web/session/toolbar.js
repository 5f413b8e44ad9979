// The choice among a session's views, and the ways around a long one.

import { el } from "../lib/dom.js";
import { isPlainClick } from "../lib/router.js";
import { icon } from "../ui/icons.js";
import { addressOf } from "./address.js";

/** @import { Shown } from "./address.js" */

/** @type {[name: string, view: Shown["view"]][]} */
const VIEWS = [
  ["All", null],
  ["Conversation", "conversation"],
  ["Changes", "changes"],
];

/**
 * @param {string} id
 * @param {Shown} shown
 * @param {{show: (change: Partial<Shown>) => unknown, outline: () => unknown, find: () => unknown}} actions
 */
export function toolbar(id, shown, { show, outline, find }) {
  const tabs = VIEWS.map(([name, view]) => {
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      if (view !== shown.view) show({ view });
    };
    return el(
      "a",
      { href: addressOf(id, { ...shown, view }), "aria-current": view === shown.view && "page", onclick },
      name,
    );
  });
  /** @type {(name: string, mark: import("../ui/icons.js").IconName, onclick: () => unknown) => HTMLElement} */
  const button = (name, mark, onclick) =>
    el("button", { class: "ghost", type: "button", "aria-label": name, title: name, onclick }, icon(mark));
  return el(
    "div",
    "toolbar",
    el("nav", { class: "segments", "aria-label": "Views" }, ...tabs),
    button("Outline", "list", outline),
    button("Find in this session", "find", find),
  );
}
