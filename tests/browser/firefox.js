// The main path in Firefox: sign in, search, read, send, allow, and see the reply arrive. `away.rs` starts it.
//
//   node firefox.js SESSION FIREFOX SIGN_IN_LINK

import assert from "node:assert/strict";
import { until, withFirefox } from "./marionette.js";

const [session = "", executable = "", link = ""] = process.argv.slice(2);

await withFirefox(executable, async (command) => {
  const run = (/** @type {string} */ script, /** @type {unknown[]} */ ...args) =>
    command("ExecuteScript", { script, args });

  /**
   * The id of the first visible element that matches and holds a text.
   * @param {string} selector
   */
  const find = async (selector, text = "") => {
    const script = `return [...document.querySelectorAll(arguments[0])]
      .find((element) => element.checkVisibility() && element.textContent.includes(arguments[1]))`;
    return Object.values((await run(script, selector, text)) ?? {})[0];
  };
  const sees = (/** @type {string} */ selector, text = "") => until(`${selector} ${text}`, () => find(selector, text));
  const type = async (/** @type {string} */ selector, /** @type {string} */ text) =>
    command("ElementSendKeys", { id: await sees(selector), text });
  // The page may draw an element anew between the two commands.
  const click = (/** @type {string} */ selector, text = "") =>
    until(`a click on ${selector} ${text}`, async () => {
      await command("ElementClick", { id: await find(selector, text) });
      return true;
    });
  const ENABLED = "button:not(:disabled, [aria-disabled='true'])";

  try {
    await command("SetWindowRect", { width: 1280, height: 900 });
    await command("Navigate", { url: link });
    await sees("h1", "Sessions");
    await run(`addEventListener("error", (event) => { document.body.dataset.fault = event.message; });
      addEventListener("unhandledrejection", () => { document.body.dataset.fault = "a rejection"; })`);

    await click("nav :is(a, button)", "Search");
    await type("dialog input", "phone marked");
    await click(".hits:not([aria-busy]) .hit", "marked");
    await sees(".reply", "The phone is marked.");
    assert.equal(await run("return location.pathname"), `/sessions/${session}`);

    await sees(".session-head", "Idle");
    await type(".composer textarea", "Mark the fox.");
    await click(`.composer ${ENABLED}`, "Send");
    await sees(".wait .exact", "touch fox.mark");
    // A request takes no click for a moment after it has appeared.
    await until("the request to be allowed", async () => {
      const id = await find(`.wait ${ENABLED}`, "Allow");
      if (id) await command("ElementClick", { id });
      return find(".reply", "The fox is marked.");
    });

    await click("nav a", "Cost");
    await sees(".figure");
    await click("nav button", "Settings");
    await sees(".holding", "Firefox on Linux");
    const faults = "return [document.body.dataset.fault, document.documentElement.scrollWidth > innerWidth]";
    assert.deepEqual(await run(faults), [null, false]);
  } catch (error) {
    console.error(`In Firefox, the page held:\n${await run("return document.body.innerText")}`);
    throw error;
  }
});
