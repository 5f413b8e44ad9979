// Marks the words that differ between the old and the new line of a diff.

import { el, fill } from "../lib/dom.js";

/** The work grows with the product of the two lines' lengths. */
const MAX_WORDS = 200;

/** @param {Element} parent It holds diffs as the host renders them: an element for each line. */
export function markChanges(parent) {
  for (const first of parent.querySelectorAll(".diff :is(.kept, .hunk) + .removed")) {
    const removed = runFrom(first, ".removed");
    const added = runFrom(removed.at(-1)?.nextElementSibling, ".added");
    // Otherwise nothing says which line became which.
    if (removed.length !== added.length) continue;
    for (const [index, line] of removed.entries()) markPair(line, added[index] ?? line);
  }
}

/**
 * @param {Element | null | undefined} first
 * @param {string} selector
 */
function runFrom(first, selector) {
  const run = [];
  for (let line = first; line?.matches(selector); line = line.nextElementSibling) run.push(line);
  return run;
}

/**
 * @param {Element} removed
 * @param {Element} added
 */
function markPair(removed, added) {
  const [before, after] = [wordsOf(removed), wordsOf(added)];
  if (Math.max(before.length, after.length) > MAX_WORDS) return;
  const [keptBefore, keptAfter] = common(before, after);
  // Any two lines of prose share their spaces.
  const solid = (/** @type {string[]} */ words) => words.filter((word) => word.trim()).length;
  const shared = solid(before.filter((_, at) => keptBefore.has(at)));
  if (shared < Math.min(solid(before), solid(after)) / 2) return;
  mark(removed, before, keptBefore);
  mark(added, after, keptAfter);
}

/** @param {Element} line */
const wordsOf = (line) => line.textContent.slice(1).match(/[\p{L}\p{M}\p{N}_]+| +|./gsu) ?? [];

/**
 * The positions, on each side, of a longest common subsequence.
 * @param {string[]} one
 * @param {string[]} other
 * @returns {[Set<number>, Set<number>]}
 */
function common(one, other) {
  const width = other.length + 1;
  const lengths = new Uint16Array((one.length + 1) * width);
  const from = (/** @type {number} */ i, /** @type {number} */ j) => lengths[i * width + j] ?? 0;
  for (let i = one.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      lengths[i * width + j] = one[i] === other[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  const [left, right] = [new Set(), new Set()];
  for (let i = 0, j = 0; i < one.length && j < other.length; ) {
    if (one[i] === other[j]) {
      left.add(i++);
      right.add(j++);
    } else if (from(i + 1, j) >= from(i, j + 1)) i++;
    else j++;
  }
  return [left, right];
}

/**
 * @param {Element} line
 * @param {string[]} words
 * @param {Set<number>} kept
 */
function mark(line, words, kept) {
  const isChanged = (/** @type {number} */ at) => at >= 0 && at < words.length && !kept.has(at);
  /** @type {(word: string, at: number) => boolean} A space between two changed words joins them. */
  const isMarked = (word, at) => isChanged(at) || (!word.trim() && isChanged(at - 1) && isChanged(at + 1));
  fill(
    line,
    line.textContent.charAt(0),
    ...words.map((word, at) => (isMarked(word, at) ? el("mark", {}, word) : word)),
  );
}
