// What `doctor` finds on the host's machine, what each provider there can do, and how the other machines stand.

import { get } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { live, on } from "../lib/live.js";
import { fetchMachines } from "../ui/machines.js";
import { emptyState, loadingState, pageHead } from "../ui/states.js";
import { levelKey, providerCard } from "./card.js";
import { findingView, isProblem } from "./findings.js";
import { hostEntries, machineEntry } from "./health.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Adapter, Finding, Services } from "../lib/types.js" */
/** @typedef {{findings: Finding[], services: Services | null}} Checkup */

/** A checkup runs every CLI for its version, so the next waits ten times as long as it took, within these bounds. */
const MIN_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 60_000;

/** @param {import("../lib/router.js").Visit} visit */
export function providersPage({ root, signal }) {
  const body = el("div", "sections");
  const again = el("button", { class: "button", type: "button" }, "Check again");
  fill(root, pageHead("Providers", again), body);
  /** @type {Checkup | null | undefined} It is null for an owner who does not have the host's machine. */
  let checkup;
  let showsAll = false;
  let timer = 0;

  const toggleRest = () => {
    showsAll = !showsAll;
    draw();
  };
  function draw() {
    const fleet = live.machines.some((machine) => !machine.local) ? [machinesItem()] : [];
    again.hidden = checkup === null;
    if (checkup) return reconcile(body, checkupItems(checkup, fleet, showsAll, toggleRest));
    if (checkup === undefined) return reconcile(body, [{ key: "loading", build: loadingState }]);
    const none = () => emptyState("machine", "No machine is connected", "Run longhouse connect on one.");
    reconcile(body, fleet.length ? fleet : [{ key: "none", build: none }]);
  }
  async function check() {
    if (again.ariaBusy) return;
    clearTimeout(timer);
    const began = performance.now();
    if (!document.hidden || !checkup) {
      again.ariaBusy = "true";
      checkup = await examine(signal);
      again.ariaBusy = null;
    }
    if (signal.aborted) return;
    draw();
    timer = window.setTimeout(check, Math.min(Math.max(MIN_PAUSE_MS, 10 * (performance.now() - began)), MAX_PAUSE_MS));
  }
  again.addEventListener("click", check);
  signal.addEventListener("abort", () => clearTimeout(timer));
  on("wall", draw, signal);
  on("reset", check, signal);
  draw();
  check();
}

/**
 * `doctor` still answers when the archive cannot be opened, and the other two do not.
 * @param {AbortSignal} signal
 * @returns {Promise<Checkup | null>}
 */
async function examine(signal) {
  const machines = await fetchMachines().catch(() => null);
  if (machines?.every((machine) => !machine.local)) return null;
  /** @type {(topic: string, error: unknown) => Finding} */
  const failure = (topic, error) => ({ topic, severity: "failure", message: sentence(error), way_out: null });
  const [doctor, services] = await Promise.allSettled([get("/doctor", {}, signal), get("/services", {}, signal)]);
  /** @type {Finding[]} */
  const findings = doctor.status === "fulfilled" ? doctor.value : [failure("doctor", doctor.reason)];
  if (services.status === "fulfilled") return { findings, services: services.value };
  const isExplained = findings.some(({ severity }) => severity === "failure");
  return { findings: isExplained ? findings : [failure("services", services.reason), ...findings], services: null };
}

/**
 * @param {Checkup} checkup
 * @param {Item[]} fleet
 * @param {boolean} showsAll Whether the providers that have neither a CLI nor history are shown.
 * @param {() => void} toggleRest
 * @returns {Item[]}
 */
function checkupItems({ findings, services }, fleet, showsAll, toggleRest) {
  const adapters = services?.adapters ?? [];
  const about = (/** @type {Adapter} */ { provider }) =>
    findings.filter((finding) => (finding.provider ?? finding.topic) === provider);
  const ofProviders = new Set(adapters.flatMap(about));
  // The button for the absent providers says what the finding under `providers` does.
  const general = findings.filter((finding) => !ofProviders.has(finding) && finding.topic !== "providers");
  const [problems, remarks] = [general.filter(isProblem), general.filter((finding) => !isProblem(finding))];
  const isPresent = (/** @type {Adapter} */ adapter) => adapter.cli || adapter.storage || about(adapter).length > 0;
  const [present, absent] = [adapters.filter(isPresent), adapters.filter((adapter) => !isPresent(adapter))];

  const listOf = (/** @type {Finding[]} */ listed) => listed.map((finding) => findingView(finding, true));
  const card = (/** @type {Adapter} */ adapter) => ({
    key: adapter.provider,
    version: [adapter, about(adapter)],
    build: () => providerCard(adapter, about(adapter)),
  });
  const nothing = () => el("p", "hint", "No provider has a CLI or any history on this machine.");
  const toggle = () => el("button", { class: "button more", type: "button", onclick: toggleRest });
  const toggleText = showsAll ? "Show only yours" : `Show ${count(absent.length, "more provider")}`;
  const providers = [
    ...(present.length ? [] : [{ key: "nothing", build: nothing }]),
    { key: "cards", build: () => el("div", "pair"), items: [...present, ...(showsAll ? absent : [])].map(card) },
    { key: "key", version: adapters, build: () => levelKey(adapters) },
    ...(absent.length
      ? [{ key: "rest", build: toggle, items: [{ key: toggleText, build: () => el("span", {}, toggleText) }] }]
      : []),
  ];
  const host = () => el("div", "card", ...(services ? hostEntries(services) : []), ...listOf(remarks));
  const attention = () => el("div", "card urgent", ...listOf(problems));
  return [
    ...(problems.length ? [section("Needs attention", [{ key: "list", version: problems, build: attention }])] : []),
    ...(services ? [section("On this machine", providers)] : []),
    ...fleet,
    ...(services || remarks.length
      ? [section("Longhouse", [{ key: "list", version: [services, remarks], build: host }])]
      : []),
  ];
}

function machinesItem() {
  const list = () => el("div", "card", ...live.machines.map(machineEntry));
  const version = live.machines.map((machine) => ({ ...machine, heard_at: machine.online || machine.heard_at }));
  return section("Machines", [{ key: "list", version, build: list }]);
}

/**
 * @param {string} name
 * @param {Item[]} items
 * @returns {Item}
 */
function section(name, items) {
  const head = { key: "head", build: () => el("div", "section-head", el("h2", {}, name)) };
  return { key: name, build: () => el("section"), items: [head, ...items] };
}
