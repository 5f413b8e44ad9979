// Draws a transcript, and those of its subagents inside it.

import { sessionPath } from "../lib/api.js";
import { el, reconcile } from "../lib/dom.js";
import { count, label, moment, money, titleOf } from "../lib/format.js";
import { coalesce, on } from "../lib/live.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { blocksOf, eventsOf, isBefore } from "./blocks.js";
import { fold } from "./fold.js";
import { editView, partView, runView } from "./steps.js";
import { Transcript } from "./transcript.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Session, SessionEvent } from "../lib/types.js" */

/**
 * @typedef {object} Options
 * @property {string | null} target The locator of the event that was searched for.
 * @property {boolean} gaps Whether gaps and injected context are shown.
 * @property {AbortSignal} signal
 */

/**
 * @typedef {Options & {cwd: string | null, branches: boolean, folds: Map<string, boolean>,
 *   expand: (event: SessionEvent) => unknown}} View
 */

/**
 * @param {Transcript} transcript
 * @param {Options} options
 */
export function timeline(transcript, options) {
  const element = el("div", "timeline");
  /** @type {Map<string, boolean>} */
  const folds = new Map();
  const expand = (/** @type {SessionEvent} */ event) => transcript.expand(event).then(draw, complain);

  async function showOlder() {
    await transcript.older();
    const [height, top] = [element.offsetHeight, scrollY];
    draw();
    scrollTo(0, top + element.offsetHeight - height);
  }

  function draw() {
    const { events, start, end, total, branches } = transcript;
    const view = { ...options, cwd: transcript.session?.cwd ?? null, branches, folds, expand };
    const isShown = (/** @type {SessionEvent} */ { kind, locator }) =>
      options.gaps || locator === options.target || (kind !== "gap" && kind !== "context");
    const times = events.flatMap((event) => event.at ?? []);
    const subagents = transcript.children.filter(({ relation, started_at }) => {
      const isOutside =
        (start > 0 && isBefore(started_at, times[0])) || (end < total && !isBefore(started_at, times.at(-1)));
      return relation === "subagent" && !isOutside;
    });
    const blocks = blocksOf(events.filter(isShown), subagents);
    reconcile(element, [
      ...pager("earlier", start, showOlder),
      ...blocks.map((block) => blockItem(block, view, block === blocks.at(-1))),
      ...pager("later", total - end, () => transcript.newer().then(draw)),
    ]);
  }
  return { element, draw };
}

/**
 * @param {string} side
 * @param {number} events
 * @param {() => Promise<void>} show
 * @returns {Item[]}
 */
function pager(side, events, show) {
  const button = { class: "button more", type: "button", onclick: () => show().catch(complain) };
  const build = () => el("button", button, count(events, `${side} event`));
  return events > 0 ? [{ key: side, version: events, build }] : [];
}

/**
 * @param {import("./blocks.js").Block} block
 * @param {View} view
 * @param {boolean} isLatest
 * @returns {Item}
 */
function blockItem(block, view, isLatest) {
  switch (block.kind) {
    case "subagent":
      return { key: block.session.id, build: () => subagentView(block.session, view) };
    case "message":
      return eventsItem([block.event], () => messageView(block.event, view));
    case "edit":
      return eventsItem(eventsOf(block.step), () => editView(block.step, view));
    case "run":
      return eventsItem(block.steps.flatMap(eventsOf), () => runView(block.steps, view, isLatest), isLatest);
  }
}

/**
 * @param {SessionEvent[]} events
 * @param {() => HTMLElement} build
 * @param {unknown} [state] What else it is built from.
 * @returns {Item}
 */
function eventsItem(events, build, state) {
  const version = [state, events.map((event) => [event.locator, event.live, event.text.length])];
  const abandoned = () => el("div", "abandoned", el("p", "eyebrow", "Abandoned"), build());
  return { key: events[0]?.locator ?? "", version, build: events[0]?.live ? build : abandoned };
}

/**
 * @param {SessionEvent} event
 * @param {View} view
 */
function messageView(event, view) {
  const body = () => [partView(event, view)];
  if (event.kind === "compaction" || event.kind === "gap") {
    const name =
      event.kind === "gap" ? `Gap: ${label(event.reason ?? "unknown").toLowerCase()}` : "Earlier turns were summarised";
    const line = [el("span", {}, name)];
    return fold(view.folds, {
      key: event.locator,
      className: "divider",
      isOpen: event.locator === view.target,
      line,
      body,
    });
  }
  const isOwn = event.kind === "prompt" || event.kind === "command";
  const time = event.at && el("time", { datetime: event.at }, moment(event.at));
  return el(
    "article",
    { class: `message ${event.kind}${event.is_error ? " failed" : ""}`, "aria-label": label(event.kind) },
    event.kind === "notice" && icon(event.is_error ? "alert" : "note"),
    ...body(),
    isOwn && el("p", "byline", event.from_parent && "Before the fork · ", time),
  );
}

/**
 * @param {Session} session
 * @param {View} view
 */
function subagentView(session, view) {
  const line = [icon("subagent"), el("strong", {}, "Subagent"), el("span", "gist clip", titleOf(session))];
  const body = () => {
    const transcript = new Transcript(session.id, view.branches, view.signal);
    const { element, draw } = timeline(transcript, { ...view, target: null });
    const holder = el("div");
    const refresh = coalesce(() => transcript.refresh().then(draw, () => {}));
    load(holder, async () => {
      await transcript.open();
      draw();
      on("session", (id) => id === session.id && refresh(), view.signal);
      on("reset", refresh, view.signal);
      const { tracked_usd, partial } = transcript.session?.cost ?? session.cost;
      const link = el("a", { class: "link", href: sessionPath(session.id) }, "Open on its own");
      return [element, el("p", "byline", link, ` · ${money(tracked_usd, partial)}`)];
    });
    return [holder];
  };
  return fold(view.folds, { key: session.id, className: "subagent", isOpen: false, line, body });
}
