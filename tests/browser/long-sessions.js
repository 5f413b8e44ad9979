// Getting around a long session, and the search and report pages. `long_sessions.rs` writes the history.

import assert from "node:assert/strict";

/** @import { Visitor } from "./visitor.js" */

const TYPED = "2*3*4 in __init__.py, src/*.tmp\n    if ripe:\n\tpick(`all`) # <b>";

/** @param {Visitor} visitor */
export async function longSessions(visitor) {
  await visitor.page.locator("main").getByRole("link", { name: "Tend the orchard" }).click();
  await visitor.sees("Row 149 is hoed.");
  await findWhatIsNotLoaded(visitor);
  await keepThePlace(visitor);
  await readTheStart(visitor);
  await readTheChanges(visitor);
  await failToExportAndGoBack(visitor);
  await searchWithFilters(visitor);
  await readAReport(visitor);
}

/**
 * @param {Visitor} visitor
 * @param {string} name
 */
const follow = (visitor, name) => visitor.page.getByRole("link", { name, exact: true }).click();

/**
 * Waits until the current match is this text and nothing covers either of its ends.
 * @param {Visitor} visitor
 * @param {string} text
 */
function seesMatch(visitor, text) {
  return visitor.page.waitForFunction((text) => {
    const [match] = CSS.highlights.get("current") ?? [];
    if (!(match instanceof Range) || String(match) !== text) return false;
    const boxes = [...match.getClientRects()];
    return (
      boxes.every(({ left, right, top }) =>
        [left + 1, right - 1].every((x) => document.elementFromPoint(x, top + 4)?.closest(".target pre")),
      ) && boxes.length > 0
    );
  }, text);
}

/**
 * How far below the top of the window a message stands.
 * @param {Visitor} visitor
 * @param {string} text
 */
const topOf = (visitor, text) =>
  visitor.page.locator(".message", { hasText: text }).evaluate((message) => message.getBoundingClientRect().top);

/**
 * @param {Visitor} visitor
 * @param {string} text
 * @param {number} top
 */
function seesAt(visitor, text, top) {
  return visitor.page.waitForFunction(
    ({ text, top }) => {
      const message = [...document.querySelectorAll(".message")].find((one) => one.textContent.includes(text));
      return message && Math.abs(message.getBoundingClientRect().top - top) < 2;
    },
    { text, top },
  );
}

/** @param {Visitor} visitor */
async function findWhatIsNotLoaded(visitor) {
  const { page } = visitor;
  assert.doesNotMatch(await page.locator(".timeline").innerText(), /medlar/i);
  await (visitor.size === "desk" ? page.keyboard.press("Control+f") : visitor.press("Find in this session"));
  const words = page.getByRole("textbox", { name: "Find in this session" });
  await words.fill("MEDLAR(1)");
  // The nearest is past the cut of a folded output.
  await visitor.sees("3 of 3", ".find");
  await seesMatch(visitor, "medlar(1)");
  await visitor.press("Previous match");
  await seesMatch(visitor, "Medlar(1)");
  // This one ends a wide line, and is in several colours.
  await words.press("Shift+Enter");
  await visitor.sees("1 of 3", ".find");
  await page.locator(".reply .target").waitFor();
  await seesMatch(visitor, "medlar(1)");
  await visitor.inspect("find");
  await words.fill("Fell the walnut");
  await visitor.sees("No match", ".find");
  await visitor.press("Close find");
}

