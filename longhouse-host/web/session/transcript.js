// The stretch of a session's events that is on the page.

import { ApiError, get, sessionPath } from "../lib/api.js";

/** @import { EventPage, Session, SessionEvent } from "../lib/types.js" */

const PAGE = 200;
/** The last events are fetched again with the new ones, because a provider may still be writing them. */
const OVERLAP = 20;

export class Transcript {
  /** @type {Session | null} */
  session = null;
  /** @type {SessionEvent[]} */
  events = [];
  /** @type {Session[]} */
  children = [];
  start = 0;
  total = 0;
  #path;
  #signal;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {string} id
   * @param {boolean} branches Whether abandoned events are wanted.
   * @param {AbortSignal} signal
   */
  constructor(id, branches, signal) {
    this.#path = sessionPath(id);
    this.branches = branches;
    this.#signal = signal;
  }

  get end() {
    return this.start + this.events.length;
  }

  /** @param {string | null} [around] A locator. Without one, or if its event is gone, the last events are shown. */
  open(around) {
    return this.#inTurn(async () => {
      const page = this.#page({ around }).catch((error) => {
        if (around && error instanceof ApiError && error.status === 404) return this.#page();
        throw error;
      });
      const [shown] = await Promise.all([page, this.#loadChildren()]);
      this.#replace(shown);
    });
  }

  older() {
    return this.#inTurn(async () => {
      const page = await this.#page({ before: this.start });
      this.events = [...page.events, ...this.events];
      this.start = page.start;
    });
  }

  newer() {
    return this.#inTurn(() => this.#extend());
  }

  /** Takes in a change. A reader who is further back stays there. */
  refresh() {
    return this.#inTurn(async () => {
      const follow = async () => {
        if (this.end >= this.total) return this.#extend();
        ({ total: this.total, session: this.session } = await this.#page({ limit: 1 }));
      };
      await Promise.all([follow(), this.#loadChildren()]);
    });
  }

  /** @param {SessionEvent} event One that was cut. */
  expand(event) {
    return this.#inTurn(async () => {
      const [whole = event] = (await this.#page({ around: event.locator, limit: 1, full: true })).events;
      this.events = this.events.map((other) => (other.locator === event.locator ? whole : other));
    });
  }

  async #extend() {
    const from = Math.max(this.start, this.end - OVERLAP);
    const page = await this.#page(from ? { after: from - 1 } : { before: PAGE });
    const held = this.events.slice(from - this.start);
    // A rewind takes events away, and then positions no longer mean what they did.
    if (from && page.events[0]?.locator !== held[0]?.locator) return this.#replace(await this.#page());
    const expanded = (/** @type {SessionEvent} */ event) =>
      (event.full_bytes && held.find((old) => old.locator === event.locator && !old.full_bytes)) || event;
    const events = [...this.events.slice(0, from - this.start), ...page.events.map(expanded)];
    this.#replace({ ...page, start: this.start, events });
  }

  async #loadChildren() {
    this.children = await get(`${this.#path}/children`, {}, this.#signal);
  }

  /** @param {EventPage} page */
  #replace(page) {
    ({ session: this.session, events: this.events, start: this.start, total: this.total } = page);
    this.branches = page.branches;
  }

  /**
   * @param {import("../lib/api.js").Query} [query]
   * @returns {Promise<EventPage>}
   */
  #page(query) {
    return get(`${this.#path}/events`, { branches: this.branches, limit: PAGE, ...query }, this.#signal);
  }

  /** @param {() => Promise<void>} task */
  #inTurn(task) {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => {});
    return done;
  }
}
