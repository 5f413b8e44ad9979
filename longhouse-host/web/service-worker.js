// Shows the host's pushes. It handles no request and caches nothing, so every page comes from the host that runs now.

/**
 * @typedef {object} Push
 * @property {string} title
 * @property {string} body
 * @property {string} path The page that a tap opens.
 * @property {string} [tag] It replaces an earlier one with the same tag.
 * @property {boolean} [withdrawn] It only takes the earlier one back.
 * @property {string} [at]
 */

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

/** Browsers look for a notification once a push has been handled, and cancel a subscription that shows none. */
const WITHDRAWAL_SHOWN_MS = 3000;

/** @type {Push} */
const UNREADABLE = { title: "Longhouse", body: "Something needs a look.", path: "/" };

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("push", (event) => event.waitUntil(show(read(event.data))));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(event.notification.data?.path ?? "/"));
});
worker.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event)));

/**
 * @param {PushMessageData | null} data
 * @returns {Push}
 */
function read(data) {
  try {
    return { ...UNREADABLE, ...data?.json() };
  } catch {
    return UNREADABLE;
  }
}

/** @param {Push} push */
async function show({ title, body, path, tag, withdrawn = false, at }) {
  // Safari shows a second one with the same tag beside the first.
  if (withdrawn) await closeWhere((shown) => shown.tag === tag || shown.data?.withdrawn);
  const options = {
    body,
    tag,
    data: { path, withdrawn },
    icon: "/assets/icons/rounded-192.png",
    badge: "/assets/icons/badge-96.png",
    timestamp: at ? Date.parse(at) : Date.now(),
    silent: withdrawn,
    renotify: Boolean(tag) && !withdrawn,
  };
  await worker.registration.showNotification(title, options);
  if (withdrawn)
    setTimeout(closeWhere, WITHDRAWAL_SHOWN_MS, (/** @type {Notification} */ shown) => shown.data?.withdrawn);
}

/** @param {(shown: Notification) => boolean} isOver */
async function closeWhere(isOver) {
  for (const shown of (await worker.registration.getNotifications()).filter(isOver)) shown.close();
}

/**
 * Uses a window that is open already, if there is one.
 * @param {string} path
 */
async function openPage(path) {
  const { origin } = worker.location;
  const wanted = new URL(path, origin);
  const url = wanted.origin === origin ? wanted.href : origin;
  // A window's `url` is the one that it was loaded with, and does not say what it shows now.
  const [latest] = await worker.clients.matchAll({ type: "window" });
  // One that is closing is still listed. It takes no focus, and would never finish navigating.
  const focused = await latest?.focus().catch(() => null);
  return (await focused?.navigate(url).catch(() => null)) ?? worker.clients.openWindow(url);
}

/**
 * Tells the host of a subscription that the browser has replaced. If that fails, the page does it when it next opens.
 * @param {PushSubscriptionChangeEvent} event
 */
async function renew({ oldSubscription, newSubscription }) {
  const subscription =
    newSubscription ?? (oldSubscription && (await worker.registration.pushManager.subscribe(oldSubscription.options)));
  if (!subscription) return;
  const headers = { "content-type": "application/json" };
  await fetch("/api/push/subscription", { method: "PUT", headers, body: JSON.stringify(subscription) });
}
