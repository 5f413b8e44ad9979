// Starts a Console turn or a detached Helm session in a known project.

import { ApiError, get, post, sessionPath } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { go } from "../lib/router.js";
import { dialogForm, field, openSheet } from "./dialog.js";
import { fetchMachines, nameOf } from "./machines.js";
import { emptyState, load } from "./states.js";
import { complain } from "./toast.js";

/** @import { Machine, Project, Provider, Session } from "../lib/types.js" */
/** @typedef {{name: string, folder: string, machine: Machine, providers?: Set<string>}} Place */
/** @typedef {{action: string, provider: string, folder?: string, machine?: string, prompt: string}} Fields */

/** Another machine's projects are those of this many of its latest sessions. */
const LOOKED_AT = 100;

export async function openLauncher() {
  const body = el("div");
  openSheet("New session", body);
  await load(body, async () => {
    const machines = await fetchMachines();
    const open = machines.filter(({ online, control }) => online && control !== "off");
    const places = (await Promise.all(open.map(placesOn))).flat();
    const advice = "Run an agent in a folder once, and that folder is offered here.";
    return [places.length ? launchForm(places, machines) : emptyState("folder", "No project is known yet", advice)];
  });
  body.querySelector("textarea")?.focus();
}

/**
 * @param {Machine} machine
 * @returns {Promise<Place[]>}
 */
async function placesOn(machine) {
  if (machine.local) {
    /** @type {Project[]} */
    const projects = await get("/projects");
    return projects.flatMap(({ name, folder }) => (folder ? { name, folder, machine } : []));
  }
  /** @type {Session[]} */
  const sessions = await get("/sessions", { machine: machine.id, limit: LOOKED_AT });
  const providers = new Set(sessions.map((session) => session.provider));
  return [...Map.groupBy(sessions, (session) => session.project)].flatMap(([name, [latest]]) =>
    name && latest?.cwd ? { name, folder: latest.cwd, machine, providers } : [],
  );
}

/**
 * @param {Place[]} places
 * @param {Machine[]} machines
 */
function launchForm(places, machines) {
  /** @type {Draft<Fields>} */
  const draft = new Draft("launch");
  const kept = draft.fields;
  const where = placeChoice(places, machines);
  // A place that is no longer offered leaves the choice empty, so that the prompt goes nowhere else unasked.
  if (kept) {
    where.selectedIndex = places.findIndex(
      ({ folder, machine }) => folder === kept.folder && machine.id === kept.machine,
    );
  }
  const provider = el("select", { required: true }, el("option", { value: "" }, "Looking for installed CLIs…"));
  const prompt = el("textarea", { rows: 4, required: true, placeholder: "What should it do?" }, kept?.prompt);
  const promptField = field("Prompt", prompt);
  const place = () => places[Number(where.value)];
  let action = kept?.action ?? "console";
  /** @type {Provider[] | null} */
  let installed = null;

  const update = () => {
    promptField.hidden = prompt.disabled = action !== "console";
    if (!installed) return;
    const options = providerOptions(installed, place(), action, provider.value || (kept?.provider ?? ""));
    const none =
      options.every((option) => option.disabled) && el("option", { value: "" }, "No installed CLI can do this");
    fill(provider, none, ...options);
  };
  // The host asks each CLI for its version, so the form does not wait for this.
  /** @type {Promise<Provider[]>} */
  const asked = machines.some((machine) => machine.local) ? get("/providers") : Promise.resolve([]);
  asked.then((found) => {
    installed = found;
    update();
  }, complain);
  where.addEventListener("change", update);
  update();

  /** @type {(value: string, name: string, text: string) => HTMLElement} */
  const choice = (value, name, text) => {
    const onchange = () => {
      action = value;
      update();
    };
    const radio = el("input", { type: "radio", name: "mode", checked: value === action, onchange });
    return el("label", "choice", radio, el("strong", {}, name), el("span", {}, text));
  };
  const modes = el(
    "div",
    { class: "choices", role: "radiogroup", "aria-label": "Kind of session" },
    choice("console", "Console turn", "Runs one prompt, then stops."),
    choice("detached_launch", "Helm session", "Stays open, here and in a terminal."),
  );

  const order = () => ({ provider: provider.value, folder: place()?.folder, machine: place()?.machine.id });
  const keepDraft = () => draft.keep({ ...order(), action, prompt: prompt.value });
  const start = async () => {
    keepDraft();
    const [path, request] =
      action === "console" ? ["/run", { ...order(), prompt: prompt.value }] : ["/launch", order()];
    const text = action === "console" ? prompt.value : JSON.stringify(request);
    try {
      /** @type {Session} */
      const session = await draft.send(text, (request_id) => post(path, { ...request, request_id }));
      draft.discard();
      go(sessionPath(session.id));
    } catch (error) {
      // No session came of it, and its id would only bring the same failure again.
      if (error instanceof ApiError && error.code === "failed") draft.release(text);
      throw error;
    }
  };
  const form = dialogForm([modes, field("Project", where), field("Provider", provider), promptField], "Start", start);
  prompt.addEventListener("input", () => (prompt.value ? keepDraft() : draft.discard()));
  form.addEventListener("change", () => prompt.value && keepDraft());
  return form;
}

/**
 * An option's value is the index of its place.
 * @param {Place[]} places
 * @param {Machine[]} machines
 */
function placeChoice(places, machines) {
  const here = places.find(({ name }) => name === new URLSearchParams(location.search).get("project"));
  const options = places.map((place, value) => {
    const words = [place.name, machines.length > 1 && nameOf(place.machine, machines), place.folder];
    return el("option", { value, selected: place === here }, words.filter(Boolean).join(" · "));
  });
  return el("select", { required: true }, ...options);
}

/**
 * The host knows the CLIs of its own machine alone. Elsewhere, those that have left a session are offered.
 * @param {Provider[]} installed
 * @param {Place | undefined} place
 * @param {string} action
 * @param {string} chosen
 */
function providerOptions(installed, place, action, chosen) {
  return [...(place?.providers ?? installed.map(({ provider }) => provider))].map((name) => {
    const known = installed.find(({ provider }) => provider === name);
    const level = known ? (known.capabilities[action] ?? "unsupported") : "evidence unknown";
    const isPresent = Boolean(place?.providers ?? known?.cli);
    const disabled = !isPresent || level === "unsupported";
    const attributes = { value: name, disabled, selected: !disabled && name === chosen };
    return el("option", attributes, `${name} · ${isPresent ? level : "not installed"}`);
  });
}
