// Requests to the host.

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the host was not reached.
   * @param {string} message
   * @param {string} [code]
   */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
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
 * Saves what the host gives as a file. Unlike a link to it, this fails with the host's reason.
 * @param {string} path
 * @param {Query} [query]
 */
export async function download(path, query) {
  const response = await respond(address(path, query), {});
  const file = await response.blob().catch(() => Promise.reject(unreachable()));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = /filename="(.+)"/.exec(response.headers.get("content-disposition") ?? "")?.[1] ?? "";
  link.click();
  // The browser may first ask where to put it.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const unreachable = () => new ApiError(0, "the host cannot be reached");

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const response = await respond(path, options);
  const body = await response.json().catch(() => undefined);
  options.signal?.throwIfAborted();
  if (body === undefined && response.status !== 204) throw unreachable();
  return body;
}

/**
 * The host's answer, if it is a success.
 * @param {string} path
 * @param {RequestInit} options
 */
async function respond(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => null);
  if (response?.ok) return response;
  const body = await response?.json().catch(() => undefined);
  options.signal?.throwIfAborted();
  if (!response) throw unreachable();
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const message = body?.error?.message ?? `the host answered ${response.status}`;
  throw new ApiError(response.status, message, body?.error?.code);
}
