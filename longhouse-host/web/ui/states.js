// Empty, loading and failed states, and the page's heading.

import { ApiError } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { live, on } from "../lib/live.js";
import { isWaiting } from "../lib/status.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */

const DAMAGE_ADVICE = "On the host, “longhouse verify” finds the damage, and “longhouse salvage” saves the rest.";

let pageName = "";

/** Names the tab, after the number of sessions that wait. */
export function setTitle(name = pageName) {
  pageName = name;
  const waiting = live.wall?.filter(isWaiting).length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${name} · Longhouse`;
}
on("wall", () => setTitle());

/**
 * @param {string} title
 * @param {...Child} controls
 */
export function pageHead(title, ...controls) {
  setTitle(title);
  return el("header", "page-head", el("h1", "clip", title), ...controls);
}

/**
 * @param {import("./icons.js").IconName} name
 * @param {string} title
 * @param {Child} text
 * @param {Child} [action]
 */
export function emptyState(name, title, text, action) {
  return el("div", "empty", icon(name), el("h2", {}, title), el("p", {}, text), action);
}

export function loadingState() {
  const lines = Array.from({ length: 6 }, () => el("span"));
  return el("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, ...lines);
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failedState(error, retry) {
  const again = el("button", { class: "button", type: "button", onclick: () => retry() }, "Try again");
  const isDamage = error instanceof ApiError && error.code === "archive_damaged";
  const wayOut = isDamage ? ` ${DAMAGE_ADVICE}` : "";
  return emptyState("alert", "This could not be loaded", sentence(error) + wayOut, again);
}

/**
 * Fills `parent` with a placeholder, and then with what `build` makes or with why it failed.
 * @param {HTMLElement} parent
 * @param {() => Promise<Child[]>} build
 */
export async function load(parent, build) {
  fill(parent, loadingState());
  fill(parent, ...(await build().catch((error) => [failedState(error, () => load(parent, build))])));
}

/** @param {import("../lib/router.js").Visit} visit */
export function missingPage({ root }) {
  const home = el("a", { class: "button", href: "/" }, "See all sessions");
  fill(root, pageHead("Not found"), emptyState("search", "Nothing is here", "The address may be cut short.", home));
}
