// The messages that wait for a session to be idle.

import { post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { complain } from "../ui/toast.js";

/** @import { HeldMessage, Status } from "../lib/types.js" */

/**
 * @typedef {object} Handlers
 * @property {() => unknown} changed
 * @property {((text: string) => void) | null} edit Takes a message that has left the queue, if there is a box for it.
 */

const STATES = {
  waiting: "Queued",
  unsent: "Not sent, because the run ended first",
  unconfirmed: "Sent, but the provider has not confirmed it",
};

/** @param {HeldMessage} message */
export const isToBeSent = (message) => message.state === "waiting";

/**
 * @param {Status} status
 * @param {Handlers} handlers
 * @returns {import("../lib/dom.js").Item[]}
 */
export function queueItems({ session, held = [] }, handlers) {
  return held.map((message) => ({
    key: message.request_id,
    version: [message, handlers.edit !== null],
    build: () => queuedMessage(session.id, message, handlers),
  }));
}

/**
 * @param {string} id
 * @param {HeldMessage} message
 * @param {Handlers} handlers
 */
function queuedMessage(id, { request_id, text, state, obstacle }, { changed, edit }) {
  /** @type {(mark: import("../ui/icons.js").IconName, name: string, then?: (text: string) => void) => HTMLElement} */
  const remover = (mark, name, then) => {
    const onclick = async () => {
      try {
        // A status may give only the start of a long message, and this gives all of it.
        /** @type {HeldMessage[]} */
        const [removed] = await post(`${sessionPath(id)}/unqueue`, { request_id });
        if (removed) then?.(removed.text);
      } catch (error) {
        complain(error);
      }
      changed();
    };
    return el("button", { class: "ghost", type: "button", title: name, "aria-label": name, onclick }, icon(mark));
  };
  const standing = obstacle ? sentence(`held up: ${obstacle}`) : STATES[state];
  return el(
    "li",
    `queued ${state}`,
    icon(state === "waiting" && !obstacle ? "clock" : "alert"),
    el("div", {}, el("p", "queued-text", text), el("p", "hint", standing)),
    edit && state !== "unconfirmed" && remover("pencil", "Edit this message", edit),
    remover("close", state === "waiting" ? "Cancel this message" : "Remove this message"),
  );
}
