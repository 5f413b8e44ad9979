// One session's share of a report.

import { sessionPath } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, money, titleOf, withoutMarkdown } from "../lib/format.js";
import { addressOf } from "../session/address.js";
import { fact, providerBadge } from "../ui/badges.js";
import { commitLine, pullRequestLine, totalCounts } from "../ui/code.js";
import { icon } from "../ui/icons.js";

/** @import { Item } from "../lib/dom.js" */
/** @import { SessionReport } from "../lib/types.js" */

const LISTED_COMMITS = 5;

/** @type {Record<string, [tone: string, text: string]>} */
const ENDINGS = {
  waiting: ["waiting", "Waits for you"],
  failed: ["stalled", "Failed"],
  unfinished: ["ended", "Stopped mid-turn"],
  running: ["working", "Still running"],
};

/**
 * @param {SessionReport} report One that did not end with a reply.
 * @returns {Item}
 */
export function openItem({ session, ending, open_issue }) {
  const [tone, text] = ENDINGS[ending] ?? ["ended", ending];
  const build = () =>
    el(
      "a",
      { class: "work open", href: sessionPath(session.id) },
      el(
        "span",
        "hit-head",
        el("strong", "clip", titleOf(session)),
        el("span", `state ${tone}`, el("span", "dot"), text),
      ),
      open_issue && el("span", "snippet", withoutMarkdown(open_issue)),
    );
  return { key: session.id, version: [session.title, ending, open_issue], build };
}

/**
 * @param {SessionReport} report
 * @returns {Item}
 */
export const sessionItem = (report) => ({ key: report.session.id, version: report, build: () => sessionView(report) });

/** @param {SessionReport} report */
function sessionView({ session, task, last_task, tasks, ending, reply, files, commits, pull_requests, ...cost }) {
  const title = titleOf(session);
  const isTitle = task?.replace(/\s+/g, " ").trim() === title;
  const said = Object.entries({
    Asked: !isTitle && task,
    [`Last of ${tasks}`]: last_task,
    [ending === "replied" || ending === "waiting" ? "Ended" : "Last reply"]: reply && withoutMarkdown(reply),
  });
  const changes = addressOf(session.id, { view: "changes" });
  const names = files.map((file) => file.path.split("/").at(-1)).join(", ");
  const left = commits.length - LISTED_COMMITS;
  return el(
    "article",
    "work",
    el(
      "a",
      { class: "hit-head", href: sessionPath(session.id) },
      el("strong", "clip", title),
      cost.tracked_usd !== null && el("span", "age", money(cost.tracked_usd, cost.partial)),
    ),
    el("p", "facts", providerBadge(session.provider), fact("branch", session.branch)),
    el(
      "dl",
      "said",
      ...said.flatMap(([name, text]) => (text ? [el("dt", "eyebrow", name), el("dd", "snippet", text)] : [])),
    ),
    files.length > 0 &&
      el(
        "a",
        { class: "commit", href: changes },
        icon("pencil"),
        el("span", "subject clip", `${count(files.length, "file")}: ${names}`),
        totalCounts(files),
      ),
    ...commits.slice(0, LISTED_COMMITS).map((commit) => commitLine(commit, null)),
    left > 0 && el("a", { class: "link", href: changes }, count(left, "more commit")),
    ...pull_requests.map(pullRequestLine),
  );
}
