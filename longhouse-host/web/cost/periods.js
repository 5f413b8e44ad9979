// The days or months that a chart has a column for, in the browser's zone.

import { day, month } from "../lib/format.js";

/** @import { UsageRow } from "../lib/types.js" */
/** @typedef {{by: "day" | "month", columns: {key: string, name: string}[]}} Axis */

const DAY_MS = 86_400_000;
/** Over more days than this, a column is a month. */
const MAX_DAYS = 180;
const FULL_DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} time A date's midnight in UTC. */
const isoDate = (time) => new Date(time).toISOString().slice(0, 10);

const today = () => Date.parse(isoDate(Date.now() - new Date().getTimezoneOffset() * 60_000));

/**
 * The first of the last so many days.
 * @param {number} days
 */
export const firstOfLast = (days) => isoDate(today() - (days - 1) * DAY_MS);

/**
 * Every day or month of the period, also those in which nothing was spent.
 * @param {UsageRow[]} days
 * @param {string | null} since
 * @returns {Axis}
 */
export function axisOf(days, since) {
  const times = days.map((row) => Date.parse(row.key ?? "")).filter(Number.isFinite);
  const last = Math.max(today(), ...times);
  const first = since ? Date.parse(since) : Math.min(last - 6 * DAY_MS, ...times);
  const dates = Array.from({ length: (last - first) / DAY_MS + 1 }, (_, index) => isoDate(first + index * DAY_MS));
  const noon = (/** @type {string} */ date) => new Date(`${date}T12:00`);
  if (dates.length > MAX_DAYS) {
    const months = [...new Set(dates.map((date) => date.slice(0, 7)))];
    return { by: "month", columns: months.map((key) => ({ key, name: month(noon(`${key}-01`)) })) };
  }
  const isThisYear = dates.every((date) => date.startsWith(isoDate(today()).slice(0, 4)));
  const name = (/** @type {string} */ date) => (isThisYear ? day(noon(date)) : FULL_DATE.format(noon(date)));
  return { by: "day", columns: dates.map((key) => ({ key, name: name(key) })) };
}
