// Marks what was searched for, and brings it into view.

import { topOfView } from "./place.js";

const MAX_MARKS = 2000;

/**
 * @param {Element} target
 * @param {string[]} words What matched, which is marked inside it.
 * @param {number} [nth] The match to go to, from 0.
 */
export function reveal(target, words, nth = 0) {
  const ranges = rangesOf(target, words);
  const current = ranges[nth] ?? ranges.at(-1);
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, MAX_MARKS)));
  CSS.highlights?.set("current", new Highlight(...(current ? [current] : [])));
  if (!current) return scrollBy(0, target.getBoundingClientRect().top - topOfView() - 24);

  // Code, output and tables scroll on their own, in both directions.
  for (let box = current.startContainer.parentElement; box && target.contains(box); box = box.parentElement) {
    const [match, frame] = [current.getBoundingClientRect(), box.getBoundingClientRect()];
    box.scrollTop += match.top - frame.top - box.clientHeight / 2;
    if (match.left < frame.left || match.right > frame.right)
      box.scrollLeft += match.left - frame.left - Math.max(0, box.clientWidth - match.width) / 2;
  }
  scrollBy(0, current.getBoundingClientRect().top - innerHeight * 0.4);
}

export function clearMarks() {
  CSS.highlights?.clear();
}

/**
 * A match may cross elements, as it does in coloured code.
 * @param {Element} target
 * @param {string[]} words
 */
function rangesOf(target, words) {
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return [];
  const texts = document.createTreeWalker(target, NodeFilter.SHOW_TEXT);
  let [nodeStart, nodeEnd] = [0, 0];
  /** @type {(offset: number) => [Node, number]} Offsets must come in order. */
  const pointAt = (offset) => {
    while (offset >= nodeEnd && texts.nextNode()) {
      [nodeStart, nodeEnd] = [nodeEnd, nodeEnd + (texts.currentNode.textContent?.length ?? 0)];
    }
    return [texts.currentNode, offset - nodeStart];
  };
  return [...target.textContent.matchAll(new RegExp(escaped.join("|"), "giu"))].map((match) => {
    const range = new Range();
    range.setStart(...pointAt(match.index));
    const [node, last] = pointAt(match.index + match[0].length - 1);
    range.setEnd(node, last + 1);
    return range;
  });
}
