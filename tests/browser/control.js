// Controlling real provider CLIs. `mod.rs` scripts the model, and checks what it heard.

import assert from "node:assert/strict";

/** @import { Visitor } from "./visitor.js" */

/**
 * @param {Visitor} visitor
 * @param {string} kind
 * @param {string} provider
 */
async function prepareLaunch(visitor, kind, provider) {
  await visitor.press("New");
  await visitor.page.getByRole("radio", { name: kind }).check();
  await visitor.page.getByRole("combobox", { name: "Provider" }).selectOption(provider);
}

/**
 * It waits until the host says that the action is available.
 * @param {Visitor} visitor
 * @param {"Send" | "Steer"} action
 * @param {string} text
 */
async function say(visitor, action, text) {
  await visitor.page.getByRole("textbox", { name: "Message" }).fill(text);
  await visitor.press(action);
}

/**
 * The desk launches a Helm session, and the phone finds it running.
 * @param {Visitor} visitor
 * @param {string} provider
 */
async function takeTheHelm(visitor, provider) {
  if (visitor.size === "phone") return visitor.page.locator("section", { hasText: "Running" }).locator(".row").tap();
  await prepareLaunch(visitor, "Helm session", provider);
  await visitor.press("Start");
}

/** @param {Visitor} visitor */
export async function permission(visitor) {
  const { page, size } = visitor;
  await takeTheHelm(visitor, "claude");
  await say(visitor, "Send", `Mark the ${size}.`);
  await visitor.sees("Allow Bash?");
  if (size === "phone") {
    await page.getByRole("link", { name: "All sessions" }).tap();
    await visitor.sees("Waiting for you", "h2");
  }
  assert.equal(await page.locator(".wait .exact").innerText(), `touch ${size}.mark`);
  await visitor.inspect("a permission");
  await visitor.cue("asked");
  await visitor.press("Allow");
  await visitor.sees("Which colour?", ".wait");
  await visitor.inspect("a question");
  await visitor.press(size === "desk" ? "desk teal" : "phone red");
  await page.locator(".wait").waitFor({ state: "detached" });
  if (size === "phone") await takeTheHelm(visitor, "claude");
  await visitor.sees(`The ${size} is marked.`, ".reply");
  await visitor.sees("Idle", ".session-head");
  await watchAJob(visitor);
}

/** @param {Visitor} visitor */
async function watchAJob(visitor) {
  const { page, size } = visitor;
  await say(visitor, "Send", `Watch the ${size} gate.`);
  await visitor.press("Allow");
  await page.locator(".jobs li", { hasText: /Watch the gate\s*running/ }).waitFor();
  await visitor.inspect("background work");
  await page.getByRole("link", { name: "All sessions" }).click();
  await page.locator(".row", { hasText: "1 in background" }).click();
  await page.locator(".jobs").waitFor();
  await visitor.cue("go");
  await page.locator(".jobs").waitFor({ state: "detached" });
  await visitor.press("Session menu");
  assert.equal(await page.locator("dt:text-is('Background') + dd").innerText(), "None");
  await visitor.press("Close");
}

/** @param {Visitor} visitor */
export async function steer(visitor) {
  const { page, size } = visitor;
  await takeTheHelm(visitor, "codex");
  await visitor.sees("Idle", ".session-head");
  assert(await visitor.button("Steer").isDisabled(), "an idle session offers to be steered");
  await say(visitor, "Send", `Count the ${size} pears.`);
  await visitor.cue("sent");
  await page.locator(".composer:not([aria-busy])").waitFor();
  await visitor.inspect("a running turn");
  await Promise.all([page.waitForResponse("**/steer"), say(visitor, "Steer", `Weigh the ${size} plums instead.`)]);
  await visitor.cue("steered");
  await visitor.sees(`The ${size} plums are weighed.`, ".reply");
  await visitor.sees("Idle", ".session-head");

  // The model never answers this one, so only Stop can end it.
  await say(visitor, "Send", `Dig the ${size} well.`);
  await visitor.cue("digging");
  await visitor.press("Stop");
  await visitor.sees("Idle", ".session-head");
}

/** @param {Visitor} visitor */
export async function consoleTurn(visitor) {
  const { page, size } = visitor;
  await prepareLaunch(visitor, "Console turn", "claude");
  await page.getByRole("textbox", { name: "Prompt" }).fill(`Sow the ${size} bed.`);
  await visitor.inspect("the launcher");
  await visitor.press("Start");
  await visitor.sees(`The ${size} bed is sown.`, ".reply");
  await say(visitor, "Send", `Water the ${size} bed.`);
  await visitor.sees(`The ${size} bed is watered.`, ".reply");
}

