// Finds a text in the whole session. The browser's own find sees only what is loaded and unfolded.

import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { complain } from "../ui/toast.js";
import { clearMarks } from "./reveal.js";

/** @import { FoundEvent } from "../lib/types.js" */

const TYPING_PAUSE_MS = 200;

/**
 * @typedef {object} Findable
 * @property {(text: string) => Promise<FoundEvent[]>} find
 * @property {(locator: string, text: string, nth: number) => Promise<void>} show
 * @property {() => number} position That of the first event in view.
 */

/**
 * @param {Findable} session
 * @param {AbortSignal} signal
 */
export function findBar(session, signal) {
  const input = el("input", {
    type: "text",
    placeholder: "Find in this session",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    enterkeyhint: "search",
    "aria-label": "Find in this session",
  });
  const tally = el("span", { class: "hint", role: "status" });
  /** @type {(name: string, mark: import("../ui/icons.js").IconName, onclick: () => unknown) => HTMLElement} */
  const button = (name, mark, onclick) =>
    el("button", { class: "ghost", type: "button", "aria-label": name, onclick }, icon(mark));
  const element = el(
    "div",
    { class: "find", role: "search", hidden: true },
    input,
    tally,
    button("Previous match", "send", () => step(-1)),
    button("Next match", "down", () => step(1)),
    button("Close find", "close", close),
  );

  /** @type {{event: FoundEvent, nth: number}[]} */
  let matches = [];
  /** Null until one has been gone to. */
  let current = /** @type {number | null} */ (null);
  let searched = "";
  let latest = Promise.resolve();

  /** @param {number} pauseMs */
  async function search(pauseMs) {
    const text = input.value;
    const isStale = () => input.value !== text || element.hidden || signal.aborted;
    await new Promise((resume) => setTimeout(resume, pauseMs));
    if (isStale()) return false;
    try {
      const found = text.trim() ? await session.find(text) : [];
      if (isStale()) return false;
      const held = text === searched && current !== null ? matches[current] : null;
      matches = found.flatMap((event) => Array.from({ length: event.matches }, (_, nth) => ({ event, nth })));
      const kept = matches.findIndex(({ event, nth }) => event.locator === held?.event.locator && nth === held.nth);
      [searched, current] = [text, kept < 0 ? null : kept];
      if (!matches.length) clearMarks();
      showTally();
      return true;
    } catch (error) {
      if (!isStale()) complain(`nothing could be found: ${sentence(error)}`);
      return false;
    }
  }

  function showTally() {
    const total = matches.length.toLocaleString();
    if (!matches.length) tally.textContent = searched.trim() ? "No match" : "";
    else tally.textContent = current === null ? `${total} found` : `${(current + 1).toLocaleString()} of ${total}`;
  }

  /** @param {number} index It wraps around. */
  async function goTo(index) {
    current = (index + matches.length) % matches.length;
    const match = matches[current];
    if (match) await session.show(match.event.locator, searched, match.nth).catch(complain);
    showTally();
  }

  /** The first match from the reader's place on, or else the last before it. */
  function nearest() {
    const position = session.position();
    return matches.findIndex(({ event }) => event.position >= position);
  }

  /** @param {1 | -1} direction */
  function step(direction) {
    latest = latest.then(async () => {
      if (matches.length) await goTo(current === null ? nearest() : current + direction);
    });
  }

  function open() {
    element.hidden = false;
    input.focus();
    input.select();
    refresh();
  }

  function close() {
    element.hidden = true;
    clearMarks();
    document.querySelector("main")?.focus({ preventScroll: true });
  }

  /** Counts again, and leaves the reader in place. */
  function refresh() {
    if (!element.hidden) latest = latest.then(async () => void (await search(0)));
  }

  input.addEventListener("input", () => {
    latest = search(TYPING_PAUSE_MS).then(async (isCurrent) => {
      if (isCurrent && matches.length) await goTo(nearest());
    });
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (event.key === "Enter" && event.target === input && !event.isComposing) step(event.shiftKey ? -1 : 1);
  });
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const isFind = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "f";
    // Pressed again, it is left to the browser.
    if (!isFind || event.target === input || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    open();
  };
  addEventListener("keydown", onKey, { signal });

  return {
    element,
    open,
    refresh,
    text: () => (element.hidden ? null : input.value),
    /** @param {string} text What it held when the page was left. */
    restore(text) {
      [input.value, element.hidden] = [text, false];
      if (text) refresh();
      else input.focus();
    },
  };
}
