// Going on in another provider after a limit. `carrying.rs` has made a session of Codex hit one.

import assert from "node:assert/strict";
import { say } from "./steps.js";

/** @param {import("./visitor.js").Visitor} visitor */
export async function afterALimit(visitor) {
  const { page, size } = visitor;
  await page.locator("main").getByText(`Orchard ${size}`).first().click();
  await visitor.sees("codex has hit a limit.");
  const old = page.url();
  await visitor.inspect("the offer");

  await visitor.press("Go on in another provider");
  const provider = page.getByRole("combobox", { name: "Provider" });
  await provider.selectOption("claude");
  assert.equal(await provider.locator("option[value=codex]").count(), 0);
  await visitor.inspect("the choice of a provider");
  await visitor.press("Go on");

  await visitor.sees("Left out: reasoning");
  await visitor.sees(`Count the ${size} pears.`);
  const carried = page.url();
  await say(visitor, "Send", `Go on at the ${size}.`);
  await visitor.sees(`The ${size} pears are counted.`);
  await visitor.inspect("the new session");

  await page.getByRole("link", { name: "Earlier session" }).click();
  await page.waitForURL(old);
  await page.getByRole("link", { name: "Open it" }).click();
  await page.waitForURL(carried);
}
