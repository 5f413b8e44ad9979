// Starting and going on with sessions of the real Claude Code. `going_on.rs` scripts the model.

import assert from "node:assert/strict";
import { prepareLaunch, say } from "./steps.js";

/** @import { Visitor } from "./visitor.js" */

/** @param {Visitor} visitor */
const sessionId = ({ page }) => new URL(page.url()).pathname.split("/").at(-1);

/** @param {Visitor} visitor */
export async function firstSession(visitor) {
  await launch(visitor);
  await queue(visitor);
  await deny(visitor);
  await seeADialog(visitor);
}

/**
 * At the desk the machine has no history yet.
 * @param {Visitor} visitor
 */
async function launch(visitor) {
  const { page, size } = visitor;
  const [prompt, folder] = [
    page.getByRole("textbox", { name: "Prompt" }),
    page.getByRole("textbox", { name: "Folder" }),
  ];
  const provider = page.getByRole("combobox", { name: "Provider" });
  await visitor.press(size === "desk" ? "Start a session" : "New");
  await prompt.fill(`Mark the ${size} twice.`);
  await provider.selectOption("claude");
  assert(await page.getByRole("radio", { name: "Helm session" }).isChecked());
  await visitor.inspect("the launcher");
  if (size === "phone") await page.locator("dialog").getByRole("combobox", { name: "Project" }).selectOption("");
  await folder.fill("~/nowhere");
  visitor.expected.push("status of 400");
  await visitor.press("Start");
  await visitor.sees("is not a folder", "dialog");
  await folder.fill("~/garden");

  await page.reload();
  await visitor.press("New");
  assert.deepEqual(
    [await prompt.inputValue(), await folder.inputValue(), await provider.inputValue()],
    [`Mark the ${size} twice.`, "~/garden", "claude"],
  );
  await visitor.press("Start");
  await visitor.sees(`touch ${size}.first`, ".wait");
}

/** @param {Visitor} visitor */
async function queue(visitor) {
  const { page, size } = visitor;
  const queued = (/** @type {string} */ text) => page.locator(".queued", { hasText: text });
  for (const text of [`Burn the ${size} leaves.`, "Rake"]) {
    await say(visitor, "Queue", text);
    await queued(text).waitFor();
    await page.locator(".composer:not([aria-busy])").waitFor();
  }
  await visitor.inspect("queued messages");
  await queued("Burn").getByRole("button", { name: "Cancel this message" }).click();
  await queued("Burn").waitFor({ state: "detached" });
  await queued("Rake").getByRole("button", { name: "Edit this message" }).click();
  await queued("Rake").waitFor({ state: "detached" });
  await page.waitForFunction(() => document.querySelector("textarea")?.value === "Rake");
  await say(visitor, "Queue", `Rake the ${size} path.`);
  await queued("path").waitFor();
}

/** @param {Visitor} visitor */
async function deny(visitor) {
  const { page, size } = visitor;
  await visitor.cue(`asked ${sessionId(visitor)}`);
  await visitor.pressUntilTaken("Deny", "**/answer");
  await visitor.sees(`touch ${size}.second`, ".wait");
  await visitor.cue(`denied ${sessionId(visitor)}`);

  const overtake = async (/** @type {import("playwright-core").Route} */ route) => {
    await visitor.cue(`overtake ${sessionId(visitor)}`);
    await route.continue();
  };
  visitor.expected.push("status of 409");
  await page.route("**/answer", overtake, { times: 1 });
  await visitor.pressUntilTaken("Allow", "**/answer");
  await visitor.sees("already denied by a Longhouse command", ".toasts");

  await visitor.sees(`The ${size} path is raked.`, ".reply");
  await page.locator(".queued").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator(".step .failure").allInnerTexts(), ["denied", "denied"]);
  await visitor.sees("Idle", ".session-head");
  await visitor.inspect("denied calls");
}

/** @param {Visitor} visitor */
async function seeADialog(visitor) {
  const { page } = visitor;
  await visitor.cue(`dialog ${sessionId(visitor)}`);
  await page.locator(".screen", { hasText: /Background.*Esc/is }).waitFor();
  await visitor.inspect("a dialog at the terminal");
  await visitor.pressUntilTaken("Dismiss", "**/interrupt");
  await visitor.sees("Idle", ".session-head");
  await page.locator(".screen").waitFor({ state: "detached" });
}

/** @param {Visitor} visitor */
export async function resumeAnything(visitor) {
  const { page, size } = visitor;
  await page.locator(".row", { hasText: `Plant the ${size} pear` }).click();
  await visitor.sees("claude's own command", ".closed");
  await resume(visitor, "Plain", "quit it there first");

  await visitor.cue(`lose ${sessionId(visitor)}`);
  await visitor.sees("Its provider has deleted this session", ".closed");
  await resume(visitor, "Lost", "put back from the archive");

  await page.getByRole("link", { name: "All sessions" }).click();
  await prepareLaunch(visitor, "Console turn", "claude");
  await page.getByRole("textbox", { name: "Prompt" }).fill(`Sow the ${size} bed.`);
  await visitor.press("Start");
  await visitor.sees(`Sow is done for the ${size}.`, ".reply");
  await say(visitor, "Send", `Dig the ${size} well.`);
  await visitor.cue("digging");
  await visitor.press("Stop");
  await visitor.sees("Stopped", ".session-head");
  await page.locator(".message.notice").waitFor();
  await visitor.inspect("a stopped turn");
  await say(visitor, "Send", `Water the ${size} bed.`);
  await visitor.sees(`Water is done for the ${size}.`, ".reply");
  await visitor.sees("Ended", ".session-head");
  const messages = await page.locator(".message:is(.prompt, .notice)").allInnerTexts();
  assert.match(messages.join("\n"), /Dig the.*(stopped|interrupted).*Water the/is, "the mark has not kept its place");
  await resume(visitor, "Console", "It goes on as a Helm session");

  await visitor.cue(`ship ${new URL(page.url()).origin}`);
  await page.getByRole("link", { name: "All sessions" }).click();
  await page.locator(".row", { hasText: `Graft the ${size} apple` }).click();
  await visitor.sees("laptop is offline", ".closed");
  await resume(visitor, "Far", "laptop is offline", async () => {
    await page.locator("dialog").getByRole("combobox", { name: "Machine" }).selectOption({ index: 0 });
    await visitor.sees("the two go separate ways", "dialog");
  });
}

/**
 * @param {Visitor} visitor
 * @param {string} kind
 * @param {string} told What the page says first.
 * @param {() => Promise<void>} [choose]
 */
async function resume(visitor, kind, told, choose) {
  await visitor.press("Resume");
  await visitor.sees(told, "dialog");
  await choose?.();
  await visitor.inspect(`resuming a ${kind} session`);
  await visitor.press("Resume now");
  await visitor.sees("Idle", ".session-head");
  await say(visitor, "Send", `${kind} the ${visitor.size} bed.`);
  await visitor.sees(`${kind} is done for the ${visitor.size}.`, ".reply");
}
