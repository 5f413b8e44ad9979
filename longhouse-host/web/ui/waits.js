// A permission, a plan or a question, answered in one tap.

import { post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence, titleOf } from "../lib/format.js";
import { refreshWall } from "../lib/live.js";
import { verdictOn } from "../lib/status.js";
import { exactDiff, spelledOut } from "./exact.js";
import { icon } from "./icons.js";
import { questionForm } from "./questions.js";
import { screenItems } from "./screen.js";
import { requireSteady } from "./steady.js";
import { complain, toast } from "./toast.js";

/** @import { Receipt, Session, Status, Wait } from "../lib/types.js" */
/** @typedef {(answer: {allow: boolean} | {answers: string[]}, done: string) => Promise<void>} Answer */

/**
 * @param {Status} status
 * @returns {import("../lib/dom.js").Item[]}
 */
export function waitItems(status) {
  const verdict = verdictOn(status, "answer");
  const cards = status.waits.map((wait) => {
    const refusal = wait.answerable ? null : "this can be answered only at its terminal";
    const reason = verdict.state === "available" ? refusal : (verdict.reason ?? verdict.state);
    return { key: wait.id, version: reason, build: () => waitCard(status.session, wait, reason) };
  });
  return [...cards, ...screenItems(status)];
}

/**
 * @param {Session} session
 * @param {Wait} wait
 * @param {string | null} refusal Why it cannot be answered here.
 */
function waitCard(session, wait, refusal) {
  const card = el("fieldset", { class: "wait", "aria-label": heading(wait) });
  /** @type {Answer} */
  const answer = async (body, done) => {
    card.disabled = true;
    const confirmation = `${done} (${shortened(titleOf(session), 40)})`;
    try {
      /** @type {Receipt} */
      const { state } = await post(`${sessionPath(session.id)}/answer`, { wait: wait.id, ...body });
      if (state === "unconfirmed") complain(`${confirmation}, but the provider has not confirmed it`);
      else toast(confirmation);
    } catch (error) {
      card.disabled = false;
      complain(error);
    }
    refreshWall();
  };
  const isQuestion = wait.kind === "question";
  card.append(el("p", "wait-head", icon(isQuestion ? "question" : "shield"), heading(wait)));
  if (!isQuestion || refusal) card.append(...request(wait, session));
  if (refusal) {
    card.append(el("p", "hint", sentence(refusal)));
    return card;
  }

  const allow = (/** @type {string} */ done) => {
    if (hasShownStart()) return answer({ allow: true }, done);
    card.scrollIntoView({ block: "start" });
    toast("This request begins further up. Read it, and then answer.");
  };
  const questions = wait.questions.length ? wait.questions : [{ text: wait.prompt, options: wait.options }];
  const reply = (/** @type {string[]} */ answers) =>
    answer({ answers }, `Answered: ${shortened(answers.join("; ").replaceAll("\n", ", "), 120)}`);
  card.append(isQuestion ? questionForm(questions, reply) : decision(wait, allow, answer));
  const hasShownStart = requireSteady(card);
  return card;
}

/** @param {Wait} wait */
function heading({ kind, tool }) {
  if (kind === "permission") return tool ? `Allow ${tool}?` : "Allow this?";
  return kind === "question" ? "Question" : "Approve this plan?";
}

/**
 * All that would be granted. None of it scrolls by itself, so the buttons come only after its end.
 * @param {Wait} wait
 * @param {Session} session
 */
function request({ prompt, edits, grants = [], folder, reason }, session) {
  const exact = edits?.length ? exactDiff(prompt) : el("pre", "exact", spelledOut(prompt));
  const terms = el("dl", "terms");
  /** @type {(name: string, values: string[], className?: string) => void} */
  const term = (name, values, className = "") =>
    terms.append(el("dt", className, name), ...values.map((value) => el("dd", className, spelledOut(value))));
  if (folder && folder !== session.cwd) term("In", [folder]);
  if (grants.length) term("Also grants", grants, "grant");
  if (reason) term("Agent says", [reason]);
  return terms.hasChildNodes() ? [exact, terms] : [exact];
}

/**
 * @param {Wait} wait
 * @param {(done: string) => unknown} allow
 * @param {Answer} answer
 */
function decision(wait, allow, answer) {
  const [yes, done] = wait.kind === "permission" ? ["Allow", "Allowed"] : ["Approve", "Approved"];
  const subject = wait.edits?.map((edit) => edit.path).join(", ") ?? wait.prompt;
  const named = `${wait.kind === "permission" ? (wait.tool ?? "this") : "the plan"}: ${shortened(subject, 120)}`;
  const refuse = { class: "button", type: "button", onclick: () => answer({ allow: false }, `Denied ${named}`) };
  const grant = { class: "button primary", type: "button", onclick: () => allow(`${done} ${named}`) };
  return el("div", "decision", el("button", refuse, "Deny"), el("button", grant, icon("check"), yes));
}

/**
 * One line, with an ellipsis where it is cut.
 * @param {string} text
 * @param {number} length
 */
function shortened(text, length) {
  const characters = [...spelledOut(text.trim().replaceAll(/\s+/g, " ")).textContent];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}
