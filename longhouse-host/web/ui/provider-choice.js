// A choice among the providers that a machine has installed. The others are named on request.

import { el, fill } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { field } from "./dialog.js";

/** @import { ProviderChoice } from "../lib/types.js" */
/** @typedef {"detached_launch" | "console"} Kind */

/**
 * @param {ProviderChoice[]} providers
 * @param {string | null} preferred Failing that, the first choice is the latest used that can ask for permission.
 * @param {string[]} used Those that have left a session, the latest first.
 */
export function providerChoice(providers, preferred, used) {
  const recency = (/** @type {ProviderChoice} */ { provider }) =>
    used.includes(provider) ? used.indexOf(provider) : used.length;
  const installed = providers.filter((choice) => choice.installed).sort((a, b) => recency(a) - recency(b));
  const absent = providers.filter((choice) => !choice.installed).map((choice) => choice.provider);
  const select = el("select", { required: true });
  const note = el("p", "hint");
  const rest =
    absent.length > 0 &&
    el(
      "details",
      "hint",
      el("summary", "link", `Not installed: ${count(absent.length, "provider")}`),
      absent.join(", "),
    );
  /** @type {Kind} */
  let kind = "detached_launch";

  const explain = () => {
    const choice = installed.find(({ provider }) => provider === select.value);
    fill(note, choice && caveats(choice, kind));
    note.hidden = !note.textContent;
  };
  select.addEventListener("change", () => {
    preferred = select.value;
    explain();
  });

  /** @param {Kind} wanted */
  function offerFor(wanted) {
    kind = wanted;
    const able = installed.filter((choice) => choice[kind] !== "unsupported");
    const first =
      able.find(({ provider }) => provider === preferred) ??
      able.find(({ answer }) => kind === "console" || answer !== "unsupported") ??
      able[0];
    const option = (/** @type {ProviderChoice} */ choice) => {
      const attributes = { value: choice.provider, selected: choice === first, disabled: !able.includes(choice) };
      return el("option", attributes, `${choice.provider} · ${choice[kind]}`);
    };
    fill(select, !first && el("option", { value: "" }, "No installed CLI can do this"), ...installed.map(option));
    explain();
  }
  return { element: el("div", "field", field("Provider", select), note, rest), name: () => select.value, offerFor };
}

/**
 * @param {ProviderChoice} choice
 * @param {Kind} kind
 */
function caveats(choice, kind) {
  const asksAtTerminal = kind === "detached_launch" && choice.answer === "unsupported";
  const sentences = [
    asksAtTerminal && "Its requests for permission cannot be answered on this page.",
    choice[kind] === "unproven" && "This has been tried only against a stand-in.",
  ];
  return sentences.filter(Boolean).join(" ");
}
