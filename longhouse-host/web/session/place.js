// Where the reader is in a transcript, in terms that outlast a change of what is loaded or shown.

/** @import { Transcript } from "./transcript.js" */

/**
 * An event, and how far below the top of the window it stands. It may be above.
 * @typedef {{locator: string, top: number}} Anchor
 */

/**
 * @typedef {object} Place
 * @property {Anchor | null} anchor With none, the reader is at the end and follows what is added.
 * @property {[string, boolean][]} folds
 * @property {string | null} find What the find bar holds, if it is open.
 */

/**
 * Says which events an element shows.
 * @param {{locator: string}[]} events
 * @param {HTMLElement} element
 */
export function labelWith(events, element) {
  element.dataset.events = events.map((event) => event.locator).join(" ");
  return element;
}

/** Where the page's own head ends, and so what is read begins. */
export const topOfView = () => document.querySelector(".session-top")?.getBoundingClientRect().bottom ?? 0;

/**
 * Those of subagents are left out, since they are another session's.
 * @param {Element} timeline
 * @param {string} selector
 */
const drawn = (timeline, selector) =>
  [...timeline.querySelectorAll(selector)].filter(
    (element) => !element.closest(".subagent, details:not([open]) > div"),
  );

/**
 * The first event in view.
 * @param {Element} timeline
 * @returns {Anchor | null}
 */
export function anchorIn(timeline) {
  const edge = topOfView();
  const inView = drawn(timeline, "[data-events]").filter((element) => element.getBoundingClientRect().bottom > edge);
  // A run comes before its own steps.
  const first = inView.find((element, index) => !element.contains(inView[index + 1] ?? null));
  const locator = first?.getAttribute("data-events")?.split(" ")[0];
  return first && locator ? { locator, top: first.getBoundingClientRect().top } : null;
}

/**
 * Scrolls an anchor back to where it stood. If its event is not shown, the next that is takes the top of the view.
 * @param {Anchor} anchor
 * @param {number} position Of that event or the next.
 * @param {Transcript} transcript
 * @param {{element: Element, draw: () => void}} timeline
 */
export async function returnTo(anchor, position, transcript, { element, draw }) {
  const holderOf = (/** @type {string} */ locator) => drawn(element, `[data-events~="${locator}"]`).at(-1);
  const { locator } = transcript.events.slice(position - transcript.start).find((one) => holderOf(one.locator)) ?? {};
  if (!locator) return scrollTo(0, document.documentElement.scrollHeight);
  const top = locator === anchor.locator ? anchor.top : Math.max(anchor.top, topOfView() + 48);
  // Folded events take little room, so a page of them may not reach far enough to scroll.
  while (element.isConnected) {
    const distance = () => (holderOf(locator)?.getBoundingClientRect().top ?? top) - top;
    scrollBy(0, distance());
    const { start, end, total } = transcript;
    if (distance() > 1 && end < total) await transcript.newer();
    else if (distance() < -1 && start > 0) await transcript.older();
    else return;
    draw();
  }
}
