// Takes the screenshots. It reads what `longhouse serve --json` prints.

import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [printed] = await once(createInterface(process.stdin), "line");
process.stdin.destroy();
const host = JSON.parse(printed);
// The launcher in /usr/bin needs /etc, which is not mounted.
const browser = await chromium.launch({ executablePath: "/usr/lib/chromium/chromium" });

const desk = await browser.newPage({ viewport: { width: 1280, height: 860 }, deviceScaleFactor: 2 });
await desk.goto(host.sign_in.url);
await desk.locator(".urgent .row").click();
await desk.locator(".edit").waitFor();
await desk.mouse.move(0, 0);
await desk.screenshot({ path: "desk.png", animations: "disabled" });

const phone = await browser.newPage({
  viewport: { width: 390, height: 844 },
  deviceScaleFactor: 2,
  isMobile: true,
  colorScheme: "dark",
  storageState: await desk.context().storageState(),
});
await phone.goto(host.url);
await phone.locator(".row-activity .clip").nth(1).waitFor();
await phone.screenshot({ path: "phone.png", animations: "disabled" });
await browser.close();
