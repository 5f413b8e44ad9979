// A push service on loopback, with the keys of one browser. It checks and decrypts with Node's own cryptography,
// by RFC 8292 and RFC 8291, and shares no code with the host.

import assert from "node:assert/strict";
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const TIMEOUT_MS = 90_000;
const DAY_SECONDS = 86_400;

/** @typedef {{headers: import("node:http").IncomingHttpHeaders, body: Buffer}} Request */

export class PushService {
  /** What it answers with. */
  status = 201;
  origin = "";
  /** @type {Request[]} */
  #unread = [];
  #arrivals = new EventEmitter();
  #browserKey = createECDH("prime256v1");
  #auth = randomBytes(16);
  #server = createServer(async (request, response) => {
    this.#unread.push({ headers: request.headers, body: await buffer(request) });
    response.writeHead(this.status).end();
    this.#arrivals.emit("push");
  });

  /** Starts to listen, and returns a subscription as a browser would give it. */
  async start() {
    await once(this.#server.listen(0, "127.0.0.1").unref(), "listening");
    this.origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (this.#server.address()).port}`;
    const keys = { p256dh: this.#browserKey.generateKeys("base64url"), auth: this.#auth.toString("base64url") };
    return { endpoint: `${this.origin}/device`, expirationTime: null, keys };
  }

  get unread() {
    return this.#unread.length;
  }

  /**
   * The next push, which must be signed with the key that the browser subscribed to.
   * @param {string} hostKey
   */
  async next(hostKey) {
    if (!this.unread) await once(this.#arrivals, "push", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const { headers, body } = /** @type {Request} */ (this.#unread.shift());
    this.#checkSignature(headers.authorization ?? "", hostKey);
    assert.equal(headers["content-encoding"], "aes128gcm");
    assert(Number(headers.ttl) > 0 && body.length <= 4096);
    assert.match(String(headers.topic), /^[\w-]{1,32}$/);
    const text = this.#decrypt(body);
    return { ...JSON.parse(text), text, headers };
  }

  /**
   * @param {string} authorization
   * @param {string} hostKey
   */
  #checkSignature(authorization, hostKey) {
    const [, header = "", claims = "", signature = "", named] =
      /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), k=([\w-]+)$/.exec(authorization) ?? [];
    assert.equal(named, hostKey);
    const point = Buffer.from(hostKey, "base64url");
    const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
    const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
    const signed = Buffer.from(`${header}.${claims}`);
    assert(verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url")));
    const [{ alg }, { aud, exp, sub }] = [header, claims].map((part) =>
      JSON.parse(Buffer.from(part, "base64url").toString()),
    );
    assert.deepEqual([alg, aud], ["ES256", this.origin]);
    assert(exp > Date.now() / 1000 && exp <= Date.now() / 1000 + DAY_SECONDS);
    assert.match(sub, /^(https|mailto):/);
  }

  /** @param {Buffer} body A salt, the record's size, the sender's key with its length, and one record. */
  #decrypt(body) {
    const [salt, keyEnd] = [body.subarray(0, 16), 21 + body.readUInt8(20)];
    const [senderKey, record] = [body.subarray(21, keyEnd), body.subarray(keyEnd)];
    assert(record.length <= body.readUInt32BE(16));
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), this.#browserKey.getPublicKey(), senderKey]);
    const secret = Buffer.from(hkdfSync("sha256", this.#browserKey.computeSecret(senderKey), this.#auth, info, 32));
    const derive = (/** @type {string} */ name, /** @type {number} */ length) =>
      Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, length));
    const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
    cipher.setAuthTag(record.subarray(-16));
    const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
    const end = padded.findLastIndex((byte) => byte !== 0);
    assert.equal(padded[end], 2, "the record is not marked as the last");
    return padded.subarray(0, end).toString();
  }
}
