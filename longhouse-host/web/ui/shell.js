// What surrounds every page: a sidebar at a desk, and a tab bar on a phone.

import { address, get, sessionPath } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { titleOf } from "../lib/format.js";
import { live, on } from "../lib/live.js";
import { isRunning, isWaiting, stateOf } from "../lib/status.js";
import { icon } from "./icons.js";
import { openLauncher } from "./launcher.js";
import { openSearch } from "./search.js";
import { applyTheme, openSettings } from "./settings.js";
import { noticeSpentLink, signInHelp } from "./sign-in.js";
import { setTitle } from "./states.js";
import { toasts } from "./toast.js";

const LISTED_PROJECTS = 12;
const HEALTH_POLL_MS = 5000;

/** Returns the element that holds the page. */
export function mountShell() {
  const main = el("main", { tabindex: -1 });
  const skip = el("button", { class: "button skip", type: "button", onclick: () => main.focus() }, "Skip to content");
  const lists = el("div", "nav-lists", activeList(), projectList());
  const settings = el(
    "button",
    { class: "nav-item settings", type: "button", onclick: openSettings },
    icon("settings"),
    "Settings",
  );
  const nav = el("nav", { class: "nav", "aria-label": "Main" }, skip, brand(), tabs(), lists, settings);
  applyTheme();
  noticeSpentLink();
  document.body.append(nav, el("div", "stage", ...notices(), banner(), main), toasts);

  addEventListener("navigated", markCurrent);
  addEventListener("signedout", showSignedOut, { once: true });
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    const isChord = event.ctrlKey || event.metaKey;
    if (nav.isConnected && (isChord ? event.key.toLowerCase() === "k" : event.key === "/" && !isTyping)) {
      event.preventDefault();
      openSearch();
    }
  });
  return main;
}

function brand() {
  return el("div", "brand", el("img", { src: "/assets/icon.svg", alt: "", width: 26, height: 26 }), "Longhouse");
}

function tabs() {
  const waiting = el("span", "tally");
  on("wall", () => {
    const number = live.wall?.filter(isWaiting).length;
    fill(waiting, ...(number ? [String(number), el("span", "unseen", " waiting")] : []));
  });
  const shortcut = el("kbd", { "aria-hidden": "true" }, /Mac|iP/.test(navigator.userAgent) ? "⌘K" : "Ctrl K");
  const button = { class: "nav-item", type: "button" };
  return el(
    "div",
    "tabs",
    el("a", { class: "nav-item", href: "/" }, icon("list"), "Sessions", waiting),
    el("button", { ...button, onclick: openSearch }, icon("search"), "Search", shortcut),
    el("button", { ...button, onclick: openLauncher }, icon("plus"), "New"),
    el("a", { class: "nav-item", href: "/report" }, icon("calendar"), "Report"),
    el("a", { class: "nav-item", href: "/cost" }, icon("chart"), "Cost"),
    el("a", { class: "nav-item", href: "/providers" }, icon("plug"), "Providers"),
  );
}

function activeList() {
  const list = el("div");
  const section = el("div", { hidden: true }, el("p", "eyebrow", "Active"), list);
  on("wall", () => {
    const wall = live.wall ?? [];
    const active = [...wall.filter(isWaiting), ...wall.filter((status) => isRunning(status) && !isWaiting(status))];
    const items = active.map((status) => {
      const [[tone, text], title] = [stateOf(status), titleOf(status.session)];
      const dot = el("span", { class: `state ${tone}`, role: "img", "aria-label": text }, el("span", "dot"));
      const link = { class: "nav-item", href: sessionPath(status.session.id), title };
      return { key: link.href, version: [text, title], build: () => el("a", link, dot, el("span", "clip", title)) };
    });
    section.hidden = items.length === 0;
    reconcile(list, items);
    markCurrent();
  });
  return section;
}

function projectList() {
  const list = el("div");
  const section = el("div", { hidden: true }, el("p", "eyebrow", "Projects"), list);
  on("projects", () => {
    const names = live.projects.slice(0, LISTED_PROJECTS).map(({ name }) => name);
    const items = names.map((project) => {
      const link = { class: "nav-item", href: address("/", { project }) };
      return { key: project, build: () => el("a", link, icon("folder"), el("span", "clip", project)) };
    });
    section.hidden = items.length === 0;
    reconcile(list, items);
    markCurrent();
  });
  return section;
}

function markCurrent() {
  const place = (/** @type {{pathname: string, search: string}} */ { pathname, search }) =>
    address(pathname, { project: new URLSearchParams(search).get("project") });
  for (const link of document.querySelector(".nav")?.querySelectorAll("a") ?? []) {
    link.ariaCurrent = place(link) === place(location) ? "page" : null;
  }
}

/** The host's own word on all that it shows, such as that it is made up, or that nothing new is coming in. */
function notices() {
  const line = el("p", { class: "host-notice", role: "note", hidden: true });
  const stopped = el(
    "p",
    { class: "host-notice bad", role: "alert", hidden: true },
    "Importing has stopped, because the settings file on the host's machine is invalid. Run ",
    el("code", {}, "longhouse doctor"),
    " there to find the mistake.",
  );
  const show = (/** @type {{notice: string | null, settings_invalid?: boolean}} */ health) => {
    fill(line, health.notice);
    line.hidden = !health.notice;
    stopped.hidden = !health.settings_invalid;
  };
  const ask = () => get("/health").then(show, () => {});
  // No event tells of a change to the settings.
  const timer = setInterval(() => document.hidden || !live.connected || ask(), HEALTH_POLL_MS);
  addEventListener("signedout", () => clearInterval(timer));
  ask();
  return [line, stopped];
}

function banner() {
  const region = el("div", { class: "banner", role: "alert" });
  const text = "Disconnected from the host. What you see may be out of date. Reconnecting…";
  on("link", () => fill(region, !live.connected && el("p", {}, icon("alert"), text)));
  return region;
}

function showSignedOut() {
  setTitle("Sign in");
  fill(document.body, el("main", "signed-out", el("h1", {}, brand()), signInHelp()));
}
