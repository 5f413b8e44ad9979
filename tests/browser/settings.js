// Devices, machines, tokens and sign-in links. `away.rs` plays the machine and the host's terminal.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Visitor } from "./visitor.js";

const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Safari/604.1";
const SPENT = "That link has been used or has expired";

/** @param {Visitor} visitor */
export async function settings(visitor) {
  await visitor.press("Settings");
  await visitor.sees("Signed in as local", "dialog");
  await visitor.sees("A phone cannot reach this address", "dialog");
  await visitor.press("Sign in another device");
  await visitor.sees("longhouse serve --url", "dialog:has(.qr)");
  await visitor.inspect("a link on loopback");
  const link = await visitor.page.locator("dialog pre").innerText();
  await visitor.press("Close");
  await signInAndRevoke(visitor, link);
  await addAndRemoveAMachine(visitor);
  await makeAReader(visitor);

  // The host's side of this is in `host/devices.rs`.
  const json = { owner: "local", token: {}, url: "http://box.test", reach: "plain" };
  await visitor.press("Close");
  await visitor.page.route("**/api/whoami", (route) => route.fulfill({ json }));
  await visitor.press("Settings");
  await visitor.sees("box.test has no TLS", "dialog");
}

/**
 * Presses a button in the row with this name, and then the one that confirms it.
 * @param {Visitor} visitor
 * @param {string} name
 * @param {string} verb
 */
async function remove(visitor, name, verb) {
  const row = visitor.page.getByRole("group", { name });
  await row.getByRole("button", { name: verb }).click();
  await visitor.page.locator("dialog form").getByRole("button", { name: verb }).click();
  await visitor.sees("This device", "dialog");
  assert.equal(await row.count(), 0);
}

/**
 * @param {Visitor} visitor
 * @param {string} link
 */
async function signInAndRevoke(visitor, link) {
  const { page, size } = visitor;
  const options = { userAgent: IPHONE, viewport: page.viewportSize(), reducedMotion: /** @type {const} */ ("reduce") };
  const context = await page.context().browser()?.newContext(options);
  assert(context);
  context.setDefaultTimeout(90_000);
  const other = new Visitor(await context.newPage(), "desk");
  other.expected.push("status of 401");
  await other.signIn(link);
  await other.page.goto(link);
  await other.sees(`${SPENT}. This browser is signed in already.`, ".toasts");

  await visitor.press("Settings");
  const row = page.getByRole("group", { name: "Safari on iPhone" });
  await row.getByText(/^Used /).waitFor();
  await row.getByRole("button", { name: "Rename" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("<b>Spare</b> phone");
  await visitor.press("Save");
  await visitor.sees("<b>Spare</b> phone", "dialog");
  await visitor.inspect("devices");
  await remove(visitor, "<b>Spare</b> phone", "Revoke");

  await other.page.reload();
  await other.sees("This browser is not signed in");
  await other.page.goto(link);
  await other.sees(SPENT, "h2");
  await other.sees("longhouse token link");
  await other.inspect(`a spent link, beside the ${size}`);

  const file = join(tmpdir(), "link");
  await visitor.cue(`invite guest ${file}`);
  const paste = async (/** @type {string} */ text) => {
    await other.page.getByRole("textbox", { name: "Paste a link" }).fill(text);
    await other.press("Sign in");
  };
  await paste("https://example.test/");
  await other.sees("That is not a sign-in link");
  await paste(await readFile(file, "utf8"));
  await other.press("Settings");
  await other.sees("Signed in as guest", "dialog");
  assert.equal(await other.page.locator(".holding").count(), 1, "a guest sees another's device or machine");
  await other.press("Sign out");
  await other.page.locator("dialog form").getByRole("button", { name: "Sign out" }).click();
  await other.sees("This browser is not signed in");
  await context.close();
}

/**
 * Fills in the open form, and returns the token and the command that it gives.
 * @param {Visitor} visitor
 * @param {string} name
 */
async function makeToken(visitor, name) {
  await visitor.page.getByRole("textbox", { name: "Name" }).fill(name);
  await visitor.press("Make the token");
  await visitor.sees("It is not shown again", "dialog");
  const [token = "", command = ""] = await visitor.page.locator("dialog pre").allInnerTexts();
  await visitor.inspect(`the token of ${name}`);
  await visitor.press("Close");
  return { token, command };
}

/** @param {Visitor} visitor */
async function addAndRemoveAMachine(visitor) {
  await visitor.press("Add a machine");
  const { token, command } = await makeToken(visitor, "laptop");
  await visitor.press("Settings");
  const unused = visitor.page.getByText("For a machine, not yet connected");
  await unused.waitFor();
  await visitor.cue(`${command.replace("longhouse ", "")} ${token}`);
  await unused.waitFor({ state: "detached" });
  await visitor.sees("Offline", "dialog");
  await visitor.inspect("machines");
  await remove(visitor, "a-laptop-with-a-long-name.internal", "Remove");
  await visitor.cue("removed");
  await visitor.sees(`Sent for the ${visitor.size}`);
}

/** @param {Visitor} visitor */
async function makeAReader(visitor) {
  await visitor.press("Make a read-only token");
  const { token } = await makeToken(visitor, "dashboard");
  const ask = async (/** @type {string} */ method, /** @type {string} */ path) =>
    (await fetch(new URL(path, visitor.page.url()), { method, headers: { authorization: `Bearer ${token}` } })).status;
  assert.deepEqual([await ask("GET", "/api/sessions"), await ask("POST", "/api/sync")], [200, 403]);
  await visitor.press("Settings");
  await visitor.sees("Read-only · Used", "dialog");
  await remove(visitor, "dashboard", "Revoke");
  assert.equal(await ask("GET", "/api/sessions"), 401);
}
