// Controlling real provider CLIs. `mod.rs` scripts the model, and checks what it heard.

import assert from "node:assert/strict";
import { prepareLaunch, say } from "./steps.js";

/** @import { Visitor } from "./visitor.js" */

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

const STATION = "build-station-in-the-lab";

/** @param {Visitor} visitor */
export async function machines(visitor) {
  const { page, size } = visitor;
  const filter = page.locator(".chips").getByRole("combobox", { name: "Machine" });
  const where = page.locator("dialog").getByRole("combobox", { name: "Machine" });
  await visitor.sees("Correct the seed stock");
  if (size === "desk") assert.equal(await filter.count(), 0, "one machine is no choice");
  await visitor.cue(`connect ${new URL(page.url()).origin}`);
  await filter.selectOption({ label: STATION });
  await visitor.sees(STATION, ".row");
  assert.equal(await page.locator(".row", { hasNotText: STATION }).count(), 0);
  await visitor.inspect("one machine's sessions");

  await prepareLaunch(visitor, "Console turn", "claude");
  assert.equal(await where.locator(":checked").innerText(), STATION, "the launcher does not follow the filter");
  const folder = await page.locator("dialog").getByRole("combobox", { name: "Project" }).inputValue();
  await page.getByRole("textbox", { name: "Prompt" }).fill(`Sow the ${size} bed.`);
  await visitor.press("Start");
  await visitor.sees(`The ${size} bed is sown.`, ".reply");

  // A session of the host's machine, whose folder is gone, goes on on the other one.
  await page.getByRole("link", { name: "All sessions" }).click();
  await page.locator(".row", { hasText: size === "desk" ? "Correct the seed stock" : "Name the newsletter" }).click();
  await visitor.press("Resume");
  await visitor.sees("is gone. Choose one to go on in.", "dialog");
  await where.selectOption({ label: STATION });
  await page.locator("dialog").getByRole("combobox", { name: "Project" }).selectOption(folder);
  await visitor.inspect("a resume on another machine");
  await visitor.press("Resume now");
  await say(visitor, "Send", `Go on from the ${size}.`);
  await visitor.sees("Done.", ".reply");
  const resumed = new URL(page.url()).pathname;

  await page.getByRole("link", { name: "All sessions" }).click();
  await page.getByRole("link", { name: "Providers" }).click();
  const entry = page.locator(".entry", { hasText: STATION });
  await entry.getByText("Online").waitFor();
  await visitor.cue("hang up");
  await entry.getByText("Offline").waitFor();
  const isReadable = await entry.evaluate((entry) => {
    const [name, facts] = [...entry.children].map((part) => part.getBoundingClientRect());
    const isApart = name && facts && (name.right <= facts.left || name.bottom <= facts.top);
    return isApart && [...entry.children].every((part) => part.scrollWidth <= part.clientWidth);
  });
  assert(isReadable, "the machine's name is cut, or printed over its status");
  await visitor.inspect("an offline machine");

  await page.getByRole("link", { name: /^Sessions/ }).click();
  await filter.selectOption({ label: `${STATION} · offline` });
  const row = page.locator(`.row[href="${resumed}"]`);
  await row.getByText(`Unknown: ${STATION} is offline`).waitFor();
  assert.doesNotMatch(await row.innerText(), /not running/);
  await visitor.inspect("sessions of an offline machine");
  await row.click();
  await visitor.sees(`Unknown: ${STATION} is offline`, ".session-head");
  await visitor.sees(`unknown, because ${STATION} is offline`, ".closed");
  await visitor.press("Resume");
  await visitor.sees("Choose another machine", "dialog");
  assert(await visitor.button("Resume now").isDisabled());
}
