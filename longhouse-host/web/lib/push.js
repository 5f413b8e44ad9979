// This browser's service worker, and its subscription to the host's pushes.

import { get, post } from "./api.js";

/** @import { Device, Identity } from "../settings/types.js" */

const SUBSCRIPTION = "/push/subscription";
/** It is in `localStorage` while the person wants notifications in this browser. */
const WANTED = "push";

/** Why this browser cannot take pushes from this address, if it cannot. */
export function pushObstacle() {
  if (!isSecureContext) return "Notifications need an https address.";
  if (!("serviceWorker" in navigator && "PushManager" in window && "Notification" in window)) {
    const isApple = /iPhone|iPad|Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 0;
    return isApple
      ? "First add this page to the Home Screen, from the Share menu, and open it from there."
      : "This browser has no Web Push, or none in a private window.";
  }
  return Notification.permission === "denied"
    ? "Notifications are blocked for this site. Allow them in the browser's settings."
    : null;
}

async function pushManager() {
  await navigator.serviceWorker.register("/service-worker.js");
  return (await navigator.serviceWorker.ready).pushManager;
}

/** Call it from a tap, since browsers ask for permission only then. */
export async function subscribe() {
  if ((await Notification.requestPermission()) !== "granted") throw new Error("notifications were not allowed");
  await subscribeAnew();
  localStorage.setItem(WANTED, "on");
}

/** An earlier subscription may be gone at its service, or be for the key of another host. */
async function subscribeAnew() {
  /** @type {[PushManager, {public_key: string}]} */
  const [manager, { public_key }] = await Promise.all([pushManager(), get("/push/key")]);
  await (await manager.getSubscription())?.unsubscribe();
  const subscription = await manager.subscribe({ userVisibleOnly: true, applicationServerKey: public_key });
  await post(SUBSCRIPTION, subscription.toJSON(), "PUT");
}

export async function unsubscribe() {
  await post(SUBSCRIPTION, {}, "DELETE");
  await forgetSubscription();
}

/** Ends the browser's side of it, and clears what it has shown. */
export async function forgetSubscription() {
  localStorage.removeItem(WANTED);
  if (pushObstacle()) return;
  const registration = await navigator.serviceWorker.getRegistration();
  for (const shown of (await registration?.getNotifications()) ?? []) shown.close();
  await (await registration?.pushManager.getSubscription())?.unsubscribe();
}

/**
 * Installs the service worker, and brings the host into line with the browser: after a new sign-in, or once a
 * subscription is gone or its permission withdrawn. Settings shows whatever this fails to mend.
 */
export async function restorePush() {
  if (!("serviceWorker" in navigator)) return;
  const manager = await pushManager();
  if (!localStorage.getItem(WANTED)) return;
  /** @type {[Identity, Device[]]} */
  const [{ token }, devices] = await Promise.all([get("/whoami"), get("/devices")]);
  const isOn = devices.some((device) => device.id === token.id && device.push.on);
  if (Notification.permission !== "granted") return unsubscribe();
  const subscription = await manager.getSubscription();
  if (subscription && isOn) await post(SUBSCRIPTION, subscription.toJSON(), "PUT");
  else await subscribeAnew();
}
