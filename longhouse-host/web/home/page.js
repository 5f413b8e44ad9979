// Home: what waits, then what runs, then the rest by project.

import { address, get } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { coalesce, live, on } from "../lib/live.js";
import { go, restoreScroll } from "../lib/router.js";
import { isRunning, isWaiting } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { fetchMachines, machineFilter } from "../ui/machines.js";
import { openSettings } from "../ui/settings.js";
import { emptyState, failedState, loadingState, pageHead } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { waitItems } from "../ui/waits.js";
import { followLatest } from "./latest.js";
import { rowItem } from "./row.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Machine, Session, Status } from "../lib/types.js" */
/** @typedef {{project: string | null, provider: string | null, machine: string | null, hidden: boolean}} Filter */

const PAGE = 100;
const ROWS_PER_PROJECT = 5;

/** They outlast a visit, so that choosing one provider does not hide the others. */
const providers = new Set();
/** @type {Machine[]} */
let machines = [];

/** @param {import("../lib/router.js").Visit} visit */
export function homePage({ root, query, signal }) {
  /** @type {Filter} */
  const filter = {
    project: query.get("project"),
    provider: query.get("provider"),
    machine: query.get("machine"),
    hidden: query.has("hidden"),
  };
  const chips = el("div", { class: "chips", role: "group", "aria-label": "Filters" });
  const body = el("div", "sections", loadingState());
  const more = el("button", { class: "button more", type: "button", hidden: true }, "Show older sessions");
  const settings = { class: "ghost phone-only", type: "button", "aria-label": "Settings", onclick: openSettings };
  fill(root, pageHead(filter.project ?? "Sessions", el("button", settings, icon("settings"))), chips, body, more);

  /** @type {Session[] | null} */
  let sessions = null;
  let pages = 1;
  let isDrawn = false;
  if (filter.provider) providers.add(filter.provider);

  const draw = () => {
    if (!sessions || !live.wall) return;
    for (const { provider } of [...sessions, ...live.wall.map((status) => status.session)]) providers.add(provider);
    reconcile(chips, chipItems(filter));
    drawSections(body, sessions, live.wall, filter, latest);
    more.hidden = sessions.length < pages * PAGE;
    if (!isDrawn) restoreScroll();
    isDrawn = true;
  };
  const latest = followLatest(draw, signal);
  const refresh = coalesce(async () => {
    try {
      const page = (/** @type {number} */ index) =>
        get("/sessions", { ...filter, limit: PAGE, offset: index * PAGE }, signal);
      /** @type {Session[]} */
      const fetched = (await Promise.all(Array.from({ length: pages }, (_, index) => page(index)))).flat();
      sessions = [...new Map(fetched.map((session) => [session.id, session])).values()];
      draw();
    } catch (error) {
      if (!sessions) fill(body, failedState(error, refresh));
      else if (!signal.aborted && live.connected) complain(error);
    }
  }, 1000);

  const refreshMachines = coalesce(async () => {
    machines = await fetchMachines().catch(() => machines);
    if (!signal.aborted) draw();
  }, 1000);

  more.addEventListener("click", () => {
    pages += 1;
    refresh();
  });
  on("wall", draw, signal);
  on("wall", refreshMachines, signal);
  on("session", refresh, signal);
  on("reset", refresh, signal);
  refresh();
  refreshMachines();
}

/**
 * @param {Filter} filter
 * @returns {Item[]}
 */
function chipItems(filter) {
  /** @type {(text: string, isOn: boolean, change: Partial<Filter>) => Item} */
  const chip = (text, isOn, change) => {
    const onclick = () => go(address("/", { ...filter, ...change }));
    return {
      key: text,
      build: () => el("button", { class: "chip", type: "button", "aria-pressed": String(isOn), onclick }, text),
    };
  };
  const choice = machineFilter(machines, filter.machine, (machine) => go(address("/", { ...filter, machine })));
  return [
    ...(choice ? [{ key: "machine", version: choice.textContent, build: () => choice }] : []),
    chip("All providers", !filter.provider, { provider: null }),
    ...[...providers].sort().map((provider) => chip(provider, provider === filter.provider, { provider })),
    chip("Hidden", filter.hidden, { hidden: !filter.hidden }),
  ];
}

/**
 * @param {HTMLElement} body
 * @param {Session[]} sessions
 * @param {Status[]} wall
 * @param {Filter} filter
 * @param {Map<string, string>} latest
 */
function drawSections(body, sessions, wall, filter, latest) {
  const passes = (/** @type {Status} */ { session }) => matches(session, filter);
  const statuses = new Map(wall.map((status) => [status.session.id, status]));
  const listed = new Map(sessions.map((session) => [session.id, session]));
  const waiting = wall.filter((status) => passes(status) && isWaiting(status));
  const running = wall.filter((status) => passes(status) && isRunning(status) && !isWaiting(status));
  const active = new Set([...waiting, ...running].map((status) => status.session.id));
  const rest = sessions.filter((session) => !active.has(session.id));
  const row = (/** @type {Session} */ session) =>
    rowItem(listed.get(session.id) ?? session, statuses.get(session.id), {
      latest: latest.get(session.id),
      namesMachine: machines.length > 1,
    });
  const card = (/** @type {Status} */ status) => {
    const items = [row(status.session), ...waitItems(status)];
    return { key: status.session.id, build: () => el("div", "card urgent"), items };
  };

  const sections = [];
  if (waiting.length) sections.push(section("Waiting for you", "cards", waiting.map(card)));
  if (running.length)
    sections.push(
      section(
        "Running",
        "card",
        running.map((status) => row(status.session)),
      ),
    );
  for (const [project, members] of Map.groupBy(rest, (session) => session.project)) {
    const isCut = project !== null && !filter.project;
    const rows = members.slice(0, isCut ? ROWS_PER_PROJECT : undefined).map(row);
    const name = filter.project ? "Earlier" : (project ?? "No project");
    sections.push(section(name, "card", rows, isCut ? address("/", { ...filter, project }) : null));
  }
  reconcile(body, sections.length ? sections : [{ key: "empty", build: () => nothingYet(filter) }]);
}

/**
 * @param {Session} session
 * @param {Filter} filter
 */
function matches(session, { project, provider, machine, hidden }) {
  return (
    Boolean(session.hidden) === hidden &&
    (!project || project === session.project) &&
    (!provider || provider === session.provider) &&
    (!machine || machine === session.machine || machine === session.machine_id)
  );
}

/**
 * @param {string} name
 * @param {string} className
 * @param {Item[]} items
 * @param {string | null} [href] Where all of a project's sessions are.
 * @returns {Item}
 */
function section(name, className, items, href) {
  const head = () => {
    const all = href && el("a", { href, "aria-label": `See all in ${name}` }, "See all", icon("chevron"));
    return el("div", "section-head", el("h2", "clip", href && icon("folder"), name), all);
  };
  const list = { key: "list", build: () => el("div", className), items };
  return { key: href ?? name, build: () => el("section"), items: [{ key: "head", build: head }, list] };
}

/** @param {Filter} filter */
function nothingYet(filter) {
  if (Object.values(filter).some(Boolean)) {
    return emptyState("search", "No session matches", "", el("a", { class: "button", href: "/" }, "See all sessions"));
  }
  return emptyState(
    "spark",
    "No sessions yet",
    "Run a coding agent on this machine, and its session appears here as it is written.",
  );
}
