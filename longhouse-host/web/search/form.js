// The words and filters of a search. Each field has the name of its flag, in the page's address and in the request.

import { get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { label } from "../lib/format.js";
import { field } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { fetchMachines } from "../ui/machines.js";

/** @import { Project, Session } from "../lib/types.js" */

const KINDS = ["prompts", "replies", "commands", "output", "edits"];
const TIMES = ["today", "yesterday", "monday", "last week", "this month", "30d"];
const TYPED = { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
/** Each filter's name, label and placeholder. */
const FILTERS = /** @type {const} */ ([
  ["project", "Project", "Any"],
  ["provider", "Provider", "Any"],
  ["branch", "Branch", "Any"],
  ["machine", "Machine", "Any"],
  ["since", "Since", "A date, or 3d"],
  ["until", "Until", "Now"],
  ["not", "Without", "These words"],
]);

/**
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export function searchForm(query, signal) {
  const words = el("input", {
    ...TYPED,
    name: "q",
    value: query.get("q"),
    placeholder: "Words or “a phrase”",
    enterkeyhint: "search",
    "aria-label": "Words",
  });
  /** @type {(name: string, value: string, text: string) => HTMLElement} */
  const chip = (name, value, text) => {
    const checked = query.get(name)?.split(",").includes(value);
    return el("label", "chip", el("input", { class: "unseen", type: "checkbox", name, value, checked }), text);
  };
  const inputs = FILTERS.map(([name, text, placeholder]) =>
    field(text, el("input", { ...TYPED, name, value: query.get(name), placeholder, list: `${name}-choices` })),
  );
  const counts = new Map([
    ["1", "The best"],
    ["3", "Up to 3"],
    ["0", "All"],
  ]);
  const chosen = query.get("hits") ?? "1";
  if (!counts.has(chosen)) counts.set(chosen, `Up to ${chosen}`);
  const options = [...counts].map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const lists = FILTERS.map(([name]) => el("datalist", { id: `${name}-choices` }));
  const tally = el("span", "gist");
  const more = el(
    "details",
    { class: "filters", open: matchMedia("(min-width: 761px)").matches },
    el("summary", {}, icon("settings"), el("strong", {}, "Filters"), tally, icon("chevron")),
    el("div", "filter-fields", ...inputs, field("Hits in each session", el("select", { name: "hits" }, ...options))),
  );
  const element = el(
    "form",
    { class: "search-form", role: "search" },
    el("div", "search-box", icon("search"), words, el("button", "button primary", "Find")),
    el(
      "div",
      { class: "chips", role: "group", "aria-label": "Where and how to look" },
      ...KINDS.map((kind) => chip("in", kind, label(kind))),
      chip("any", "true", "Any word"),
    ),
    more,
    ...lists,
  );

  /** @returns {Record<string, string>} Without the fields that are empty or at their default. */
  function values() {
    const data = new FormData(element);
    const pairs = [...new Set(data.keys())].map((name) => [name, data.getAll(name).join(",").trim()]);
    return Object.fromEntries(pairs.filter(([name, value]) => value && !(name === "hits" && value === "1")));
  }
  const sumUp = () => {
    const given = values();
    fill(tally, FILTERS.flatMap(([name, text]) => (given[name] ? `${text}: ${given[name]}` : [])).join(" · "));
  };
  tally.classList.add("clip");
  element.addEventListener("change", sumUp);
  sumUp();

  // Any value can be typed, so suggestions that fail to load cost nothing else.
  choices(signal).then(
    (known) => {
      for (const [index, [name]] of FILTERS.entries()) {
        const offered = [...new Set(known[name])].flatMap((value) => (value ? el("option", { value }) : []));
        lists[index]?.append(...offered);
      }
    },
    () => {},
  );
  return { element, words, values };
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Record<string, (string | null)[]>>}
 */
async function choices(signal) {
  /** @type {[Promise<Project[]>, Promise<Session[]>, Promise<Session[]>]} */
  const asked = [
    get("/projects", {}, signal),
    get("/sessions", { limit: 200 }, signal),
    get("/sessions", { per_provider: 1, limit: 0 }, signal),
  ];
  const [projects, recent, ofEachProvider, machines] = await Promise.all([...asked, fetchMachines()]);
  return {
    project: projects.map((project) => project.name),
    provider: ofEachProvider.map((session) => session.provider).sort(),
    branch: recent.map((session) => session.branch),
    machine: machines.map((machine) => machine.name),
    since: TIMES,
    until: TIMES,
  };
}
