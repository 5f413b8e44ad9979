// Someone at the page, and what must hold wherever they are.

import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import axe from "axe-core";

export class Visitor {
  /**
   * Console errors, uncaught exceptions, alerts, and requests to anywhere but the host.
   * @type {string[]}
   */
  faults = [];
  /**
   * Parts of the faults that a scenario brings about, at whatever moment the browser reports them.
   * @type {string[]}
   */
  expected = [];

  /**
   * @param {import("playwright-core").Page} page
   * @param {string} size
   */
  constructor(page, size) {
    this.page = page;
    this.size = size;
    page.on(
      "console",
      (message) => message.type() === "error" && this.faults.push(`${message.text()} ${message.location().url}`),
    );
    page.on("pageerror", (error) => this.faults.push(String(error.stack)));
    page.on("dialog", (dialog) => this.faults.push(`alert: ${dialog.message()}`) && dialog.dismiss());
    page.on(
      "request",
      (request) => /^(https?:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || this.faults.push(request.url()),
    );
  }

  /** @param {string} link */
  async signIn(link) {
    await this.page.goto(link);
    await this.page.getByRole("heading", { name: "Sessions", exact: true }).waitFor();
    assert.equal(await this.page.evaluate(() => document.cookie + location.search), "", "a script can read the secret");
  }

  async inviteAnotherDevice() {
    await this.press("Settings");
    await this.press("Sign in another device");
    const link = await this.page.locator("dialog pre").innerText();
    await this.press("Close");
    return link;
  }

  /** @param {string} name */
  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** @param {string} name */
  press(name) {
    return this.size === "phone" ? this.button(name).tap() : this.button(name).click();
  }

  /**
   * For a button of a card, which takes no tap just after it has moved.
   * @param {string} name
   * @param {string} address Of the request that the button makes.
   */
  async pressUntilTaken(name, address) {
    const request = this.page.waitForRequest(address).then(() => true);
    do await this.press(name);
    while (!(await Promise.race([request, setTimeout(2000, false)])));
  }

  /**
   * Waits until the page shows a text.
   * @param {string} text
   */
  sees(text, within = "main") {
    return this.page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
  }

  /**
   * Has the test do something that a browser cannot, and waits until it has.
   * @param {string} cue
   */
  async cue(cue) {
    console.log(`${this.size} ${cue}`);
    await once(process.stdin, "data");
  }

  /**
   * Checks for faults, for sideways scroll, and against the accessibility rules of WCAG 2.1 AA.
   * @param {string} place
   */
  async inspect(place) {
    const where = `${place}, on the ${this.size}`;
    // A card that comes to take taps in the middle of axe's run would be judged by its dimmed colours.
    await this.page.locator(".wait button[aria-disabled=true]").first().waitFor({ state: "detached" });
    const widths = await this.page.evaluate(() => {
      const spills = [...document.querySelectorAll("dialog")].some((dialog) => dialog.scrollWidth > dialog.clientWidth);
      return { page: document.documentElement.scrollWidth, spills };
    });
    assert(widths.page <= (this.page.viewportSize()?.width ?? 0) && !widths.spills, `sideways scroll at ${where}`);
    await this.page.evaluate(`if (!window.axe) { ${axe.source} }`);
    /** @type {import("axe-core").Result[]} */
    const violations = await this.page.evaluate(
      `axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], preload: false }).then((found) => found.violations)`,
    );
    const broken = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    const faults = this.faults.filter((fault) => !this.expected.some((part) => fault.includes(part)));
    assert.deepEqual([...faults, ...broken], [], where);
  }
}
