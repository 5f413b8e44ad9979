// What a browser sees that is not signed in, or has opened a link that no longer works.

import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { field } from "./dialog.js";
import { emptyState } from "./states.js";
import { toast } from "./toast.js";

/** The host sends a browser here when it refuses a link's code. */
const SPENT = "#spent-link";

let isLinkSpent = false;

/** Call it before the address is routed. */
export function noticeSpentLink() {
  if (location.hash !== SPENT) return;
  isLinkSpent = true;
  history.replaceState(history.state, "", location.pathname);
  const reassure = () => {
    isLinkSpent = false;
    toast("That link has been used or has expired. This browser is signed in already.", "lasting");
  };
  get("/whoami").then(reassure, () => {});
}

export function signInHelp() {
  const how = el(
    "span",
    {},
    isLinkSpent ? "A link works once, for 15 minutes. Get another" : "Get a link",
    " from Settings on a device that is signed in, or run ",
    el("code", {}, "longhouse token link"),
    " on the host's machine.",
  );
  return isLinkSpent
    ? emptyState("clock", "That link has been used or has expired", how, linkForm())
    : emptyState("shield", "This browser is not signed in", how, linkForm());
}

/** An installed app has no address bar, and on an iPhone a scanned link opens in the browser instead. */
function linkForm() {
  const input = el("input", { type: "text", required: true, autocomplete: "off", autocapitalize: "off" });
  const problem = el("p", { class: "problem", role: "alert" });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const code = /\/signin\?code=(\w+)/.exec(input.value)?.[1];
    if (code) location.assign(`/signin?code=${code}`);
    else problem.textContent = "That is not a sign-in link. One has /signin?code= in it.";
  };
  const button = el("button", "button primary", "Sign in");
  return el("form", { class: "fields link-form", onsubmit }, field("Paste a link", input), problem, button);
}
