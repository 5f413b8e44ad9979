// Text that is to be approved, with nothing hidden.

import { el } from "../lib/dom.js";

const UNSEEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;

/** @type {Record<string, string>} */
const LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk", " ": "kept", "\\": "kept", "": "kept" };

/**
 * Spells out the characters that could hide or reorder part of a text.
 * @param {string} text
 */
export function spelledOut(text) {
  const code = (/** @type {string} */ character) =>
    `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const fragment = new DocumentFragment();
  for (const [index, piece] of text.split(UNSEEN).entries()) {
    fragment.append(index % 2 ? el("mark", {}, code(piece)) : piece);
  }
  return fragment;
}

/** @param {string} text Diffs, each under a line that names its file. */
export function exactDiff(text) {
  const code = el("code");
  for (const line of text.split("\n")) {
    code.append(el("span", LINE_CLASSES[line.charAt(0)] ?? "file", spelledOut(`${line}\n`)));
  }
  return el("pre", "exact diff", code);
}
