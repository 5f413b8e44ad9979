// A day, or a week from Monday, on the browser's calendar.

import { dayOf } from "../lib/format.js";

const RANGE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export class Period {
  /**
   * @param {Date} within
   * @param {boolean} isWeek
   */
  constructor(within, isWeek) {
    this.isWeek = isWeek;
    this.first = daysAfter(within, isWeek ? -((within.getDay() + 6) % 7) : 0);
    this.last = daysAfter(this.first, isWeek ? 6 : 0);
  }

  /** @param {URLSearchParams} query `day` or `week`, with any date of it. Without a date, it is the present one. */
  static of(query) {
    const named = new Date(`${query.get("week") ?? query.get("day")}T12:00`);
    return new Period(Number.isNaN(named.getTime()) ? new Date() : named, query.has("week"));
  }

  get query() {
    return { [this.isWeek ? "week" : "day"]: isoDate(this.first) };
  }

  get filters() {
    return { since: isoDate(this.first), until: isoDate(this.last) };
  }

  get name() {
    return this.isWeek ? RANGE.formatRange(this.first, this.last) : dayOf(this.first);
  }

  get isOver() {
    return isoDate(this.last) < isoDate(new Date());
  }

  /** @param {1 | -1} direction */
  next(direction) {
    return new Period(daysAfter(this.first, direction * (this.isWeek ? 7 : 1)), this.isWeek);
  }
}

/**
 * At noon, which every day has, whatever its clocks do.
 * @param {Date} date
 * @param {number} days
 */
const daysAfter = (date, days) => new Date(date.getFullYear(), date.getMonth(), date.getDate() + days, 12);

/** @param {Date} date */
const isoDate = (date) =>
  new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate())).toISOString().slice(0, 10);
