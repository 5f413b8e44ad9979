// Draws the installed app's icons from `icon.svg`. Run it from the project's root: node lab/screenshots/icons.js

import { readFile } from "node:fs/promises";
import { chromium } from "playwright-core";

const WEB = "longhouse-host/web";
const rounded = await readFile(`${WEB}/icon.svg`, "utf8");
// A launcher cuts its own shape out of this one, and may keep only a circle of four fifths of its width.
const full = rounded
  .replace('viewBox="0 0 32 32"', 'viewBox="-3 -3.5 38 38"')
  .replace('width="32" height="32" rx="8"', 'x="-4" y="-4" width="40" height="40"');
// Android's status bar takes only the outline.
const badge = rounded.replace(/<rect.*?>/, "").replace('viewBox="0 0 32 32"', 'viewBox="4 2.5 24 24"');

/** @type {[name: string, svg: string, sizes: number[]][]} */
const ICONS = [
  ["rounded", rounded, [192, 512]],
  ["full", full, [180, 512]],
  ["badge", badge, [96]],
];

const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"];
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args });
const page = await browser.newPage();
for (const [name, svg, sizes] of ICONS) {
  for (const size of sizes) {
    await page.setViewportSize({ width: size, height: size });
    await page.setContent(`<style>body { margin: 0 } svg { display: block }</style>${svg}`);
    await page.screenshot({ path: `${WEB}/icons/${name}-${size}.png`, omitBackground: true });
  }
}
await browser.close();
