// The screen of a session that waits at a dialog which only its terminal can answer.

import { get, post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { refreshWall } from "../lib/live.js";
import { can, isRunning, verdictOn } from "../lib/status.js";
import { icon } from "./icons.js";
import { requireSteady } from "./steady.js";
import { complain } from "./toast.js";

/** @import { Status } from "../lib/types.js" */

/** The first look waits too, because a session is blocked for a moment before and after each request of its own. */
const LOOK_MS = 1200;

/**
 * @param {Status} status
 * @returns {import("../lib/dom.js").Item[]}
 */
export function screenItems(status) {
  const isBlocked = status.session.mode === "helm" && isRunning(status) && status.phase === "blocked";
  const hasScreen = verdictOn(status, "reattach").code !== "unsupported";
  if (!isBlocked || !hasScreen || status.waits.some((wait) => wait.answerable)) return [];
  return [{ key: "screen", version: can(status, "interrupt"), build: () => screenCard(status) }];
}

/** @param {Status} status */
function screenCard(status) {
  const { id, machine } = status.session;
  const screen = el("pre", { class: "screen", tabindex: 0, role: "group", "aria-label": "Its screen" });
  const problem = el("p", "problem");
  const dismiss = () => post(`${sessionPath(id)}/interrupt`).then(refreshWall, complain);
  const card = el(
    "div",
    { class: "wait", hidden: true },
    el("p", "wait-head", icon("terminal"), "It waits at its terminal"),
    screen,
    problem,
    el(
      "div",
      "decision with-hint",
      el("p", "hint", "To answer, run ", el("code", {}, `longhouse attach ${id.slice(0, 8)}`), ` on ${machine}.`),
      can(status, "interrupt") && el("button", { class: "button", type: "button", onclick: dismiss }, "Dismiss"),
    ),
  );
  requireSteady(card);

  async function look() {
    try {
      /** @type {{text: string}} */
      const { text } = await get(`${sessionPath(id)}/screen`);
      const shown = withoutMargins(text);
      problem.textContent = "";
      card.hidden = screen.hidden = false;
      if (screen.textContent === shown) return;
      screen.textContent = shown;
      screen.scrollTop = screen.scrollHeight;
    } catch (error) {
      problem.textContent = sentence(`its screen cannot be shown: ${error instanceof Error ? error.message : error}`);
      screen.hidden = true;
      card.hidden = false;
    }
  }
  const lookLater = () =>
    setTimeout(async () => {
      if (!card.isConnected) return;
      if (!document.hidden) await look();
      lookLater();
    }, LOOK_MS);
  lookLater();
  return card;
}

/**
 * A terminal pads its rows, and leaves most of them empty.
 * @param {string} text
 */
function withoutMargins(text) {
  const rows = text.split("\n").map((row) => row.trimEnd());
  return rows
    .filter((row, index) => row || rows[index - 1])
    .join("\n")
    .trimEnd();
}
