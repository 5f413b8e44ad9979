// What a card shows, and which taps it takes. The test answers for the wall, so that it decides when a card comes.

import assert from "node:assert/strict";

/** @import { Visitor } from "./visitor.js" */
/** @import { Status, Wait } from "../../longhouse-host/web/lib/types.js" */

/** @type {(id: string, fields: Partial<Wait>) => Wait} */
const wait = (id, fields) => ({
  id,
  kind: "permission",
  prompt: `run ${id}`,
  options: [],
  tool: "Bash",
  questions: [],
  answerable: true,
  ...fields,
});

/**
 * Gives the host's two sessions the waits that `show` is told, and keeps the answers.
 * @param {Visitor} visitor
 */
async function stage({ page }) {
  /** @type {Status[]} */
  const real = await page.evaluate(`fetch("/api/wall?since=2020-01-01").then((answer) => answer.json())`);
  /** @type {(Wait | null)[]} */
  let waits = [];
  /** @type {{wait: string, answers?: string[]}[]} */
  const answers = [];
  const wall = () =>
    real.map((status, index) => {
      const actions = { ...status.actions, answer: { state: "available" } };
      return { ...status, actions, waits: waits[index] ? [waits[index]] : [] };
    });
  await page.route("**/api/wall*", (route) => route.fulfill({ json: wall() }));
  await page.route("**/status", (route) => route.fulfill({ json: wall()[0] }));
  await page.route("**/answer", (route) => {
    const answer = route.request().postDataJSON();
    answers.push(answer);
    waits = waits.map((open) => (open?.id === answer.wait ? null : open));
    return route.fulfill({ json: { state: "delivered" } });
  });
  const show = async (/** @type {(Wait | null)[]} */ ...next) => {
    waits = next;
    await page.evaluate(`import("/assets/lib/live.js").then((live) => void live.refreshWall())`);
  };
  return { show, answers, session: real[0]?.session };
}

/**
 * Presses whatever is at a button's place, in the same moment as a text comes to lie in the card there.
 * @param {Visitor} visitor
 * @param {{x: number, y: number}} point
 * @param {string} text
 */
function pressOnArrival({ page }, point, text) {
  return page.waitForFunction(
    ({ x, y, text }) => {
      const button = document.elementFromPoint(x, y)?.closest("button");
      if (!button?.closest(".wait")?.textContent.includes(text)) return false;
      button.click();
      return button.textContent;
    },
    { ...point, text },
  );
}

/** @param {Visitor} visitor */
export async function strayTaps(visitor) {
  const { page } = visitor;
  const { show, answers, session } = await stage(visitor);
  const allow = visitor.button("Allow").first();
  const settled = async () => {
    await allow.click({ trial: true });
    const box = await allow.boundingBox();
    assert(box);
    return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  };
  const answered = () => answers.map((answer) => answer.wait);

  // The second half of a double tap finds the next session's card under the finger.
  await show(wait("first", {}), wait("second", {}));
  const point = await settled();
  await Promise.all([pressOnArrival(visitor, point, "run second"), page.mouse.click(point.x, point.y)]);
  await visitor.sees(`Allowed Bash: run first (${session?.title})`, ".toasts");
  await settled();
  assert.deepEqual(answered(), ["first"]);

  // A new card takes the place of the one that was aimed at.
  await Promise.all([pressOnArrival(visitor, point, "run third"), show(wait("third", {}), wait("second", {}))]);
  await settled();
  assert.deepEqual(answered(), ["first"]);

  // A finger that came down too early is not lifted into an approval.
  await page.mouse.move(point.x, point.y);
  await page.mouse.down();
  await show(wait("fourth", {}), null);
  await visitor.sees("run fourth");
  await page.locator(".wait .primary[aria-disabled=false]").waitFor();
  await page.mouse.up();
  assert.deepEqual(answered(), ["first"]);

  // On a session's page, its next request replaces the last.
  await page.locator(".urgent .row").click();
  await page.locator(".dock").waitFor();
  const docked = await settled();
  await Promise.all([pressOnArrival(visitor, docked, "run fifth"), show(wait("fifth", {}))]);
  await settled();
  assert.deepEqual(answered(), ["first"]);
  await visitor.press("Allow");
  await visitor.sees("Allowed Bash: run fifth", ".toasts");
  await page.locator(".wait").waitFor({ state: "detached" });
  assert.deepEqual(answered(), ["first", "fifth"]);
}

/** @param {Visitor} visitor */
export async function wholeRequests(visitor) {
  const { page } = visitor;
  const { show, answers } = await stage(visitor);
  for (const place of ["home", "session"]) {
    const lines = Array.from({ length: 60 }, (_, line) => `echo ${line}`);
    await show(wait("long", { prompt: [...lines, "rm -r build"].join("\n") }));
    if (place === "session") await page.locator(".urgent .row").click();
    await page.locator(place === "session" ? ".dock .wait" : ".wait").waitFor();
    const hidden = await page.locator(".wait .exact").evaluate((text) => text.scrollHeight - text.clientHeight);
    assert.equal(hidden, 0, `the end of the command is out of sight above Allow, at ${place}`);
    await visitor.button("Allow").scrollIntoViewIfNeeded();

    // The next comes while the end of the last is in view.
    await show(wait("longer", { prompt: ["rm -r src", ...lines, "true"].join("\n") }));
    await visitor.sees("rm -r src");
    await visitor.press("Allow");
    await visitor.sees("begins further up", ".toasts");
    assert.equal(answers.length, 0);

    const prompt = "change /srv/pool.rs\n@@ -1,1 +1,1 @@\n-let size = 4;\n+let size = 8;\u202e";
    const grants = ["network access", "write to /srv"];
    const edits = [{ path: "/srv/pool.rs" }];
    await show(wait("edit", { tool: "Edit", prompt, edits, grants, folder: "/opt", reason: "It is too small" }));
    await visitor.sees("+let size = 8;U+202E", ".wait .diff .added");
    for (const text of [...grants, "/opt", "It is too small"]) await visitor.sees(text, ".wait");
    await visitor.button("Allow").click({ trial: true });
    await visitor.inspect(`an edit at ${place}`);

    const [options, descriptions] = [
      ["Olives", "Basil", "Capers"],
      ["Black and pitted", "", "Packed in salt"],
    ];
    const questions = [
      { text: "Which toppings?", options, descriptions, multiple: true },
      { text: "Which oven?", options: ["Wood", "Gas"], descriptions: ["Takes an hour", "Ready now"] },
    ];
    await show(wait("question", { kind: "question", questions }));
    for (const text of ["Black and pitted", "Packed in salt", "Takes an hour"]) await visitor.sees(text, ".wait");
    for (const name of ["Olives", "Capers"]) await page.getByRole("checkbox", { name }).check();
    await visitor.press("Gas");
    await visitor.inspect(`questions at ${place}`);
    await visitor.press("Answer");
    await visitor.sees("Answered: Olives, Capers; Gas", ".toasts");
    assert.deepEqual(answers.splice(0), [{ wait: "question", answers: ["Olives\nCapers", "Gas"] }]);
  }
}
