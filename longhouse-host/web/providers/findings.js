// What `longhouse doctor` has found.

import { el } from "../lib/dom.js";
import { label, sentence } from "../lib/format.js";
import { icon } from "../ui/icons.js";

/** @import { Finding } from "../lib/types.js" */

/** @type {Record<Finding["severity"], import("../ui/icons.js").IconName>} */
const MARKS = { ok: "check", note: "note", warning: "alert", failure: "alert" };

/** @param {Finding} finding */
export const isProblem = ({ severity }) => severity === "warning" || severity === "failure";

/**
 * @param {Finding} finding
 * @param {boolean} [namesTopic]
 */
export function findingView({ topic, severity, message, way_out }, namesTopic = false) {
  return el(
    "div",
    `finding ${severity}`,
    icon(MARKS[severity]),
    el("span", "unseen", `${label(severity)}: `),
    el(
      "div",
      {},
      el(
        "p",
        {},
        namesTopic && el("strong", {}, `${label(topic)}: `),
        ...withCode(namesTopic ? message : sentence(message)),
      ),
      way_out && el("p", "hint", ...withCode(sentence(way_out))),
    ),
  );
}

/**
 * The host puts commands between backticks.
 * @param {string} text
 */
const withCode = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? el("code", {}, piece) : piece));
