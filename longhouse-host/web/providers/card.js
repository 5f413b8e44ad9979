// One provider: how it stands on the host's machine, and what it can do on what evidence.

import { el } from "../lib/dom.js";
import { label, moment } from "../lib/format.js";
import { providerBadge } from "../ui/badges.js";
import { icon } from "../ui/icons.js";
import { findingView, isProblem } from "./findings.js";
import { light } from "./health.js";

/** @import { Adapter, Finding } from "../lib/types.js" */

/** @type {Record<string, [import("../ui/icons.js").IconName, string]>} */
const LEVELS = {
  failing: ["alert", "Its latest proof failed."],
  certified: ["shield", "Proved with the real CLI and a real model."],
  verified: ["check", "Proved with the real CLI and a scripted model."],
  stale: ["clock", "Its proof is too old, or is for another version."],
  unproven: ["question", "Tried only against a stand-in. It may not work."],
  unsupported: ["dash", "Longhouse cannot do it with this provider."],
};

/**
 * Whether its CLI can be launched. No level holds for one that cannot.
 * @param {Adapter} adapter
 */
const isUsable = ({ cli, version, needs_version }) => cli && version !== null && !needs_version;

/**
 * @param {Adapter} adapter
 * @param {Finding[]} findings Those that are about it.
 */
export function providerCard(adapter, findings) {
  const { provider, version, storage, route, route_receipt: receipt } = adapter;
  const told = findings.filter(({ severity }) => severity !== "ok");
  const checked = route === "ok" && receipt && `Control last worked ${moment(receipt.at)}`;
  return el(
    "section",
    { class: "card padded provider-card", "aria-label": provider },
    el("h3", {}, providerBadge(provider), standing(adapter, told.some(isProblem))),
    el(
      "p",
      "facts",
      ...[version, storage ? "History found" : "No history", adapter.unproven_reader && "Reader unproven", checked].map(
        (fact) => fact && el("span", {}, fact),
      ),
    ),
    ...told.map((finding) => findingView(finding)),
    ...(isUsable(adapter) ? [levels(adapter), basis(adapter)] : [prospects(adapter)]),
  );
}

/**
 * @param {Adapter} adapter
 * @param {boolean} hasProblem
 */
function standing({ cli, needs_version }, hasProblem) {
  if (needs_version) return light("failing", "Too old");
  if (hasProblem) return light("failing", "Needs attention");
  return cli ? light("ok", "Ready") : light("absent", "Not installed");
}

/** @param {Adapter} adapter */
function actionsByLevel({ capabilities }) {
  return Map.groupBy(Object.keys(capabilities), (action) => capabilities[action]);
}

/** @param {string[]} actions */
const listed = (actions) => label(actions.join(", "));

/** @param {string} level */
const levelBadge = (level) => el("span", `level ${level}`, icon(LEVELS[level]?.[0] ?? "question"), level);

/** @param {Adapter} adapter */
function levels(adapter) {
  const actions = actionsByLevel(adapter);
  const rows = Object.keys(LEVELS).flatMap((level) => {
    const at = actions.get(level);
    return at ? [el("dt", {}, levelBadge(level)), el("dd", level, listed(at))] : [];
  });
  return el("dl", "levels", ...rows);
}

/**
 * Says so where the evidence is not about the installed version.
 * @param {Adapter} adapter
 */
function basis(adapter) {
  const { provider, version, tested_version, judged_here, capabilities } = adapter;
  const isJudged = Object.keys(capabilities).every(
    (name) => capabilities[name] === "unsupported" || judged_here.includes(name),
  );
  if (isJudged || !tested_version || tested_version === version) return null;
  const command = el("code", {}, `longhouse qualify ${provider}`);
  return el("p", "hint", `This release was tested on ${tested_version}. `, command, ` tries ${version}.`);
}

/** @param {Adapter} adapter */
function prospects(adapter) {
  const { cli, capabilities } = adapter;
  const actions = Object.keys(capabilities).filter((action) => capabilities[action] !== "unsupported");
  const isUnproven = (/** @type {string} */ action) => capabilities[action] === "unproven";
  const offered = actions.every(isUnproven)
    ? `${listed(actions)}; all unproven`
    : listed(actions.map((action) => (isUnproven(action) ? `${action} (unproven)` : action)));
  const control = `With its CLI ${cli ? "in working order" : "on the PATH"}: ${offered.toLowerCase()}.`;
  return el("p", "hint", actions.length ? control : "Longhouse reads its history, and does not control it.");
}

/**
 * What the levels on these providers' cards mean.
 * @param {Adapter[]} adapters
 */
export function levelKey(adapters) {
  const used = new Set(adapters.filter(isUsable).flatMap((adapter) => Object.values(adapter.capabilities)));
  const rows = Object.entries(LEVELS).filter(([level]) => used.has(level));
  return el(
    "dl",
    "key",
    ...rows.flatMap(([level, [, meaning]]) => [el("dt", {}, levelBadge(level)), el("dd", {}, meaning)]),
  );
}