/** @param {Visitor} visitor */
async function keepThePlace(visitor) {
  const { page } = visitor;
  await visitor.press("Outline");
  await visitor.sees("Hoe row 149.", "dialog");
  assert.equal(await page.locator(".outline > a").count(), 153);
  assert.match(await page.locator(".outline [aria-current]").innerText(), /^2\*3\*4 in __init__/);
  await visitor.inspect("the outline");
  await page.getByRole("link", { name: "Hoe row 69." }).click();
  await visitor.sees("Hoe row 69.", ".target");
  const mark = page.locator(
    ".message:has-text('Row 69 is hoed.') + .rewind:has(+ .message:has-text('Spare the walnut.'))",
  );
  assert.match(await mark.innerText(), /Rewound: 1 prompt taken back/);

  await page.evaluate(() => scrollBy(0, 40));
  const top = await topOf(visitor, "Hoe row 69.");
  const isInPlace = () => seesAt(visitor, "Hoe row 69.", top);
  await visitor.press("Session menu");
  await page.getByRole("switch", { name: "Abandoned branches" }).click();
  await visitor.sees("Fell the walnut.", ".abandoned");
  await isInPlace();
  await follow(visitor, "Conversation");
  await page.locator(".timeline:not(:has(.run))").waitFor();
  await isInPlace();
  await follow(visitor, "All sessions");
  await visitor.sees("Chart the walnut harbour");
  await page.goBack();
  await isInPlace();
  await page.reload();
  await isInPlace();
  await visitor.press("Hide");
  await page.locator(".timeline:not(:has(.abandoned))").waitFor();
  await follow(visitor, "All");
  await visitor.sees("hoe 70", ".run");
  assert.equal(await mark.count(), 1);
  const after = await topOf(visitor, "Spare the walnut.");
  assert(after > 0 && after < 800, `the rewind's place was lost: ${after}`);
}

/** @param {Visitor} visitor */
async function readTheStart(visitor) {
  const { page } = visitor;
  await visitor.press("Outline");
  await follow(visitor, "Start");
  await visitor.sees("Gladly.");
  assert.equal(await page.evaluate(() => scrollY), 0);
  assert.equal(await page.locator(".prompt .prose").nth(1).innerText(), TYPED);
  assert.deepEqual(await page.locator(".edit .line-counts").allInnerTexts(), ["+300 −300", "+0 −2"]);
  await seesRemovedComments(visitor);
}

/** @param {Visitor} visitor */
async function seesRemovedComments(visitor) {
  const removed = visitor.page.locator(".edit", { hasText: "trees.sql" }).locator(".diff .removed");
  assert.deepEqual(await removed.allTextContents(), ["--- comment\n", "--- comment two\n"]);
}

/** @param {Visitor} visitor */
async function readTheChanges(visitor) {
  const { page } = visitor;
  await follow(visitor, "Changes");
  await visitor.sees("2 files changed");
  assert.deepEqual(await page.locator(".line-counts").allInnerTexts(), ["+300 −302", "+300 −300", "+0 −2"]);
  await page.locator("summary", { hasText: "trees.sql" }).click();
  await seesRemovedComments(visitor);
  await visitor.inspect("the changes");
  await page.getByRole("link", { name: "Replant the list 4be71c0" }).click();
  await visitor.sees("$ git commit -am 'Replant the list'", ".target");
  await page.goBack();
  await visitor.sees("select 1;", ".changes");
}

/** @param {Visitor} visitor */
async function failToExportAndGoBack(visitor) {
  const { page } = visitor;
  await visitor.cue("break");
  await visitor.press("Session menu");
  await follow(visitor, "HTML");
  await page.locator("dialog [role=alert]", { hasText: /The export failed\..*pattern/is }).waitFor();
  await visitor.cue("mend");
  // The browser itself reports the refusal.
  visitor.faults = visitor.faults.filter((fault) => !fault.includes("/export?"));

  const address = page.url();
  await visitor.press("Rename");
  await page.goBack();
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal(page.url(), address);
  // A dialog that was closed by its button leaves no step for Back.
  await visitor.press("Outline");
  await visitor.press("Close");
  await page.evaluate(() => history.back());
  await visitor.sees("Gladly.", ".timeline");
}

