// Brings the event that a search found into view.

/**
 * @param {Element} target
 * @param {string[]} words What matched, which is marked inside it.
 */
export function reveal(target, words) {
  const ranges = [];
  const texts = document.createTreeWalker(target, NodeFilter.SHOW_TEXT);
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("|"), "gi");
  while (escaped.length && texts.nextNode()) {
    for (const match of texts.currentNode.textContent?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(texts.currentNode, match.index);
      range.setEnd(texts.currentNode, match.index + match[0].length);
      ranges.push(range);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(0, 500)));

  const [first] = ranges;
  const box = first?.startContainer.parentElement?.closest("pre");
  if (first && box)
    box.scrollTop += first.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
  scrollBy(0, (first ?? target).getBoundingClientRect().top - innerHeight * 0.4);
}
