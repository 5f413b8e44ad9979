// Shows the page that the address names.

import { el } from "./dom.js";

/**
 * @typedef {object} Visit
 * @property {HTMLElement} root The page's own element.
 * @property {string} parameter What the route's pattern captured.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborts when the page is left.
 */

let show = () => {};

/**
 * @param {HTMLElement} outlet
 * @param {[RegExp, (visit: Visit) => unknown][]} routes The first that matches is shown.
 */
export function route(outlet, routes) {
  let visit = new AbortController();
  show = () => {
    visit.abort();
    visit = new AbortController();
    const root = el("div", "page");
    outlet.replaceChildren(root);
    scrollTo(0, 0);
    const [pattern, page] = routes.find(([pattern]) => pattern.test(location.pathname)) ?? [];
    const parameter = pattern?.exec(location.pathname)?.[1] ?? "";
    page?.({ root, parameter, query: new URLSearchParams(location.search), signal: visit.signal });
    dispatchEvent(new Event("navigated"));
  };
  history.scrollRestoration = "manual";
  addEventListener("popstate", show);
  addEventListener("signedout", () => visit.abort());
  document.addEventListener("click", followLink);
  show();
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = !(event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (!link || !isPlain || link.origin !== location.origin || link.target || link.hasAttribute("download")) return;
  event.preventDefault();
  go(link.href);
}

/** @param {string} address */
export function go(address) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  history.replaceState({ scroll: scrollY }, "");
  history.pushState(null, "", address);
  show();
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** Returns to where the reader was on this page. Call it once the page has its height. */
export function restoreScroll() {
  scrollTo(0, history.state?.scroll ?? 0);
}