/** @param {Visitor} visitor */
async function searchWithFilters(visitor) {
  const { page } = visitor;
  const [orchard, harbour] = ["Tend the orchard", "Chart the walnut harbour"];
  const titles = page.locator(".results .hit strong");
  /** @type {(change: () => Promise<unknown>, inAddress: RegExp) => Promise<string[]>} */
  const found = async (change, inAddress) => {
    await change();
    await page.waitForURL(inAddress);
    await page.locator(".results:not([aria-busy])").waitFor();
    return (await titles.allInnerTexts()).sort();
  };
  const words = page.getByRole("textbox", { name: "Words" });
  /** @type {(name: string, value: string) => Promise<void>} */
  const enter = async (name, value) => {
    await page.getByLabel(name, { exact: true }).fill(value);
    await words.press("Enter");
  };
  const toggle = (/** @type {string} */ name) => page.locator("label.chip", { hasText: name }).click();

  await visitor.press("Search");
  await page.getByRole("combobox", { name: "Search every session" }).fill("walnut");
  assert.deepEqual(await found(() => follow(visitor, "Filters and all results"), /q=walnut$/), [harbour, orchard]);
  if (visitor.size === "phone") await page.getByText("Filters").click();
  await visitor.inspect("the search page");
  for (const [name, value, inAddress, wanted] of /** @type {const} */ ([
    ["Project", "tides", /project=tides$/, [harbour]],
    ["Provider", "codex", /provider=codex$/, []],
    ["Branch", "charts", /branch=charts$/, [harbour]],
    ["Since", "2026-02-27", /since=2026-02-27$/, [orchard]],
    ["Until", "2026-02-27", /until=2026-02-27$/, [harbour]],
    ["Without", "harbour", /not=harbour$/, [orchard]],
    ["Machine", "elsewhere", /machine=elsewhere$/, []],
  ])) {
    assert.deepEqual(await found(() => enter(name, value), inAddress), wanted, name);
    await page.getByLabel(name, { exact: true }).fill("");
  }
  await enter("Since", "soon");
  await visitor.sees("is not a time", ".results");
  await enter("Since", "");

  assert.deepEqual(await found(() => words.fill("harbour medlar"), /q=harbour\+medlar$/), []);
  assert.deepEqual(await found(() => toggle("Any word"), /any=true$/), [harbour, orchard]);
  assert.deepEqual(await found(() => toggle("Output"), /in=output&any=true$/), [orchard]);
  await toggle("Replies");
  await found(() => page.getByLabel("Hits in each session").selectOption("All"), /in=replies%2Coutput.*hits=0$/);
  assert.equal(await page.locator(".card", { hasText: orchard }).locator(".match").count(), 2);
  await page.locator(".card", { hasText: orchard }).locator(".match", { hasText: "Reply" }).click();
  await seesMatch(visitor, "medlar");
  assert.deepEqual(await found(() => page.goBack(), /hits=0$/), [harbour, orchard]);

  await page.goto(new URL("/search?q=paint+buoyy", page.url()).href);
  assert.equal((await found(() => follow(visitor, "Search for “paint buoy”"), /buoy$/)).length, 20);
  await visitor.press("Show more sessions");
  await visitor.sees("21 sessions");
  visitor.faults = visitor.faults.filter((fault) => !/\/api\/search\?.*(since=soon|machine=elsewhere)/.test(fault));
}

/** @param {Visitor} visitor */
async function readAReport(visitor) {
  const { page } = visitor;
  // There, the orchard's Sunday morning in UTC is a Monday.
  const browser = await page.context().newCDPSession(page);
  await browser.send("Emulation.setTimezoneOverride", { timezoneId: "Pacific/Kiritimati" });
  await page.goto(new URL("/report?day=2026-03-01", page.url()).href);
  await visitor.sees("Nothing to report");
  await visitor.sees("Days are those of Pacific/Kiritimati");
  await follow(visitor, "Next day");
  await visitor.sees("Monday, March 2, 2026");
  await visitor.sees("Replant the list", ".work");
  assert.deepEqual((await page.locator(".figures dd").allInnerTexts()).slice(0, 3), ["1", "1", "0"]);
  assert.equal(await page.locator(".work .line-counts").innerText(), "+300 −302");
  await follow(visitor, "Week");
  await page.locator(".report:has(.work)").waitFor();
  // The next report is asked for in a zone whose name the host lacks.
  const misname = (/** @type {import("playwright-core").Route} */ route) =>
    route.continue({ postData: route.request().postData()?.replace("Kiritimati", "Nowhere") });
  await page.route("**/api/report", misname, { times: 1 });
  await follow(visitor, "Previous week");
  await page.locator(".work.open", { hasText: /Waits for you.*Which harbour do you mean\?/s }).waitFor();
  assert.equal(await page.locator(".report").getByText("Tend the orchard").count(), 0);
  visitor.faults = visitor.faults.filter((fault) => !/status of 400 .*\/api\/report$/.test(fault));
  await visitor.inspect("a report");
  await follow(visitor, "Report");
  await page.getByRole("link", { name: "Previous day" }).waitFor();
  assert.equal(await page.getByRole("link", { name: "Next day" }).count(), 0);
}
