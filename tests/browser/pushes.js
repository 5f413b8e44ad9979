// Pushes, from a real permission request to a tap on its notification. `away.rs` runs Claude Code behind a TLS proxy.
//
// Chromium cannot reach its own push service here. The test stands in for the two ends that need it: it gives the page
// a subscription, and hands each decrypted push to the real service worker.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { PushService } from "./push-service.js";

/** @import { Visitor } from "./visitor.js" */

/**
 * It runs in the page. The subscription outlasts a reload, as a real one does.
 * @param {object} json
 */
function standInForSubscribing(json) {
  const unsubscribe = async () => localStorage.removeItem("subscribed to");
  const held = () => localStorage.getItem("subscribed to") && { toJSON: () => json, unsubscribe };
  Object.assign(PushManager.prototype, {
    getSubscription: async () => held(),
    subscribe: async (/** @type {PushSubscriptionOptionsInit} */ options) => {
      if (options.userVisibleOnly) localStorage.setItem("subscribed to", String(options.applicationServerKey));
      return held();
    },
  });
}

/** The browser's side of a push. */
class Device {
  /**
   * @param {import("playwright-core").Worker} worker
   * @param {import("playwright-core").CDPSession} devtools
   * @param {string} registrationId
   */
  constructor(worker, devtools, registrationId) {
    this.worker = worker;
    this.devtools = devtools;
    this.registrationId = registrationId;
  }

  /** @param {import("playwright-core").Page} page */
  static async of(page) {
    await page.evaluate(() => navigator.serviceWorker.ready);
    const context = page.context();
    const devtools = await context.newCDPSession(page);
    const registered = new Promise((resolve) =>
      devtools.on(
        "ServiceWorker.workerRegistrationUpdated",
        ({ registrations: [first] }) => first && resolve(first.registrationId),
      ),
    );
    await devtools.send("ServiceWorker.enable");
    return new Device(
      context.serviceWorkers()[0] ?? (await context.waitForEvent("serviceworker")),
      devtools,
      await registered,
    );
  }

  /**
   * Hands the service worker a push, and waits until it has shown a notification. Asking Chromium what is shown
   * while one is on its way can make it forget that one.
   * @param {string} data
   * @returns {Promise<{title: string, body: string, silent: boolean}>}
   */
  async receive(data) {
    await this.worker.evaluate(`void (self.shown = new Promise((resolve) => {
      registration.showNotification = async (title, options) => {
        await ServiceWorkerRegistration.prototype.showNotification.call(registration, title, options);
        resolve({ title, ...options });
      };
    }))`);
    const { origin } = new URL(this.worker.url());
    await this.devtools.send("ServiceWorker.deliverPushMessage", { origin, registrationId: this.registrationId, data });
    return this.worker.evaluate("self.shown");
  }

  /** @param {string[]} titles Those of all the notifications that are to be on show. */
  shows(titles) {
    return this.#comesToGive("registration.getNotifications().then((all) => all.map(({ title }) => title))", titles);
  }

  /**
   * The service worker learns late of a window that was left.
   * @param {number} count
   */
  hasWindows(count) {
    return this.#comesToGive("clients.matchAll({ type: 'window' }).then((all) => all.length)", count);
  }

  /**
   * @param {string} script It runs in the service worker.
   * @param {unknown} wanted
   */
  async #comesToGive(script, wanted) {
    const deadline = Date.now() + 90_000;
    let given = await this.worker.evaluate(script);
    while (String(given) !== String(wanted) && Date.now() < deadline) {
      await pause(100);
      given = await this.worker.evaluate(script);
    }
    assert.deepEqual(given, wanted);
  }

  /**
   * A tap cannot be made for real, and without one Chromium neither opens a window nor focuses one. Returns the
   * address of the window that was to be opened.
   */
  tap() {
    return this.worker.evaluate(`(async () => {
      let opened = null;
      WindowClient.prototype.focus = async function () { return this; };
      clients.openWindow = async (url) => { opened = url; };
      const [notification] = await registration.getNotifications();
      const event = new NotificationEvent("notificationclick", { notification });
      await new Promise((resolve) => dispatchEvent(Object.assign(event, { waitUntil: resolve })));
      return opened;
    })()`);
  }
}

