// Finding and reading sessions. `mod.rs` writes the history that these expect.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

/** @import { Visitor } from "./visitor.js" */

const MARKUP = "<img src=x onerror=alert(1)>";

/** @param {Visitor} visitor */
export async function read(visitor) {
  await visitor.sees("Correct the seed stock");
  await visitor.inspect("home");
  await openAHit(visitor);
  await followLive(visitor);
  await outlastTheHost(visitor);
  await seeMarkupAsText(visitor);
  await readToolsAndSubagents(visitor);
  await renameHideExport(visitor);
  await seeReports(visitor);
}

/**
 * @param {Visitor} visitor
 * @param {string} query
 * @param {string} shown What the best hit shows.
 */
async function find(visitor, query, shown) {
  const { page } = visitor;
  await (visitor.size === "desk" ? page.keyboard.press("Control+k") : visitor.press("Search"));
  await page.getByRole("combobox", { name: "Search every session" }).fill(query);
  await page.locator(".hits:not([aria-busy]) .hit:first-child", { hasText: shown }).waitFor();
}

/**
 * @param {Visitor} visitor
 * @param {string} title
 */
async function open(visitor, title) {
  await find(visitor, title, title);
  await visitor.page.keyboard.press("Enter");
  await visitor.sees(title, "h1");
}

/** @param {Visitor} visitor */
async function openAHit(visitor) {
  const { page } = visitor;
  await find(visitor, "quince", "one quince is left");
  assert.equal(await page.locator(".hit mark").innerText(), "quince");
  await visitor.inspect("search");
  await page.locator("dialog").getByRole("option").click();
  // It is far from both ends of the session, and at the end of an output that is cut unless asked for.
  await visitor.sees("one quince is left", ".target");
  const isOnScreen = await page.evaluate(() => {
    const [match] = CSS.highlights.get("found") ?? [];
    const box = match instanceof Range ? match.getBoundingClientRect() : null;
    return (
      String(match) === "quince" && box && document.elementFromPoint(box.x + 2, box.y + 2)?.closest(".target") !== null
    );
  });
  assert(isOnScreen, "the match is out of sight");
  await page.getByRole("button", { name: "earlier events" }).click();
  await visitor.sees("Row 0.", ".timeline");
  await visitor.press("Go to the latest");
  await visitor.sees("Row 299.", ".timeline");
}

/** @param {Visitor} visitor */
async function followLive(visitor) {
  await visitor.cue("Fresh");
  await visitor.sees(`Fresh for the ${visitor.size}.`, ".timeline");
  await visitor.button("Go to the latest").waitFor({ state: "hidden" });
}

/** @param {Visitor} visitor */
async function outlastTheHost(visitor) {
  await visitor.inspect("a long session");
  await visitor.cue("stop the host");
  await visitor.sees("Disconnected from the host", "[role=alert]");
  await visitor.cue("Missed");
  await visitor.cue("start the host");
  await visitor.sees(`Missed for the ${visitor.size}.`, ".timeline");
  await visitor.page.locator(".banner p").waitFor({ state: "detached" });
  // The browser itself reports each connection that failed.
  visitor.faults = visitor.faults.filter((fault) => !fault.startsWith("Failed to load resource: net::ERR_"));
}

/** @param {Visitor} visitor */
async function seeMarkupAsText(visitor) {
  const { page } = visitor;
  await find(visitor, "hostile", MARKUP);
  await page.keyboard.press("Enter");
  await visitor.sees(MARKUP, "h1");
  for (const line of await page.locator(".step > summary").all()) await line.click();
  for (const place of [".prompt", ".reply", ".part.tool_call", ".part.tool_result", ".gist"])
    await visitor.sees(MARKUP, place);
  assert.equal(await page.locator("main :is(img, script, a[href^=javascript])").count(), 0);
  assert.equal(await page.locator(".reply .keyword").first().innerText(), "const");
  await visitor.press("Copy code");
  await visitor.sees("Copied.", ".toasts");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^const w{400} = 1$/);
  await visitor.inspect("a hostile session");
}

