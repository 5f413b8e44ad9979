// One session, followed live.

import { get, sessionPath } from "../lib/api.js";
import { el, fill, reconcile } from "../lib/dom.js";
import { titleOf } from "../lib/format.js";
import { coalesce, on } from "../lib/live.js";
import { go, keepPlace, replaceAddress } from "../lib/router.js";
import { isRunning } from "../lib/status.js";
import { icon } from "../ui/icons.js";
import { emptyState, failedState, loadingState, setTitle } from "../ui/states.js";
import { complain } from "../ui/toast.js";
import { waitItems } from "../ui/waits.js";
import { activityItems } from "./activity.js";
import { addressOf, kindsOf, shownBy } from "./address.js";
import { composer } from "./composer.js";
import { eventsView, toEnd } from "./events-view.js";
import { filesView } from "./files-view.js";
import { headItems } from "./head.js";
import { openMenu } from "./menu.js";
import { openOutline } from "./outline.js";
import { clearMarks } from "./reveal.js";
import { toolbar } from "./toolbar.js";
import { Transcript } from "./transcript.js";

/** @import { Status } from "../lib/types.js" */
/** @import { Shown } from "./address.js" */
/** @import { Anchor, Place } from "./place.js" */

/**
 * @typedef {object} Opening What a view is made from.
 * @property {string} id
 * @property {URLSearchParams} query
 * @property {Shown} shown
 * @property {Place | null} place
 * @property {Transcript} transcript
 * @property {Map<string, boolean>} folds
 * @property {(change: Partial<Shown>, anchor?: Anchor) => void} show Shows the session otherwise, at the same place.
 * @property {AbortSignal} signal
 */

/**
 * @typedef {object} Body One view of the session, between the head and the dock.
 * @property {HTMLElement} element
 * @property {ReturnType<typeof import("./find.js").findBar>} [finder]
 * @property {() => void} draw
 * @property {() => Promise<void>} refresh Takes in a change, without drawing it.
 * @property {() => Promise<void>} scrollIntoPlace Called once, after the first draw.
 * @property {() => boolean} isAtEnd Whether the reader follows what is added.
 * @property {() => Anchor | null} anchor
 */

/** @param {import("../lib/router.js").Visit} visit */
export async function sessionPage(visit) {
  const { root, parameter: id, query, signal } = visit;
  const place = /** @type {Place | null} */ (visit.place ?? null);
  const shown = shownBy(query);
  const transcript = new Transcript(id, shown.branches, signal, kindsOf(shown));
  const folds = new Map(place?.folds);
  /** @type {Body | undefined} */
  let body;
  /** @returns {Place} */
  const placeNow = () => ({ anchor: body?.anchor() ?? null, folds: [...folds], find: body?.finder?.text() ?? null });
  /** @type {Opening["show"]} */
  const show = (change, anchor) =>
    go(addressOf(id, { ...shown, ...change }), { ...placeNow(), ...(anchor && { anchor }) });
  const opening = { id, query, shown, place, transcript, folds, show, signal };

  root.classList.add("session");
  fill(root, loadingState());
  signal.addEventListener("abort", clearMarks);
  const askStatus = () => /** @type {Promise<Status>} */ (get(`${sessionPath(id)}/status`, {}, signal));
  try {
    const [status, view] = await Promise.all([
      askStatus(),
      (shown.view === "changes" ? filesView : eventsView)(opening),
    ]);
    // An abandoned event brings its branch in.
    if (shown.branches && !query.has("branches")) replaceAddress(`${location.href}&branches=true`);
    body = view;
    await follow(root, opening, view, status, askStatus, placeNow);
    if (!signal.aborted) keepPlace(placeNow);
  } catch (error) {
    if (signal.aborted) return;
    root.classList.remove("session");
    setTitle("Session");
    const failure = failedState(error, () => sessionPage(visit));
    fill(root, el("h1", "unseen", "Session"), failure);
  }
}

/**
 * Puts the head and the dock around a view, and keeps all three current.
 * @param {HTMLElement} root
 * @param {Opening} opening
 * @param {Body} body
 * @param {Status} status
 * @param {() => Promise<Status>} askStatus
 * @param {() => Place} placeNow
 */
async function follow(root, { shown, place, transcript, show, signal }, body, status, askStatus, placeNow) {
  const { id } = status.session;
  const showsEvents = shown.view !== "changes";
  const tools = toolbar(id, shown, {
    show,
    outline: () => openOutline(id, shown, transcript, body.anchor()?.locator),
    find: () =>
      body.finder ? body.finder.open() : go(addressOf(id, { ...shown, view: null }), { ...placeNow(), find: "" }),
  });
  const head = el("header", "session-head");
  const blank = emptyState("spark", "Nothing has been said yet", "The session appears here as it is written.");
  const activity = el("div", { class: "activity", role: "status" });
  const waits = el("div", { class: "waits", "aria-live": "polite" });
  const jump = el("button", { class: "jump", type: "button", "aria-label": "Go to the latest" }, icon("down"));
  const writer = composer(id, () => refreshStatus().then(showLatest));
  const dock = el("div", "dock", jump, waits, writer.element);
  const top = el("div", "session-top", head, tools, body.finder?.element);
  fill(root, top, el("div", "reading", body.element, blank, activity), dock);

  const placeJump = () => jump.toggleAttribute("hidden", !showsEvents || body.isAtEnd());

  /** @param {boolean} keepsUp */
  function draw(keepsUp) {
    const session = transcript.session ?? status.session;
    const menu = () =>
      openMenu({ ...status, session: transcript.session ?? session }, transcript, { shown, show }, refreshEvents);
    setTitle(titleOf(session));
    reconcile(head, headItems({ ...status, session }, menu));
    body.draw();
    blank.hidden = body.element.children.length > 0 || (isRunning(status) && status.phase !== "idle");
    reconcile(activity, showsEvents && transcript.end >= transcript.total ? activityItems(status) : []);
    reconcile(waits, waitItems(status));
    writer.update(status);
    if (keepsUp) toEnd();
    placeJump();
  }

  async function showLatest() {
    if (!showsEvents) return;
    if (transcript.end < transcript.total) await transcript.open().catch(complain);
    if (!signal.aborted) draw(true);
  }

  /** @param {() => Promise<void>} fetchChange */
  const refresher = (fetchChange) =>
    coalesce(async () => {
      // The banner reports an absent host, and the next event tries again.
      await fetchChange().catch(() => {});
      if (!signal.aborted) draw(body.isAtEnd());
    });
  const refreshEvents = refresher(body.refresh);
  const refreshStatus = refresher(async () => {
    status = await askStatus();
  });

  jump.addEventListener("click", showLatest);
  addEventListener("scroll", placeJump, { signal, passive: true });
  on("session", (changed) => changed === id && refreshEvents(), signal);
  on("wall", refreshStatus, signal);
  on("reset", refreshEvents, signal);

  draw(false);
  if (typeof place?.find === "string") body.finder?.restore(place.find);
  await body.scrollIntoPlace();
  placeJump();
  // What changed while the session was loading has not been heard.
  refreshEvents();
  refreshStatus();
}
