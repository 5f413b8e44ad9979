// Home: what waits, then what runs, then the rest by project.

import { address, get } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { followArchive, live, on } from "../lib/live.js";
import { restoreScroll } from "../lib/router.js";
import { isRunning, isWaiting } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { openLauncher } from "../ui/launcher.js";
import { openSettings } from "../ui/settings.js";
import { emptyState, failedState, loadingState, pageHead } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { waitItems } from "../ui/waits.js";
import { filterBar } from "./filters.js";
import { followLatest } from "./latest.js";
import { rowItem } from "./row.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { Session, Status } from "../lib/types.js" */
/** @import { Filter } from "./filters.js" */

const PAGE = 100;
const ROWS_PER_PROJECT = 5;

/** @param {import("../lib/router.js").Visit} visit */
export function homePage({ root, query, signal }) {
  /** @type {Filter} */
  const filter = {
    project: query.get("project"),
    provider: query.get("provider"),
    machine: query.get("machine"),
    hidden: query.has("hidden"),
  };
  const chips = filterBar(filter, signal);
  const body = el("div", "sections", loadingState());
  const more = el("button", { class: "button more", type: "button", hidden: true }, "Show older sessions");
  const settings = { class: "ghost phone-only", type: "button", "aria-label": "Settings", onclick: openSettings };
  fill(root, pageHead(filter.project ?? "Sessions", el("button", settings, icon("settings"))), chips, body, more);

  /** @type {Session[] | null} */
  let sessions = null;
  let pages = 1;
  let hasMore = false;
  let isDrawn = false;

  const draw = () => {
    if (!sessions || !live.wall) return;
    drawSections(body, sessions, live.wall, filter, latest);
    more.hidden = !hasMore;
    if (!isDrawn) restoreScroll();
    isDrawn = true;
  };
  const latest = followLatest(draw, signal);
  let perProject = rowsToFetch(filter);
  const fetchPages = async () => {
    const [asked, listing] = [pages, { ...filter, per_project: perProject, limit: PAGE }];
    try {
      const page = (/** @type {number} */ index) => get("/sessions", { ...listing, offset: index * PAGE }, signal);
      /** @type {Session[]} */
      const fetched = (await Promise.all(Array.from({ length: asked }, (_, index) => page(index)))).flat();
      hasMore = fetched.length === asked * PAGE;
      sessions = [...new Map(fetched.map((session) => [session.id, session])).values()];
      draw();
    } catch (error) {
      if (!sessions) fill(body, failedState(error, refresh));
      else if (!signal.aborted && live.connected) complain(error);
    }
  };
  const refresh = followArchive(fetchPages, 1000, signal);

  more.addEventListener("click", () => {
    pages += 1;
    refresh();
  });
  const followWall = () => {
    draw();
    if (perProject === rowsToFetch(filter)) return;
    perProject = rowsToFetch(filter);
    refresh();
  };
  on("wall", followWall, signal);
  on("projects", draw, signal);
}

/**
 * Each project gives only its latest sessions, so that a busy one leaves room for the rest. Those that are active are
 * shown apart, and must not use up its rows.
 * @param {Filter} filter
 */
function rowsToFetch(filter) {
  if (filter.project) return null;
  const active = (live.wall ?? []).filter((status) => isRunning(status) || isWaiting(status));
  const byProject = Map.groupBy(active, (status) => status.session.project);
  return ROWS_PER_PROJECT + Math.max(0, ...Array.from(byProject.values(), (members) => members.length));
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
      namesMachine: live.machines.length > 1,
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
    const name = filter.project ? "Earlier" : (project ?? "No project");
    const isWhole = !Object.values(filter).some(Boolean);
    const total = isWhole ? live.projects.find((known) => known.name === project)?.sessions : undefined;
    const all = isCut ? { href: address("/", { ...filter, project }), total } : null;
    sections.push(section(name, "card", members.slice(0, isCut ? ROWS_PER_PROJECT : undefined).map(row), all));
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
 * @param {{href: string, total?: number} | null} [all] Where all of a project's sessions are, and how many.
 * @returns {Item}
 */
function section(name, className, items, all) {
  const words = all?.total && all.total > ROWS_PER_PROJECT ? `See all ${all.total.toLocaleString()}` : "See all";
  const head = () => {
    const link = all && el("a", { href: all.href, "aria-label": `${words} in ${name}` }, words, icon("chevron"));
    return el("div", "section-head", el("h2", "clip", all && icon("folder"), name), link);
  };
  const list = { key: "list", build: () => el("div", className), items };
  return {
    key: all?.href ?? name,
    build: () => el("section"),
    items: [{ key: "head", version: words, build: head }, list],
  };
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
    el("button", { class: "button primary", type: "button", onclick: openLauncher }, icon("plus"), "Start a session"),
  );
}
