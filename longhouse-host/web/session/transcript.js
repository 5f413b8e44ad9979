// The stretch of a session's events that is on the page.

import { ApiError, get, sessionPath } from "../lib/api.js";

/** @import { EventPage, FoundEvent, Rewind, Session, SessionEvent } from "../lib/types.js" */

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
  /** @type {Rewind[]} */
  rewinds = [];
  start = 0;
  total = 0;
  #path;
  #kinds;
  #signal;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {string} id
   * @param {boolean} branches Whether abandoned events are wanted.
   * @param {AbortSignal} signal
   * @param {string | null} [kinds] The only kinds of event that are wanted, between commas.
   */
  constructor(id, branches, signal, kinds) {
    this.#kinds = kinds;
    this.#path = sessionPath(id);
    this.branches = branches;
    this.#signal = signal;
  }

  get end() {
    return this.start + this.events.length;
  }

  /**
   * Shows the last events, unless `anchor` names an event that the session still has.
   * @param {{around?: string | null, near?: string | null}} [anchor] `around` brings in an abandoned branch.
   * @returns {Promise<number | undefined>} The position of that event, or else of the next that is wanted.
   */
  open(anchor = {}) {
    return this.#inTurn(async () => {
      const page = this.#page(anchor).catch((error) => {
        if ((anchor.around || anchor.near) && error instanceof ApiError && error.status === 404) return this.#page();
        throw error;
      });
      const [shown] = await Promise.all([page, this.#loadChildren()]);
      this.#replace(shown);
      return shown.centre;
    });
  }

  /** Takes in the session and its children, for a view that shows no events. */
  describe() {
    return this.#inTurn(async () => {
      [this.session] = await Promise.all([get(`${this.#path}/summary`, {}, this.#signal), this.#loadChildren()]);
    });
  }

  openAtStart() {
    return this.#inTurn(async () => {
      const [shown] = await Promise.all([this.#page({ before: PAGE }), this.#loadChildren()]);
      this.#replace(shown);
    });
  }

  /**
   * Loads an event uncut, and those around it unless they are here.
   * @param {string} locator
   */
  async bringIn(locator) {
    const held = () => this.events.find((event) => event.locator === locator);
    if (!held()) await this.open({ near: locator });
    const event = held();
    if (event?.full_bytes) await this.expand(event);
  }

  /**
   * Looks through the whole session, whatever is loaded.
   * @param {{q?: string, kinds?: string}} query
   * @returns {Promise<FoundEvent[]>}
   */
  find(query) {
    return get(`${this.#path}/find`, { branches: this.branches, kinds: this.#kinds, ...query }, this.#signal);
  }

  /**
   * How many events of some kinds come before this one. It is 0 if the session no longer has it.
   * @param {string} near A locator.
   * @param {string} kinds
   */
  async countBefore(near, kinds) {
    return (await this.#page({ near, kinds, limit: 1 }).catch(() => null))?.centre ?? 0;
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
    ({ branches: this.branches, rewinds: this.rewinds } = page);
  }

  /**
   * @param {import("../lib/api.js").Query} [query]
   * @returns {Promise<EventPage>}
   */
  #page(query) {
    const wanted = { branches: this.branches, kinds: this.#kinds, limit: PAGE };
    return get(`${this.#path}/events`, { ...wanted, ...query }, this.#signal);
  }

  /**
   * @template Outcome
   * @param {() => Promise<Outcome>} task
   */
  #inTurn(task) {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => {});
    return done;
  }
}
