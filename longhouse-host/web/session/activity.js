// What is going on now, under the last event.

import { el } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { jobsOf, stateOf } from "../lib/status.js";
import { stateBadge } from "../ui/badges.js";
import { icon } from "../ui/icons.js";
import { carryItems } from "./carry.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Job, Status } from "../lib/types.js" */

/** Beside those that run. */
const FINISHED_SHOWN = 3;

/**
 * @param {Status} status
 * @returns {Item[]}
 */
export function activityItems(status) {
  const [tone, text] = stateOf(status);
  const { note, queued = [] } = status;
  const jobs = jobsOf(status);
  const finished = status.finished_jobs.slice(-FINISHED_SHOWN);
  const now = () => el("p", "now", stateBadge(status));
  const hint = (/** @type {string} */ words) => ({ key: words, build: () => el("p", "hint", words) });
  const items = [
    (tone === "working" || tone === "stalled") && { key: "now", version: text, build: now },
    jobs.length > 0 && { key: "jobs", version: [jobs, finished], build: () => jobList([...jobs, ...finished]) },
    queued.length > 0 && hint(`${count(queued.length, "message")} will be sent when this turn ends.`),
    note && !status.waits.length && hint(sentence(note)),
  ];
  return [...items.filter((item) => typeof item === "object" && item !== null), ...carryItems(status)];
}

/** @param {Job[]} jobs */
function jobList(jobs) {
  const row = (/** @type {Job} */ { kind, description, id, status, progress }) =>
    el(
      "li",
      {},
      icon(kind === "subagent" ? "subagent" : "terminal"),
      el("span", "clip", [description || id, progress].filter(Boolean).join(" · ")),
      el("span", "hint", status),
    );
  return el("div", "jobs", el("p", "eyebrow", "In the background"), el("ul", {}, ...jobs.map(row)));
}
