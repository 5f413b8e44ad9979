// What the work cost: at list price, and as billed. The two are never added together.

import { address, get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { compact, count, label, moment, money } from "../lib/format.js";
import { go } from "../lib/router.js";
import { fetchMachines, machineFilter } from "../ui/machines.js";
import { emptyState, load, pageHead } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { COSTS, costOf, meter, plot, ranking } from "./charts.js";

/** @import { Quota, UsageReport } from "../lib/types.js" */

/** @type {[name: string, days: number][]} */
const PERIODS = [
  ["7 days", 7],
  ["30 days", 30],
  ["90 days", 90],
  ["All time", 0],
];
const DAY_MS = 86_400_000;

/** @param {import("../lib/router.js").Visit} visit */
export function costPage({ root, query, signal }) {
  const days = PERIODS.find(([, length]) => String(length) === query.get("days"))?.[1] ?? 30;
  const machine = query.get("machine");
  const periods = PERIODS.map(([name, length]) =>
    el(
      "a",
      { class: "chip", href: address("/cost", { days: length, machine }), "aria-current": length === days && "true" },
      name,
    ),
  );
  const chips = el("div", { class: "chips", role: "group", "aria-label": "Filters" }, ...periods);
  const body = el("div", "sections");
  fill(root, pageHead("Cost"), chips, body);
  const choose = (/** @type {string} */ machine) => go(address("/cost", { days, machine }));
  fetchMachines().then((machines) => chips.prepend(machineFilter(machines, machine, choose) ?? ""), complain);

  load(body, async () => {
    const today = Date.now() - new Date().getTimezoneOffset() * 60_000;
    const since = days ? isoDate(today - (days - 1) * DAY_MS) : null;
    const report = (/** @type {string} */ by) =>
      /** @type {Promise<UsageReport>} */ (get("/usage", { by, since, machine }, signal));
    const [byDay, byProject, byModel] = await Promise.all([report("day"), report("project"), report("model")]);
    const quota =
      byDay.quota.length > 0 && el("section", "card padded", el("h2", {}, "Quota"), ...byDay.quota.map(quotaView));
    if (!byDay.rows.length) {
      return [quota, emptyState("chart", "Nothing was spent", "No model answered in this period.")];
    }
    const dates = calendar(byDay, since, isoDate(today));
    return [
      quota,
      el("div", "pair", ...COSTS.map((cost) => costCard(cost, byDay, dates))),
      el(
        "div",
        "pair",
        ranking("Project", byProject.rows, (project) => address("/", { project, machine })),
        ranking("Model", byModel.rows),
      ),
      el("p", "hint", footnote(byDay)),
    ];
  });
}

/** @param {number} time */
const isoDate = (time) => new Date(time).toISOString().slice(0, 10);

/**
 * Every date of the period, also those on which nothing was spent. Without a start, at most the last year.
 * @param {UsageReport} report
 * @param {string | null} since
 * @param {string} today
 */
function calendar(report, since, today) {
  const times = report.rows.map((row) => Date.parse(row.key ?? "")).filter(Number.isFinite);
  const last = Math.max(Date.parse(today), ...times);
  const first = since ? Date.parse(since) : Math.max(Math.min(last - 6 * DAY_MS, ...times), last - 365 * DAY_MS);
  return Array.from({ length: Math.min((last - first) / DAY_MS + 1, 366) }, (_, index) =>
    isoDate(first + index * DAY_MS),
  );
}

/**
 * @param {import("./charts.js").CostKind} cost
 * @param {UsageReport} report
 * @param {string[]} dates
 */
function costCard(cost, report, dates) {
  const [dollars, isPartial] = costOf(report.total, cost);
  return el(
    "section",
    `card padded ${cost}`,
    el("h2", "legend", label(cost)),
    el("p", "figure", money(dollars, isPartial)),
    el("p", "hint", cost === "tracked" ? "What the tokens cost at list price" : actualMeaning(dollars, isPartial)),
    dollars !== null && plot(cost, report.rows, dates),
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
