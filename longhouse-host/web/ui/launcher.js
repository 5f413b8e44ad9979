// Starts a Console turn or a detached Helm session in a known project.

import { get, post, RequestIds, sessionPath } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { go } from "../lib/router.js";
import { dialogForm, field, openSheet } from "./dialog.js";
import { emptyState, load } from "./states.js";

/** @import { Project, Provider, Session } from "../lib/types.js" */

export async function openLauncher() {
  const body = el("div");
  openSheet("New session", body);
  await load(body, async () => {
    /** @type {[Project[], Provider[]]} */
    const [projects, providers] = await Promise.all([get("/projects"), get("/providers")]);
    const known = projects.filter((project) => project.folder);
    const advice = "Run an agent in a folder once, and that folder is offered here.";
    return [known.length ? launchForm(known, providers) : emptyState("folder", "No project is known yet", advice)];
  });
  body.querySelector("textarea")?.focus();
}

/**
 * @param {Project[]} projects
 * @param {Provider[]} providers
 */
function launchForm(projects, providers) {
  const here = new URLSearchParams(location.search).get("project");
  const folders = projects.map(({ name, folder }) =>
    el("option", { value: folder, selected: name === here }, `${name} · ${folder}`),
  );
  const folder = el("select", { required: true }, ...folders);
  const provider = el("select", { required: true });
  const prompt = el("textarea", { rows: 4, required: true, placeholder: "What should it do?" });
  const promptField = field("Prompt", prompt);
  let action = "console";

  /** @param {string} chosen */
  const choose = (chosen) => {
    action = chosen;
    promptField.hidden = prompt.disabled = action !== "console";
    const before = provider.value;
    fill(provider, ...providers.map((one) => providerOption(one, action, before)));
  };
  /** @type {(value: string, name: string, text: string) => HTMLElement} */
  const choice = (value, name, text) => {
    const radio = el("input", {
      type: "radio",
      name: "mode",
      checked: value === action,
      onchange: () => choose(value),
    });
    return el("label", "choice", radio, el("strong", {}, name), el("span", {}, text));
  };
  const modes = el(
    "div",
    { class: "choices", role: "radiogroup", "aria-label": "Kind of session" },
    choice("console", "Console turn", "Runs one prompt, then stops."),
    choice("detached_launch", "Helm session", "Stays open, here and in a terminal."),
  );
  choose(action);

  const ids = new RequestIds();
  return dialogForm([modes, field("Project", folder), field("Provider", provider), promptField], "Start", async () => {
    const place = { provider: provider.value, folder: folder.value };
    const [path, request] = action === "console" ? ["/run", { ...place, prompt: prompt.value }] : ["/launch", place];
    try {
      /** @type {Session} */
      const session = await post(path, { ...request, request_id: ids.of(request) });
      go(sessionPath(session.id));
    } catch (error) {
      ids.settle(error);
      throw error;
    }
  });
}

/**
 * @param {Provider} provider
 * @param {string} action
 * @param {string} chosen
 */
function providerOption({ provider, cli, capabilities }, action, chosen) {
  const level = capabilities[action] ?? "unsupported";
  const disabled = !cli || level === "unsupported";
  const attributes = { value: provider, disabled, selected: !disabled && provider === chosen };
  return el("option", attributes, `${provider} · ${cli ? level : "not installed"}`);
}
