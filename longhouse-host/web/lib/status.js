// Reads a status for display. Verdicts are the host's, and are only looked up.

import { live } from "./live.js";

/** @import { Session, Status, Verdict } from "./types.js" */

const WAITS = { permission: "Needs permission", question: "Has a question", plan_approval: "Has a plan to approve" };

/** @type {Record<string, [tone: string, text: string]>} */
const PHASES = {
  thinking: ["working", "Thinking"],
  executing: ["working", "Running a tool"],
  idle: ["idle", "Idle"],
  stalled: ["stalled", "Stalled"],
  blocked: ["waiting", "Waiting for you"],
};

/** @param {Status} status */
export const isRunning = (status) => status.run === "running" || status.run === "starting";

/** @param {Status} status */
export const isWaiting = (status) => status.waits.length > 0 || (isRunning(status) && status.phase === "blocked");

/**
 * Whether a session's machine is offline. Nothing is then known of its run.
 * @param {Session} session
 */
export const isOffline = (session) => live.machines.some(({ id, online }) => id === session.machine_id && !online);

/**
 * @param {Status | null | undefined} status
 * @param {string} action
 * @returns {Verdict}
 */
export function verdictOn(status, action) {
  return status?.actions[action] ?? { state: "unknown", reason: "the host has not said whether this can be done" };
}

/**
 * @param {Status | null | undefined} status
 * @param {string} action
 */
export const can = (status, action) => verdictOn(status, action).state === "available";

/**
 * The work that goes on beside the turn. Where that is unknown, none is shown.
 * @param {Status | undefined} status
 */
export const jobsOf = (status) => status?.background.items ?? [];

/**
 * What a session is doing, in a word or two.
 * @param {Status} status
 * @returns {[tone: string, text: string]}
 */
export function stateOf(status) {
  const [wait] = status.waits;
  if (wait) return ["waiting", WAITS[wait.kind] ?? "Waiting for you"];
  if (status.inferred) return ["idle", "Probably running"];
  if (status.run === "starting") return ["working", "Starting"];
  const isAtRest = status.run === "ended" || (status.run === "running" && status.phase === "idle");
  if (isAtRest && status.last_turn?.outcome === "failed") return ["stalled", "Failed"];
  if (status.run === "running") return PHASES[status.phase] ?? ["idle", "Running"];
  const { session } = status;
  if (status.run === "unknown") {
    return ["ended", isOffline(session) ? `Unknown: ${session.machine} is offline` : "State unknown"];
  }
  return ["ended", session.mode === "console" && status.last_turn?.outcome === "interrupted" ? "Stopped" : "Ended"];
}
