// Plays one scenario in Chromium, at a desk in the light and on a phone in the dark. `mod.rs` starts it.
//
//   node drive.js SCENARIO CHROMIUM SIGN_IN_LINK

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";
import * as approvals from "./approvals.js";
import * as carrying from "./carrying.js";
import * as control from "./control.js";
import * as goingOn from "./going-on.js";
import { longSessions } from "./long-sessions.js";
import * as overview from "./overview.js";
import { pushes } from "./pushes.js";
import * as reading from "./reading.js";
import { settings } from "./settings.js";
import { Visitor } from "./visitor.js";

/** @type {Record<string, import("playwright-core").BrowserContextOptions>} */
const SIZES = {
  desk: { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
  phone: { viewport: { width: 390, height: 844 }, colorScheme: "dark", isMobile: true, hasTouch: true },
};

/** Playwright's own timeout does not cover a script that waits inside the page or its service worker. */
const SCENARIO_TIMEOUT_MS = 480_000;

async function giveUpLater() {
  await pause(SCENARIO_TIMEOUT_MS, undefined, { ref: false });
  throw new Error("the scenario did not end");
}

const [name = "", executablePath, firstLink = ""] = process.argv.slice(2);
/** @type {Record<string, (visitor: Visitor) => Promise<void>>} */
const scenarios = {
  ...approvals,
  ...carrying,
  ...reading,
  ...control,
  ...goingOn,
  ...overview,
  longSessions,
  pushes,
  settings,
};
const scenario = scenarios[name];
assert(scenario, `there is no scenario ${name}`);

// Chromium's own requests go nowhere: only loopback resolves.
const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
// A test's proxy signs its own certificate, and a service worker takes no exception that is made for one page.
if (firstLink.startsWith("https:")) args.push("--ignore-certificate-errors");
const browser = await chromium.launch({ executablePath, args });
try {
  let link = firstLink;
  for (const [size, options] of Object.entries(SIZES)) {
    const context = await browser.newContext({ ...options, reducedMotion: "reduce", permissions: ["clipboard-read"] });
    context.setDefaultTimeout(90_000);
    const visitor = new Visitor(await context.newPage(), size);
    try {
      await visitor.signIn(link);
      if (size === "desk") link = await visitor.inviteAnotherDevice();
      await Promise.race([scenario(visitor), giveUpLater()]);
      await visitor.inspect("the end");
    } catch (error) {
      console.error(
        `On the ${size}, the page held:\n${await visitor.page.locator("body").innerText()}`,
        visitor.faults,
      );
      throw error;
    }
    await context.close();
  }
} finally {
  await browser.close();
  process.stdin.destroy();
}
