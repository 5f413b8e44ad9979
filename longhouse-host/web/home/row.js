// One session in a list.

import { sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { age, label, money, titleOf } from "../lib/format.js";
import { can, isOffline, isRunning, isWaiting, jobsOf, stateOf, verdictOn } from "../lib/status.js";
import { ageBadge, fact, providerBadge, stateBadge } from "../ui/badges.js";
import { icon } from "../ui/icons.js";

/** @import { Session, Status } from "../lib/types.js" */
/** @typedef {{latest: string | undefined, namesMachine: boolean}} Extras */

const CONTROLS = ["send", "steer", "interrupt", "answer", "console"];

/**
 * @param {Session} session
 * @param {Status | undefined} status
 * @param {Extras} extras
 * @returns {import("../lib/dom.js").Item}
 */
export function rowItem(session, status, extras) {
  const state = status && [stateOf(status), status.actions, jobsOf(status).length];
  return {
    key: session.id,
    version: [session, state, extras, isOffline(session), age(session.last_activity_at)],
    build: () => row(session, status, extras),
  };
}

/**
 * @param {Session} session
 * @param {Status | undefined} status
 * @param {Extras} extras
 */
function row(session, status, { latest, namesMachine }) {
  const jobs = jobsOf(status).length;
  const isActive = status && (isRunning(status) || isWaiting(status));
  const { tracked_usd, partial } = session.cost;
  const isUnknown = status?.run === "unknown" && session.mode !== "shadow";
  const machine = isOffline(session) ? `${session.machine} · offline` : session.machine;
  const activity = isActive && !status.waits.length && latest;
  const reach = el("span", "control", control(session, status));
  const link = el(
    "a",
    { class: "row", href: sessionPath(session.id) },
    el("span", "row-title clip", titleOf(session)),
    ageBadge(session.last_activity_at),
    (isActive || isUnknown) &&
      el(
        "span",
        "row-activity",
        stateBadge(status),
        jobs > 0 && el("span", "row-jobs", icon("clock"), `${jobs} in background`),
        activity ? el("span", "clip", activity) : null,
      ),
    isActive && reach,
    el(
      "span",
      "facts",
      providerBadge(session.provider),
      isActive && fact("folder", session.project, session.cwd),
      fact("branch", session.branch),
      namesMachine && !(isUnknown && isOffline(session)) && fact("machine", machine, machine),
      session.relation === "subagent" && fact("subagent", "Subagent"),
      session.hidden && fact("hide", "Hidden"),
      !isActive && reach,
    ),
    el(
      "span",
      { class: "row-cost", title: "Tracked cost, at list price" },
      tracked_usd === null && !partial ? "" : money(tracked_usd, partial),
    ),
  );
  return el("div", {}, link);
}

/**
 * @param {Session} session
 * @param {Status} [status]
 */
function control(session, status) {
  const offered = CONTROLS.filter((action) => can(status, action));
  const reason = status && verdictOn(status, "send").reason;
  if (offered.length)
    return el("span", "controllable", fact("helm", label(session.mode), `Available: ${offered.join(", ")}`));
  if (session.mode === "shadow") return fact("eye", "Read only", reason);
  const standing = status && (isRunning(status) ? ", no control" : status.run === "ended" ? ", not running" : "");
  return fact("helm", `${label(session.mode)}${standing ?? ""}`, reason);
}