/** @param {Visitor} visitor */
export async function pushes(visitor) {
  const { page, size } = visitor;
  const { origin } = new URL(page.url());
  const service = new PushService();
  await page.addInitScript(standInForSubscribing, await service.start());
  await page.context().grantPermissions(["notifications"]);
  await page.reload();
  assert((await page.context().cookies()).every((cookie) => cookie.secure && cookie.httpOnly));
  const device = await Device.of(page);
  await checkInstallable(visitor, device);

  const toggle = page.getByRole("switch", { name: "Notify this device" });
  const own = page.locator(".holding", { hasText: "This device" });
  visitor.expected.push(`status of 400 (Bad Request) ${origin}/api/push/subscription`);
  await visitor.press("Settings");
  await toggle.click();
  await visitor.sees("add it to `push.origins`", "dialog");
  await visitor.cue(`allow ${service.origin}`);
  await toggle.click();
  await own.getByText("none sent yet").waitFor();
  const hostKey = String(await page.evaluate(() => localStorage.getItem("subscribed to")));
  await visitor.press("Close");

  // The request and the reply reach the page through the proxy's event stream.
  await page.locator("section", { hasText: "Running" }).locator(".row").click();
  await visitor.sees("Idle", ".session-head");
  const session = page.url();
  await page.getByRole("textbox", { name: "Message" }).fill(`Mark the ${size}.`);
  await visitor.press("Send");
  await visitor.sees("Allow Bash?");
  const wait = await service.next(hostKey);
  assert.match(wait.title, /^claude in \S+ needs permission$/);
  assert(wait.body.endsWith(`: touch ${size}.mark [masked]`), wait.body);
  assert.equal(wait.headers.urgency, "high");

  // The desk's window was loaded on the session and has gone on to another page. The phone has none.
  if (size === "desk") {
    await page.reload();
    await page.getByRole("link", { name: "Cost", exact: true }).click();
    await page.waitForURL(`${origin}/cost*`);
  } else {
    await page.goto("about:blank");
  }
  await device.hasWindows(size === "desk" ? 1 : 0);
  assert.equal((await device.receive(wait.text)).body, wait.body);
  await device.shows([wait.title]);
  assert.equal(await device.tap(), size === "desk" ? null : session);
  await (size === "desk" ? page.waitForURL(session) : page.goto(session));
  await visitor.sees("Allow Bash?");
  await device.shows([]);

  await device.receive(wait.text);
  await visitor.cue("answer");
  const withdrawal = await service.next(hostKey);
  assert.equal(withdrawal.headers.topic, wait.headers.topic);
  assert.equal((await device.receive(withdrawal.text)).silent, true);
  await device.shows([]);
  assert((await service.next(hostKey)).body.endsWith(`The ${size} is marked.`));
  await visitor.sees(`The ${size} is marked.`, ".reply");
  assert.equal((await device.receive("not JSON")).title, "Longhouse");
  assert.deepEqual(await page.evaluate(() => caches.keys()), []);

  await page.getByRole("link", { name: "All sessions" }).click();
  await visitor.press("Settings");
  await own.getByText("Last push delivered").waitFor();
  service.status = 410;
  await own.getByRole("button", { name: "Send a trial" }).click();
  assert.equal((await service.next(hostKey)).body, "Notifications arrive here.");
  await own.getByText("the subscription is gone").waitFor();
  assert.equal(await toggle.isChecked(), false);
  await visitor.inspect("a failed push");

  // The page mends a subscription that is gone when it next opens.
  await page.reload();
  await visitor.press("Settings");
  await own.getByText("none sent yet").waitFor();
  await toggle.click();
  await own.getByText("none sent yet").waitFor({ state: "detached" });
  assert.equal(await page.evaluate(() => localStorage.getItem("subscribed to")), null);
  assert.equal(service.unread, 0);
}

/**
 * @param {Visitor} visitor
 * @param {Device} device
 */
async function checkInstallable({ page }, { devtools }) {
  const { errors, data = "" } = await devtools.send("Page.getAppManifest");
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  // A test's browser context is a private window.
  assert.deepEqual([...errors, ...installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")], []);
  /** @type {{display: string, icons: {src: string, sizes: string}[]}} */
  const { display, icons } = JSON.parse(data);
  assert.deepEqual([display, icons.length], ["standalone", 3]);
  for (const { src, sizes } of icons) {
    const measure = async (/** @type {string} */ src) => {
      const image = Object.assign(new Image(), { src });
      await image.decode();
      return `${image.naturalWidth}x${image.naturalHeight}`;
    };
    assert.equal(await page.evaluate(measure, src), sizes);
  }
  assert.equal((await page.reload())?.fromServiceWorker(), false);
}
