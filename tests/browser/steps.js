// Steps that several scenarios take.

/** @import { Visitor } from "./visitor.js" */

/**
 * @param {Visitor} visitor
 * @param {string} kind
 * @param {string} provider
 */
export async function prepareLaunch(visitor, kind, provider) {
  await visitor.press("New");
  await visitor.page.getByRole("radio", { name: kind }).check();
  await visitor.page.getByRole("combobox", { name: "Provider" }).selectOption(provider);
}

/**
 * It waits until the host says that the action is available.
 * @param {Visitor} visitor
 * @param {"Send" | "Steer" | "Queue"} action
 * @param {string} text
 */
export async function say(visitor, action, text) {
  await visitor.page.getByRole("textbox", { name: "Message" }).fill(text);
  await visitor.press(action);
}
