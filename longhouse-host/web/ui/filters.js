// A filter that offers many values.

import { el } from "../lib/dom.js";

/**
 * @typedef {object} Choices
 * @property {string} name What it filters by.
 * @property {string} all What the choice of no filter is called.
 * @property {[value: string, text: string][]} options
 * @property {string | null} chosen It is offered even if no option has it.
 */

/**
 * @param {Choices} choices
 * @param {(value: string) => void} choose An empty value is no filter.
 * @returns {import("../lib/dom.js").Item}
 */
export function filterItem(choices, choose) {
  return { key: choices.name, version: choices, build: () => filterSelect(choices, choose) };
}

/**
 * @param {Choices} choices
 * @param {(value: string) => void} choose
 */
export function filterSelect({ name, all, options, chosen }, choose) {
  const select = el(
    "select",
    { class: chosen ? "chip narrowing" : "chip", "aria-label": name },
    el("option", { value: "" }, all),
    ...options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
    chosen && options.every(([value]) => value !== chosen) ? el("option", { selected: true }, chosen) : null,
  );
  select.addEventListener("change", () => choose(select.value));
  return select;
}
