// The switch for this browser's notifications.

import { el } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { pushObstacle, subscribe, unsubscribe } from "../lib/push.js";
import { menuItem } from "../ui/dialog.js";

/**
 * @param {() => Promise<void>} refresh
 * @returns {{element: HTMLElement, show: (isOn: boolean) => void}}
 */
export function notificationSwitch(refresh) {
  const problem = el("p", { class: "problem", role: "alert" });
  const hint = el("p", "hint");
  const button = menuItem("bell", "Notify this device", async () => {
    if (button.ariaBusy || pushObstacle()) return;
    button.ariaBusy = "true";
    problem.textContent = "";
    await (button.ariaChecked === "true" ? unsubscribe() : subscribe()).catch((error) => {
      problem.textContent = sentence(error);
    });
    await refresh();
    button.ariaBusy = null;
  });
  button.role = "switch";
  const show = (/** @type {boolean} */ isOn) => {
    const obstacle = pushObstacle();
    button.ariaChecked = String(isOn && !obstacle);
    button.ariaDisabled = obstacle && "true";
    hint.textContent =
      obstacle ??
      "When an agent waits, fails or finishes, or a quota runs low, even with this page closed. " +
        "Unproven with real push services, so send a trial.";
  };
  show(false);
  return { element: el("div", "explained", button, hint, problem), show };
}
