// The event stream, and the wall, the machines and the projects that it keeps current.

import { get } from "./api.js";

/** @import { Machine, Project, Status } from "./types.js" */
/** @typedef {"session" | "wall" | "projects" | "link" | "reset"} Topic */

const RETRY_MS = 2000;
const PROJECTS_PAUSE_MS = 2000;
/** A phase goes stale, and an age grows, with no event to say so. */
const TICK_MS = 20_000;

const bus = new EventTarget();

export const live = {
  /** @type {Status[] | null} */
  wall: null,
  /**
   * They come with the wall. The host's own is first, if the owner has it.
   * @type {Machine[]}
   */
  machines: [],
  /**
   * Newest activity first.
   * @type {Project[]}
   */
  projects: [],
  connected: true,
};

/**
 * Listens until `signal` aborts. After `reset`, events may have been missed.
 * @param {Topic} topic
 * @param {(id: string | null) => void} listener Gets the session's id, for that topic.
 * @param {AbortSignal} [signal]
 */
export function on(topic, listener, signal) {
  bus.addEventListener(topic, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/**
 * @param {Topic} topic
 * @param {string} [id]
 */
export function emit(topic, id) {
  bus.dispatchEvent(new CustomEvent(topic, { detail: id }));
}

/**
 * Runs `task` at once, but never twice at a time: calls made meanwhile become one more run, after `pauseMs`.
 * @param {() => Promise<void>} task It handles its own failures.
 */
export function coalesce(task, pauseMs = 100) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
        await new Promise((resume) => setTimeout(resume, pauseMs));
      }
    } finally {
      running = false;
    }
  };
}

/**
 * Runs `task` now, and again whenever the archive has changed, with `pauseMs` between two runs.
 * @param {() => Promise<void>} task It handles its own failures.
 * @param {number} pauseMs
 * @param {AbortSignal} [signal]
 * @returns {() => Promise<void>} Asks for one more run.
 */
export function followArchive(task, pauseMs, signal) {
  const refresh = coalesce(async () => (signal?.aborted ? undefined : task()), pauseMs);
  on("session", refresh, signal);
  on("reset", refresh, signal);
  refresh();
  return refresh;
}

export const refreshWall = coalesce(async () => {
  // The banner reports an absent host, and the last answers stay.
  [live.wall, live.machines] = await Promise.all([
    get("/wall", { limit: 200 }).catch(() => live.wall ?? []),
    get("/machines").catch(() => live.machines),
  ]);
  emit("wall");
});

async function refreshProjects() {
  live.projects = await get("/projects").catch(() => live.projects);
  emit("projects");
}

/** @type {EventSource | undefined} */
let stream;
let retry = 0;

/** @param {boolean} connected */
function setConnected(connected) {
  if (live.connected === connected) return;
  live.connected = connected;
  emit("link");
}

function close() {
  clearTimeout(retry);
  stream?.close();
}

function open() {
  close();
  // A browser has six connections to a host, so a tab that nobody looks at gives its own back.
  if (document.hidden) return;
  const source = new EventSource("/api/events");
  stream = source;
  source.addEventListener("open", () => {
    setConnected(true);
    emit("reset");
  });
  source.addEventListener("reset", () => emit("reset"));
  source.addEventListener("wall", refreshWall);
  source.addEventListener("session", (event) => emit("session", JSON.parse(event.data).id));
  source.addEventListener("error", () => {
    setConnected(false);
    if (source.readyState !== EventSource.CLOSED) return;
    // The browser gives up after an error status. The wall's answer tells whether we are signed out.
    refreshWall();
    retry = window.setTimeout(open, RETRY_MS);
  });
}

export function connect() {
  const signedIn = new AbortController();
  const tick = setInterval(refreshWall, TICK_MS);
  on("reset", refreshWall);
  document.addEventListener("visibilitychange", open, { signal: signedIn.signal });
  addEventListener("signedout", () => {
    signedIn.abort();
    clearInterval(tick);
    close();
  });
  refreshWall();
  followArchive(refreshProjects, PROJECTS_PAUSE_MS, signedIn.signal);
  open();
}
