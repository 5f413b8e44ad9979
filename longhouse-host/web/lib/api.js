// Requests to the host.

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the host was not reached.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A path with a query, from which empty and false values are left out.
 * @param {string} path
 * @param {Query} [query]
 */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const pairs = given.flatMap(([name, values]) => [values].flat().map((value) => [name, String(value)]));
  const search = new URLSearchParams(pairs).toString();
  return search ? `${path}?${search}` : path;
}

/**
 * A session's address in the page, and under `/api`.
 * @param {string} id
 */
export const sessionPath = (id) => `/sessions/${encodeURIComponent(id)}`;

/**
 * @template Answer
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer>}
 */
export function get(path, query, signal) {
  return request(address(path, query), { signal });
}

/**
 * @template Answer
 * @param {string} path
 * @param {object} [body]
 * @param {string} [method]
 * @returns {Promise<Answer>}
 */
export function post(path, body = {}, method = "POST") {
  return request(path, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => null);
  const body = await response?.json().catch(() => undefined);
  options.signal?.throwIfAborted();
  if (response?.status === 401) dispatchEvent(new Event("signedout"));
  if (response && !response.ok) {
    throw new ApiError(response.status, body?.error?.message ?? `the host answered ${response.status}`);
  }
  if (!response || (body === undefined && response.status !== 204)) throw new ApiError(0, "the host cannot be reached");
  return body;
}

/**
 * Names requests so that a retry is not carried out twice: the same request keeps its id until it is settled.
 */
export class RequestIds {
  #request = "";
  #id = "";

  /** @param {unknown} request */
  of(request) {
    if (JSON.stringify(request) !== this.#request) {
      this.#request = JSON.stringify(request);
      // `randomUUID` is missing on a private network without TLS.
      const words = crypto.getRandomValues(new Uint32Array(4));
      this.#id = `web-${Array.from(words, (word) => word.toString(36)).join("")}`;
    }
    return this.#id;
  }

  /** @param {unknown} [error] With no answer, or a fault on the way, the request may have arrived. */
  settle(error) {
    if (!(error instanceof ApiError && (error.status === 0 || error.status >= 500))) this.#request = "";
  }
}
