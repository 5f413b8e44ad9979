// Draws a transcript, and those of its subagents inside it.

import { sessionPath } from "../lib/api.js";
import { el, reconcile } from "../lib/dom.js";
import { count, label, moment, money, titleOf } from "../lib/format.js";
import { coalesce, on } from "../lib/live.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { isShown } from "./address.js";
import { blocksOf, eventsOf, isBefore } from "./blocks.js";
import { fold } from "./fold.js";
import { labelWith } from "./place.js";
import { editView, partView, runView } from "./steps.js";
import { Transcript } from "./transcript.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Rewind, Session, SessionEvent } from "../lib/types.js" */

/** A prompt with more than this starts cut. */
const LONG_PROMPT = { lines: 20, characters: 1200 };

/**
 * @typedef {object} Options
 * @property {string | null} target The locator of the event that was searched for. It is read at each draw.
 * @property {boolean} gaps Whether gaps and injected context are shown.
 * @property {boolean} subagents Whether they are.
 * @property {Map<string, boolean>} folds What the reader has opened and closed.
 * @property {string | null} startAddress
 * @property {((rewind: Rewind, mark: Element) => unknown) | null} toggleBranches
 * @property {AbortSignal} signal
 */

/** @typedef {Options & {cwd: string | null, branches: boolean, expand: (event: SessionEvent) => unknown}} View */

/**
 * @param {Transcript} transcript
 * @param {Options} options
 */
export function timeline(transcript, options) {
  const element = el("div", "timeline");
  const expand = (/** @type {SessionEvent} */ event) => transcript.expand(event).then(draw, complain);

  async function showOlder() {
    await transcript.older();
    const [height, top] = [element.offsetHeight, scrollY];
    draw();
    scrollTo(0, top + element.offsetHeight - height);
  }

  function draw() {
    const { events, start, end, total, branches } = transcript;
    const view = { ...options, cwd: transcript.session?.cwd ?? null, branches, expand };
    const isDrawn = (/** @type {SessionEvent} */ event) => isShown(event, options) || event.locator === options.target;
    const times = events.flatMap((event) => event.at ?? []);
    const subagents = transcript.children.filter(({ relation, started_at }) => {
      const isOutside =
        (start > 0 && isBefore(started_at, times[0])) || (end < total && !isBefore(started_at, times.at(-1)));
      return options.subagents && relation === "subagent" && !isOutside;
    });
    const follower = (/** @type {Rewind} */ { position }) =>
      events.slice(position - start).find((event) => isDrawn(event) && !event.call)?.locator ?? null;
    const rewinds = transcript.rewinds.filter(({ position }) => position >= start && (position < end || end >= total));
    const blocks = blocksOf(events.filter(isDrawn), subagents, Map.groupBy(rewinds, follower));
    const toStart = options.startAddress;
    reconcile(element, [
      ...pager("earlier", start, showOlder, toStart),
      ...blocks.map((block) => blockItem(block, view, block === blocks.at(-1) && end >= total)),
      ...pager("later", total - end, () => transcript.newer().then(draw), null),
    ]);
  }
  return { element, draw };
}

/**
 * @param {string} side
 * @param {number} events
 * @param {() => Promise<void>} show
 * @param {string | null} startAddress
 * @returns {Item[]}
 */
function pager(side, events, show, startAddress) {
  const button = { class: "button", type: "button", onclick: () => show().catch(complain) };
  const build = () =>
    el(
      "div",
      "pager",
      el("button", button, count(events, `${side} event`)),
      startAddress && el("a", { class: "button", href: startAddress }, icon("top"), "Go to the start"),
    );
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
    case "rewind":
      return {
        key: `rewind ${block.rewind.first}`,
        version: block.rewind,
        build: () => rewindView(block.rewind, view),
      };
    case "message":
      return eventsItem([block.event], view, () => messageView(block.event, view));
    case "edit":
      return eventsItem(eventsOf(block.step), view, () => editView(block.step, view));
    case "run":
      return eventsItem(block.steps.flatMap(eventsOf), view, () => runView(block.steps, view, isLatest), isLatest);
  }
}

/**
 * @param {SessionEvent[]} events
 * @param {View} view
 * @param {() => HTMLElement} build
 * @param {unknown} [state] What else it is built from.
 * @returns {Item}
 */
function eventsItem(events, view, build, state) {
  const stamps = events.map(({ locator, live, text }) => [locator, live, text.length, locator === view.target]);
  const own = () => labelWith(events, build());
  const abandoned = () => el("div", "abandoned", el("p", "eyebrow", "Abandoned"), own());
  return { key: events[0]?.locator ?? "", version: [state, stamps], build: events[0]?.live ? own : abandoned };
}

/**
 * @param {Rewind} rewind
 * @param {View} view
 */
function rewindView(rewind, { branches, toggleBranches }) {
  const lost = rewind.prompts ? `${count(rewind.prompts, "prompt")} taken back` : "part of a turn taken back";
  const mark = el("p", "rewind", icon("rewind"), el("span", {}, `Rewound: ${lost}`));
  const button = { class: "link", type: "button", onclick: () => toggleBranches?.(rewind, mark) };
  if (toggleBranches) mark.append(el("button", button, branches ? "Hide" : "Show"));
  return mark;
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
      isOpen: false,
      holdsTarget: event.locator === view.target,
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
    event.kind === "prompt" ? promptView(event, view) : partView(event, view),
    isOwn && el("p", "byline", event.from_parent && "From the earlier session · ", time),
  );
}

/**
 * @param {SessionEvent} event
 * @param {View} view
 */
function promptView(event, view) {
  const part = partView(event, view);
  const { text, locator } = event;
  const isLong = text.length > LONG_PROMPT.characters || text.split("\n").length > LONG_PROMPT.lines;
  if (!isLong || locator === view.target || view.folds.get(locator)) return part;
  const more = el("button", { class: "link uncut", type: "button" }, "Show the whole prompt");
  more.addEventListener("click", () => {
    view.folds.set(locator, true);
    part.classList.remove("cut");
    more.remove();
  });
  part.classList.add("cut");
  part.append(more);
  return part;
}

/**
 * @param {Session} session
 * @param {View} view
 */
function subagentView(session, view) {
  const line = [icon("subagent"), el("strong", {}, "Subagent"), el("span", "gist clip", titleOf(session))];
  const body = () => {
    const transcript = new Transcript(session.id, view.branches, view.signal);
    const { element, draw } = timeline(transcript, { ...view, target: null, startAddress: null, toggleBranches: null });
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
