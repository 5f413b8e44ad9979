// The owner's choices about a session, and its particulars.

import { address, download, post, sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, label, moment, money, sentence, titleOf } from "../lib/format.js";
import { refreshWall } from "../lib/live.js";
import { can, jobsOf } from "../lib/status.js";
import { closeDialog, dialogForm, field, menuItem, openSheet } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { complain, toast } from "../ui/toast.js";
import { CARRY, openCarry } from "./carry.js";
import { openResume } from "./resume.js";

/** @import { Session, Status } from "../lib/types.js" */

/**
 * @param {Status} status
 * @param {import("./transcript.js").Transcript} transcript
 * @param {Pick<import("./page.js").Opening, "shown" | "show">} view
 * @param {() => unknown} changed
 */
export function openMenu(status, transcript, { shown, show }, changed) {
  const { session } = status;
  const path = sessionPath(session.id);
  /** @param {{title?: string, hidden?: boolean}} choices */
  const change = async (choices) => {
    /** @type {Session} */
    const now = await post(path, choices, "PATCH");
    changed();
    refreshWall();
    return now;
  };
  const rename = () => {
    const title = el("input", { type: "text", value: session.title, maxlength: 500, autofocus: true });
    const hint = el("p", "hint", "Leave it empty for the provider's own title.");
    openSheet(
      "Rename",
      dialogForm([field("Title", title), hint], "Save", () => change({ title: title.value })),
    );
    title.select();
  };
  const toggleHidden = () => {
    closeDialog();
    const outcome = session.hidden
      ? "It stays hidden while its parent is, or its folder is excluded."
      : "Hidden from lists and search.";
    change({ hidden: !session.hidden }).then((now) => toast(now.hidden ? outcome : "Listed again."), complain);
  };
  const terminate = () => {
    const warning = el("p", {}, "The provider's process ends, with any turn that it is in. The transcript is kept.");
    openSheet(
      "End this session?",
      dialogForm([warning], "End session", () => post(`${path}/terminate`), "danger"),
    );
  };
  /** @type {(mark: import("../ui/icons.js").IconName, name: string, key: "branches" | "gaps") => HTMLElement} */
  const toggle = (mark, name, key) => {
    const item = menuItem(mark, name, () => show({ [key]: !shown[key] }));
    item.role = "switch";
    item.ariaChecked = String(shown[key]);
    return item;
  };
  const exportProblem = el("p", { class: "problem", role: "alert" });
  const exports = Object.entries({ md: "Markdown", html: "HTML", json: "JSON" }).map(([format, name]) => {
    const query = { format, branches: shown.branches, subagents: true };
    const href = address(`/api${path}/export`, query);
    const link = el("a", { class: "chip", href, download: true, title: "Secrets are masked" }, name);
    link.addEventListener("click", async (event) => {
      event.preventDefault();
      if (link.ariaBusy) return;
      [link.ariaBusy, exportProblem.textContent] = ["true", ""];
      await download(`${path}/export`, query).catch((error) => {
        const reason = `The export failed. ${sentence(error)}`;
        if (exportProblem.isConnected) exportProblem.textContent = reason;
        else complain(reason);
      });
      link.ariaBusy = null;
    });
    return link;
  });
  const forks = transcript.children.filter((child) => child.relation === "fork");
  openSheet(
    titleOf(session),
    el(
      "div",
      "menu",
      toggle("branch", "Abandoned branches", "branches"),
      toggle("note", "Gaps and injected context", "gaps"),
    ),
    el(
      "div",
      "menu",
      menuItem("terminal", "Resume", () => openResume(status)),
      session.relation !== "subagent" && menuItem("branch", CARRY, () => openCarry(session)),
      menuItem("pencil", "Rename", rename),
      menuItem("hide", session.hidden ? "Unhide" : "Hide", toggleHidden),
      el("div", "menu-item", icon("download"), el("span", {}, "Export"), ...exports),
      exportProblem,
      can(status, "terminate") && menuItem("power", "End session", terminate),
    ),
    particulars(status, forks),
  );
}

/**
 * @param {Status} status
 * @param {Session[]} forks
 */
function particulars(status, forks) {
  const { session, background } = status;
  const { cost, parent_id } = session;
  /** @type {(id: string, name: string) => HTMLElement} */
  const link = (id, name) => el("a", { class: "link", href: sessionPath(id) }, name);
  const rows = Object.entries({
    Mode: label(session.mode),
    Machine: session.machine,
    Folder: session.cwd,
    Branch: session.branch,
    Model: session.model,
    Started: session.started_at && moment(session.started_at),
    Tracked: money(cost.tracked_usd, cost.partial),
    Actual: money(cost.actual_usd, cost.actual_partial),
    Background: background.state === "active" ? count(jobsOf(status).length, "job") : label(background.state),
    Source: session.source === "gone" && "Deleted by its provider, and kept here",
    Parent: parent_id && link(parent_id, parent_id),
    "Goes on from": session.continued_from && link(session.continued_from, session.continued_from),
    "Goes on in": session.continued_by && el("div", {}, ...session.continued_by.map((id) => el("p", {}, link(id, id)))),
    Forks: forks.length > 0 && el("div", {}, ...forks.map((fork) => el("p", {}, link(fork.id, titleOf(fork))))),
    Id: session.id,
  });
  return el(
    "dl",
    "particulars",
    ...rows.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );
}
