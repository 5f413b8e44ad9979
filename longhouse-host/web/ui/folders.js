// A choice of the folder that a session runs in: a project's, or any that is typed.

import { el } from "../lib/dom.js";
import { field } from "./dialog.js";

/** @import { LaunchChoices } from "../lib/types.js" */

/**
 * @param {LaunchChoices} choices
 * @param {{path?: string, project?: string | null}} preferred A path that is not offered is shown as typed.
 */
export function folderChoice({ home, folders }, preferred) {
  const shortened = (/** @type {string} */ path) =>
    `${path}/`.startsWith(`${home}/`) ? path.replace(home, "~") : path;
  const first =
    preferred.path !== undefined
      ? folders.find(({ path }) => path === preferred.path)
      : (folders.find(({ project }) => project && project === preferred.project) ?? folders[0]);
  const options = folders.map((folder) => {
    const words = [folder.project, shortened(folder.path)].filter(Boolean).join(" · ");
    return el("option", { value: folder.path, selected: folder === first }, words);
  });
  const select = el("select", {}, ...options, el("option", { value: "", selected: !first }, "Another folder…"));
  const input = el("input", {
    type: "text",
    required: true,
    value: first ? null : shortened(preferred.path ?? ""),
    placeholder: "~/work/shop",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const [known, typed] = [field("Project", select), field("Folder", input)];
  const showInput = () => {
    typed.hidden = input.disabled = select.value !== "";
  };
  known.hidden = folders.length === 0;
  showInput();
  select.addEventListener("change", () => {
    showInput();
    input.focus();
  });
  return {
    element: el("div", "fields", known, typed),
    path: () => select.value || input.value.trim().replace(/^~(?=\/|$)/, () => home),
  };
}
