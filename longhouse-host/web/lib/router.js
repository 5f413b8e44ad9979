// Shows the page that the address names, and keeps the reader's place in each entry of the history.

import { el } from "./dom.js";

/**
 * @typedef {object} Visit
 * @property {HTMLElement} root The page's own element.
 * @property {string} parameter What the route's pattern captured.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborts when the page is left.
 * @property {unknown} place What the page gave to `keepPlace` when it was left, or what `go` was given.
 */

/**
 * A dialog adds an entry with its page's key, so that Back closes the dialog and leaves the page alone.
 * @typedef {{key: string, isForDialog?: boolean}} Entry
 */

let show = () => {};
/** @type {Entry} */
let entry = history.state?.key ? history.state : newEntry();
/** @type {() => unknown} */
let placeNow = () => null;

/**
 * @param {HTMLElement} outlet
 * @param {[RegExp, (visit: Visit) => unknown][]} routes The first that matches is shown.
 */
export function route(outlet, routes) {
  let visit = new AbortController();
  show = () => {
    visit.abort();
    visit = new AbortController();
    const { place } = saved();
    placeNow = () => place;
    const root = el("div", "page");
    outlet.replaceChildren(root);
    scrollTo(0, 0);
    const [pattern, page] = routes.find(([pattern]) => pattern.test(location.pathname)) ?? [];
    const parameter = pattern?.exec(location.pathname)?.[1] ?? "";
    page?.({ root, parameter, query: new URLSearchParams(location.search), signal: visit.signal, place });
    dispatchEvent(new Event("navigated"));
  };
  history.scrollRestoration = "manual";
  history.replaceState(entry, "");
  addEventListener("popstate", followHistory);
  addEventListener("pagehide", leave);
  addEventListener("signedout", () => {
    visit.abort();
    removeEventListener("pagehide", leave);
  });
  document.addEventListener("click", followLink);
  show();
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || !isPlainClick(event) || link.origin !== location.origin) return;
  if (link.target || link.hasAttribute("download")) return;
  event.preventDefault();
  go(link.href);
}

/**
 * Whether a click on a link asks for no other tab or window, and is not yet handled.
 * @param {MouseEvent} event
 */
export const isPlainClick = (event) =>
  !(event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);

function followHistory() {
  const hadDialog = closeDialog();
  const left = entry;
  leave();
  entry = history.state?.key ? history.state : newEntry();
  if (entry.key !== left.key) show();
  // The dialog was closed in another way, so this Back is meant for the page.
  else if (left.isForDialog && !hadDialog) history.back();
}

/**
 * @param {string} address
 * @param {unknown} [place] Where the new page is to open, in that page's own terms.
 */
export function go(address, place) {
  closeDialog();
  leave();
  const method = entry.isForDialog ? "replaceState" : "pushState";
  entry = newEntry();
  history[method](entry, "", address);
  if (place) save({ place });
  show();
  document.querySelector("main")?.focus({ preventScroll: true });
}

/**
 * Has the address say what the page now shows, without a step for Back.
 * @param {string} address
 */
export function replaceAddress(address) {
  history.replaceState(entry, "", address);
}

/** Makes the next Back close the dialog that is about to open. */
export function addDialogEntry() {
  if (entry.isForDialog) return;
  entry = { ...entry, isForDialog: true };
  history.pushState(entry, "");
}

/** Returns whether one was open. */
export function closeDialog() {
  const open = [...document.querySelectorAll("dialog")].filter((dialog) => dialog.open);
  for (const dialog of open) dialog.close();
  return open.length > 0;
}

/**
 * For a page that needs more than its scroll position to be put back as it was.
 * @param {() => unknown} describe Called as the page is left. What it returns must survive JSON.
 */
export function keepPlace(describe) {
  placeNow = describe;
}

/** Returns to where the reader was on this page. Call it once the page has its height. */
export function restoreScroll() {
  scrollTo(0, saved().scroll ?? 0);
}

/** @returns {Entry} */
function newEntry() {
  return { key: crypto.getRandomValues(new Uint32Array(2)).join("-") };
}

function leave() {
  save({ scroll: scrollY, place: placeNow() });
}

/** @typedef {{scroll?: number, place?: unknown}} Saved */

/** @returns {Saved} */
const saved = () => JSON.parse(sessionStorage.getItem(`place ${entry.key}`) ?? "{}");

/** @param {Saved} state */
function save(state) {
  try {
    sessionStorage.setItem(`place ${entry.key}`, JSON.stringify(state));
  } catch {
    // A full store costs the place, and must not stop the navigation.
  }
}
