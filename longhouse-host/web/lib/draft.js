// What has been typed and not yet delivered, with the request ids under which it was sent.
// Both are kept with the tab, so that text which outlasts a reload can never run twice.

import { ApiError } from "./api.js";

/** @template Fields */
export class Draft {
  #key;
  /** @type {Fields | null} */
  fields;
  /**
   * The id of each text that may have arrived.
   * @type {Map<string, string>}
   */
  #ids;

  /** @param {string} name */
  constructor(name) {
    this.#key = `unsent ${name}`;
    const kept = JSON.parse(sessionStorage.getItem(this.#key) ?? "{}");
    this.fields = kept.fields ?? null;
    this.#ids = new Map(kept.ids);
  }

  /** @param {Fields} fields */
  keep(fields) {
    this.fields = fields;
    this.#store();
  }

  /** Ends it: it was delivered, or the person has emptied the box. */
  discard() {
    this.fields = null;
    this.#ids.clear();
    sessionStorage.removeItem(this.#key);
  }

  /**
   * Makes a request under the id of any earlier try with this text.
   * @template Answer
   * @param {string} text
   * @param {(requestId: string) => Promise<Answer>} request
   */
  async send(text, request) {
    const words = text.trim();
    const earlier = this.#ids.get(words);
    const id = earlier ?? newId();
    this.#ids.set(words, id);
    this.#store();
    try {
      return await request(id);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.code === "request_conflict") {
        throw new ApiError(error.status, "this text has been sent already; change it to send it anew", error.code);
      }
      // A refusal speaks for this try alone. One before it may still have arrived.
      if (!earlier && error.status >= 400 && error.status < 500) this.release(text);
      throw error;
    }
  }

  /**
   * Lets a text be tried afresh, because it is known not to have run.
   * @param {string} text
   */
  release(text) {
    this.#ids.delete(text.trim());
    this.#store();
  }

  #store() {
    sessionStorage.setItem(this.#key, JSON.stringify({ fields: this.fields, ids: [...this.#ids] }));
  }
}

/** `randomUUID` is missing on a private network without TLS. */
function newId() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return `web-${Array.from(words, (word) => word.toString(36)).join("")}`;
}
