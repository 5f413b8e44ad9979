// The home, cost and providers pages. `overview.rs` writes the history, and changes it on a cue.

import assert from "node:assert/strict";

/** @import { Finding } from "../../longhouse-host/web/lib/types.js" */
/** @import { Visitor } from "./visitor.js" */

/** @param {Visitor} visitor */
export async function overview(visitor) {
  await reachEverything(visitor);
  await hideASubagent(visitor);
  await followCost(visitor);
  await followDoctor(visitor);
}

/** @param {Visitor} visitor */
async function reachEverything(visitor) {
  const { page } = visitor;
  await visitor.sees("Prune the quince", ".row");
  await visitor.sees("antigravity", ".row");
  assert.equal(await page.locator(".row", { hasText: "Chore" }).count(), 5);
  assert(await visitor.button("Show older sessions").isHidden(), "it offers more than there is");
  await visitor.sees("See all 230");
  await visitor.button("antigravity").waitFor();
  await visitor.inspect("a busy home page");

  const chores = page.locator(".row", { hasText: "Chore" });
  await page.getByRole("combobox", { name: "Project" }).selectOption("busy");
  for (const shown of [100, 200]) {
    await chores.nth(shown - 1).waitFor();
    await visitor.press("Show older sessions");
  }
  await chores.nth(229).waitFor();
  await visitor.button("Show older sessions").waitFor({ state: "hidden" });

  await page.getByRole("combobox", { name: "Project" }).selectOption("");
  await visitor.sees("Prune the quince", ".row");
  await visitor.press("antigravity");
  await visitor.sees("antigravity", ".row");
  assert.equal(await page.locator(".row", { hasText: "claude" }).count(), 0);
  assert.deepEqual(await page.locator("button.chip").allInnerTexts(), [
    "All providers",
    "antigravity",
    "claude",
    "Hidden",
  ]);
  await visitor.press("All providers");
}

/** @param {Visitor} visitor */
async function hideASubagent(visitor) {
  const { page, size } = visitor;
  const title = `Fetch the ${size} shears`;
  await page.locator(".row", { hasText: "Prune the quince" }).click();
  const subagent = page.locator(".subagent", { hasText: title });
  await subagent.locator("> summary").click();
  await subagent.getByRole("link", { name: "Open on its own" }).click();
  await visitor.sees(title, "h1");
  await visitor.press("Session menu");
  await visitor.press("Hide");
  await visitor.sees("Hidden", ".session-head");
  await page.goto(new URL("/?hidden=true", page.url()).href);
  await page.locator(".row", { hasText: title }).getByText("Subagent").waitFor();
}

/** @param {Visitor} visitor */
async function followCost(visitor) {
  const { page, size } = visitor;
  const month = size === "desk" ? "2026-11" : "2026-12";
  const browser = await page.context().newCDPSession(page);
  await browser.send("Emulation.setTimezoneOverride", { timezoneId: "Pacific/Pago_Pago" });
  await page.clock.setFixedTime(`${month}-21T20:00:00Z`);
  await page.goto(new URL("/cost?days=7", page.url()).href);
  await visitor.sees("Nothing was spent");
  await visitor.cue(`spend ${month}`);
  await visitor.sees("$30.00", ".tracked .figure");
  await visitor.sees("Days in Pacific/Pago Pago");
  await page.locator(".nav-lists a", { hasText: `${size}-garden` }).waitFor({ state: "attached" });
  await visitor.inspect("a week of cost");

  await page.getByRole("link", { name: "All time" }).click();
  await page.getByRole("slider", { name: "Tracked cost by month" }).focus();
  const ends = await page.locator(".tracked .axis:last-child span").allInnerTexts();
  assert.deepEqual(ends, ["Dec 2024", size === "desk" ? "Nov 2026" : "Dec 2026"]);
  await page.locator(".tracked .columns").click({ position: { x: 1, y: 5 } });
  await visitor.sees("Dec 2024 · $6.00", ".tracked .reading-out");
  await visitor.inspect("two years of cost");
}

/** @param {Visitor} visitor */
async function followDoctor(visitor) {
  const { page } = visitor;
  const card = (/** @type {string} */ name) => page.getByRole("region", { name, exact: true });
  const shown = () => page.locator(".provider-card h3 .provider").allInnerTexts();
  await page.getByRole("link", { name: "Providers" }).click();
  await card("claude").getByText("Ready").waitFor();
  await card("claude").locator(".level.verified").waitFor();
  assert.deepEqual((await shown()).sort(), ["antigravity", "claude"]);
  await visitor.inspect("providers");

  await page.getByRole("button", { name: "more providers" }).click();
  await card("codex").getByText("Not installed").waitFor();
  assert.doesNotMatch(await card("codex").innerText(), /verified/);
  await visitor.inspect("all providers");
  await visitor.press("Show only yours");

  await visitor.cue("break");
  await card("claude").getByText("Too old", { exact: true }).waitFor();
  await card("opencode").getByText("Needs attention").waitFor();
  assert.equal(await page.locator("main :is(.level.verified, .provider-card .state.idle)").count(), 0);
  /** @type {Finding[]} */
  const findings = await page.evaluate(`fetch("/api/doctor").then((answer) => answer.json())`);
  const problems = findings.filter(({ severity }) => severity === "warning" || severity === "failure");
  assert(problems.length >= 2);
  for (const { message } of problems) await visitor.sees(message.replaceAll("`", ""));
  await visitor.inspect("broken providers");
  await visitor.cue("mend");
  await visitor.press("Check again");
  await card("claude").getByText("Ready").waitFor();
}
