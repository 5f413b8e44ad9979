// A permission, a plan or a question, answered in one tap.

import { post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { refreshWall } from "../lib/live.js";
import { verdictOn } from "../lib/status.js";
import { icon } from "./icons.js";
import { complain, toast } from "./toast.js";

/** @import { Receipt, Status, Wait } from "../lib/types.js" */
/** @typedef {(answer: {allow: boolean} | {answers: string[]}, done: string) => Promise<void>} Answer */

/**
 * @param {Status} status
 * @returns {import("../lib/dom.js").Item[]}
 */
export function waitItems(status) {
  const verdict = verdictOn(status, "answer");
  return status.waits.map((wait) => {
    const refusal = wait.answerable ? null : "this can be answered only at its terminal";
    const reason = verdict.state === "available" ? refusal : (verdict.reason ?? verdict.state);
    return { key: wait.id, version: reason, build: () => waitCard(status.session.id, wait, reason) };
  });
}

/**
 * @param {string} session
 * @param {Wait} wait
 * @param {string | null} refusal Why it cannot be answered here.
 */
function waitCard(session, wait, refusal) {
  const card = el("fieldset", { class: "wait", "aria-label": heading(wait) });
  /** @type {Answer} */
  const answer = async (body, done) => {
    card.disabled = true;
    try {
      /** @type {Receipt} */
      const { state } = await post(`${sessionPath(session)}/answer`, { wait: wait.id, ...body });
      if (state === "unconfirmed") complain("the answer was handed over, but the provider has not confirmed it");
      else toast(done);
    } catch (error) {
      card.disabled = false;
      complain(error);
    }
    refreshWall();
  };
  const isQuestion = wait.kind === "question";
  card.append(el("p", "wait-head", icon(isQuestion ? "question" : "shield"), heading(wait)));
  if (!isQuestion || refusal) card.append(el("pre", { class: "exact", tabindex: 0 }, ...unmasked(wait.prompt)));
  if (refusal) card.append(el("p", "hint", sentence(refusal)));
  else card.append(isQuestion ? questionForm(wait, answer) : decision(wait, answer));
  return card;
}

/** @param {Wait} wait */
function heading({ kind, tool }) {
  if (kind === "permission") return tool ? `Allow ${tool}?` : "Allow this?";
  return kind === "question" ? "Question" : "Approve this plan?";
}

/**
 * Spells out the characters that could hide or reorder part of a command.
 * @param {string} text
 */
function unmasked(text) {
  const code = (/** @type {string} */ character) =>
    `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return text
    .split(/((?![\n\t])[\p{Cc}\p{Cf}])/u)
    .map((piece, index) => (index % 2 ? el("mark", {}, code(piece)) : piece));
}

/**
 * @param {Wait} wait
 * @param {Answer} answer
 */
function decision(wait, answer) {
  const [yes, done] = wait.kind === "permission" ? ["Allow", "Allowed."] : ["Approve", "Approved."];
  const deny = { class: "button", type: "button", onclick: () => answer({ allow: false }, "Denied.") };
  const allow = { class: "button primary", type: "button", onclick: () => answer({ allow: true }, done) };
  return el("div", "decision", el("button", deny, "Deny"), el("button", allow, icon("check"), yes));
}

/**
 * An option answers a lone question at once. Several questions are answered together.
 * @param {Wait} wait
 * @param {Answer} answer
 */
function questionForm(wait, answer) {
  const questions = wait.questions.length ? wait.questions : [{ text: wait.prompt, options: wait.options }];
  const form = el("form", "questions");
  const inputs = questions.map(({ text, options }) => {
    const placeholder = options.length ? "Or type an answer" : "Type an answer";
    const input = el("input", { type: "text", required: true, placeholder, "aria-label": text });
    const buttons = options.map((option) => {
      const pick = () => {
        input.value = option;
        if (questions.length === 1) form.requestSubmit();
      };
      return el("button", { class: "button", type: "button", onclick: pick }, option);
    });
    form.append(el("p", "question", text), el("div", "options", ...buttons), input);
    return input;
  });
  form.append(el("button", "button primary", "Answer"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    answer({ answers: inputs.map((input) => input.value) }, "Answered.");
  });
  return form;
}