/** @param {Visitor} visitor */
async function readToolsAndSubagents(visitor) {
  const { page } = visitor;
  await open(visitor, "Correct the seed stock");
  await visitor.sees("+fennel 18", ".edit");
  assert.deepEqual(await page.locator(".diff .added mark").allInnerTexts(), ["18"]);
  assert.equal(await page.locator(".part.tool_result").count(), 0, "results are not folded");
  await page.locator(".step.failed").click();
  await visitor.sees("Exit code 3", ".step.failed");
  await visitor.inspect("tools");

  await open(visitor, "Count the packets");
  await page.locator(".subagent > summary").first().click();
  await visitor.sees("There are 40 packets.", ".subagent");
  assert.equal(await page.locator(".step.context").count(), 0);
  await visitor.press("Session menu");
  await page.getByRole("switch", { name: "Gaps and injected context" }).click();
  await page.locator(".step.context").first().waitFor();

  await open(visitor, "Name the newsletter");
  assert.equal(await page.locator(".abandoned").count(), 0);
  await visitor.press("Session menu");
  await visitor.inspect("the menu");
  assert.equal(await page.locator("dt:text-is('Background') + dd").innerText(), "Unknown");
  await page.getByRole("switch", { name: "Abandoned branches" }).click();
  await page.locator(".abandoned .prompt").first().waitFor();
}

/** @param {Visitor} visitor */
async function renameHideExport(visitor) {
  const { page } = visitor;
  const title = `Renamed on the ${visitor.size}`;
  await open(visitor, `Spare for the ${visitor.size}`);
  await visitor.press("Resume");
  await visitor.sees("longhouse resume", "dialog");
  await visitor.press("Close");

  await visitor.press("Session menu");
  await visitor.press("Rename");
  await page.getByLabel("Title").fill(title);
  await visitor.press("Save");
  await visitor.sees(title, "h1");

  await visitor.press("Session menu");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Markdown" }).click(),
  ]);
  assert.match(await readFile(await download.path(), "utf8"), new RegExp(title));
  await visitor.press("Hide");
  await visitor.sees("Hidden", ".session-head");
  await page.getByRole("link", { name: "All sessions" }).click();
  await visitor.sees("Correct the seed stock");
  assert.equal(await page.getByText(title).count(), 0);
  await visitor.press("Hidden");
  await visitor.sees(title);
}

/** @param {Visitor} visitor */
async function seeReports(visitor) {
  const { page } = visitor;
  await page.getByRole("link", { name: "Cost", exact: true }).click();
  await page.getByRole("link", { name: "All time" }).click();
  await page.locator(".chip[aria-current]", { hasText: "All time" }).waitFor();
  const { total } = await page.evaluate(async () => (await fetch("/api/usage")).json());
  assert(total.cost.tracked_usd > 0.01);
  await visitor.sees(`$${total.cost.tracked_usd.toFixed(2)}`, ".tracked .figure");
  await visitor.sees("unknown", ".actual .figure");
  await visitor.sees("No record shows how this was paid for", ".actual .hint");
  await visitor.sees("23% of its 5-hour window", ".quota");
  await visitor.sees("41% of its 7-day window", ".quota");
  await visitor.inspect("cost");
  await page.getByRole("link", { name: "Providers" }).click();
  await visitor.sees("Not installed", ".provider-card");
}

/** @param {Visitor} visitor */
export async function invalidSettings(visitor) {
  const warning = visitor.page.getByRole("alert").filter({ hasText: "Importing has stopped" });
  await visitor.sees("Mend the pool");
  assert.equal(await warning.count(), 0);
  await visitor.cue("break");
  await warning.waitFor();
  await visitor.inspect("invalid settings");
  await visitor.cue("mend");
  await warning.waitFor({ state: "hidden" });
}
