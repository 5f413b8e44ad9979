// Adding and removing machines.

import { post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { dialogForm, field, openSheet } from "../ui/dialog.js";
import { showToken } from "./devices.js";
import { action, ago, confirmThen, holding } from "./parts.js";

/** @import { Machine } from "../lib/types.js" */
/** @import { Panel } from "./parts.js" */

/**
 * @param {Machine & {connected?: boolean}} machine
 * @param {Panel} panel
 */
export function machineItem({ id, name, local, connected, online, heard_at }, panel) {
  const silence = `${connected ? "Offline" : "Disconnected"}${heard_at ? ` · Last heard ${ago(heard_at)}` : ""}`;
  const state = local ? "Runs this host" : online ? "Online" : silence;
  const warning = `The token of ${name} is revoked, so it ships nothing more and takes no commands. Its sessions stay.`;
  const remove = () =>
    confirmThen(panel, { title: "Remove the machine?", warning, verb: "Remove" }, () =>
      post(`/machines/${encodeURIComponent(id)}`, {}, "DELETE"),
    );
  const build = () => holding("machine", name, [el("p", "hint", state)], [!local && action("Remove", remove)]);
  return { key: id, version: [name, state], build };
}

/** @param {Panel} panel */
export function openNewMachine({ identity }) {
  const name = el("input", { type: "text", maxlength: 100, required: true, autofocus: true });
  const readsAll = el("input", { type: "checkbox" });
  const fields = [
    field("Name of its token", name),
    el("label", "tick", readsAll, "Let it read my other machines too, to resume their sessions"),
    el("p", "hint", "All its sessions, but those in excluded folders, come to this host unmasked."),
  ];
  const make = async () => {
    const { token } = await post("/tokens", { kind: "machine", name: name.value, read_all: readsAll.checked });
    const watch = el("code", {}, "longhouse watch --install");
    const how = el("span", {}, "Run this on the machine, and paste the token. Then run ", watch, ".");
    showToken(token, how, `longhouse connect ${identity.url}`, identity);
  };
  openSheet("Add a machine", dialogForm(fields, "Make the token", make));
}
