// Paths, counts of lines, commits and pull requests, wherever a session's work is shown.

import { el } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Commit } from "../lib/types.js" */

/**
 * A path that keeps its file's name where there is no room for its folders.
 * @param {string} path
 */
export function pathName(path) {
  const name = path.lastIndexOf("/") + 1;
  const folders = el("span", "clip", path.slice(0, name));
  return el("span", { class: "path", title: path }, folders, el("strong", "clip", path.slice(name)));
}

/**
 * @param {number | null} added An unknown count is left out.
 * @param {number | null} removed
 */
export function lineCounts(added, removed) {
  return el(
    "span",
    "line-counts",
    added !== null && el("span", "added", `+${added.toLocaleString()}`),
    " ",
    removed !== null && el("span", "removed", `−${removed.toLocaleString()}`),
  );
}

/** @param {{added: number, removed: number}[]} files */
export function totalCounts(files) {
  const sum = (/** @type {"added" | "removed"} */ name) => files.reduce((lines, file) => lines + file[name], 0);
  return lineCounts(sum("added"), sum("removed"));
}

/**
 * @param {Commit} commit
 * @param {string | null} href
 * @param {Child} [note]
 */
export function commitLine({ hash, subject }, href, note) {
  const words = [icon("commit"), el("span", "subject", subject), note, hash && el("code", {}, hash.slice(0, 7))];
  return href ? el("a", { class: "commit", href }, ...words) : el("div", "commit", ...words);
}

/** @param {{url: string}} request The host takes only `https` addresses for one. */
export function pullRequestLine({ url }) {
  const link = { class: "commit", href: url, target: "_blank", rel: "noreferrer nofollow" };
  return el("a", link, icon("branch"), el("span", "subject", url.replace("https://", "")));
}
