// The browser's time zone, in which the host is to begin each day.

import { ApiError } from "./api.js";

export const zoneName = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * Asks in the browser's zone: by its name, or by its offset if the host lacks the name, as it may an old one.
 * @template Answer
 * @param {(zone: string) => Promise<Answer>} ask
 * @param {Date} [date] When the offset is to hold.
 */
export function inBrowserZone(ask, date = new Date()) {
  const minutes = -date.getTimezoneOffset();
  const offset = (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return ask(zoneName() ?? offset).catch((error) => {
    if (error instanceof ApiError && error.status === 400) return ask(offset);
    throw error;
  });
}
