// The last thing that each running session said or did.

import { get, sessionPath } from "../lib/api.js";
import { gist } from "../lib/format.js";
import { coalesce, live, on } from "../lib/live.js";
import { isRunning } from "../lib/status.js";

/** @import { EventPage } from "../lib/types.js" */

const LOOKED_AT = 8;
const TELLING = ["prompt", "reply", "tool_call"];

/**
 * @param {() => void} changed
 * @param {AbortSignal} signal
 * @returns {Map<string, string>} A line for each session's id, which is kept current.
 */
export function followLatest(changed, signal) {
  const lines = new Map();
  const current = new Set();
  const refresh = coalesce(async () => {
    const ids = (live.wall ?? []).filter(isRunning).map((status) => status.session.id);
    for (const id of ids.filter((id) => !current.has(id))) {
      current.add(id);
      /** @type {EventPage | null} */
      const page = await get(`${sessionPath(id)}/events`, { limit: LOOKED_AT }, signal).catch(() => null);
      const event = page?.events.findLast(({ kind }) => TELLING.includes(kind));
      if (!event) continue;
      lines.set(id, [event.tool, gist(event, page?.session.cwd)].filter(Boolean).join(" "));
      changed();
    }
  }, 1000);
  on("session", (id) => current.delete(id) && refresh(), signal);
  on(
    "reset",
    () => {
      current.clear();
      refresh();
    },
    signal,
  );
  on("wall", refresh, signal);
  refresh();
  return lines;
}
