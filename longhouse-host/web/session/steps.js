// Tool calls, thinking and edits, each folded to a line.

import { el, hostMarkup } from "../lib/dom.js";
import { compact, count, gist, label, relative } from "../lib/format.js";
import { lineCounts, pathName } from "../ui/code.js";
import { offerCopies } from "../ui/copy.js";
import { icon } from "../ui/icons.js";
import { diffsOf, eventsOf, hasFailed, wasDenied } from "./blocks.js";
import { markChanges } from "./changes.js";
import { fold } from "./fold.js";
import { labelWith } from "./place.js";

/** @import { SessionEvent } from "../lib/types.js" */
/** @import { Step } from "./blocks.js" */
/** @import { View } from "./timeline.js" */

/** A longer run is folded as a whole. */
const SHORT_RUN = 4;
const SHORT_DIFF_LINES = 30;
const COLOUR_CODES = /(?![\n\t\r])\p{Cc}\[[\d;?]*[A-Za-z]/gu;

/** @type {Record<string, [import("../ui/icons.js").IconName, string]>} */
const KINDS = { reasoning: ["spark", "Thinking"], context: ["note", "Context"], file_change: ["pencil", "Changed"] };

/**
 * @param {Step[]} steps
 * @param {View} view
 * @param {boolean} isLatest Whether nothing follows it.
 */
export function runView(steps, view, isLatest) {
  const lines = () => steps.map((step) => labelWith(eventsOf(step), stepView(step, view)));
  const calls = steps.filter((step) => step.head.kind === "tool_call");
  if (calls.length <= SHORT_RUN) return el("div", "run", ...lines());
  const tools = [...Map.groupBy(calls, (step) => programOf(step.head) ?? step.head.tool ?? "tool")];
  const denied = steps.filter(wasDenied).length;
  const failed = steps.filter(hasFailed).length - denied;
  const line = [
    icon("list"),
    el("strong", {}, count(calls.length, "tool call")),
    el(
      "span",
      "gist clip",
      tools.map(([name, uses]) => (uses.length > 1 ? `${name} ×${uses.length}` : name)).join(", "),
    ),
    failed > 0 && el("span", "failure", `${failed} failed`),
    denied > 0 && el("span", "failure", `${denied} denied`),
  ];
  const key = `run ${steps[0]?.head.locator}`;
  const isOpen = isLatest || steps.some((step) => view.folds.get(step.head.locator));
  const holdsTarget = steps.some((step) => isTarget(step, view));
  return fold(view.folds, { key, className: "run long", isOpen, holdsTarget, line, body: lines });
}

/**
 * @param {Step} step
 * @param {View} view
 */
export function editView(step, view) {
  const diffs = diffsOf(step);
  const lines = diffs.flatMap((event) => event.text.split("\n"));
  const edits = eventsOf(step).flatMap((event) => event.edit ?? []);
  const sum = (/** @type {"added" | "removed"} */ name) =>
    edits.some((edit) => edit[name] !== null) ? edits.reduce((lines, edit) => lines + (edit[name] ?? 0), 0) : null;
  const changed = eventsOf(step).flatMap((event) => event.files?.filter((file) => file.changed) ?? []);
  const paths = [...new Set(changed.map((file) => relative(file.path, view.cwd)))];
  const line = [
    icon("pencil"),
    paths.length === 1 ? pathName(paths.join()) : el("strong", "path clip", paths.join(", ") || step.head.tool),
    lineCounts(sum("added"), sum("removed")),
  ];
  // The call and its result only repeat the diff, unless a search found them.
  const shown = eventsOf(step).filter((event) => diffs.includes(event) || event.locator === view.target);
  const isOpen = lines.length <= SHORT_DIFF_LINES;
  const holdsTarget = isTarget(step, view);
  const body = () => shown.map((event) => partView(event, view));
  return fold(view.folds, { key: step.head.locator, className: "edit", isOpen, holdsTarget, line, body });
}

/**
 * @param {Step} step
 * @param {View} view
 */
function stepView(step, view) {
  const { head } = step;
  const files = eventsOf(step).flatMap((event) => event.files ?? []);
  const use = files.some((file) => file.changed) ? "pencil" : files.length ? "file" : "tool";
  const [mark, name] = KINDS[head.kind] ?? [head.command ? "terminal" : use, head.tool ?? label(head.kind)];
  const words = gist(head, view.cwd);
  const isPath = files.some((file) => relative(file.path, view.cwd) === words);
  const line = [
    icon(wasDenied(step) ? "shield" : hasFailed(step) ? "alert" : mark),
    el("strong", head.command ? "clip shell" : "clip", name),
    isPath ? el("span", "gist", pathName(words)) : el("span", "gist clip", words),
    hasFailed(step) && el("span", "failure", wasDenied(step) ? "denied" : "failed"),
  ];
  const className = `step ${head.kind}${hasFailed(step) ? " failed" : ""}${head.nested ? " nested" : ""}`;
  const body = () => eventsOf(step).map((event) => partView(event, view));
  const holdsTarget = isTarget(step, view);
  return fold(view.folds, { key: head.locator, className, isOpen: false, holdsTarget, line, body });
}

/**
 * One event's text, as the host rendered it or else exactly.
 * @param {SessionEvent} event
 * @param {View} view
 */
export function partView(event, view) {
  const isProse = !["tool_call", "tool_result", "file_change"].includes(event.kind);
  const plain = () => el("pre", { class: "exact", tabindex: 0 }, plainText(event) || "(no text)");
  const part = el("div", `part ${event.kind}`, event.html ? hostMarkup(event.html, isProse ? "prose" : "") : plain());
  if (event.html) (isProse ? offerCopies : markChanges)(part);
  part.classList.toggle("target", event.locator === view.target);
  if (event.full_bytes) {
    const button = { class: "link", type: "button", onclick: () => view.expand(event) };
    part.append(el("button", button, `Show all ${compact(event.full_bytes)} bytes`));
  }
  return part;
}

/**
 * The program that a shell call starts with, after any change of folder or of variables.
 * @param {SessionEvent} call
 */
const programOf = ({ command }) => /^(?:cd \S+ && |\w+=\S* )*([\w./-]+)(?:\s|$)/.exec(command ?? "")?.[1];

/**
 * A shell call starts with its command as a terminal has it, and output loses its colour codes.
 * @param {SessionEvent} event
 */
function plainText({ kind, text, command }) {
  const name = kind === "tool_call" && command && /^\w+: /.exec(text)?.[0];
  if (name && text.startsWith(command, name.length)) return `$ ${text.slice(name.length)}`;
  return text.replace(COLOUR_CODES, "");
}

/**
 * @param {Step} step
 * @param {View} view
 */
const isTarget = (step, view) => eventsOf(step).some((event) => event.locator === view.target);
