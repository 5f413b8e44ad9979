// How Longhouse stands on the host's machine, and how the other machines do.

import { sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, label, moment, sentence } from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Build, Machine, Services } from "../lib/types.js" */

/** @type {Record<string, string>} */
const TONES = { ok: "idle", connected: "idle", failing: "stalled", degraded: "stalled", disconnected: "stalled" };

/**
 * @param {string} state
 * @param {string} text
 */
export const light = (state, text) => el("span", `state ${TONES[state] ?? "ended"}`, el("span", "dot"), text);

/**
 * @param {Node} name
 * @param {Child[]} facts
 * @param {(string | null | undefined | false)[]} problems
 */
function entry(name, facts, problems = []) {
  const told = problems.map((problem) => problem && el("p", "problem", sentence(problem))).filter(Boolean);
  return el("div", "entry", name, el("p", "facts", ...facts), ...told);
}

/** @param {Machine} machine */
export function machineEntry({ name, local, online, heard_at, behind, control }) {
  const commands = typeof control === "string" ? control : `in ${count(control.folders.length, "folder")}`;
  return entry(el("strong", {}, name), [
    light(online ? "ok" : "absent", online ? "Online" : "Offline"),
    el("span", {}, local ? "Runs this host" : `Remote control ${commands}`),
    behind > 0 && el("span", {}, `${count(behind, "session")} behind`),
    !online && heard_at && el("span", {}, `Last heard ${moment(heard_at)}`),
  ]);
}

/** @param {Services} services */
export function hostEntries({ installed, running, restart_pending, processes }) {
  const name = (/** @type {Build | null} */ build) =>
    build ? `${build.version}${build.commit ? ` (${build.commit})` : ""}` : "unknown";
  const builds = [el("span", {}, `Running ${name(running)}`), el("span", {}, `Installed ${name(installed)}`)];
  const restart = restart_pending && "another build is installed; restart the host to run it";
  return [
    entry(el("strong", {}, "Build"), builds, [restart]),
    ...processes.map(({ role, pid, connection, session, provider, note }) => {
      const link = session && el("a", { class: "link", href: sessionPath(session) }, `${provider} session`);
      return entry(
        el("strong", {}, label(role)),
        [light(connection, label(connection)), el("span", {}, `Process ${pid}`), link],
        [note],
      );
    }),
  ];
}
