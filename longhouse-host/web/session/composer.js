// Send, queue, steer and stop. Each is its own request, and none ever stands in for another.

import { post, sessionPath } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { sentence } from "../lib/format.js";
import { can, isOffline, isRunning, verdictOn } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { complain, toast } from "../ui/toast.js";
import { isToBeSent, queueItems } from "./queue.js";
import { openResume } from "./resume.js";

/** @import { Receipt, Status } from "../lib/types.js" */

/** @type {Record<string, string>} */
const RECEIPTS = {
  delivered: "Delivered.",
  queued: "Queued. It is sent when the session is idle.",
  unconfirmed: "It was handed over, but the provider has not confirmed it.",
};

/** The refusals of a send that a session gets over, and that a queued message therefore waits out. */
const PASSING = ["busy", "blocked", "starting", "phase_unknown"];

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
  const [stop, steer, resume, send] = [
    button("stop", "stop", "Stop"),
    button("steer", "steer", "Steer"),
    button("resume", "helm", "Resume"),
    button("primary", "send", "Send"),
  ];
  const why = el("p", { class: "hint why", id: "why" });
  const form = el("div", "composer", text, el("div", "composer-row", why, stop, steer, resume, send));
  const queue = el("ul", { class: "queue", "aria-label": "Queued messages" });
  const closed = el("div");
  const element = el("div", {}, queue, form, closed);
  const sending = () => wayToSend(status);

  /** @param {string} action */
  async function perform(action) {
    if (!isOffered(status, action)) return complain(verdictOn(status, action).reason);
    const words = action === "interrupt" ? null : text.value;
    if (words?.trim() === "") return text.focus();
    if (form.ariaBusy && words) return;
    form.ariaBusy = "true";
    try {
      const state = await (words
        ? draft.send(words, (requestId) => request(id, action, words, requestId))
        : request(id, action, null, null));
      if (action === "interrupt" && state === "delivered") toast("Stopped.");
      else if (state) toast(RECEIPTS[state] ?? state, state === "unconfirmed" ? "bad" : "");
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
  resume.addEventListener("click", () => status && openResume(status));
  send.addEventListener("click", () => perform(sending()));
  text.addEventListener("input", keepDraft);
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    perform(event.altKey ? "steer" : sending());
  });

  /** @param {string} words */
  function edit(words) {
    text.value = [text.value, words].filter(Boolean).join("\n\n");
    keepDraft();
    text.focus();
  }

  /** @param {Status} latest */
  function update(latest) {
    status = latest;
    const { session } = status;
    // A further Console turn needs the provider's own copy, which only a resume puts back.
    const isOpen = isRunning(status) ? session.mode !== "shadow" : can(status, sending()) && session.source !== "gone";
    const reason = whyClosed(status);
    form.hidden = !isOpen;
    reconcile(queue, queueItems(status, { changed: acted, edit: isOpen ? edit : null }));
    reconcile(
      closed,
      isOpen ? [] : [{ key: "closed", version: [reason, status.run], build: () => closedBar(latest, reason) }],
    );
    text.placeholder = sending() === "console" ? "Prompt for the next turn" : `Message ${session.provider}`;
    const name = sending() === "queue" ? "Queue" : "Send";
    if (send.textContent !== name) fill(send, icon(name === "Queue" ? "clock" : "send"), name);
    for (const [action, control] of Object.entries({ interrupt: stop, steer, [sending()]: send })) {
      control.ariaDisabled = String(!isOffered(status, action));
      control.title = isOffered(status, action) ? "" : (verdictOn(status, action).reason ?? "");
    }
    steer.hidden = session.mode === "console";
    resume.hidden = isRunning(status) || !can(status, "resume");
    stop.hidden = !resume.hidden;
    fill(why, explanation(status, sending()));
  }
  return { element, update };
}

/**
 * A Console session takes its next prompt as a new turn. A message to a busy session is queued, and so is one that
 * would overtake a queued one.
 * @param {Status | null} status
 * @returns {"console" | "queue" | "send"}
 */
function wayToSend(status) {
  if (status?.session.mode === "console") return "console";
  if (!status || !can(status, "send")) return PASSING.includes(verdictOn(status, "send").code ?? "") ? "queue" : "send";
  return status.phase !== "idle" || status.held?.some(isToBeSent) ? "queue" : "send";
}

/**
 * @param {Status | null} status
 * @param {string} action
 */
const isOffered = (status, action) => action === "queue" || can(status, action);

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
  const receipt = await (action === "queue"
    ? post(`${sessionPath(id)}/send`, { text, request_id, queue: true })
    : post(`${sessionPath(id)}/${action}`, text ? { text, request_id } : {}));
  return receipt.state;
}

/**
 * The reason that matters most now. A tap on any other unavailable button gives its own.
 * @param {Status} status
 * @param {string} sending
 */
function explanation(status, sending) {
  if (sending === "queue") {
    if (status.held?.some(isToBeSent) && can(status, "interrupt")) return "After a Stop, the queue goes on.";
    return can(status, "steer") ? "Steer joins this turn. Queue waits for the next." : "Queue waits until it is idle.";
  }
  if (!can(status, sending)) return sentence(`cannot send: ${verdictOn(status, sending).reason}`);
  return sending === "console" && can(status, "resume") ? "To be asked for permission, resume it as Helm." : null;
}

/** @param {Status} status */
function whyClosed(status) {
  const { session } = status;
  if (isOffline(session)) return `Whether it still runs is unknown, because ${session.machine} is offline.`;
  if (session.relation === "subagent") return "A subagent takes no messages. The session that started it may.";
  if (session.source === "gone") return "Its provider has deleted this session. Resume puts it back, and goes on.";
  if (session.mode === "shadow" && !isRunning(status)) {
    return `It was started with ${session.provider}'s own command. Resume it to go on.`;
  }
  return sentence(verdictOn(status, wayToSend(status)).reason);
}

/**
 * @param {Status} status
 * @param {string} reason
 */
function closedBar(status, reason) {
  const resume = { class: "button primary", type: "button", onclick: () => openResume(status) };
  const mayResume = (!isRunning(status) || status.inferred) && status.session.relation !== "subagent";
  return el(
    "div",
    "closed",
    icon("eye"),
    el("p", "hint", reason),
    mayResume && el("button", resume, icon("helm"), "Resume"),
  );
}