/**
 * Presses a button. The host carries out the request, and is killed before the page has the answer.
 * @param {Visitor} visitor
 * @param {string} button
 * @param {string} address
 */
async function loseTheAnswer(visitor, button, address) {
  const { page } = visitor;
  const lose = async (/** @type {import("playwright-core").Route} */ route) => {
    // The browser adds this header itself only to a request that it sends.
    const headers = { ...route.request().headers(), "sec-fetch-site": "same-origin" };
    assert((await route.fetch({ headers })).ok());
    await visitor.cue("stop the host");
    await route.abort();
  };
  await page.route(address, lose, { times: 1 });
  await visitor.press(button);
  await visitor.sees("The host cannot be reached", "body");
  await visitor.cue("start the host");
  await page.reload();
  visitor.faults = visitor.faults.filter((fault) => !fault.includes("net::ERR_"));
}

/** @param {Visitor} visitor */
export async function lostAnswers(visitor) {
  const { page, size } = visitor;
  await prepareLaunch(visitor, "Console turn", "claude");
  await page.getByRole("textbox", { name: "Prompt" }).fill(`Sow the ${size} bed.`);
  await loseTheAnswer(visitor, "Start", "**/api/run");
  await visitor.press("New");
  await page.locator("option:checked", { hasText: "claude" }).waitFor({ state: "attached" });
  assert.equal(await page.getByRole("textbox", { name: "Prompt" }).inputValue(), `Sow the ${size} bed.`);
  await visitor.press("Start");
  await visitor.sees(`The ${size} bed is sown.`, ".reply");

  await page.getByRole("link", { name: "All sessions" }).click();
  await takeTheHelm(visitor, "claude");
  await visitor.sees("Idle", ".session-head");
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill(`Water the ${size} bed.`);
  await loseTheAnswer(visitor, "Send", "**/send");
  await visitor.sees(`The ${size} bed is watered.`, ".reply");
  assert.equal(await box.inputValue(), `Water the ${size} bed.`);

  // A refusal of the second try says nothing of the first.
  const refusal = { status: 409, json: { error: { code: "machine_offline", message: "the machine is offline" } } };
  await page.route("**/send", (route) => route.fulfill(refusal), { times: 1 });
  await visitor.press("Send");
  await visitor.sees("The machine is offline", ".toasts");
  visitor.faults = visitor.faults.filter((fault) => !fault.includes("409"));
  await visitor.press("Send");
  await visitor.sees("Delivered.", ".toasts");
  assert.equal(await box.inputValue(), "");

  // By the time that this is answered, a second run of the first would have been too.
  await say(visitor, "Send", `Weed the ${size} bed.`);
  await visitor.sees(`The ${size} bed is weeded.`, ".reply");
}

/** @param {Visitor} visitor */
export async function machines(visitor) {
  const { page, size } = visitor;
  const filter = page.getByRole("combobox", { name: "Machine" });
  await visitor.sees("Correct the seed stock");
  if (size === "desk") assert.equal(await filter.count(), 0, "one machine is no choice");
  await visitor.cue(`connect ${new URL(page.url()).origin}`);
  await filter.selectOption({ label: "station" });
  await visitor.sees("station", ".row");
  assert.equal(await page.locator(".row", { hasNotText: "station" }).count(), 0);
  await visitor.inspect("one machine's sessions");

  await visitor.press("New");
  const project = page.getByRole("combobox", { name: "Project" });
  await project.selectOption(await project.locator("option", { hasText: "· station ·" }).getAttribute("value"));
  await page.getByRole("combobox", { name: "Provider" }).selectOption("claude");
  await page.getByRole("textbox", { name: "Prompt" }).fill(`Sow the ${size} bed.`);
  await visitor.press("Start");
  await visitor.sees(`The ${size} bed is sown.`, ".reply");

  await visitor.cue("hang up");
  await page.getByRole("link", { name: "All sessions" }).click();
  await filter.selectOption({ label: "station · offline" });
  await page.getByRole("link", { name: "Providers" }).click();
  await page.locator(".entry", { hasText: /station\s*Offline/ }).waitFor();
}
