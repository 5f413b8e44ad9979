// The prompts of the whole session, each a way to its turn.

import { el } from "../lib/dom.js";
import { clock, dayOf, oneLine } from "../lib/format.js";
import { closeButton, openDialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";
import { addressOf } from "./address.js";

/** @import { FoundEvent } from "../lib/types.js" */

const KINDS = "prompt,command";

/**
 * @param {string} id
 * @param {import("./address.js").Shown} shown
 * @param {import("./transcript.js").Transcript} transcript
 * @param {string | undefined} locator That of the first event in view, unless the reader is at the end.
 */
export async function openOutline(id, shown, transcript, locator) {
  const view = shown.view === "changes" ? null : shown.view;
  const body = el("div", "outline");
  const start = { class: "chip", href: addressOf(id, { ...shown, view, start: true }) };
  const head = el("div", "sheet-head", el("h2", {}, "Outline"), el("a", start, icon("top"), "Start"), closeButton());
  const dialog = openDialog("Outline", "sheet", head, body);
  await load(body, async () => {
    const [found, before] = await Promise.all([
      transcript.find({ kinds: KINDS }),
      locator ? transcript.countBefore(locator, KINDS) : Infinity,
    ]);
    const prompts = found.filter((event) => !event.nested);
    const here = prompts.findLast((prompt) => prompt.position < before || prompt.locator === locator);
    const row = (/** @type {FoundEvent} */ prompt) =>
      el(
        "a",
        { href: addressOf(id, { ...shown, view, at: prompt.locator }), "aria-current": prompt === here && "location" },
        el("span", "words", !prompt.live && el("em", {}, "Abandoned: "), oneLine(prompt.excerpt) || "(no text)"),
        prompt.at && el("time", { class: "age", datetime: prompt.at }, clock(prompt.at)),
      );
    const days = prompts.map((prompt) => prompt.at && dayOf(prompt.at));
    if (!prompts.length) return [el("p", "hint", "This session has no prompt.")];
    return prompts.flatMap((prompt, at) => [
      days[at] !== days[at - 1] && days[at] && el("h3", "eyebrow", days[at]),
      row(prompt),
    ]);
  });
  const here = body.querySelector("[aria-current]");
  if (here)
    dialog.scrollTop += here.getBoundingClientRect().top - dialog.getBoundingClientRect().top - dialog.clientHeight / 2;
}
