#!/usr/bin/env node
// Measures the web page in Chromium, on a copy of a corpus. Exit 1 if a target is missed.
//
//   npm ci
//   bench/corpus.py CORPUS --megabytes 500
//   bench/page.js CORPUS target/release/longhouse
//
// Each time ends when the frame that shows the last event has been drawn. Opening begins with the navigation, in a
// browser with an empty cache. A new event begins just before its line is appended to the provider's file.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** @import { Browser, BrowserContext, Page } from "playwright-core" */

const [OPENINGS, LINES] = [7, 15];
/** Longer than the watcher's rest, and no multiple of a polling period. */
const PAUSE_MS = 1137;

/**
 * Runs in the page. Resolves to the time at which an element that holds `text` has been drawn.
 * @param {string} text
 * @returns {Promise<number>}
 */
function drawn(text) {
  return new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (![...document.querySelectorAll(".message")].at(-1)?.textContent.includes(text)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => done(Date.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/**
 * @param {Browser} browser
 * @param {Awaited<ReturnType<BrowserContext["storageState"]>>} storageState
 * @param {string} address
 */
async function openingMs(browser, storageState, address) {
  const page = await browser.newPage({ storageState });
  await page.addInitScript(`window.shown = (${drawn})("")`);
  await sleep(PAUSE_MS);
  await page.goto(address, { waitUntil: "commit" });
  const ms = Number(await page.evaluate("shown.then((at) => at - performance.timeOrigin)"));
  await page.close();
  return ms;
}

/**
 * Appends prompts to a Claude Code transcript whose session the page shows.
 * @param {Page} page
 * @param {string} file
 */
async function delaysMs(page, file) {
  const records = readFileSync(file, "utf8").trimEnd().split("\n").slice(-50);
  let { uuid, sessionId, cwd, timestamp } = records.map((line) => JSON.parse(line)).findLast((record) => record.uuid);
  const delays = [];
  for (let line = 0; line < LINES; line++) {
    const word = `freshline${line}x`;
    const message = { role: "user", content: `One more thing: ${word}.` };
    const shown = page.evaluate(drawn, word);
    await sleep(PAUSE_MS);
    const start = Date.now();
    const record = { type: "user", uuid: word, parentUuid: uuid, sessionId, cwd, timestamp, message };
    appendFileSync(file, `${JSON.stringify(record)}\n`);
    const end = await Promise.race([shown, sleep(60_000, null, { ref: false })]);
    if (!end) throw new Error(`${word} never reached the page`);
    delays.push(end - start);
    uuid = word;
  }
  return delays;
}

/**
 * @param {Browser} browser
 * @param {string} link
 * @param {string} home
 * @returns {Promise<[name: string, times: number[], limit: number][]>}
 */
async function measure(browser, link, home) {
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.goto(link);
  const address = (/** @type {string} */ id) => new URL(`/sessions/${id}`, link).href;
  const largest = JSON.parse(readFileSync(join(home, "truth.json"), "utf8")).largest_session;
  await page.goto("about:blank");
  const openings = [];
  while (openings.length < OPENINGS) {
    openings.push(await openingMs(browser, await context.storageState(), address(largest.native_id)));
  }

  const found = execFileSync("find", [join(home, ".claude/projects"), "-maxdepth", "2", "-name", "*.jsonl"]);
  const files = String(found).trim().split("\n");
  files.sort((one, other) => statSync(one).size - statSync(other).size);
  /** @type {(name: string, file?: string) => Promise<[string, number[], number]>} */
  const follow = async (name, file = "") => {
    await page.goto(address(file.replace(/^.*\/|\.jsonl$/g, "")));
    await page.locator(".message").first().waitFor();
    return [`new event, ${name} session (${megabytes(statSync(file).size)})`, await delaysMs(page, file), 300];
  };
  return [
    [`open the largest session (${megabytes(largest.bytes)})`, openings, 1000],
    await follow("median", files[files.length >> 1]),
    await follow("large", files.at(-1)),
  ];
}

const megabytes = (/** @type {number} */ bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

const [corpus, binary] = process.argv.slice(2).map((path) => resolve(path));
if (!corpus || !binary) {
  console.error("usage: bench/page.js CORPUS LONGHOUSE");
  process.exit(2);
}
const home = mkdtempSync(join(tmpdir(), "longhouse-page-"));
process.on("exit", () => rmSync(home, { recursive: true }));
cpSync(corpus, home, { recursive: true });
const env = { HOME: home };
execFileSync(binary, ["sync"], { env, stdio: "ignore" });
execFileSync("sync");
const host = spawn(binary, ["serve", "--json", "--listen", "127.0.0.1:0"], {
  env,
  stdio: ["ignore", "pipe", "inherit"],
});
const exited = once(host, "exit");
try {
  const [printed] = await Promise.race([once(createInterface(host.stdout), "line"), exited]);
  const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args, env });
  const rows = await measure(browser, JSON.parse(printed).sign_in.url, home).finally(() => browser.close());
  const print = (/** @type {string} */ name, /** @type {unknown[]} */ ...cells) =>
    console.log(name.padEnd(42) + cells.map((cell) => String(cell).padStart(9)).join(""));
  print("ms", "median", "slowest", "limit");
  for (const [name, times, limit] of rows) {
    const sorted = times.map(Math.round).sort((one, other) => one - other);
    const isMissed = Math.max(...times) >= limit;
    print(name, sorted[sorted.length >> 1], sorted.at(-1), limit, isMissed ? "missed" : "");
    if (isMissed) process.exitCode = 1;
  }
} finally {
  host.kill();
  await exited;
}
