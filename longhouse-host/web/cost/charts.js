// Bars. Both costs are drawn to one scale, so that they can be compared by eye.

import { el } from "../lib/dom.js";
import { label, money } from "../lib/format.js";

/** @import { Spending, UsageRow } from "../lib/types.js" */
/** @typedef {"tracked" | "actual"} CostKind */

/** @type {CostKind[]} */
export const COSTS = ["tracked", "actual"];

/**
 * @param {Spending | undefined} spending
 * @param {CostKind} kind
 * @returns {[dollars: number | null, isPartial: boolean | undefined]}
 */
export function costOf(spending, kind) {
  if (!spending) return [0, false];
  const { cost } = spending;
  return kind === "tracked" ? [cost.tracked_usd, cost.partial] : [cost.actual_usd, cost.actual_partial];
}

/** @param {UsageRow[]} rows */
const largest = (rows) => Math.max(0.01, ...rows.flatMap((row) => COSTS.map((kind) => costOf(row, kind)[0] ?? 0)));

/**
 * @param {CostKind} kind
 * @param {number} share From 0 to 1.
 */
export function meter(kind, share) {
  const element = el("span", `meter ${kind}`);
  element.style.setProperty("--share", String(Math.min(share, 1)));
  return element;
}

/**
 * A column for each day or month. Pointing at one, or the arrow keys, read it out.
 * @param {CostKind} kind
 * @param {UsageRow[]} rows
 * @param {import("./periods.js").Axis} axis
 */
export function plot(kind, rows, { by, columns: dates }) {
  const byDate = new Map(rows.map((row) => [row.key, row]));
  const top = largest(rows.filter((row) => row.key));
  const costs = dates.map(({ key }) => costOf(byDate.get(key), kind));
  const nameAt = (/** @type {number} */ index) => dates.at(index)?.name;
  const reading = el("span", "reading-out");
  const attributes = {
    class: "columns",
    tabindex: 0,
    role: "slider",
    "aria-label": `${label(kind)} cost by ${by}`,
    "aria-valuemax": dates.length - 1,
  };
  const columns = el("div", attributes, ...costs.map(([dollars]) => meter(kind, (dollars ?? 0) / top)));
  /** @param {number} wanted */
  const choose = (wanted) => {
    const index = Math.max(0, Math.min(wanted, dates.length - 1));
    for (const [at, column] of [...columns.children].entries()) column.classList.toggle("chosen", at === index);
    columns.ariaValueNow = String(index);
    columns.ariaValueText =
      reading.textContent = `${nameAt(index)} · ${money(...costOf(byDate.get(dates[index]?.key ?? null), kind))}`;
  };
  /** @param {PointerEvent} event */
  const point = (event) =>
    choose(Math.floor(((event.clientX - columns.getBoundingClientRect().left) / columns.offsetWidth) * dates.length));
  columns.addEventListener("pointermove", point);
  columns.addEventListener("pointerdown", point);
  columns.addEventListener("keydown", ({ key }) => {
    choose(Number(columns.ariaValueNow) + Number(key === "ArrowRight") - Number(key === "ArrowLeft"));
  });
  choose(dates.length - 1);
  const axis = el("p", "axis", el("span", {}, nameAt(0)), el("span", {}, nameAt(-1)));
  return el("div", "plot", el("p", "axis", el("span", {}, money(top)), reading), columns, axis);
}

/**
 * @param {string} name
 * @param {UsageRow[]} rows
 * @param {(key: string) => string} [linkTo]
 */
export function ranking(name, rows, linkTo) {
  const top = largest(rows);
  const line = (/** @type {UsageRow} */ row) => {
    const text = row.key ?? "Unknown";
    const title =
      row.key && linkTo ? el("a", { class: "clip", href: linkTo(row.key) }, text) : el("span", "clip", text);
    const meters = COSTS.map((kind) => meter(kind, (costOf(row, kind)[0] ?? 0) / top));
    const sums = COSTS.map((kind) => el("td", {}, money(...costOf(row, kind))));
    return el("tr", {}, el("th", { scope: "row", title: text }, title, ...meters), ...sums);
  };
  const heads = COSTS.map((kind) => el("th", { scope: "col", class: kind }, el("span", "legend", label(kind))));
  const head = el(
    "thead",
    {},
    el("tr", {}, el("th", { scope: "col" }, el("h2", {}, `By ${name.toLowerCase()}`)), ...heads),
  );
  return el("section", "card padded", el("table", "ranking", head, el("tbody", {}, ...rows.map(line))));
}
