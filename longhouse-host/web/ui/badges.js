// The small marks that describe a session wherever it is listed.

import { el } from "../lib/dom.js";
import { age, moment } from "../lib/format.js";
import { stateOf } from "../lib/status.js";
import { icon } from "./icons.js";

/** @import { Status } from "../lib/types.js" */

/**
 * A provider's name. Its colour comes from the name, so the page need know no provider.
 * @param {string} provider
 */
export function providerBadge(provider) {
  const badge = el("span", "provider", provider);
  const hue = [...provider].reduce((hash, letter) => (hash * 127 + letter.charCodeAt(0)) % 360, 0);
  badge.style.setProperty("--hue", String(hue));
  return badge;
}

/** @param {Status} status */
export function stateBadge(status) {
  const [tone, text] = stateOf(status);
  return el("span", `state ${tone}`, el("span", "dot"), el("span", "clip", text));
}

/**
 * @param {import("./icons.js").IconName} name
 * @param {string | null} text
 * @param {string | null} [hint]
 */
export function fact(name, text, hint) {
  return text ? el("span", { class: "fact", title: hint }, icon(name), el("span", "clip", text)) : null;
}

/** @param {string | null} time */
export function ageBadge(time) {
  return el("time", { class: "age", datetime: time, title: time && moment(time) }, age(time));
}
