// Goes on with a session in another provider, and links the two.

import { get, post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { refreshWall } from "../lib/live.js";
import { go } from "../lib/router.js";
import { dialogForm, openSheet } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { providerChoice } from "../ui/provider-choice.js";
import { load } from "../ui/states.js";
import { toast } from "../ui/toast.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { LaunchChoices, Session, Status } from "../lib/types.js" */

/** The causes of a failed turn that another provider would not meet. */
const LIMITS = ["rate_limited", "billing"];
export const CARRY = "Go on in another provider";

/** @param {Session} session */
export function openCarry(session) {
  const body = el("div", "fields");
  openSheet(CARRY, body);
  load(body, async () => {
    /** @type {LaunchChoices} */
    const { providers } = await get("/launch", { machine: session.machine_id });
    const others = providers.filter(({ provider }) => provider !== session.provider);
    const choice = providerChoice(others, null, []);
    choice.offerFor("detached_launch");
    const what = el(
      "p",
      {},
      "A new session gets the conversation, masked and without reasoning. This one stays as it is.",
    );
    const draft = new Draft(`carry ${session.id}`);
    const carry = async () => {
      const provider = choice.name();
      /** @type {Session & {notes: string[]}} */
      const carried = await draft.send(provider, (request_id) =>
        post(`${sessionPath(session.id)}/resume-as`, { provider, request_id }),
      );
      draft.discard();
      toast(carried.notes.at(-1) ?? "");
      refreshWall();
      go(sessionPath(carried.id));
    };
    return [dialogForm([what, choice.element], "Go on", carry)];
  });
}

/**
 * Under the last event: the session in which this one went on, or else the offer of one after a limit.
 * @param {Status} status
 * @returns {Item[]}
 */
export function carryItems({ session, last_turn, phase }) {
  const successor = session.continued_by?.at(-1);
  /** @type {(words: string, way: HTMLElement) => HTMLElement} */
  const bar = (words, way) => el("div", "closed", icon("branch"), el("p", "hint", words), way);
  const hasHitLimit = LIMITS.includes(last_turn?.cause ?? "") && !["thinking", "executing"].includes(phase);
  if (successor) {
    const link = () => el("a", { class: "button", href: sessionPath(successor) }, "Open it");
    return [{ key: "successor", version: successor, build: () => bar("It goes on in another provider.", link()) }];
  }
  if (!hasHitLimit) return [];
  const offer = () =>
    el("button", { class: "button primary", type: "button", onclick: () => openCarry(session) }, CARRY);
  return [{ key: "limit", build: () => bar(`${session.provider} has hit a limit.`, offer()) }];
}
