// Modal dialogs, which are sheets on a phone.

import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { addDialogEntry, closeDialog } from "../lib/router.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * Shows a dialog in place of any other, and removes it when it closes. Back closes it too.
 * @param {string} name
 * @param {string} className
 * @param {...Child} children
 */
export function openDialog(name, className, ...children) {
  closeDialog();
  addDialogEntry();
  const dialog = el("dialog", { class: className, "aria-label": name }, el("div", "dialog-body", ...children));
  dialog.addEventListener("close", () => dialog.remove());
  // A selection that is dragged out of a field also ends in a click on the backdrop.
  let pressedBackdrop = false;
  dialog.addEventListener("pointerdown", (event) => {
    pressedBackdrop = event.target === dialog;
  });
  dialog.addEventListener("click", (event) => pressedBackdrop && event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export { closeDialog };

export function closeButton() {
  return el("button", { class: "ghost", type: "button", "aria-label": "Close", onclick: closeDialog }, icon("close"));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function openSheet(title, ...children) {
  return openDialog(title, "sheet", el("div", "sheet-head", el("h2", {}, title), closeButton()), ...children);
}

/**
 * A form that closes its dialog when `submit` succeeds, and otherwise says why not.
 * @param {Child[]} fields
 * @param {string} verb
 * @param {() => Promise<unknown>} submit
 */
export function dialogForm(fields, verb, submit, tone = "primary") {
  const problem = el("p", { class: "problem", role: "alert" });
  const button = el("button", `button ${tone}`, verb);
  const form = el("form", "fields", ...fields, problem, button);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    problem.textContent = "";
    try {
      await submit();
      form.closest("dialog")?.close();
    } catch (error) {
      problem.textContent = sentence(error);
    }
    button.ariaBusy = null;
  });
  return form;
}

/**
 * @param {string} name
 * @param {HTMLElement} control
 */
export function field(name, control) {
  return el("label", "field", el("span", {}, name), control);
}

/**
 * @param {import("./icons.js").IconName} mark
 * @param {string} name
 * @param {() => unknown} onclick
 */
export function menuItem(mark, name, onclick) {
  return el("button", { class: "menu-item", type: "button", onclick }, icon(mark), el("span", {}, name));
}
