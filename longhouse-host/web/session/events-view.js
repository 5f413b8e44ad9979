// The body of a session's page while it shows events: all of them, or the conversation alone.

import { toast } from "../ui/toast.js";
import { addressOf, isShown } from "./address.js";
import { findBar } from "./find.js";
import { anchorIn, returnTo } from "./place.js";
import { reveal } from "./reveal.js";
import { timeline } from "./timeline.js";

/** @import { Body, Opening } from "./page.js" */
/** @import { Rewind } from "../lib/types.js" */

/** Within this many pixels of the end, the page follows what is added. */
const NEAR_END = 80;

export const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

/**
 * Loads the events at the reader's former place, or else at those that the address names, or else the last.
 * @param {Opening} opening
 * @returns {Promise<Body>}
 */
export async function eventsView({ id, query, shown, place, transcript, folds, show, signal }) {
  const target = query.get("at");
  const isAtStart = !place && query.has("start");
  const position = isAtStart
    ? await transcript.openAtStart()
    : await transcript.open(place ? { near: place.anchor?.locator } : { around: target });
  shown.branches = transcript.branches;
  const found = transcript.events.find((event) => event.locator === target);
  if (found?.full_bytes) await transcript.expand(found);
  if (target && !place && position === undefined) toast("That event is no longer in the session.");

  const options = {
    target,
    gaps: shown.gaps,
    subagents: shown.view === null,
    folds,
    startAddress: addressOf(id, { ...shown, start: true }),
    toggleBranches: (/** @type {Rewind} */ { first }, /** @type {Element} */ mark) =>
      show({ branches: !shown.branches }, { locator: first, top: mark.getBoundingClientRect().top }),
    signal,
  };
  const events = timeline(transcript, options);
  const { element, draw } = events;

  const isAtEnd = () =>
    transcript.end >= transcript.total && document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_END;

  function positionInView() {
    const { locator } = anchorIn(element) ?? {};
    return (
      transcript.start +
      Math.max(
        0,
        transcript.events.findIndex((event) => event.locator === locator),
      )
    );
  }

  /**
   * @param {string[]} words
   * @param {number} [nth]
   */
  function revealTarget(words, nth) {
    const part = element.querySelector(".target");
    if (part) reveal(part, words, nth);
    return part !== null;
  }

  const finder = findBar(
    {
      find: async (q) => (await transcript.find({ q })).filter((event) => isShown(event, shown)),
      position: positionInView,
      async show(locator, text, nth) {
        await transcript.bringIn(locator);
        if (signal.aborted) return;
        options.target = locator;
        draw();
        revealTarget([text], nth);
      },
    },
    signal,
  );

  return {
    element,
    finder,
    draw,
    isAtEnd,
    anchor: () => (isAtEnd() ? null : anchorIn(element)),
    refresh: () => transcript.refresh().then(finder.refresh),
    async scrollIntoPlace() {
      if (isAtStart) return;
      if (!place && revealTarget(query.getAll("word"))) return;
      const anchor = place ? place.anchor : target && { locator: target, top: 0 };
      if (anchor && typeof position === "number") await returnTo(anchor, position, transcript, events);
      else toEnd();
    },
  };
}
