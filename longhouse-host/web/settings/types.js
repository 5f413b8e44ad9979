// The shapes of the host's answers about who is signed in.

/** @typedef {"loopback" | "plain" | "secure"} Reach What an address is good for on a phone. */

/**
 * @typedef {object} Token
 * @property {string} id
 * @property {string} kind
 * @property {string | null} name
 * @property {string | null} expires_at
 * @property {boolean} [read_all]
 */

/** @typedef {{owner: string, runs_host: boolean, token: Token, url: string, reach: Reach | null}} Identity */

/** @typedef {{at: string, failure: string | null}} Delivery */

/** @typedef {Token & {browser: boolean, used_at: string | null, push: {on: boolean, last: Delivery | null}}} Device */

export {};
