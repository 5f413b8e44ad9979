// Starts a Helm session or a Console turn, in any folder of any machine that takes commands.

import { ApiError, get, post, sessionPath } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { sentence } from "../lib/format.js";
import { go } from "../lib/router.js";
import { dialogForm, field, openSheet } from "./dialog.js";
import { folderChoice } from "./folders.js";
import { fetchMachines, machineChoice, takesCommands, whyNoCommands } from "./machines.js";
import { providerChoice } from "./provider-choice.js";
import { emptyState, load } from "./states.js";
import { complain } from "./toast.js";

/** @import { LaunchChoices, Machine, Session } from "../lib/types.js" */
/** @import { Kind } from "./provider-choice.js" */
/** @typedef {{provider?: string, folder?: string, machine?: string}} Order */
/** @typedef {Order & {action: Kind, prompt: string}} Fields */

/** @type {[Kind, name: string, meaning: string][]} */
const KINDS = [
  ["detached_launch", "Helm session", "Stays open, and can ask you for permission."],
  ["console", "Console turn", "Runs one prompt. What needs permission is denied."],
];

export async function openLauncher() {
  const body = el("div");
  openSheet("New session", body);
  await load(body, async () => {
    const machines = await fetchMachines();
    if (machines.length) return [launchForm(machines)];
    return [emptyState("machine", "No machine is connected", "Run longhouse connect --control on one.")];
  });
  body.querySelector("textarea")?.focus();
}

/** @param {Machine[]} machines */
function launchForm(machines) {
  /** @type {Draft<Fields>} */
  const draft = new Draft("launch");
  const query = new URLSearchParams(location.search);
  let action = draft.fields?.action ?? "detached_launch";
  const where = machineChoice(machines, [draft.fields?.machine, query.get("machine")]);
  const prompt = el("textarea", { rows: 4 }, draft.fields?.prompt);
  const offer = el("div", "fields offer");
  /** @type {Awaited<ReturnType<typeof fetchOffer>> | null} */
  let chosen = null;

  /** @returns {Order} Until the machine has answered, it is the draft's. */
  const order = () => {
    const machine = where.machine()?.id;
    if (chosen) return { machine, provider: chosen.provider.name(), folder: chosen.folder.path() };
    const { provider, folder } = draft.fields?.machine === machine ? (draft.fields ?? {}) : {};
    return { machine, provider, folder };
  };
  const keepDraft = () => draft.keep({ ...order(), action, prompt: prompt.value });
  const showKind = () => {
    prompt.required = action === "console";
    prompt.placeholder = prompt.required ? "What should it do?" : "What should it do? You can also say that later.";
    chosen?.provider.offerFor(action);
  };
  const showOffer = async () => {
    const machine = where.machine();
    chosen = null;
    if (!machine || !takesCommands(machine)) return fill(offer, el("p", "problem", machine && whyNoCommands(machine)));
    fill(offer, el("p", "hint", `Asking ${machine.name} for its folders and CLIs…`));
    const answer = await fetchOffer(machine, order(), query).catch((error) => el("p", "problem", sentence(error)));
    if (machine !== where.machine()) return;
    if (answer instanceof Element) return fill(offer, answer);
    chosen = answer;
    fill(offer, chosen.folder.element, chosen.provider.element);
    showKind();
  };

  const start = async () => {
    if (!chosen) throw new Error("the machine has not said what it can start");
    keepDraft();
    const session = await (action === "console" ? runTurn : launch)(draft, order(), prompt.value);
    draft.discard();
    go(sessionPath(session.id));
  };
  const kinds = kindChoice(action, (kind) => {
    action = kind;
    showKind();
  });
  const form = dialogForm([field("Prompt", prompt), where.element, offer, kinds], "Start", start);
  where.element.addEventListener("change", showOffer);
  prompt.addEventListener("input", () => prompt.value || draft.discard());
  form.addEventListener("input", (event) => {
    if (prompt.value || event.target !== prompt) keepDraft();
  });
  form.addEventListener("change", () => draft.fields && keepDraft());
  prompt.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  showKind();
  showOffer();
  return form;
}

/**
 * @param {Kind} first
 * @param {(kind: Kind) => void} choose
 */
function kindChoice(first, choose) {
  const choices = KINDS.map(([kind, name, meaning]) => {
    const radio = el("input", { type: "radio", name: "mode", checked: kind === first, onchange: () => choose(kind) });
    return el("label", "choice", radio, el("strong", {}, name), el("span", {}, meaning));
  });
  return el("div", { class: "choices", role: "radiogroup", "aria-label": "Kind of session" }, ...choices);
}

/**
 * A machine's folders and providers. Those of the draft are chosen, or else those of the page's filters.
 * @param {Machine} machine
 * @param {Order} kept
 * @param {URLSearchParams} query
 */
async function fetchOffer(machine, kept, query) {
  /** @type {[LaunchChoices, Session[]]} */
  const [choices, latest] = await Promise.all([
    get("/launch", { machine: machine.id }),
    get("/sessions", { machine: machine.id, per_provider: 1, limit: 0 }),
  ]);
  const used = latest.map((session) => session.provider);
  return {
    folder: folderChoice(choices, { path: kept.folder || undefined, project: query.get("project") }),
    provider: providerChoice(choices.providers, kept.provider || query.get("provider"), used),
  };
}

/**
 * Makes a request that starts a session, under the id of any earlier try.
 * @param {Draft<Fields>} draft
 * @param {string} text What tells this try from another.
 * @param {(requestId: string) => Promise<Session>} request
 */
async function startOnce(draft, text, request) {
  try {
    return await draft.send(text, request);
  } catch (error) {
    // No session came of it, and its id would only bring the same failure again.
    if (error instanceof ApiError && error.code === "failed") draft.release(text);
    throw error;
  }
}

/**
 * @param {Draft<Fields>} draft
 * @param {Order} order
 * @param {string} prompt
 */
function runTurn(draft, order, prompt) {
  return startOnce(draft, prompt, (request_id) => post("/run", { ...order, prompt, request_id }));
}

/**
 * The prompt is queued, so that it outlasts a dialog at the session's start.
 * @param {Draft<Fields>} draft
 * @param {Order} order
 * @param {string} text
 */
function launch(draft, order, text) {
  return startOnce(draft, JSON.stringify(order), async (request_id) => {
    /** @type {Session} */
    const session = await post("/launch", { ...order, request_id });
    if (!text.trim()) return session;
    const message = { text, queue: true, request_id: `${request_id}-prompt` };
    await post(`${sessionPath(session.id)}/send`, message).catch((error) => {
      if (!(error instanceof ApiError && error.status >= 400 && error.status < 500)) throw error;
      // The session runs, so the prompt goes to its message box.
      new Draft(session.id).keep(text);
      complain(`the session has started, and did not take the prompt: ${error.message}`);
    });
    return session;
  });
}
