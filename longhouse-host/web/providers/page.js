// What each provider can do, on what evidence, and how it is on this machine.

import { get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { label } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { fetchMachines } from "../ui/machines.js";
import { emptyState, load, pageHead } from "../ui/states.js";
import { adapterEntry, hostEntries, machineEntry } from "./health.js";

/** @import { Provider, Services } from "../lib/types.js" */

/** @type {Record<string, [import("../ui/icons.js").IconName, string]>} */
const LEVELS = {
  certified: ["shield", "Proved with the real CLI and a real model."],
  verified: ["check", "Proved with the real CLI and a scripted model."],
  unproven: ["question", "Tried only against a stand-in. It may not work."],
  stale: ["clock", "Its proof is too old, or is for another version."],
  failing: ["alert", "Its latest proof failed."],
  unsupported: ["dash", "Longhouse cannot do it with this provider."],
};

/** @param {import("../lib/router.js").Visit} visit */
export function providersPage({ root, signal }) {
  const body = el("div", "sections");
  fill(root, pageHead("Providers"), body);
  load(body, async () => {
    const machines = await fetchMachines();
    const linked = machines.some((machine) => !machine.local);
    const fleet = linked && section("Machines", el("div", "card", ...machines.map(machineEntry)));
    // The rest is about the host's own machine, which not every owner has.
    if (!machines.some((machine) => machine.local)) {
      return [fleet || emptyState("machine", "No machine is connected", "Run longhouse connect on one.")];
    }
    /** @type {Services} */
    const services = await get("/services", {}, signal);
    const providers = services.adapters;
    return [
      section("Capabilities", el("div", "card", chart(providers)), key(providers)),
      fleet,
      section("On this machine", el("div", "card", ...providers.map(adapterEntry))),
      section("Longhouse", el("div", "card", ...hostEntries(services))),
    ];
  });
}

/**
 * @param {string} name
 * @param {...Node} children
 */
const section = (name, ...children) => el("section", {}, el("div", "section-head", el("h2", {}, name)), ...children);

/** @param {string} level */
const levelBadge = (level) =>
  el("span", { class: `level ${level}`, title: level }, icon(LEVELS[level]?.[0] ?? "question"), el("span", {}, level));

/** @param {Provider[]} providers */
function chart(providers) {
  const actions = [...new Set(providers.flatMap((provider) => Object.keys(provider.capabilities)))];
  const names = providers.map(({ provider }) => el("th", { scope: "col" }, el("span", {}, provider)));
  const row = (/** @type {string} */ action) => {
    const cells = providers.map(({ capabilities }) => el("td", {}, levelBadge(capabilities[action] ?? "unsupported")));
    return el("tr", {}, el("th", { scope: "row" }, label(action)), ...cells);
  };
  const head = el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Action"), ...names));
  return el("table", "chart", head, el("tbody", {}, ...actions.map(row)));
}

/** @param {Provider[]} providers */
function key(providers) {
  const used = new Set(providers.flatMap((provider) => Object.values(provider.capabilities)));
  const levels = Object.entries(LEVELS).filter(([level]) => used.has(level));
  return el(
    "dl",
    "key",
    ...levels.flatMap(([level, [, meaning]]) => [el("dt", {}, levelBadge(level)), el("dd", {}, meaning)]),
  );
}
