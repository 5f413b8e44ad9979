// The filters above the list of sessions. They offer what the archive has, however old.

import { address, get } from "../lib/api.js";
import { el, reconcile } from "../lib/dom.js";
import { followArchive, live, on } from "../lib/live.js";
import { go } from "../lib/router.js";
import { filterItem } from "../ui/filters.js";
import { machineFilterItems } from "../ui/machines.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Session } from "../lib/types.js" */
/** @typedef {{project: string | null, provider: string | null, machine: string | null, hidden: boolean}} Filter */

/** More providers than this are offered in a list. */
const MAX_PROVIDER_CHIPS = 4;
const PAUSE_MS = 2000;

/**
 * Those that have a session. They outlast a visit, so that the filters stand still when one is chosen.
 * @type {string[]}
 */
let providers = [];

/**
 * @param {Filter} filter
 * @param {AbortSignal} signal
 */
export function filterBar(filter, signal) {
  const bar = el("div", { class: "chips wrapping", role: "group", "aria-label": "Filters" });
  const draw = () => reconcile(bar, filterItems(filter));
  const refresh = async () => {
    /** @type {Session[] | null} */
    const latest = await get("/sessions", { per_provider: 1, limit: 0, hidden: filter.hidden }, signal).catch(
      () => null,
    );
    providers = latest?.map((session) => session.provider) ?? providers;
    draw();
  };
  followArchive(refresh, PAUSE_MS, signal);
  on("wall", draw, signal);
  on("projects", draw, signal);
  draw();
  return bar;
}

/**
 * @param {Filter} filter
 * @returns {Item[]}
 */
function filterItems(filter) {
  const narrow = (/** @type {Partial<Filter>} */ change) => go(address("/", { ...filter, ...change }));
  /** @type {(text: string, isOn: boolean, change: Partial<Filter>) => Item} */
  const chip = (text, isOn, change) => {
    const attributes = { class: "chip", type: "button", "aria-pressed": String(isOn), onclick: () => narrow(change) };
    return { key: text, build: () => el("button", attributes, text) };
  };
  /** @type {(key: "project" | "provider", name: string, values: string[]) => Item} */
  const list = (key, name, values) =>
    filterItem(
      { name, all: `All ${key}s`, options: values.map((value) => [value, value]), chosen: filter[key] },
      (value) => narrow({ [key]: value }),
    );

  const projects = live.projects.map(({ name }) => name).sort((a, b) => a.localeCompare(b));
  const names = [...new Set([...providers, ...(filter.provider ? [filter.provider] : [])])].sort();
  const providerChips = () => [
    chip("All providers", !filter.provider, { provider: null }),
    ...names.map((provider) => chip(provider, provider === filter.provider, { provider })),
  ];
  return [
    ...(projects.length > 1 || filter.project ? [list("project", "Project", projects)] : []),
    ...machineFilterItems(live.machines, filter.machine, (machine) => narrow({ machine })),
    ...(names.length > MAX_PROVIDER_CHIPS ? [list("provider", "Provider", names)] : providerChips()),
    chip("Hidden", filter.hidden, { hidden: !filter.hidden }),
  ];
}
