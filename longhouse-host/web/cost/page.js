// What the work cost: at list price, and as billed. The two are never added together.

import { address, get } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { compact, count, label, moment, money } from "../lib/format.js";
import { followArchive, live, on } from "../lib/live.js";
import { go } from "../lib/router.js";
import { inBrowserZone } from "../lib/zone.js";
import { machineFilterItems } from "../ui/machines.js";
import { emptyState, failedState, loadingState, pageHead } from "../ui/states.js";
import { COSTS, costOf, meter, plot, ranking } from "./charts.js";
import { axisOf, firstOfLast } from "./periods.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Quota, UsageReport } from "../lib/types.js" */

/** @type {[name: string, days: number][]} */
const PERIODS = [
  ["7 days", 7],
  ["30 days", 30],
  ["90 days", 90],
  ["All time", 0],
];
const PAUSE_MS = 2000;
/** No event tells of a new day, a quota or a change of prices. */
const POLL_MS = 30_000;

/** @param {import("../lib/router.js").Visit} visit */
export function costPage({ root, query, signal }) {
  const days = PERIODS.find(([, length]) => String(length) === query.get("days"))?.[1] ?? 30;
  const machine = query.get("machine");
  const chips = el("div", { class: "chips wrapping", role: "group", "aria-label": "Filters" });
  const caption = el("p", "hint zone");
  const body = el("div", "sections", loadingState());
  fill(root, pageHead("Cost", caption), chips, body);

  const periods = PERIODS.map(([name, length]) => {
    const href = address("/cost", { days: length, machine });
    return {
      key: name,
      build: () => el("a", { class: "chip", href, "aria-current": length === days && "true" }, name),
    };
  });
  const choose = (/** @type {string} */ machine) => go(address("/cost", { days, machine }));
  const drawChips = () => reconcile(chips, [...machineFilterItems(live.machines, machine, choose), ...periods]);
  on("wall", drawChips, signal);
  drawChips();

  let isDrawn = false;
  const draw = async () => {
    try {
      const costs = await inBrowserZone((zone) => fetchCosts({ days, machine, zone }, signal));
      caption.textContent = `Days in ${costs.zone.replace(/^[+-]/, "UTC$&").replaceAll("_", " ")}`;
      reconcile(body, costItems(costs, machine));
      isDrawn = true;
    } catch (error) {
      // The banner reports an absent host, and the last figures stay.
      if (!isDrawn || live.connected) fill(body, failedState(error, refresh));
    }
  };
  const refresh = followArchive(draw, PAUSE_MS, signal);
  const poll = setInterval(() => document.hidden || refresh(), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
}

/**
 * @param {{days: number, machine: string | null, zone: string}} period All time has 0 days.
 * @param {AbortSignal} signal
 */
async function fetchCosts({ days, machine, zone }, signal) {
  const since = days ? firstOfLast(days) : null;
  /** @type {(by: string) => Promise<UsageReport>} */
  const report = (by) => get("/usage", { by, since, machine, zone }, signal);
  const byDay = await report("day");
  const axis = axisOf(byDay.rows, since);
  const [overTime, byProject, byModel] = await Promise.all([
    axis.by === "day" ? byDay : report(axis.by),
    report("project"),
    report("model"),
  ]);
  return { zone, axis, overTime, byProject, byModel };
}

/**
 * @param {Awaited<ReturnType<typeof fetchCosts>>} costs
 * @param {string | null} machine
 * @returns {Item[]}
 */
function costItems({ axis, overTime, byProject, byModel }, machine) {
  const { quota, rows, total } = overTime;
  const quotaCard = () => el("section", "card padded", el("h2", {}, "Quota"), ...quota.map(quotaView));
  const quotas = quota.length ? [{ key: "quota", version: quota, build: quotaCard }] : [];
  if (!rows.length) {
    const nothing = () => emptyState("chart", "Nothing was spent", "No model answered in this period.");
    return [...quotas, { key: "nothing", build: nothing }];
  }
  const totals = () => el("div", "pair", ...COSTS.map((cost) => costCard(cost, overTime, axis)));
  const linkTo = (/** @type {string} */ project) => address("/", { project, machine });
  const rankings = () => el("div", "pair", ranking("Project", byProject.rows, linkTo), ranking("Model", byModel.rows));
  return [
    ...quotas,
    { key: "totals", version: [total, rows, axis], build: totals },
    { key: "rankings", version: [byProject.rows, byModel.rows], build: rankings },
    { key: "footnote", version: footnote(overTime), build: () => el("p", "hint", footnote(overTime)) },
  ];
}

/**
 * @param {import("./charts.js").CostKind} cost
 * @param {UsageReport} report
 * @param {import("./periods.js").Axis} axis
 */
function costCard(cost, report, axis) {
  const [dollars, isPartial] = costOf(report.total, cost);
  return el(
    "section",
    `card padded ${cost}`,
    el("h2", "legend", label(cost)),
    el("p", "figure", money(dollars, isPartial)),
    el("p", "hint", cost === "tracked" ? "What the tokens cost at list price" : actualMeaning(dollars, isPartial)),
    dollars !== null && plot(cost, report.rows, axis),
  );
}

/**
 * @param {number | null} dollars
 * @param {boolean} [isPartial]
 */
function actualMeaning(dollars, isPartial) {
  if (dollars !== null && !isPartial) return "What was billed; nothing on a subscription";
  if (dollars === null && isPartial) return "What was billed goes by a list price that is missing";
  const lead = dollars === null ? "No record shows how this was paid for" : "What is known to have been billed";
  return `${lead}. Set billing.PROVIDER to “subscription” or “api” on each machine.`;
}

/** @param {number} minutes */
function windowLength(minutes) {
  if (minutes % 1440 === 0) return `${minutes / 1440}-day`;
  return minutes % 60 === 0 ? `${minutes / 60}-hour` : `${minutes}-minute`;
}

/** @param {Quota} quota */
function quotaView({ name, machine, window_minutes, used_percent, resets_at, seen_at }) {
  const limit = window_minutes ? `its ${windowLength(window_minutes)} window` : "its window";
  const reset = resets_at ? `, which resets ${moment(resets_at)}` : "";
  const words = `${name}: ${Math.round(used_percent)}% of ${limit}${reset}. Seen ${moment(seen_at)} on ${machine}.`;
  return el("div", "quota", el("p", "hint", words), meter("tracked", used_percent / 100));
}

/** @param {UsageReport} report */
function footnote({ total, prices, unpriced_models }) {
  const tokens = Object.values(total.usage).reduce((sum, number) => sum + number, 0);
  const unpriced = unpriced_models.map((model) => model ?? "an unnamed model").join(", ");
  return [
    `${compact(tokens)} tokens in ${count(total.responses, "response")}.`,
    ...prices.map(({ source, as_of }) => `Prices from ${source}, as of ${as_of}.`),
    unpriced && `A “+” marks a sum that leaves out what has no price: ${unpriced}.`,
  ].join(" ");
}
