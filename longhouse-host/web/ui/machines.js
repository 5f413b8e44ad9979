// The owner's machines, and the choice among them.

import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";

/** @import { Machine } from "../lib/types.js" */

/** @returns {Promise<Machine[]>} The host's own comes first, if the owner has it. */
export const fetchMachines = () => get("/machines");

/**
 * @param {Machine} machine
 * @param {Machine[]} all
 */
export function nameOf({ id, name, online }, all) {
  const isShared = all.some((other) => other.name === name && other.id !== id);
  return `${name}${isShared ? ` (${id.slice(0, 6)})` : ""}${online ? "" : " · offline"}`;
}

/**
 * A filter by machine, or nothing if there is no choice.
 * @param {Machine[]} machines
 * @param {string | null} chosen An id or a name.
 * @param {(id: string) => void} choose An empty id is all of them.
 */
export function machineFilter(machines, chosen, choose) {
  if (machines.length < 2 && !chosen) return null;
  const current = machines.find(({ id, name }) => id === chosen || name === chosen);
  const select = el(
    "select",
    { class: "chip", "aria-label": "Machine" },
    el("option", { value: "" }, "All machines"),
    ...machines.map((one) => el("option", { value: one.id, selected: one === current }, nameOf(one, machines))),
    chosen && !current ? el("option", { selected: true }, chosen) : null,
  );
  select.addEventListener("change", () => choose(select.value));
  return select;
}
