// Settings: who is signed in, this browser's theme and notifications, and the owner's devices, machines and tokens.

import { get, post } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { day, label, sentence } from "../lib/format.js";
import { forgetSubscription } from "../lib/push.js";
import { deviceItem, openLink, openNewReader } from "../settings/devices.js";
import { machineItem, openNewMachine } from "../settings/machines.js";
import { notificationSwitch } from "../settings/notifications.js";
import { action, reachAdvice } from "../settings/parts.js";
import { dialogForm, menuItem, openSheet } from "./dialog.js";
import { icon } from "./icons.js";
import { fetchMachines } from "./machines.js";

/** @import { Machine } from "../lib/types.js" */
/** @import { Panel } from "../settings/parts.js" */
/** @import { Device, Identity } from "../settings/types.js" */

/** No event tells of a sign-in or a push. */
const REFRESH_MS = 3000;
const THEMES = ["system", "light", "dark"];

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function openSettings() {
  /** @type {Panel | undefined} */
  let panel;
  let latest = 0;
  const [account, advice, browsers, machines, tokens] = [el("div"), el("div"), el("div"), el("div"), el("div")];
  const problem = el("p", { class: "problem", role: "alert" });

  const refresh = async () => {
    const asked = ++latest;
    try {
      /** @type {[Identity, Device[], Machine[]]} */
      const answers = await Promise.all([get("/whoami"), get("/devices"), fetchMachines()]);
      if (asked === latest) show(...answers);
    } catch (error) {
      problem.textContent = sentence(error);
    }
  };
  const notifications = notificationSwitch(refresh);

  /**
   * @param {Identity} identity
   * @param {Device[]} devices
   * @param {Machine[]} linked
   */
  const show = (identity, devices, linked) => {
    if (!panel) {
      fill(account, signedInAs(identity));
      fill(advice, reachAdvice(identity.reach, identity.url));
    }
    const shown = { identity, refresh, reopen: openSettings };
    panel = shown;
    const isThis = (/** @type {Device} */ device) => device.id === identity.token.id;
    const ordered = [...devices.filter(isThis), ...devices.filter((device) => !isThis(device))];
    const items = (/** @type {boolean} */ browser) =>
      ordered.filter((device) => device.browser === browser).map((device) => deviceItem(device, shown));
    reconcile(browsers, items(true));
    reconcile(tokens, items(false));
    reconcile(
      machines,
      linked.map((machine) => machineItem(machine, shown)),
    );
    notifications.show(Boolean(devices.find(isThis)?.push.on));
    problem.textContent = "";
    body.ariaBusy = null;
  };

  const body = el(
    "div",
    { class: "settings-body", "aria-busy": "true" },
    problem,
    account,
    el("div", "menu", themeChoice(), notifications.element),
    advice,
    section("Devices", browsers, menuItem("plus", "Sign in another device", openLink)),
    section(
      "Machines",
      machines,
      menuItem("plus", "Add a machine", () => panel && openNewMachine(panel)),
    ),
    section(
      "Tokens",
      tokens,
      menuItem("plus", "Make a read-only token", () => panel && openNewReader(panel)),
    ),
  );
  const dialog = openSheet("Settings", body);
  const timer = setInterval(
    () => (dialog.isConnected ? document.hidden || refresh() : clearInterval(timer)),
    REFRESH_MS,
  );
  refresh();
}

/**
 * @param {string} name
 * @param {HTMLElement} list
 * @param {HTMLElement} add
 */
const section = (name, list, add) => el("section", {}, el("h3", "eyebrow", name), list, el("div", "menu", add));

/** @param {Identity} identity */
function signedInAs({ owner, runs_host, token }) {
  const facts = [runs_host && "Runs this host", token.expires_at && `Until ${day(new Date(token.expires_at))}`];
  const about = el(
    "div",
    "holding-about",
    el("strong", {}, `Signed in as ${owner}`),
    el("p", "hint", facts.filter(Boolean).join(" · ")),
  );
  return el("div", "account", icon("person"), about, action("Sign out", openSignOut));
}

function themeChoice() {
  const themes = THEMES.map((theme) => {
    const onchange = () => {
      localStorage.setItem("theme", theme);
      applyTheme();
    };
    const checked = theme === document.documentElement.dataset.theme;
    return el(
      "label",
      "chip",
      el("input", { class: "unseen", type: "radio", name: "theme", checked, onchange }),
      label(theme),
    );
  });
  return el(
    "div",
    { class: "menu-item", role: "radiogroup", "aria-label": "Theme" },
    icon("theme"),
    el("span", {}, "Theme"),
    ...themes,
  );
}

function openSignOut() {
  const signOut = async () => {
    await post("/signout");
    sessionStorage.clear();
    // The host has stopped sending already.
    await forgetSubscription().catch(() => {});
    dispatchEvent(new Event("signedout"));
  };
  openSheet(
    "Sign out?",
    dialogForm([el("p", {}, "This browser will need a new link to sign in again.")], "Sign out", signOut, "danger"),
  );
}
