// What was asked, done and left open in a day or a week.

import { address, get, post } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { money } from "../lib/format.js";
import { coalesce, on } from "../lib/live.js";
import { go, restoreScroll } from "../lib/router.js";
import { inBrowserZone, zoneName } from "../lib/zone.js";
import { icon } from "../ui/icons.js";
import { emptyState, failedState, loadingState, pageHead } from "../ui/states.js";
import { Period } from "./period.js";
import { openItem, sessionItem } from "./session.js";

/** @import { Child, Item } from "../lib/dom.js" */
/** @import { Report, Session, SessionReport } from "../lib/types.js" */
/** @typedef {(period: Period) => string} AddressOf */

/** A report reads every session of its period, so it is not made again at each of their events. */
const REFRESH_PAUSE_MS = 10_000;

/** @param {import("../lib/router.js").Visit} visit */
export function reportPage({ root, query, signal }) {
  const period = Period.of(query);
  const filter = Object.fromEntries(["project", "provider", "machine"].map((name) => [name, query.get(name)]));
  /** @type {AddressOf} */
  const addressOf = (other) => address("/report", { ...other.query, ...filter });
  const body = el("div", "sections report", loadingState());
  const scope = Object.values(filter).filter(Boolean).join(", ");
  const note = `${scope && `Only ${scope}. `}Days are those of ${zoneName()}. Secrets are masked.`;
  fill(
    root,
    pageHead("Report", spans(period, addressOf)),
    stepper(period, addressOf),
    body,
    el("p", "hint report-note", note),
  );

  let isDrawn = false;
  const refresh = coalesce(async () => {
    if (signal.aborted) return;
    try {
      const items = await inBrowserZone(async (zone) => {
        const filters = { ...filter, ...period.filters, zone };
        /** @type {Report} */
        const report = await post("/report", filters);
        return report.projects.length ? sections(report) : [await nothing(filters, period, addressOf, signal)];
      }, period.first);
      if (signal.aborted) return;
      reconcile(body, items);
      if (!isDrawn) restoreScroll();
      isDrawn = true;
    } catch (error) {
      if (!isDrawn)
        fill(
          body,
          failedState(error, () => go(location.href)),
        );
    }
  }, REFRESH_PAUSE_MS);
  if (!period.isOver) on("session", refresh, signal);
  on("reset", refresh, signal);
  refresh();
}

/**
 * @param {Period} period
 * @param {AddressOf} addressOf
 */
function spans(period, addressOf) {
  const within = period.isOver ? period.last : new Date();
  const link = (/** @type {boolean} */ isWeek) => {
    const href = addressOf(new Period(within, isWeek));
    return el("a", { href, "aria-current": isWeek === period.isWeek && "page" }, isWeek ? "Week" : "Day");
  };
  return el("nav", { class: "segments", "aria-label": "Period" }, link(false), link(true));
}

/**
 * @param {Period} period
 * @param {AddressOf} addressOf
 */
function stepper(period, addressOf) {
  const unit = period.isWeek ? "week" : "day";
  /** @type {(direction: 1 | -1, name: string, mark: "back" | "chevron") => HTMLElement} */
  const step = (direction, name, mark) =>
    el("a", { class: "ghost", href: addressOf(period.next(direction)), "aria-label": `${name} ${unit}` }, icon(mark));
  const present = { class: "chip", href: addressOf(new Period(new Date(), period.isWeek)) };
  return el(
    "div",
    "stepper",
    step(-1, "Previous", "back"),
    el("h2", {}, period.name),
    period.isOver && step(1, "Next", "chevron"),
    period.isOver && el("a", present, period.isWeek ? "This week" : "Today"),
  );
}

/**
 * @param {Report} report
 * @returns {Item[]}
 */
function sections({ cost, projects }) {
  const all = projects.flatMap((project) => project.sessions);
  const open = all.filter((one) => one.ending !== "replied");
  const sum = (/** @type {(one: SessionReport) => unknown[]} */ list) => all.flatMap(list).length.toLocaleString();
  const figures = Object.entries({
    Sessions: all.length.toLocaleString(),
    Commits: sum((one) => one.commits),
    "Pull requests": sum((one) => one.pull_requests),
    "At list price": money(cost.tracked_usd, cost.partial),
  });
  const figure = (/** @type {[string, string]} */ [name, value]) =>
    el("div", {}, el("dt", "hint", name), el("dd", {}, value));
  return [
    { key: "figures", version: figures, build: () => el("dl", "card figures", ...figures.map(figure)) },
    ...(open.length ? [section("open", ["Failed or left open"], null, open.map(openItem))] : []),
    ...projects.map(({ name, cost, sessions }) =>
      section(
        `project ${name}`,
        [icon("folder"), name ?? "No project"],
        money(cost.tracked_usd, cost.partial),
        sessions.map(sessionItem),
      ),
    ),
  ];
}

/**
 * @param {string} key
 * @param {Child[]} title
 * @param {string | null} aside
 * @param {Item[]} items
 * @returns {Item}
 */
function section(key, title, aside, items) {
  const head = () => el("div", "section-head", el("h2", "clip", ...title), el("span", "age", aside));
  const parts = [
    { key: "head", version: aside, build: head },
    { key: "list", build: () => el("div", "card"), items },
  ];
  return { key, build: () => el("section"), items: parts };
}

/**
 * @param {import("../lib/api.js").Query} filters
 * @param {Period} period
 * @param {AddressOf} addressOf
 * @param {AbortSignal} signal
 * @returns {Promise<Item>}
 */
async function nothing(filters, period, addressOf, signal) {
  /** @type {Session[]} */
  const recent = await get("/sessions", { ...filters, since: null, limit: 20 }, signal);
  const times = recent.flatMap((session) => (session.last_activity_at ? new Date(session.last_activity_at) : []));
  const earlier = times.map((time) => new Period(time, period.isWeek)).find((other) => other.first < period.first);
  const back = earlier && el("a", { class: "button", href: addressOf(earlier) }, `See ${earlier.name}`);
  const words = `No session was active ${period.isWeek ? "in this week" : "on this day"}.`;
  return {
    key: "nothing",
    version: earlier?.name,
    build: () => emptyState("calendar", "Nothing to report", words, back),
  };
}
