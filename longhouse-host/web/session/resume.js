// Goes on with a session as Helm: on its own machine or on another, and from the archive if its provider has lost it.

import { get, post, sessionPath } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { refreshWall } from "../lib/live.js";
import { go } from "../lib/router.js";
import { copyable } from "../ui/copy.js";
import { dialogForm, openSheet } from "../ui/dialog.js";
import { folderChoice } from "../ui/folders.js";
import { fetchMachines, machineChoice, takesCommands, whyNoCommands } from "../ui/machines.js";
import { load } from "../ui/states.js";
import { toast } from "../ui/toast.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { LaunchChoices, Machine, ResumeCheck, Session, Status } from "../lib/types.js" */

/**
 * What a resume on one machine would do.
 * @typedef {object} Offer
 * @property {Child[]} shown
 * @property {() => object} [request] It is absent where the session cannot go on.
 */

/** @param {Status} status */
export function openResume(status) {
  const { session } = status;
  const body = el("div", "fields");
  openSheet("Resume", body);
  load(body, async () => {
    /** @type {[ResumeCheck, Machine[]]} */
    const [check, machines] = await Promise.all([get(`${sessionPath(session.id)}/resume`), fetchMachines()]);
    if (check.reason === "run_active") return [problem(check.message)];
    if (session.relation === "subagent") {
      const parent = session.parent_id && el("a", { class: "button", href: sessionPath(session.parent_id) }, "Open it");
      return [el("p", {}, "Only the session that started a subagent can go on."), parent];
    }
    const command = copyable(check.command ?? commandFor(session, check));
    const where = `terminal on ${session.machine}`;
    if (check.needs_terminal) {
      const why = el("p", {}, `Only ${session.provider}'s own command can go on with it. Run this in a ${where}.`);
      return [why, !check.available && problem(check.message), command];
    }
    const inTerminal = el("div", "fields alternative", el("p", "hint", `Or in a ${where}:`), command);
    return [resumeForm(status, check, machines), inTerminal];
  });
}

/** @param {unknown} message */
const problem = (message) => el("p", "problem", sentence(message));

/**
 * @param {Session} session
 * @param {ResumeCheck} check
 */
const commandFor = (session, check) =>
  `longhouse resume ${session.id}${check.reason === "workspace_missing" ? " --folder ." : ""}`;

/**
 * @param {Status} status
 * @param {ResumeCheck} check
 * @param {Machine[]} machines
 */
function resumeForm(status, check, machines) {
  const { session } = status;
  const where = machineChoice(machines, [session.machine_id]);
  const details = el("div", "fields");
  /** @type {Offer} */
  let offer = { shown: [] };

  const form = dialogForm([where.element, details], "Resume now", async () => {
    if (!offer.request) return;
    /** @type {Session} */
    const resumed = await post(`${sessionPath(session.id)}/resume`, offer.request());
    toast("Resumed.");
    refreshWall();
    if (resumed.id !== session.id) go(sessionPath(resumed.id));
  });
  /** @param {Offer} next */
  const show = (next) => {
    offer = next;
    fill(details, ...offer.shown);
    form.querySelector(":scope > button")?.toggleAttribute("disabled", !offer.request);
  };
  const update = async () => {
    const machine = where.machine();
    if (!machine) return show({ shown: [problem("no machine is connected")] });
    show({ shown: [el("p", "hint", `Asking ${machine.name}…`)] });
    const asked = machine.id === session.machine_id ? onItsMachine(status, check, machine) : elsewhere(status, machine);
    const next = await asked.catch((error) => ({ shown: [problem(error)] }));
    if (machine !== where.machine()) return;
    const hasOthers = machines.some((other) => other !== machine && takesCommands(other));
    if (!("request" in next) && hasOthers) next.shown.push(el("p", "hint", "Choose another machine to go on there."));
    show(next);
  };
  where.element.addEventListener("change", update);
  update();
  return form;
}

/**
 * @param {Status} status
 * @param {ResumeCheck} check
 * @param {Machine} machine
 * @returns {Promise<Offer>}
 */
async function onItsMachine({ session, run, inferred }, check, machine) {
  if (!takesCommands(machine)) return { shown: [el("p", "problem", whyNoCommands(machine))] };
  if (check.reason === "workspace_missing") {
    const folder = await chooseFolder(session, machine);
    const why = el("p", {}, `${sentence(check.message)} Choose one to go on in.`);
    return { shown: [why, folder.element], request: () => ({ folder: folder.path() }) };
  }
  if (!check.available) return { shown: [problem(check.message)] };
  const mayRun = session.source !== "gone" && (run === "unknown" || inferred);
  const shown = [
    el("p", {}, "It goes on as a Helm session in ", el("code", {}, check.cwd), ", and takes your messages here."),
    check.restores && el("p", "hint", `What ${session.provider} has deleted is first put back from the archive.`),
    mayRun && el("p", "hint", "If it is still open in a terminal, quit it there first."),
  ];
  return { shown, request: () => ({}) };
}

/**
 * @param {Status} status
 * @param {Machine} machine
 * @returns {Promise<Offer>}
 */
async function elsewhere({ session, run }, machine) {
  if (!takesCommands(machine)) return { shown: [el("p", "problem", whyNoCommands(machine))] };
  const folder = await chooseFolder(session, machine);
  const shown = [
    folder.element,
    el("p", "hint", "The conversation goes on there as a new session. The project's files do not travel."),
    run === "unknown" && el("p", "hint", `If it still runs on ${session.machine}, the two go separate ways.`),
  ];
  return { shown, request: () => ({ machine: machine.id, folder: folder.path() }) };
}

/**
 * @param {Session} session
 * @param {Machine} machine
 */
async function chooseFolder({ project }, machine) {
  /** @type {LaunchChoices} */
  const choices = await get("/launch", { machine: machine.id });
  // Another project's folder is no safe default for this conversation.
  const hasProject = choices.folders.some((folder) => project && folder.project === project);
  return folderChoice(choices, hasProject ? { project } : { path: "" });
}
