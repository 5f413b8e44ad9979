// The parts of a search's hit, for the dialog and for the page.

import { address, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { titleOf } from "../lib/format.js";
import { ageBadge, fact, providerBadge } from "../ui/badges.js";

/** @import { Hit } from "../lib/types.js" */

/**
 * Opens the session at the hit, with its words marked.
 * @param {Hit} hit
 */
export function hitAddress({ session, snippet, locator, highlights }) {
  const words = new Set(highlights.map(([start, end]) => snippet?.slice(start, end) ?? ""));
  return address(sessionPath(session.id), { at: locator, word: [...words] });
}

/** @param {Hit} hit */
export function hitHead({ session, title_highlights = [] }) {
  const title = el("strong", "clip", ...marked(titleOf(session), title_highlights));
  return el("span", "hit-head", title, ageBadge(session.last_activity_at));
}

/** @param {Hit} hit */
export const hitSnippet = ({ snippet, highlights }) => snippet && el("span", "snippet", ...marked(snippet, highlights));

/** @param {Hit} hit */
export function hitFacts({ session }) {
  const { provider, project, branch, relation } = session;
  return el(
    "span",
    "facts",
    providerBadge(provider),
    fact("folder", project),
    fact("subagent", relation),
    fact("branch", branch),
  );
}

/**
 * @param {string} text
 * @param {[number, number][]} ranges In order, and in UTF-16 units.
 */
function marked(text, ranges) {
  const pieces = ranges.flatMap(([start, end], index) => [
    text.slice(ranges[index - 1]?.[1] ?? 0, start),
    el("mark", {}, text.slice(start, end)),
  ]);
  return [...pieces, text.slice(ranges.at(-1)?.[1] ?? 0)];
}
