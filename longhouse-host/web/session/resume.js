// The command that continues a session in a terminal.

import { get, post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { copyable } from "../ui/copy.js";
import { dialogForm, openSheet } from "../ui/dialog.js";
import { load } from "../ui/states.js";

/** @import { Resumption, Status } from "../lib/types.js" */

/** @param {Status} status */
export function openResume({ session }) {
  const body = el("div", "fields");
  openSheet("Resume", body);
  load(body, async () => {
    /** @type {Resumption} */
    const { command, reason, message } = await get(`${sessionPath(session.id)}/resume`);
    const where = `Run this in a terminal on ${session.machine}.`;
    const resume = () => post(`${sessionPath(session.id)}/resume`);
    if (command) return [el("p", {}, where), copyable(command), dialogForm([], "Or continue it here", resume)];
    if (reason !== "not_helm") return [el("p", "problem", sentence(message ?? reason))];
    // The host vouches only for what Longhouse launched. The command takes any archived session, and checks for itself.
    const checks = "It restores the session if its provider has deleted it, and refuses one that still runs.";
    return [el("p", {}, where), copyable(`longhouse resume ${session.id}`), el("p", "hint", checks)];
  });
}
