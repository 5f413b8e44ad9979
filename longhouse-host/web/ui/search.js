// Search, from anywhere.

import { address, get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { count, sentence } from "../lib/format.js";
import { hitAddress, hitFacts, hitHead, hitSnippet } from "../search/hit.js";
import { closeButton, openDialog } from "./dialog.js";
import { icon } from "./icons.js";

/** @import { Hit, Session } from "../lib/types.js" */

const LIMIT = 30;
const TYPING_PAUSE_MS = 120;

/** Kept, so that the next hit is two keys away. */
let lastQuery = "";

export function openSearch() {
  const input = el("input", {
    type: "text",
    role: "combobox",
    placeholder: "Search every session",
    value: lastQuery,
    autofocus: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    enterkeyhint: "go",
    "aria-label": "Search every session",
    "aria-controls": "hits",
    "aria-expanded": "true",
  });
  const list = el("div", { class: "hits", id: "hits", role: "listbox", "aria-label": "Results" });
  const note = el("p", { class: "eyebrow", role: "status" });
  const toPage = el("a", "link", "Filters and all results");
  const keys = el(
    "p",
    "search-keys",
    toPage,
    el("span", "clip", "Every word must occur. “Quotes” make a phrase."),
    el("kbd", {}, "↑↓"),
    el("kbd", {}, "Enter"),
  );
  openDialog("Search", "search", el("div", "search-box", icon("search"), input, closeButton()), note, list, keys);

  let chosen = 0;
  const choose = (/** @type {number} */ index) => {
    chosen = (index + list.children.length) % list.children.length || 0;
    for (const [at, option] of [...list.children].entries()) option.ariaSelected = String(at === chosen);
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  };

  let searching = new AbortController();
  /** @param {number} pauseMs */
  const search = async (pauseMs) => {
    searching.abort();
    searching = new AbortController();
    const { signal } = searching;
    lastQuery = input.value.trim();
    toPage.href = address("/search", { q: lastQuery });
    list.ariaBusy = "true";
    await new Promise((resume) => setTimeout(resume, pauseMs));
    try {
      const hits = await find(lastQuery, signal);
      fill(list, ...hits.map(hitView));
      note.textContent = lastQuery ? tally(hits.length) : "Recent";
    } catch (error) {
      if (signal.aborted) return;
      fill(list);
      note.textContent = sentence(error);
    }
    list.ariaBusy = null;
    choose(0);
  };

  let pending = search(0);
  input.select();
  input.addEventListener("input", () => {
    pending = search(TYPING_PAUSE_MS);
  });
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (event.key !== "Enter") return choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
    await pending;
    list.querySelectorAll("a")[chosen]?.click();
  });
}

/**
 * @param {string} q
 * @param {AbortSignal} signal
 * @returns {Promise<Hit[]>}
 */
async function find(q, signal) {
  if (q) return get("/search", { q, limit: LIMIT }, signal);
  /** @type {Session[]} */
  const recent = await get("/sessions", { limit: 6 }, signal);
  return recent.map((session) => ({ session, snippet: null, locator: null, highlights: [] }));
}

/** @param {number} hits */
function tally(hits) {
  if (hits === 0) return "No session holds all of those words";
  return hits < LIMIT ? count(hits, "session") : `The best ${LIMIT} sessions`;
}

/**
 * @param {Hit} hit
 * @param {number} index
 */
function hitView(hit, index) {
  const option = { class: "hit", id: `hit-${index}`, role: "option", tabindex: -1, href: hitAddress(hit) };
  return el("a", option, hitHead(hit), hitSnippet(hit), hitFacts(hit));
}
