// The browsers that are signed in, and the tokens that programs hold.

import { post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { label, moment, sentence } from "../lib/format.js";
import { copyable } from "../ui/copy.js";
import { dialogForm, field, openSheet } from "../ui/dialog.js";
import { load } from "../ui/states.js";
import { action, ago, confirmThen, holding, reachAdvice } from "./parts.js";

/** @import { Panel } from "./parts.js" */
/** @import { Device, Reach } from "./types.js" */

/** @type {Record<string, string>} */
const POWERS = { owner: "Full control", reader: "Read-only", machine: "For a machine, not yet connected" };

/**
 * @param {Device} device
 * @param {Panel} panel
 */
export function deviceItem(device, panel) {
  const { id, browser, kind, used_at, push } = device;
  const name = device.name || `Token ${id}`;
  const isThis = id === panel.identity.token.id;
  const use = isThis ? "This device" : used_at ? `Used ${ago(used_at)}` : "No use recorded";
  const facts = browser ? use : [POWERS[kind] ?? label(kind), kind !== "machine" && use].filter(Boolean).join(" · ");
  const build = () => {
    const problem = el("p", { class: "problem", role: "alert" });
    const lines = [el("p", "hint", facts), pushLine(push), problem];
    const actions = [
      push.on && trialButton(id, problem, panel),
      action("Rename", () => openRename(id, device.name, panel)),
      !isThis && action("Revoke", () => openRevoke(id, name, browser, panel)),
    ];
    return holding(browser ? "phone" : "key", name, lines, actions);
  };
  return { key: id, version: [name, facts, push, push.last && ago(push.last.at)], build };
}

/** @param {Device["push"]} push */
function pushLine({ on, last }) {
  if (last?.failure) return el("p", "problem", `Push failed ${ago(last.at)}: ${last.failure}`);
  if (!on) return null;
  const text = last ? `Last push delivered to its service ${ago(last.at)}` : "Notifications are on; none sent yet";
  return el("p", "hint delivered", text);
}

/**
 * @param {string} id
 * @param {HTMLElement} problem
 * @param {Panel} panel
 */
function trialButton(id, problem, { refresh }) {
  const button = action("Send a trial", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await post(`/devices/${id}/trial`).then(refresh, (error) => {
      problem.textContent = sentence(error);
    });
    button.ariaBusy = null;
  });
  return button;
}

/**
 * @param {string} id
 * @param {string | null} name
 * @param {Panel} panel
 */
function openRename(id, name, { reopen }) {
  const input = el("input", { type: "text", value: name, maxlength: 100, required: true, autofocus: true });
  const save = () => post(`/devices/${id}`, { name: input.value }, "PATCH").then(reopen);
  openSheet("Rename", dialogForm([field("Name", input)], "Save", save));
  input.select();
}

/**
 * @param {string} id
 * @param {string} name
 * @param {boolean} isBrowser
 * @param {Panel} panel
 */
function openRevoke(id, name, isBrowser, panel) {
  const warning = isBrowser
    ? `${name} is signed out, and gets no more notifications. A page that it has open closes within seconds.`
    : `Whatever uses ${name} is refused from now on.`;
  confirmThen(panel, { title: "Revoke?", warning, verb: "Revoke" }, () => post(`/tokens/${id}`, {}, "DELETE"));
}

export function openLink() {
  const body = el("div", "fields");
  openSheet("Sign in another device", body);
  load(body, async () => {
    /** @type {{url: string, expires_at: string, qr_svg: string | null, reach: Reach | null}} */
    const { url, expires_at, qr_svg, reach } = await post("/signin-links");
    const code =
      qr_svg &&
      el("img", { class: "qr", alt: "The link as a QR code", src: `data:image/svg+xml,${encodeURIComponent(qr_svg)}` });
    const terms = el("p", "hint", `It works once, until ${moment(expires_at)}, and gives full control.`);
    return [reachAdvice(reach, url), code, copyable(url), terms];
  });
}

/** @param {Panel} panel */
export function openNewReader({ identity }) {
  const name = el("input", { type: "text", maxlength: 100, required: true, autofocus: true });
  const hint = el("p", "hint", "It reads all your sessions, unmasked, and can change, send and answer nothing.");
  const make = async () => {
    const { token } = await post("/tokens", { kind: "reader", name: name.value });
    showToken(
      token,
      "Put it in LONGHOUSE_TOKEN, and read with:",
      `longhouse --host ${identity.url} sessions`,
      identity,
    );
  };
  openSheet("A read-only token", dialogForm([field("Name", name), hint], "Make the token", make));
}

/**
 * @param {string} token
 * @param {Node | string} how
 * @param {string} command It names the host's address.
 * @param {import("./types.js").Identity} identity
 */
export function showToken(token, how, command, { reach }) {
  const local = "This address works only on the host's machine. Elsewhere, give the one at which the host is reached.";
  const parts = [
    el("p", {}, "Copy it now. It is not shown again."),
    copyable(token),
    el("p", {}, how),
    copyable(reach === "plain" ? `${command} --allow-http` : command),
    reach === "loopback" && el("p", "hint", local),
  ];
  openSheet("The new token", el("div", "fields", ...parts));
}
