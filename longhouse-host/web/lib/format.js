// Numbers, times and names as people read them.

/** @import { Session, SessionEvent } from "./types.js" */

const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const MONTH = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const WHOLE_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
/** The names by which tools call the input that says most about a call, best first. */
const TELLING_INPUTS = ["command", "cmd", "pattern", "query", "url", "file_?path", "path", "description"];

/**
 * @param {number | null} dollars Unknown is not zero.
 * @param {boolean} [isPartial] Whether something is left out. With no sum, that is all of it, for want of a price.
 */
export function money(dollars, isPartial = false) {
  if (dollars === null) return isPartial ? "unpriced" : "unknown";
  return (dollars > 0 && dollars < 0.005 ? "<$0.01" : DOLLARS.format(dollars)) + (isPartial ? "+" : "");
}

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Date} date */
export const day = (date) => DAY.format(date);

/** @param {Date} date */
export const month = (date) => MONTH.format(date);

/** @param {string} time */
export const moment = (time) => MOMENT.format(new Date(time));

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {string | Date} time */
export const dayOf = (time) => WHOLE_DAY.format(new Date(time));

/** @param {string | null} time */
export function age(time) {
  if (!time) return "undated";
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  const days = Math.floor(minutes / 1440);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  if (days < 1) return `${Math.floor(minutes / 60)}h`;
  if (days < 30) return `${days}d`;
  return (days < 330 ? day : month)(new Date(time));
}

/** @param {string} name Such as `detached_launch`. */
export const label = (name) => capital(name.replaceAll("_", " "));

/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} message An error, or one of the host's reasons. */
export function sentence(message) {
  const text = capital(message instanceof Error ? message.message : String(message));
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** @param {Session} session */
export const titleOf = (session) => session.title || "Untitled session";

/** @param {string} text */
export const oneLine = (text) => text.trimStart().slice(0, 300).replace(/\s+/g, " ");

/**
 * @param {string} path
 * @param {string | null} [cwd]
 */
export const relative = (path, cwd) => (cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path);

/**
 * An event in one line.
 * @param {SessionEvent} event
 * @param {string | null} [cwd]
 */
export function gist({ kind, text, command }, cwd) {
  if (kind === "reply" || kind === "reasoning")
    return oneLine(withoutMarkdown(text.slice(0, 1000).replace(/\*\*\n+\*\*/g, " · ")));
  if (kind !== "tool_call" && !command) return relative(oneLine(text), cwd);
  const inputs = TELLING_INPUTS.map((name) => new RegExp(`^${name}: (.+)`, "im").exec(text)?.[1]);
  const line = oneLine(command ?? inputs.find(Boolean) ?? text);
  return cwd && cwd.length > 1 ? line.replace(`cd ${cwd} && `, "").replaceAll(`${cwd}/`, "") : line;
}

/**
 * Takes the commonest markup out of a model's words, for a place that shows only a few of them.
 * @param {string} text
 */
export const withoutMarkdown = (text) =>
  text.replace(/^(```.*|#+ |[-|: ]{3,}$)|\*\*|`/gm, "").replace(/\[([^[\]]+)\]\([^()\s]+\)/g, "$1");
