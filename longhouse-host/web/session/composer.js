// Send, steer and stop. Each is its own request, and none ever stands in for another.

import { post, sessionPath } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { sentence } from "../lib/format.js";
import { can, isRunning, verdictOn } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { complain, toast } from "../ui/toast.js";
import { openResume } from "./resume.js";

/** @import { Receipt, Status } from "../lib/types.js" */

/** @type {Record<string, string>} */
const RECEIPTS = {
  delivered: "Delivered.",
  queued: "Queued until this turn ends.",
  unconfirmed: "It was handed over, but the provider has not confirmed it.",
};

/**
 * @param {string} id
 * @param {() => unknown} acted Called after each request.
 */
export function composer(id, acted) {
  /** @type {Status | null} */
  let status = null;
  /** @type {Draft<string>} */
  const draft = new Draft(id);
  const text = el("textarea", { rows: 1, "aria-label": "Message" }, draft.fields);
  /** @type {(action: string, mark: import("../ui/icons.js").IconName, name: string) => HTMLButtonElement} */
  const button = (action, mark, name) => el("button", { class: `button ${action}`, type: "button" }, icon(mark), name);
  const [stop, steer, send] = [
    button("stop", "stop", "Stop"),
    button("steer", "steer", "Steer"),
    button("primary", "send", "Send"),
  ];
  const why = el("p", { class: "hint why", id: "why" });
  const form = el("div", "composer", text, el("div", "composer-row", why, stop, steer, send));
  const closed = el("div");
  const element = el("div", {}, form, closed);

  /** A Console session takes its next prompt as a new turn. */
  const sending = () => (status?.session.mode === "console" ? "console" : "send");

  /** @param {string} action */
  async function perform(action) {
    const verdict = verdictOn(status, action);
    if (verdict.state !== "available") return complain(verdict.reason);
    const words = action === "interrupt" ? null : text.value;
    if (words?.trim() === "") return text.focus();
    if (form.ariaBusy && words) return;
    form.ariaBusy = "true";
    try {
      const state = await (words
        ? draft.send(words, (requestId) => request(id, action, words, requestId))
        : request(id, action, null, null));
      if (state) toast(RECEIPTS[state] ?? state, state === "unconfirmed" ? "bad" : "");
      // An unconfirmed message stays, with its id, so that sending it again cannot run it twice.
      if (words && state !== "unconfirmed") {
        draft.discard();
        if (text.value === words) text.value = "";
        keepDraft();
      }
    } catch (error) {
      complain(error);
    }
    form.ariaBusy = null;
    acted();
  }

  const keepDraft = () => (text.value ? draft.keep(text.value) : draft.discard());
  stop.addEventListener("click", () => perform("interrupt"));
  steer.addEventListener("click", () => perform("steer"));
  send.addEventListener("click", () => perform(sending()));
  text.addEventListener("input", keepDraft);
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    perform(event.altKey ? "steer" : sending());
  });

  /** @param {Status} latest */
  function update(latest) {
    status = latest;
    const isOpen = can(status, sending()) || (status.session.mode !== "shadow" && isRunning(status));
    const reason = verdictOn(status, sending()).reason;
    form.hidden = !isOpen;
    reconcile(
      closed,
      isOpen ? [] : [{ key: "closed", version: [reason, status.run], build: () => closedBar(latest, reason) }],
    );
    text.placeholder = sending() === "console" ? "Prompt for the next turn" : `Message ${status.session.provider}`;
    for (const [action, control] of Object.entries({ interrupt: stop, steer, [sending()]: send })) {
      control.ariaDisabled = String(!can(status, action));
      control.title = verdictOn(status, action).reason ?? "";
    }
    fill(why, explanation(status, sending()));
  }
  return { element, update };
}

/**
 * @param {string} id
 * @param {string} action
 * @param {string | null} text
 * @param {string | null} request_id
 * @returns {Promise<string | undefined>} The state of the receipt, where there is one.
 */
async function request(id, action, text, request_id) {
  if (action === "console") return void (await post("/run", { session: id, prompt: text, request_id }));
  /** @type {Receipt} */
  const receipt = await post(`${sessionPath(id)}/${action}`, text ? { text, request_id } : {});
  return receipt.state;
}

/**
 * The reason that matters most now. A tap on any other unavailable button gives its own.
 * @param {Status} status
 * @param {string} sending
 */
function explanation(status, sending) {
  const because = (/** @type {string} */ name, /** @type {string} */ action) =>
    sentence(`cannot ${name}: ${verdictOn(status, action).reason}`);
  if (!can(status, sending)) return because("send", sending);
  if (can(status, "steer")) return "Steer joins this turn. Send waits for the next.";
  return can(status, "interrupt") ? because("steer", "steer") : null;
}

/**
 * @param {Status} status
 * @param {string} [reason]
 */
function closedBar(status, reason) {
  const { session } = status;
  const resume = { class: "button", type: "button", onclick: () => openResume(status) };
  const mayResume = !isRunning(status) && session.relation !== "subagent";
  return el(
    "div",
    "closed",
    icon("eye"),
    el("p", "hint", sentence(reason)),
    mayResume && el("button", resume, icon("terminal"), "Resume"),
  );
}
