// What a session is, above its transcript.

import { address, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { label, money, titleOf } from "../lib/format.js";
import { isOffline, isRunning, stateOf } from "../lib/status.js";
import { fact, providerBadge, stateBadge } from "../ui/badges.js";
import { icon } from "../ui/icons.js";
import { openSearch } from "../ui/search.js";

/** @import { Status } from "../lib/types.js" */

/**
 * @param {Status} status
 * @param {() => unknown} openMenu
 * @returns {import("../lib/dom.js").Item[]}
 */
export function headItems(status, openMenu) {
  const parent = status.session.relation === "subagent" && status.session.parent_id;
  const back = {
    class: "ghost back",
    href: parent ? sessionPath(parent) : "/",
    "aria-label": parent ? "Its parent" : "All sessions",
  };
  const find = { class: "ghost phone-only", type: "button", "aria-label": "Search", onclick: openSearch };
  const menu = { class: "ghost", type: "button", "aria-label": "Session menu", onclick: openMenu };
  return [
    { key: "back", version: parent, build: () => el("a", back, icon("back")) },
    { key: "name", version: [status.session, stateOf(status), status.connection], build: () => name(status) },
    { key: "find", build: () => el("button", find, icon("search")) },
    { key: "menu", build: () => el("button", menu, icon("more")) },
  ];
}

/** @param {Status} status */
function name(status) {
  const { session, connection } = status;
  const { project, cost } = session;
  const isImpaired = isRunning(status) && connection && connection !== "connected";
  const facts = el(
    "p",
    "facts",
    (session.mode !== "shadow" || isRunning(status) || isOffline(session)) && stateBadge(status),
    isImpaired && fact("alert", `Control: ${connection}`),
    providerBadge(session.provider),
    session.hidden && fact("hide", "Hidden"),
    session.relation && fact("subagent", label(session.relation)),
    session.continued_from && el("a", { href: sessionPath(session.continued_from) }, fact("back", "Earlier session")),
    project && el("a", { href: address("/", { project }) }, fact("folder", project, session.cwd)),
    fact("branch", session.branch),
    fact("spark", session.model),
    el("span", { title: "Tracked cost, at list price" }, money(cost.tracked_usd, cost.partial)),
  );
  return el("div", "session-name", el("h1", "clip", titleOf(session)), facts);
}
