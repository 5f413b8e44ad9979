// Search, with every filter of the command line.

import { address, get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { count, label, sentence } from "../lib/format.js";
import { keepPlace, replaceAddress, restoreScroll } from "../lib/router.js";
import { inBrowserZone } from "../lib/zone.js";
import { emptyState, loadingState, pageHead } from "../ui/states.js";
import { searchForm } from "./form.js";
import { hitAddress, hitFacts, hitHead, hitSnippet } from "./hit.js";

/** @import { Hit } from "../lib/types.js" */
/** @typedef {Record<string, string>} Fields */

const PAGE = 20;
const TYPING_PAUSE_MS = 250;

/** @type {Record<string, string>} */
const KINDS = { tool_call: "Call", tool_result: "Output", file_change: "Edit", reasoning: "Thinking" };

/** @param {import("../lib/router.js").Visit} visit */
export function searchPage({ root, query, place, signal }) {
  const form = searchForm(query, signal);
  const note = el("p", { class: "eyebrow", role: "status" });
  const results = el("div", "results cards", loadingState());
  const more = el("button", { class: "button more", type: "button", hidden: true }, "Show more sessions");
  fill(root, pageHead("Search"), form.element, note, results, more);

  let limit = typeof place === "number" ? place : PAGE;
  let searching = new AbortController();
  signal.addEventListener("abort", () => searching.abort());
  keepPlace(() => limit);

  /** @param {number} pauseMs */
  async function search(pauseMs) {
    searching.abort();
    searching = new AbortController();
    const { signal } = searching;
    results.ariaBusy = "true";
    await new Promise((resume) => setTimeout(resume, pauseMs));
    if (signal.aborted) return;
    const fields = form.values();
    replaceAddress(address("/search", fields));
    try {
      // One more than is shown tells whether there are more.
      const sessions = fields.q ? await find(fields, limit + 1, signal) : [];
      const cards = sessions.length ? sessions.slice(0, limit).map(sessionCard) : [await nothing(fields, signal)];
      fill(results, ...cards);
      more.hidden = sessions.length <= limit;
      const tally = more.hidden ? count(sessions.length, "session") : `The best ${limit} sessions`;
      note.textContent = sessions.length ? tally : "";
    } catch (error) {
      if (signal.aborted) return;
      fill(results, el("p", { class: "problem", role: "alert" }, sentence(error)));
      [more.hidden, note.textContent] = [true, ""];
    }
    results.ariaBusy = null;
  }

  /** @param {number} pauseMs */
  const searchAgain = (pauseMs) => {
    limit = PAGE;
    search(pauseMs);
  };
  form.words.addEventListener("input", () => searchAgain(TYPING_PAUSE_MS));
  // The words have been searched for by the time that their field is left, as by a press on a hit.
  form.element.addEventListener("change", (event) => event.target !== form.words && searchAgain(0));
  form.element.addEventListener("submit", (event) => {
    event.preventDefault();
    searchAgain(0);
  });
  more.addEventListener("click", () => {
    limit += PAGE;
    search(0);
  });
  search(0).then(() => signal.aborted || (query.get("q") ? restoreScroll() : form.words.focus()));
}

/**
 * @param {Fields} fields
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Hit[][]>} The hits of each session.
 */
async function find(fields, limit, signal) {
  /** @type {Hit[]} */
  const hits = await inBrowserZone((zone) => get("/search", { ...fields, limit, zone }, signal));
  return [...Map.groupBy(hits, (hit) => hit.session.id).values()];
}

/** @param {Hit[]} hits Of one session, best first. */
function sessionCard(hits) {
  const [best] = hits;
  const line = (/** @type {Hit} */ hit) =>
    el(
      "a",
      { class: "match", href: hitAddress(hit) },
      el("span", "eyebrow", KINDS[hit.kind ?? ""] ?? label(hit.kind ?? "")),
      hitSnippet(hit),
    );
  return el(
    "article",
    "card",
    best && el("a", { class: "hit", href: hitAddress(best) }, hitHead(best), hitFacts(best)),
    ...hits.filter((hit) => hit.snippet).map(line),
  );
}

/**
 * @param {Fields} fields
 * @param {AbortSignal} signal
 */
async function nothing(fields, signal) {
  const { q } = fields;
  if (!q) return emptyState("search", "Search every session", "Prompts, replies, commands, their output and edits.");
  /** @type {{typed: string, nearest: string}[]} */
  const corrections = await get("/suggest", { q }, signal);
  const nearest = new Map(corrections.map(({ typed, nearest }) => [typed.toLowerCase(), nearest]));
  const meant = q.replace(/[\p{L}\p{N}]+/gu, (word) => nearest.get(word.toLowerCase()) ?? word);
  const retry = { class: "button", href: address("/search", { ...fields, q: meant }) };
  const advice = Object.keys(fields).length > 1 ? "Try fewer words or filters." : "Try fewer words, or “Any word”.";
  return emptyState("search", "No session matches", advice, meant !== q && el("a", retry, `Search for “${meant}”`));
}
