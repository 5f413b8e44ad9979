// What a session and its subagents changed, by file, and what they committed.

import { get, sessionPath } from "../lib/api.js";
import { el, reconcile } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { restoreScroll } from "../lib/router.js";
import { commitLine, lineCounts, pathName, pullRequestLine, totalCounts } from "../ui/code.js";
import { exactDiff } from "../ui/exact.js";
import { icon } from "../ui/icons.js";
import { emptyState } from "../ui/states.js";
import { addressOf } from "./address.js";
import { markChanges } from "./changes.js";
import { fold } from "./fold.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Commit, FileDiff, SessionChanges } from "../lib/types.js" */

/** The diffs start open if they have at most this many changed lines in all. */
const FEW_LINES = 120;

/**
 * @param {import("./page.js").Opening} opening
 * @returns {Promise<import("./page.js").Body>}
 */
export async function filesView({ id, place, transcript, folds, signal }) {
  const element = el("div", "changes sections");
  const fetchChanges = async () => {
    /** @type {Promise<SessionChanges>} */
    const asked = get(`${sessionPath(id)}/diff`, {}, signal);
    return (await Promise.all([asked, transcript.describe()]))[0];
  };
  let changes = await fetchChanges();
  return {
    element,
    draw: () => drawChanges(element, id, changes, folds),
    refresh: async () => {
      changes = await fetchChanges();
    },
    scrollIntoPlace: async () => restoreScroll(),
    isAtEnd: () => false,
    // The place among the events is kept for the way back to them.
    anchor: () => place?.anchor ?? null,
  };
}

/**
 * @param {Element} parent
 * @param {string} id
 * @param {SessionChanges} changes
 * @param {Map<string, boolean>} folds
 */
function drawChanges(parent, id, changes, folds) {
  const { files, commits, pull_requests } = changes;
  const isOpen = files.reduce((lines, file) => lines + file.added + file.removed, 0) <= FEW_LINES;
  const commit = (/** @type {Commit} */ one) =>
    one.by_subagent
      ? commitLine(one, null, el("span", "hint", "subagent"))
      : commitLine(one, addressOf(id, { at: one.locator }));
  const made = () =>
    el(
      "section",
      {},
      el("div", "section-head", el("h2", {}, madeTitle(changes))),
      el("div", "card commits", ...commits.map(commit), ...pull_requests.map(pullRequestLine)),
    );
  const head = () =>
    el("div", "section-head", el("h2", {}, `${count(files.length, "file")} changed`), totalCounts(files));
  const rows = files.map((file) => ({ key: file.path, version: file, build: () => fileView(file, folds, isOpen) }));
  const byFile = [
    { key: "head", version: head().textContent, build: head },
    { key: "list", build: () => el("div", "card"), items: rows },
  ];
  const note = caveats(changes);
  const nothing = () => emptyState("pencil", "No edit was recorded", "Edits appear here by file as they are made.");
  /** @type {(Item | false)[]} */
  const items = [
    files.length ? { key: "files", build: () => el("section"), items: byFile } : { key: "none", build: nothing },
    note !== "" && { key: "note", version: note, build: () => el("p", "hint", note) },
    commits.length + pull_requests.length > 0 && { key: "made", version: [commits, pull_requests], build: made },
  ];
  reconcile(
    parent,
    items.filter((item) => item !== false),
  );
}

/** @param {SessionChanges} changes */
function madeTitle({ commits, pull_requests }) {
  const parts = [
    commits.length && count(commits.length, "commit"),
    pull_requests.length && count(pull_requests.length, "pull request"),
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {SessionChanges} changes */
function caveats({ shell_commands, abandoned_edits }) {
  const notes = [
    shell_commands > 0 && `${count(shell_commands, "shell command")} may have changed more.`,
    abandoned_edits > 0 && `This leaves out ${count(abandoned_edits, "edit")} of rewound turns.`,
  ];
  return notes.filter(Boolean).join(" ");
}

/**
 * @param {FileDiff} file
 * @param {Map<string, boolean>} folds
 * @param {boolean} isOpen
 */
function fileView(file, folds, isOpen) {
  const remark = { created: "new", deleted: "deleted", modified: file.moved_from && "moved" }[file.action];
  const line = [
    icon("file"),
    pathName(file.path),
    remark && el("span", "remark", remark),
    file.partial && el("span", "remark", "partial"),
    lineCounts(file.added, file.action === "created" && !file.removed ? null : file.removed),
  ];
  const body = () => {
    const part = el(
      "div",
      "part",
      file.moved_from && el("p", "hint", `Moved from ${file.moved_from}.`),
      file.partial && el("p", "hint", "Not all of its content was recorded, so the counts may be too low."),
      file.diff ? exactDiff(hunksOf(file)) : null,
    );
    markChanges(part);
    return [part];
  };
  return fold(folds, { key: `file ${file.path}`, className: "edit", isOpen, line, body });
}

/**
 * The diff without the pair of lines that names the file before each run of edits.
 * @param {FileDiff} file
 */
function hunksOf({ path, diff }) {
  const lines = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  const names = [`+++ b/${path}`, `+++ ${path}`, "+++ /dev/null"];
  const startsPair = (/** @type {number} */ at) => lines[at]?.startsWith("--- ") && names.includes(lines[at + 1] ?? "");
  return lines.filter((_, at) => !startsPair(at) && !startsPair(at - 1)).join("\n");
}
