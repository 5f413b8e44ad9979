// One session, followed live.

import { get, sessionPath } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { titleOf } from "../lib/format.js";
import { coalesce, on } from "../lib/live.js";
import { isRunning } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { emptyState, failedState, loadingState, setTitle } from "../ui/states.js";
import { complain, toast } from "../ui/toast.js";
import { waitItems } from "../ui/waits.js";
import { activityItems } from "./activity.js";
import { composer } from "./composer.js";
import { headItems } from "./head.js";
import { openMenu } from "./menu.js";
import { reveal } from "./reveal.js";
import { timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

/** @import { Status } from "../lib/types.js" */

/** Within this many pixels of the end, the page follows what is added. */
const NEAR_END = 80;

/** @param {import("../lib/router.js").Visit} visit */
export async function sessionPage(visit) {
  const { root, parameter, query, signal } = visit;
  const target = query.get("at");
  const transcript = new Transcript(parameter, query.has("branches"), signal);
  root.classList.add("session");
  fill(root, loadingState());
  const askStatus = () => /** @type {Promise<Status>} */ (get(`${sessionPath(parameter)}/status`, {}, signal));
  try {
    const [status] = await Promise.all([askStatus(), transcript.open(target)]);
    const found = transcript.events.find((event) => event.locator === target);
    if (found?.full_bytes) await transcript.expand(found);
    if (target && !found) toast("That event is no longer in the session.");
    follow(visit, transcript, status, askStatus);
  } catch (error) {
    if (signal.aborted) return;
    root.classList.remove("session");
    setTitle("Session");
    const failure = failedState(error, () => sessionPage(visit));
    fill(root, el("h1", "unseen", "Session"), failure);
  }
}

/**
 * @param {import("../lib/router.js").Visit} visit
 * @param {Transcript} transcript
 * @param {Status} status
 * @param {() => Promise<Status>} askStatus
 */
function follow({ root, query, signal }, transcript, status, askStatus) {
  const { id } = status.session;
  const events = timeline(transcript, { target: query.get("at"), gaps: query.has("gaps"), signal });
  const head = el("header", "session-head");
  const blank = emptyState("spark", "Nothing has been said yet", "The session appears here as it is written.");
  const activity = el("div", { class: "activity", role: "status" });
  const waits = el("div", { class: "waits", "aria-live": "polite" });
  const jump = el("button", { class: "jump", type: "button", "aria-label": "Go to the latest" }, icon("down"));
  const writer = composer(id, () => refreshStatus().then(showLatest));
  const dock = el("div", "dock", jump, waits, writer.element);
  fill(root, head, el("div", "reading", events.element, blank, activity), dock);

  const isAtEnd = () =>
    transcript.end >= transcript.total && document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_END;
  const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);
  const placeJump = () => jump.toggleAttribute("hidden", isAtEnd());

  /** @param {boolean} keepsUp */
  function draw(keepsUp) {
    const session = transcript.session ?? status.session;
    const menu = () => openMenu({ ...status, session: transcript.session ?? session }, transcript, refreshEvents);
    setTitle(titleOf(session));
    reconcile(head, headItems({ ...status, session }, menu));
    events.draw();
    blank.hidden = events.element.children.length > 0 || (isRunning(status) && status.phase !== "idle");
    reconcile(activity, transcript.end >= transcript.total ? activityItems(status) : []);
    reconcile(waits, waitItems(status));
    writer.update(status);
    if (keepsUp) toEnd();
    placeJump();
  }

  async function showLatest() {
    if (transcript.end < transcript.total) await transcript.open().catch(complain);
    if (!signal.aborted) draw(true);
  }

  /** @param {() => Promise<void>} fetchChange */
  const refresher = (fetchChange) =>
    coalesce(async () => {
      // The banner reports an absent host, and the next event tries again.
      await fetchChange().catch(() => {});
      if (!signal.aborted) draw(isAtEnd());
    });
  const refreshEvents = refresher(() => transcript.refresh());
  const refreshStatus = refresher(async () => {
    status = await askStatus();
  });

  jump.addEventListener("click", showLatest);
  addEventListener("scroll", placeJump, { signal, passive: true });
  on("session", (changed) => changed === id && refreshEvents(), signal);
  on("wall", refreshStatus, signal);
  on("reset", refreshEvents, signal);

  draw(false);
  const found = root.querySelector(".target");
  if (found) reveal(found, query.getAll("word"));
  else toEnd();
  placeJump();
  // What changed while the session was loading has not been heard.
  refreshEvents();
  refreshStatus();
}
