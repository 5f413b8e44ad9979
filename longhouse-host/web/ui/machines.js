// The owner's machines, and the choice among them.

import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { field } from "./dialog.js";
import { filterSelect } from "./filters.js";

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
  /** @type {[string, string][]} */
  const options = machines.map((machine) => [machine.id, nameOf(machine, machines)]);
  return filterSelect({ name: "Machine", all: "All machines", options, chosen: current?.id ?? chosen }, choose);
}

/**
 * The same filter, for a list that is reconciled.
 * @param {Parameters<typeof machineFilter>} filter
 * @returns {import("../lib/dom.js").Item[]}
 */
export function machineFilterItems(...filter) {
  const select = machineFilter(...filter);
  return select ? [{ key: "Machine", version: select.textContent, build: () => select }] : [];
}

/** @param {Machine} machine */
export const takesCommands = ({ online, control }) => online && control !== "off";

/**
 * Why nothing can be started on a machine that does not take commands.
 * @param {Machine} machine
 */
export function whyNoCommands({ name, online }) {
  return online
    ? `${name} takes no commands. To allow them, run “longhouse connect URL --control” there.`
    : `${name} is offline.`;
}

/**
 * A choice of where to run something. It is hidden if there is only one machine.
 * @param {Machine[]} machines
 * @param {(string | null | undefined)[]} preferred Ids or names, best first. Failing those, one that takes commands.
 */
export function machineChoice(machines, preferred) {
  const named = preferred.map((wanted) => machines.find(({ id, name }) => id === wanted || name === wanted));
  const first = named.find(Boolean) ?? machines.find(takesCommands);
  const option = (/** @type {Machine} */ machine) =>
    el("option", { value: machine.id, selected: machine === first }, nameOf(machine, machines));
  const select = el("select", {}, ...machines.map(option));
  const element = field("Machine", select);
  element.hidden = machines.length < 2;
  return { element, machine: () => machines[select.selectedIndex] };
}
