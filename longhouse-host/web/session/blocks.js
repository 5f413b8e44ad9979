// Groups events into what a reader sees: messages, runs of steps, edits, subagents and rewinds.

/** @import { Rewind, Session, SessionEvent } from "../lib/types.js" */

/**
 * @typedef {object} Step A tool call with what came of it, or another event that is folded to a line.
 * @property {SessionEvent} head
 * @property {SessionEvent[]} outcome
 */

/**
 * @typedef {{kind: "message", event: SessionEvent} | {kind: "edit", step: Step} | {kind: "run", steps: Step[]}
 *   | {kind: "subagent", session: Session} | {kind: "rewind", rewind: Rewind}} Block
 */

const MESSAGES = ["prompt", "reply", "command", "notice", "compaction", "gap"];

/** @param {Step} step */
export const eventsOf = (step) => [step.head, ...step.outcome];

/** @param {Step} step */
export const hasFailed = (step) => eventsOf(step).some((event) => event.is_error);

/** @param {Step} step */
export const wasDenied = (step) => eventsOf(step).some((event) => event.denied);

/**
 * The diffs of what a step changed. A recorded change outranks the patch that asked for it.
 * @param {Step} step
 */
export function diffsOf(step) {
  const changes = eventsOf(step).filter((event) => event.kind === "file_change" && event.html);
  return changes.length || step.head.kind !== "tool_call" || !step.head.html ? changes : [step.head];
}

/**
 * @param {SessionEvent[]} events
 * @param {Session[]} subagents Oldest first. Each is put where it began, or last if that is unknown.
 * @param {Map<string | null, Rewind[]>} rewinds By the locator of the event that follows them, or null if none does.
 * @returns {Block[]}
 */
export function blocksOf(events, subagents, rewinds) {
  /** @type {Block[]} */
  const blocks = [];
  let unplaced = subagents;
  /** @param {(session: Session) => boolean} isDue */
  const place = (isDue) => {
    for (const session of unplaced.filter(isDue)) blocks.push({ kind: "subagent", session });
    unplaced = unplaced.filter((session) => !isDue(session));
  };
  const markRewinds = (/** @type {string | null} */ next) => {
    for (const rewind of rewinds.get(next) ?? []) blocks.push({ kind: "rewind", rewind });
  };
  for (const step of stepsOf(events)) {
    markRewinds(step.head.locator);
    place((session) => isBefore(session.started_at, step.head.at));
    const last = blocks.at(-1);
    if (MESSAGES.includes(step.head.kind)) blocks.push({ kind: "message", event: step.head });
    else if (diffsOf(step).length && !hasFailed(step)) blocks.push({ kind: "edit", step });
    else if (last?.kind === "run" && last.steps[0]?.head.live === step.head.live) last.steps.push(step);
    else blocks.push({ kind: "run", steps: [step] });
  }
  place(() => true);
  markRewinds(null);
  return blocks;
}

/**
 * False if either is unknown.
 * @param {string | null | undefined} one
 * @param {string | null | undefined} other
 */
export const isBefore = (one, other) => Date.parse(one ?? "") < Date.parse(other ?? "");

/** @param {SessionEvent[]} events */
function stepsOf(events) {
  /** @type {Step[]} */
  const steps = [];
  /** @type {Map<string | undefined, Step>} */
  const calls = new Map();
  for (const event of events) {
    const call = calls.get(event.call);
    if (call) {
      call.outcome.push(event);
      continue;
    }
    const step = { head: event, outcome: [] };
    steps.push(step);
    if (event.kind === "tool_call") calls.set(event.locator, step);
  }
  return steps;
}
