// This browser's theme, and signing browsers in and out.

import { post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { label, moment } from "../lib/format.js";
import { copyable } from "./copy.js";
import { dialogForm, menuItem, openSheet } from "./dialog.js";
import { icon } from "./icons.js";
import { load } from "./states.js";

const THEMES = ["system", "light", "dark"];

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function openSettings() {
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
  const choice = el(
    "div",
    { class: "menu-item", role: "radiogroup", "aria-label": "Theme" },
    icon("theme"),
    el("span", {}, "Theme"),
    ...themes,
  );
  const items = [menuItem("phone", "Sign in another device", openLink), menuItem("power", "Sign out", openSignOut)];
  openSheet("Settings", el("div", "menu", choice, ...items));
}

function openLink() {
  const body = el("div", "fields");
  openSheet("Sign in another device", body);
  load(body, async () => {
    /** @type {{url: string, expires_at: string, qr_svg: string | null}} */
    const { url, expires_at, qr_svg } = await post("/signin-links");
    const code =
      qr_svg &&
      el("img", { class: "qr", alt: "The link as a QR code", src: `data:image/svg+xml,${encodeURIComponent(qr_svg)}` });
    return [
      code,
      copyable(url),
      el("p", "hint", `It works once, until ${moment(expires_at)}, and gives full control.`),
    ];
  });
}

function openSignOut() {
  const signOut = async () => {
    await post("/signout");
    sessionStorage.clear();
    dispatchEvent(new Event("signedout"));
  };
  openSheet(
    "Sign out?",
    dialogForm([el("p", {}, "This browser will need a new link to sign in again.")], "Sign out", signOut, "danger"),
  );
}
