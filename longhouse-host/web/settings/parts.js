// What the sections of Settings are made of.

import { el } from "../lib/dom.js";
import { age, moment } from "../lib/format.js";
import { dialogForm, openSheet } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Identity, Reach } from "./types.js" */

/**
 * What a section is given.
 * @typedef {object} Panel
 * @property {Identity} identity
 * @property {() => Promise<void>} refresh Fetches everything again.
 * @property {() => void} reopen Returns to Settings from a dialog that took its place.
 */

/**
 * @param {import("../ui/icons.js").IconName} mark
 * @param {string} name
 * @param {Child[]} lines
 * @param {Child[]} actions
 */
export function holding(mark, name, lines, actions) {
  const about = el("div", "holding-about", el("strong", {}, name), ...lines);
  return el(
    "div",
    { class: "holding", role: "group", "aria-label": name },
    icon(mark),
    about,
    el("div", "holding-actions", ...actions),
  );
}

/**
 * @param {string} name
 * @param {() => unknown} onclick
 */
export const action = (name, onclick) => el("button", { class: "button small", type: "button", onclick }, name);

/** @param {string} time */
export function ago(time) {
  const short = age(time);
  if (short === "now") return "just now";
  return /^\d+[mhd]$/.test(short) ? `${short} ago` : `on ${moment(time)}`;
}

/**
 * Asks before something that cannot be undone, and then returns to Settings.
 * @param {Panel} panel
 * @param {{title: string, warning: string, verb: string}} words
 * @param {() => Promise<unknown>} act
 */
export function confirmThen({ reopen }, { title, warning, verb }, act) {
  openSheet(
    title,
    dialogForm([el("p", "warning", warning)], verb, () => act().then(reopen), "danger"),
  );
}

/**
 * What a phone lacks at the host's address, and how to get it.
 * @param {Reach | null} reach
 * @param {string} url
 */
export function reachAdvice(reach, url) {
  if (reach !== "loopback" && reach !== "plain") return null;
  const [title, why] =
    reach === "loopback"
      ? ["A phone cannot reach this address", "names the host's own machine."]
      : ["A phone gets no notifications at this address", "has no TLS, so the page cannot be installed either."];
  return el(
    "div",
    { class: "advice", role: "note" },
    el("strong", {}, title),
    el(
      "p",
      {},
      `${new URL(url).host} ${why} Put a TLS proxy, such as Caddy or nginx, in front of the host, and start it with the proxy's address:`,
    ),
    el("code", {}, "longhouse serve --url https://…"),
  );
}
