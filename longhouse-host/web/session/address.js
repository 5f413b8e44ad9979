// The choices of what a session's page shows, which its address holds.

import { address, sessionPath } from "../lib/api.js";

/**
 * @typedef {object} Shown
 * @property {"conversation" | "changes" | null} view With none, the whole transcript.
 * @property {boolean} branches Whether abandoned events are shown.
 * @property {boolean} gaps Whether gaps and injected context are.
 */

/**
 * @param {URLSearchParams} query
 * @returns {Shown}
 */
export function shownBy(query) {
  const view = query.get("view");
  return {
    view: view === "conversation" || view === "changes" ? view : null,
    branches: query.has("branches"),
    gaps: query.has("gaps"),
  };
}

/**
 * @param {string} id
 * @param {Partial<Shown> & {at?: string, start?: boolean}} shown
 */
export const addressOf = (id, shown) => address(sessionPath(id), shown);

/**
 * The kinds of event that are asked for, or null for all.
 * @param {Shown} shown
 */
export const kindsOf = ({ view }) => (view === "conversation" ? "prompt,command,reply,notice,compaction" : null);

/**
 * @param {{kind: string}} event
 * @param {{gaps: boolean}} shown
 */
export const isShown = ({ kind }, { gaps }) => gaps || (kind !== "gap" && kind !== "context");
